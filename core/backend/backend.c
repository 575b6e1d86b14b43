#include "backend.h"

#include <string.h>
#include <strings.h>

#include "base/device_type.h"
#include "base/float_mode.h"
#include "plugin_file.h"

/* Kept apart from the last error, so that a plugin that gives no reason is not blamed for an earlier
 * error. */
static _Thread_local text plugin_message;

static const char *or_empty(const char *string) {
    return string ? string : "";
}

static backend *backend_of(const tn_host *host) {
    return (backend *)host;
}

static void host_log(const tn_host *host, int32_t level, const char *message) {
    if (level < TN_LOG_WARN)
        level = TN_LOG_WARN;
    backend_log(backend_of(host), level, "%s: %s", host->name, or_empty(message));
}

static void host_set_error(const tn_host *host, const char *message) {
    (void)host;
    plugin_message.chars[0] = '\0';
    text_append(&plugin_message, "%s", or_empty(message));
}

static const char *host_option(const tn_host *host, const char *name) {
    const backend *self = backend_of(host);
    if (strcasecmp(name, "isa") == 0 && self->services->config->isa)
        return self->services->config->isa;
    for (const option *given = self->section->options; given; given = given->next)
        if (strcasecmp(given->key.name, name) == 0)
            return given->key.value;
    return NULL;
}

static int32_t host_threads(const tn_host *host) {
    return threads_budget(backend_of(host)->services->threads);
}

static void host_parallel_for(const tn_host *host, int64_t count, tn_task_fn task, void *argument) {
    threads_run(backend_of(host)->services->threads, count, task, argument);
}

static const void *host_extension(const tn_host *host, const char *name) {
    (void)host;
    (void)name;
    return NULL;
}

tn_status backend_failure(tn_status returned) {
    if (plugin_message.chars[0])
        set_error("%s", plugin_message.chars);
    else
        set_error("it returned status %d and gave no reason", returned);
    plugin_message.chars[0] = '\0';

    return returned > TN_OK && returned <= TN_OUT_OF_MEMORY ? returned : TN_FAILED;
}

void backend_init(backend *self, const backend_services *services, const backend_section *section) {
    self->host = (tn_host){
        .size = sizeof(tn_host),
        .name = section->keys.name,
        .log = host_log,
        .set_error = host_set_error,
        .option = host_option,
        .threads = host_threads,
        .parallel_for = host_parallel_for,
        .extension = host_extension,
    };
    self->services = services;
    self->section = section;
    gate_init(&self->gate);
}

/* The low flags are requirements. A kernel with a requirement that this core does not know is for a later
 * release. */
static tn_status read_kernels(backend *self) {
    enum {
        LOW_FLAGS = 0xffff,
        UNKNOWN_REQUIREMENTS = LOW_FLAGS & ~(TN_KERNEL_CONTIGUOUS | TN_KERNEL_ALIGNED)
    };
    uint32_t listed = 0;
    while (self->table.kernels[listed])
        listed++;

    self->kernel_count = 0;
    self->kernels = arena_allocate(&self->memory, listed * sizeof *self->kernels);
    if (!self->kernels)
        return out_of_memory();

    for (uint32_t i = 0; i < listed; i++) {
        tn_kernel *kernel = &self->kernels[self->kernel_count];
        TRY(plugin_read_kernel(self->table.kernels[i], i, kernel));
        if (kernel->flags & UNKNOWN_REQUIREMENTS)
            backend_log(self, TN_LOG_INFO,
                        "%s: skipping a kernel for %s, whose flags this core does not know",
                        backend_name(self), kernel->op);
        else
            self->kernel_count++;
    }
    return TN_OK;
}

static tn_status create_instance(backend *self) {
    if (!self->table.create)
        return TN_OK;
    tn_status status = self->table.create(&self->host, &self->instance);
    if (status == TN_OK)
        return TN_OK;
    return backend_failure(status) == TN_OUT_OF_MEMORY ? TN_OUT_OF_MEMORY : TN_UNAVAILABLE;
}

static void destroy_instance(backend *self) {
    if (self->table.destroy)
        self->table.destroy(&self->host, self->instance);
}

static tn_status read_device_extension(backend *self) {
    if (!self->table.extension)
        return TN_OK;
    const void *extension = self->table.extension(&self->host, self->instance, TN_DEVICE_EXTENSION);
    return extension ? plugin_read_device(extension, &self->device) : TN_OK;
}

static tn_status introduce_instance(backend *self, const char *device) {
    TRY(read_device_extension(self));

    const char *isa = self->table.isa ? self->table.isa(&self->host, self->instance) : NULL;
    int32_t type = device_type_named(device);
    int32_t count = type == TN_DEVICE_CPU ? 1 : MAX_DEVICE_INDEX + 1;
    self->infos = arena_allocate(&self->memory, (size_t)count * sizeof *self->infos);
    if (!self->infos)
        return out_of_memory();
    for (int32_t index = 0; index < count; index++)
        self->infos[index] = (tn_backend_info){
            .size = sizeof(tn_backend_info),
            .abi_version = self->table.abi_version,
            .version = or_empty(self->table.version),
            .isa = or_empty(isa),
            .device_name = device,
            .device = {type, index},
        };

    backend_log(self, TN_LOG_INFO, "loaded %s from %s", backend_name(self), self->section->keys.library);
    return self->services->on_load(self);
}

static bool has_automatic_device(const backend *self) {
    return strcmp(self->section->keys.device, "auto") == 0;
}

static tn_status load(backend *self) {
    const backend_section *section = self->section;
    if (!section->keys.enabled)
        return fail(TN_UNAVAILABLE, "it is disabled at %s", section->enabled_origin);

    TRY(plugin_open(section->keys.library, &self->table));
    self->host.abi_version = self->table.abi_version;

    const char *device = self->table.device ? self->table.device : "cpu";
    if (!has_automatic_device(self) && strcasecmp(section->keys.device, device) != 0)
        return fail(TN_UNAVAILABLE, "the plugin is for device %s, but its section has device = %s (%s)",
                    device, section->keys.device, section->device_origin);

    TRY(read_kernels(self));
    TRY(create_instance(self));
    tn_status status = introduce_instance(self, device);
    if (status != TN_OK)
        destroy_instance(self);
    return status;
}

/* The floating-point mode is put back because a library built with -ffast-math changes it as it loads. */
static tn_status load_and_record(backend *self) {
    femode_t callers_mode = float_mode_set_default();
    tn_status status = load(self);
    float_mode_restore(callers_mode);
    if (status == TN_OUT_OF_MEMORY)
        return status;

    self->status = status;
    if (status != TN_OK)
        text_append(&self->problem, "%s", tn_last_error());
    atomic_store(&self->tried, true);
    return TN_OK;
}

static tn_status load_once(backend *self) {
    if (!gate_close(&self->gate))
        return fail(TN_UNAVAILABLE, "it is asked for by code that its own loading runs");
    tn_status status = atomic_load(&self->tried) ? TN_OK : load_and_record(self);
    gate_open(&self->gate, self->services->log);
    return status;
}

tn_status backend_load(backend *self) {
    if (!atomic_load(&self->tried))
        TRY(load_once(self));
    return self->status == TN_OK ? TN_OK : fail(self->status, "%s", self->problem.chars);
}

tn_status backend_load_or_warn(backend *self) {
    tn_status status = backend_load(self);
    if (status == TN_UNAVAILABLE && self->section->keys.enabled)
        log_message(self->services->log, TN_LOG_WARN, "backend %s (library set at %s) is skipped: %s",
                    backend_name(self), self->section->keys.origin, tn_last_error());
    return status;
}

bool backend_serves(backend *self, int32_t device_type) {
    if (!has_automatic_device(self))
        return device_type_named(self->section->keys.device) == device_type;
    /* A backend that cannot load stays a candidate, so that its problem gets reported. */
    return backend_load(self) != TN_OK || self->infos->device.type == device_type;
}

static bool is_loaded(const backend *self) {
    return atomic_load(&self->tried) && self->status == TN_OK;
}

const char *backend_device_name(const backend *self) {
    return is_loaded(self) ? self->infos->device_name : self->section->keys.device;
}

void backend_destroy(backend *self) {
    if (is_loaded(self))
        destroy_instance(self);
    arena_free(&self->memory);
    gate_destroy(&self->gate);
}

#include "backend.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/float_mode.h"
#include "call/context.h"
#include "device.h"
#include "ops/op.h"
#include "plugin_file.h"

/* Apart from the caller's last error, so that a plugin that gives no reason is not blamed for an old one. */
static _Thread_local text plugin_message;

static backend *backend_of(const tn_host *host) {
    return (backend *)host;
}

static void host_log(const tn_host *host, int32_t level, const char *message) {
    backend *self = backend_of(host);
    gate_log(&self->gate, &self->context->log, level < TN_LOG_WARN ? TN_LOG_WARN : level, "%s: %s",
             host->name, message ? message : "");
}

static void host_set_error(const tn_host *host, const char *message) {
    (void)host;
    plugin_message.chars[0] = '\0';
    text_append(&plugin_message, "%s", message ? message : "");
}

static const char *host_option(const tn_host *host, const char *name) {
    const backend *self = backend_of(host);
    if (strcasecmp(name, "isa") == 0 && self->context->config.isa)
        return self->context->config.isa;
    for (const option *given = self->section->options; given; given = given->next)
        if (strcasecmp(given->name, name) == 0)
            return given->value;
    return NULL;
}

static int32_t host_threads(const tn_host *host) {
    return threads_budget(&backend_of(host)->context->threads);
}

static void host_parallel_for(const tn_host *host, int64_t count, tn_task_fn task, void *argument) {
    threads_run(&backend_of(host)->context->threads, count, task, argument);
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

void backend_init(backend *to, tn_context *context, const backend_section *section) {
    to->host = (tn_host){
        .size = sizeof(tn_host),
        .name = section->keys.name,
        .log = host_log,
        .set_error = host_set_error,
        .option = host_option,
        .threads = host_threads,
        .parallel_for = host_parallel_for,
        .extension = host_extension,
    };
    to->context = context;
    to->section = section;
    gate_init(&to->gate);
}

/* Keeps the kernels that this core can call. The others are for a later one. */
static tn_status read_kernels(backend *which) {
    enum { REQUIREMENT_FLAGS = 0xffff };
    uint32_t listed = 0;
    while (which->table.kernels[listed])
        listed++;
    free(which->kernels);
    which->kernel_count = 0;
    which->kernels = calloc(listed + 1, sizeof *which->kernels);
    if (!which->kernels)
        return out_of_memory();
    for (uint32_t i = 0; i < listed; i++) {
        tn_kernel *kernel = &which->kernels[which->kernel_count];
        TRY(plugin_read_kernel(which->table.kernels[i], i, kernel));
        const op_type *known = op_named(kernel->op);
        if (known && kernel->version <= known->schema.version &&
            !(kernel->flags & REQUIREMENT_FLAGS & ~(uint64_t)TN_KERNEL_CONTIGUOUS))
            which->kernel_count++;
        else
            gate_log(&which->gate, &which->context->log, TN_LOG_INFO,
                     "%s: skipping %s version %u, which this core does not know", backend_name(which),
                     kernel->op, kernel->version);
    }
    return TN_OK;
}

static tn_status create_instance(backend *which) {
    const tn_plugin *table = &which->table;
    tn_status status = table->create ? table->create(&which->host, &which->instance) : TN_OK;
    if (status != TN_OK)
        return backend_failure(status) == TN_OUT_OF_MEMORY ? TN_OUT_OF_MEMORY : TN_UNAVAILABLE;
    const void *device =
        table->extension ? table->extension(&which->host, which->instance, TN_DEVICE_EXTENSION) : NULL;
    status = device ? plugin_read_device(device, &which->device) : TN_OK;
    if (status != TN_OK && table->destroy)
        table->destroy(&which->host, which->instance);
    return status;
}

static tn_status load(backend *which) {
    const backend_section *section = which->section;
    const tn_plugin *table = &which->table;
    if (!section->keys.enabled)
        return fail(TN_UNAVAILABLE, "it is disabled at %s", section->enabled_origin);
    TRY(plugin_open(section->keys.library, &which->table));
    which->host.abi_version = table->abi_version;
    const char *device = table->device ? table->device : "cpu";
    if (strcmp(section->keys.device, "auto") != 0 && strcasecmp(section->keys.device, device) != 0)
        return fail(TN_UNAVAILABLE, "the plugin is for device %s, but its section has device = %s (%s)",
                    device, section->keys.device, section->device_origin);
    TRY(read_kernels(which));
    TRY(create_instance(which));
    const char *isa = table->isa ? table->isa(&which->host, which->instance) : NULL;
    which->info = (tn_backend_info){
        .size = sizeof(tn_backend_info),
        .abi_version = table->abi_version,
        .version = table->version ? table->version : "",
        .isa = isa ? isa : "",
        .device_name = device,
        .device = {.type = device_type_named(device)},
    };
    gate_log(&which->gate, &which->context->log, TN_LOG_INFO, "loaded %s from %s", backend_name(which),
             section->keys.library);
    return TN_OK;
}

/* The floating-point mode is put back because a library built with -ffast-math changes it as it loads. */
static tn_status load_and_record(backend *which) {
    femode_t callers_mode = float_mode_set_default();
    tn_status status = load(which);
    float_mode_restore(callers_mode);
    if (status == TN_OUT_OF_MEMORY)
        return status;
    which->status = status;
    if (status != TN_OK)
        text_append(&which->problem, "%s", tn_last_error());
    atomic_store(&which->tried, true);
    return TN_OK;
}

static tn_status load_once(backend *which) {
    if (!gate_close(&which->gate))
        return fail(TN_UNAVAILABLE, "it is asked for by code that its own loading runs");
    tn_status status = atomic_load(&which->tried) ? TN_OK : load_and_record(which);
    gate_open(&which->gate, &which->context->log);
    return status;
}

tn_status backend_load(backend *which) {
    if (!atomic_load(&which->tried))
        TRY(load_once(which));
    return which->status == TN_OK ? TN_OK : fail(which->status, "%s", which->problem.chars);
}

tn_status backend_load_or_warn(backend *which) {
    tn_status status = backend_load(which);
    if (status == TN_UNAVAILABLE && which->section->keys.enabled)
        log_message(&which->context->log, TN_LOG_WARN, "backend %s (library set at %s) is skipped: %s",
                    backend_name(which), which->section->keys.origin, tn_last_error());
    return status;
}

tn_status backend_require(tn_context *context, const char *name, const char *source, backend **found) {
    int index = config_find(&context->config, name);
    if (index < 0) {
        text known = {""};
        for (uint32_t i = 0; i < context->config.backend_count; i++)
            text_append_item(&known, backend_name(&context->backends[i]));
        return fail(TN_UNAVAILABLE, "unknown backend '%s'%s; the configuration has %s", name, source,
                    known.chars[0] ? known.chars : "none");
    }
    *found = &context->backends[index];
    tn_status status = backend_load(*found);
    return status == TN_OK ? TN_OK
                           : fail(status, "backend %s%s is unavailable: %s", name, source, tn_last_error());
}

bool backend_serves(backend *which, int32_t device_type) {
    if (strcmp(which->section->keys.device, "auto") != 0)
        return device_type_named(which->section->keys.device) == device_type;
    /* One that cannot load stays in, so that its problem gets reported. */
    return backend_load(which) != TN_OK || which->info.device.type == device_type;
}

void backend_destroy(backend *which) {
    if (atomic_load(&which->tried) && which->status == TN_OK && which->table.destroy)
        which->table.destroy(&which->host, which->instance);
    free(which->kernels);
    gate_destroy(&which->gate);
}

const tn_backend_config *tn_backend_at(const tn_context *context, uint32_t index) {
    return context && index < context->config.backend_count ? &context->config.backends[index].keys : NULL;
}

tn_status tn_backend_load(tn_context *context, const char *name, const tn_backend_info **info) {
    if (!context || !name)
        return null_argument(context ? "name" : "context");
    backend *found;
    TRY(backend_require(context, name, "", &found));
    if (info)
        *info = &found->info;
    return TN_OK;
}

int32_t tn_backend_claims(tn_context *context, const char *name, const char *op, tn_dtype dtype) {
    backend *found;
    if (!context || !name || !op || backend_require(context, name, "", &found) != TN_OK)
        return 0;
    for (uint32_t i = 0; i < found->kernel_count; i++)
        if (strcmp(found->kernels[i].op, op) == 0 && dtype_in(dtype, found->kernels[i].dtypes))
            return dtype_in(dtype, op_named(op)->schema.dtypes);
    return 0;
}

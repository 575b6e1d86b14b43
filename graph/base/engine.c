#include "engine.h"

#include <stdlib.h>
#include <string.h>

/* The text of a shipped ini file, which graph.mk names. */
__asm__(".pushsection .rodata\ninternal_ini: .incbin \"" INTERNAL_INI "\"\n.byte 0\n.popsection");
extern const char internal_ini[] __attribute__((visibility("hidden")));

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

/* NULL past the end of the ranking. */
static const tn_backend_config *ranked_at(const engine *self, const char *op, tn_dtype dtype,
                                          uint32_t position) {
    const tn_backend_config *backend;
    check(tn_backend_ranked(self->context, op, dtype, &self->options, position, &backend));
    return backend;
}

/* -1 if the engine has no device of this type. */
static int32_t device_index(const engine *self, tn_device id) {
    int32_t device = self->device_count - 1;
    while (device >= 0 && self->devices[device].id.type != id.type)
        device--;
    return device;
}

/* A ranking has every listed backend, whatever its kernels, so any operator serves to walk the list. */
static void add_listed_devices(engine *self) {
    const tn_backend_config *listed;
    for (uint32_t position = 0; (listed = ranked_at(self, "copy", TN_F32, position)); position++) {
        const tn_backend_info *info;
        check(tn_backend_load(self->context, listed->name, &info));
        if (device_index(self, info->device) >= 0)
            continue;

        if (self->device_count == MAX_DEVICES)
            invalid("the backends are on more than %d kinds of device besides the host", MAX_DEVICES - 1);
        self->devices[self->device_count++] = (engine_device){info->device, info->device_name};
    }
}

void engine_start(engine *self, const char *backends, const tn_context_options *user_options) {
    self->options = (tn_options){.size = sizeof(tn_options), .backends = backends};
    tn_context_options internal_options = {
        .size = sizeof internal_options, .threads = 1, .config_text = internal_ini, .log = ignore_log};
    check(tn_context_create(user_options, &self->context));
    check(tn_context_create(&internal_options, &self->internal_context));

    self->devices[HOST] = (engine_device){{.type = TN_DEVICE_CPU}, "cpu"};
    self->device_count = 1;
    const char *variable = secure_getenv("TENON_BACKEND");
    if (backends || (variable && *variable))
        add_listed_devices(self);
}

void engine_stop(engine *self) {
    tn_context_destroy(self->internal_context);
    tn_context_destroy(self->context);
}

static bool takes_part(const engine *self, const tn_backend_config *backend) {
    if (self->device_count > 1)
        return true; /* Only a list of backends brings in a device. */
    if (strcmp(backend->device, "auto") != 0)
        return strcmp(backend->device, "cpu") == 0;
    const tn_backend_info *info;
    return tn_backend_load(self->context, backend->name, &info) == TN_OK &&
           info->device.type == TN_DEVICE_CPU;
}

/* The first backend that lists the kernel, or NULL. The search stops before `limit`, which may be NULL. */
static const char *first_with_kernel(const engine *self, const char *op, tn_dtype dtype, const char *limit) {
    for (uint32_t position = 0;; position++) {
        const tn_backend_config *backend = ranked_at(self, op, dtype, position);
        if (!backend || (limit && strcmp(backend->name, limit) == 0))
            return NULL;
        if (takes_part(self, backend) && tn_backend_claims(self->context, backend->name, op, dtype))
            return backend->name;
    }
}

bool has_kernel(const engine *self, const char *op, tn_dtype dtype) {
    return first_with_kernel(self, op, dtype, NULL) != NULL;
}

bool host_has_f32_too(const engine *self, const char *op, tn_dtype dtype) {
    const char *first = first_with_kernel(self, op, dtype, NULL);
    const tn_backend_info *info;
    return first && tn_backend_load(self->context, first, &info) == TN_OK &&
           info->device.type == TN_DEVICE_CPU && tn_backend_claims(self->context, first, op, TN_F32);
}

bool same_backend_has(const engine *self, const char *op, const char *other_op, tn_dtype dtype) {
    const char *first = first_with_kernel(self, op, dtype, NULL);
    return first && tn_backend_claims(self->context, first, other_op, dtype);
}

const tn_schema *schema_of(const char *op) {
    const tn_schema *schema;
    check(tn_schema_find(op, &schema));
    return schema;
}

bool is_host_input(const char *op, int32_t input) {
    /* The last field stands for any inputs after it. */
    const tn_field *const *field = schema_of(op)->inputs;
    while (input-- > 0 && field[1])
        field++;
    return (*field)->flags & TN_FIELD_HOST;
}

static tn_status find_device(const engine *self, const tn_request *request, int32_t *device) {
    tn_device id = self->devices[HOST].id;
    tn_status status = TN_OK;
    if (self->device_count > 1)
        status = tn_choose_device(self->context, request, &self->options, &id);
    *device = device_index(self, id);
    return status;
}

int32_t device_for(const engine *self, const tn_request *request) {
    int32_t device;
    check(find_device(self, request, &device));
    return device;
}

const char *backend_on(const engine *self, const tn_request *request, int32_t device) {
    const char *chosen;
    check(tn_choose_backend(self->context, request, &self->options, self->devices[device].id, &chosen));
    return chosen;
}

const char *backend_for(const engine *self, const tn_request *request) {
    int32_t device;
    tn_status status = find_device(self, request, &device);
    if (status == TN_UNSUPPORTED)
        return NULL;
    check(status);
    return backend_on(self, request, device);
}

static uint32_t position_in_ranking(const engine *self, const char *op, tn_dtype dtype, const char *name) {
    for (uint32_t position = 0;; position++) {
        const tn_backend_config *backend = ranked_at(self, op, dtype, position);
        if (!backend || strcmp(backend->name, name) == 0)
            return position;
    }
}

bool dispatches_above(const engine *self, const tn_request *request, const char *backend) {
    const char *op = request->op;
    tn_dtype dtype = request->inputs[schema_of(op)->ranked_input]->dtype;

    /* Reading the lists of kernels is cheaper than asking the backends. */
    if (!first_with_kernel(self, op, dtype, backend))
        return false;

    const char *chosen = backend_for(self, request);
    return chosen &&
           position_in_ranking(self, op, dtype, chosen) < position_in_ranking(self, op, dtype, backend);
}

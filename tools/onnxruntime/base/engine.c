#include "engine.h"

#include <string.h>

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

static const tn_backend_config *ranked_at(const engine *self, const char *op, tn_dtype dtype,
                                          uint32_t place) {
    const tn_backend_config *backend;
    check(tn_backend_ranked(self->context, op, dtype, &self->options, place, &backend));
    return backend;
}

void engine_start(engine *self, const char *backends, const tn_context_options *users) {
    self->options = (tn_options){.size = sizeof(tn_options), .backends = backends};
    tn_context_options own = {.size = sizeof own,
                              .threads = 1,
                              .config_text = "[backend.cpu_simd]\nlibrary = cpu_simd.so\n",
                              .log = ignore_log};
    check(tn_context_create(users, &self->context));
    check(tn_context_create(&own, &self->housekeeping));
    ranked_at(self, "copy", TN_F32, 0); /* It fails for a list with a backend that cannot be had. */
}

void engine_stop(engine *self) {
    tn_context_destroy(self->housekeeping);
    tn_context_destroy(self->context);
}

static bool serves_host(const engine *self, const tn_backend_config *backend) {
    if (strcmp(backend->device, "auto") != 0)
        return strcmp(backend->device, "cpu") == 0;
    const tn_backend_info *info;
    return tn_backend_load(self->context, backend->name, &info) == TN_OK &&
           info->device.type == TN_DEVICE_CPU;
}

/* Among the backends before `rival`, or among all if that is NULL. */
static bool has_kernel_before(const engine *self, const char *op, tn_dtype dtype, const char *rival) {
    for (uint32_t place = 0;; place++) {
        const tn_backend_config *backend = ranked_at(self, op, dtype, place);
        if (!backend || (rival && strcmp(backend->name, rival) == 0))
            return false;
        if (serves_host(self, backend) && tn_backend_claims(self->context, backend->name, op, dtype))
            return true;
    }
}

bool has_kernel(const engine *self, const char *op, tn_dtype dtype) {
    return has_kernel_before(self, op, dtype, NULL);
}

const char *winner_of(const engine *self, const tn_request *request) {
    tn_plan *plan;
    tn_status status = tn_prepare(self->context, request, &self->options, &plan);
    if (status == TN_UNSUPPORTED)
        return NULL;
    check(status);
    const char *winner = tn_plan_backend(plan);
    tn_plan_destroy(plan);
    return winner;
}

static uint32_t place_of(const engine *self, const char *op, tn_dtype dtype, const char *name) {
    for (uint32_t place = 0;; place++) {
        const tn_backend_config *backend = ranked_at(self, op, dtype, place);
        if (!backend || strcmp(backend->name, name) == 0)
            return place;
    }
}

bool goes_higher_than(const engine *self, const tn_request *request, const char *rival) {
    const char *op = request->op;
    tn_dtype dtype = request->inputs[strcmp(op, "where") == 0]->dtype;
    if (!has_kernel_before(self, op, dtype, rival))
        return false;
    const char *winner = winner_of(self, request);
    return winner && place_of(self, op, dtype, winner) < place_of(self, op, dtype, rival);
}

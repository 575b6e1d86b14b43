/* A session's contexts and devices, and its queries about which backend would run a call. */
#ifndef GRAPH_BASE_ENGINE_H
#define GRAPH_BASE_ENGINE_H

#include "request.h"

/* A device is named by its index in engine.devices. */
enum { HOST = 0, MAX_DEVICES = 4 };

typedef struct engine_device {
    tn_device id;
    const char *name;
} engine_device;

typedef struct engine {
    tn_context *context; /* With the user's configuration. */
    tn_options options;  /* With the session's list of backends, if it has one. */

    /* The host, then the devices of the listed backends. Without a list there is only the host. */
    int32_t device_count;
    engine_device devices[MAX_DEVICES];

    /* Has only cpu_simd, and is not logged, recorded or verified. It runs what the model did not ask for:
     * constant folding, and copies that no listed backend can make. */
    tn_context *internal_context;
} engine;

/* `backends` may be NULL, and must outlive the engine. Call engine_stop even if engine_start fails. */
void engine_start(engine *self, const char *backends, const tn_context_options *user_options);
void engine_stop(engine *self);

/* Whether any backend in the ranking lists a kernel for this operator and dtype. */
bool has_kernel(const engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists this kernel is on the host, and also lists the operator for f32. */
bool host_has_f32_too(const engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists `op` also lists `other_op`. */
bool same_backend_has(const engine *self, const char *op, const char *other_op, tn_dtype dtype);

const tn_schema *schema_of(const char *op);

/* Whether an operator reads an input in host memory, wherever it runs. */
bool is_host_input(const char *op, int32_t input);

/* The queries below ignore the devices of a request's tensors. */

/* The device of the first listed backend that takes a request. Fails if no backend does, unless the host is
 * the only device. */
int32_t device_for(const engine *self, const tn_request *request);

/* The backend that would run a request on a device, or NULL. The host fallback does not count. */
const char *backend_on(const engine *self, const tn_request *request, int32_t device);

/* The backend that would run a request on the device that device_for chooses, or NULL. */
const char *backend_for(const engine *self, const tn_request *request);

/* Whether a request would be dispatched to a backend that ranks above `backend`. */
bool dispatches_above(const engine *self, const tn_request *request, const char *backend);

#endif

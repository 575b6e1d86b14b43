/* A session's use of Tenon, and its questions about the ranking. */
#ifndef GRAPH_BASE_ENGINE_H
#define GRAPH_BASE_ENGINE_H

#include "request.h"

/* The provider knows a device by its number in the engine's table. */
enum { HOST = 0, MAX_DEVICES = 4 };

typedef struct engine_device {
    tn_device id;
    const char *name;
} engine_device;

typedef struct engine {
    tn_context *context; /* With the user's configuration. */
    tn_options options;  /* With the session's list of backends, if it has one. */

    /* The host, and those of the listed backends. Without a list, nothing leaves the host. */
    int32_t device_count;
    engine_device devices[MAX_DEVICES];

    /* cpu_simd alone and unobserved, for what is not the model's work: arithmetic on shapes, and copies that
     * no listed backend can make. */
    tn_context *housekeeping;
} engine;

/* `backends` may be NULL, and must outlive the engine. Stop it after a failure too. */
void engine_start(engine *self, const char *backends, const tn_context_options *users);
void engine_stop(engine *self);

/* Whether any backend in the ranking lists such a kernel. */
bool has_kernel(const engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists such a kernel is on the host, and lists it for f32 as well. */
bool host_has_f32_too(const engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists the first operator lists the second too. */
bool same_backend_has(const engine *self, const char *op, const char *other_op, tn_dtype dtype);

const tn_schema *schema_of(const char *op);

/* Whether an operator reads an input in host memory, wherever it runs. */
bool is_host_input(const char *op, int32_t input);

/* In the questions below, a request's devices are ignored. */

/* That of the first listed backend that takes a request. With none it fails, unless all is on the host. */
int32_t device_for(const engine *self, const tn_request *request);

/* The backend that would run a request on a device, or NULL. The host fallback does not count. */
const char *winner_on(const engine *self, const tn_request *request, int32_t device);

/* The same on the device for it. */
const char *winner_of(const engine *self, const tn_request *request);

/* Whether a request would go to a backend that comes before `rival` in its ranking. */
bool goes_higher_than(const engine *self, const tn_request *request, const char *rival);

#endif

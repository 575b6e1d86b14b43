/* A session's contexts and devices, and its rankings. The session's lock guards every function here. */
#ifndef GRAPH_BASE_ENGINE_H
#define GRAPH_BASE_ENGINE_H

#include "memory.h"

/* A device is named by its index in engine.devices. */
enum { HOST = 0, MAX_DEVICES = 9 };

/* A bit for each device. */
typedef uint32_t device_set;
#define ALL_DEVICES ((device_set)-1)

static inline device_set only_device(int32_t device) {
    return 1U << device;
}

typedef struct engine_device {
    tn_device id;
    const char *name; /* As "acme", or as "acme:1" for any but the first. */
    bool has_handles;
} engine_device;

typedef struct engine {
    tn_context *context; /* With the user's configuration. */
    tn_options options;  /* With the session's list of backends, if it has one. */

    /* Has only cpu_simd, and is not logged, recorded or verified. It runs what the model did not ask for:
     * constant folding, and copies that no listed backend can make. */
    tn_context *internal_context;

    /* Whether a list names a backend on a device. Otherwise only backends on the host take part. */
    bool uses_devices;

    /* The host, and then each device that has been met. An entry never changes. */
    int32_t device_count;
    engine_device devices[MAX_DEVICES];

    arena memory;
    struct ranking *rankings;
} engine;

/* `backends` may be NULL, and must outlive the engine. Call engine_stop even if engine_start fails. */
void engine_start(engine *self, const char *backends, const tn_context_options *user_options);
void engine_stop(engine *self);

static inline bool same_device(tn_device a, tn_device b) {
    return a.type == b.type && a.index == b.index;
}

static inline bool is_on_host(const tn_tensor *tensor) {
    return tensor->device.type == 0 || tensor->device.type == TN_DEVICE_CPU;
}

/* Adds the device if it is new. */
int32_t device_index(engine *self, tn_device id);

/* A place in the ranking of an operator and dtype. */
typedef struct ranked {
    const char *backend; /* The core's own string, so two names can be compared as pointers. */
    int32_t device;
    bool has_kernel; /* The backend takes part, and lists the kernel. It may still refuse a call. */
    int32_t preference, standing; /* See tn_ranked. */

    struct ranked *next;
    struct ranking *ranking;
} ranked;

/* Whether the user would rather have work at `place` than at `other`, which is in another operator's ranking.
 */
bool outranks(const ranked *place, const ranked *other);

/* Both return NULL past the last place. A backend is loaded only when its place is reached. */
const ranked *first_ranked(engine *self, const char *op, tn_dtype dtype);
const ranked *next_ranked(engine *self, const ranked *place);

/* The first place on some devices that has the kernel, or NULL. */
const ranked *first_with_kernel(engine *self, const char *op, tn_dtype dtype, device_set devices);

bool has_kernel(engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists this kernel is on the host, and also lists the operator for f32. */
bool host_has_f32_too(engine *self, const char *op, tn_dtype dtype);

/* Whether the first backend that lists `op` also lists `other_op`. */
bool same_backend_has(engine *self, const char *op, const char *other_op, tn_dtype dtype);

#endif

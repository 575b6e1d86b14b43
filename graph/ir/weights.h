/* Weights: a session's large initializers, held as Tenon's constants so that backends can pack them. */
#ifndef GRAPH_IR_WEIGHTS_H
#define GRAPH_IR_WEIGHTS_H

#include "graph/base/engine.h"
#include "graph/base/shape.h"

typedef struct weight {
    struct weight *next;
    tn_tensor *constant;
    const void *passed_address; /* The front end's address of the values, if it passes them to every run. */

    /* Row-major copies of views of this weight, for backends that take no other strides. */
    struct weight *copies;

    /* The copy of this weight on each device that has needed one. */
    struct weight *device_copies[MAX_DEVICES];

    /* The values as an ordinary tensor that is not a constant, on each device that has needed one. */
    tn_tensor *plain[MAX_DEVICES];

    /* In an item of `copies`, the view of the original that was copied. */
    shape view_shape;
    buffer_layout view_layout;
} weight;

/* Row-major values that stay valid until `release(owner)`. The core releases them once a backend has packed
 * them, so a model is in memory only once. */
typedef struct borrowed_values {
    tn_tensor tensor;
    void (*release)(void *owner);
    void *owner;
} borrowed_values;

/* Adds a weight to a list. A failure releases the values. */
weight *weight_create(const engine *tenon, weight **list, borrowed_values values);

int64_t weight_bytes(const weight *source);

/* A row-major copy of a view of `source`. The copy is made once for each view, and `source` owns it. */
weight *row_major_weight(const engine *tenon, weight *source, tn_dtype dtype, const shape *dims,
                         const buffer_layout *view);

/* The device copy of a weight that is on the host. The copy is uploaded once, and `source` owns it. */
weight *weight_on(const engine *tenon, weight *source, int32_t device);

/* As weight_on, but gives the data of an ordinary tensor that is not a constant. */
const void *plain_weight_on(const engine *tenon, weight *source, int32_t device);

/* Copies a row-major host tensor to a new tensor on a device, and waits, so any stream may read the
 * result. */
tn_tensor *upload(const engine *tenon, const tn_tensor *values, int32_t device);

/* A view of the weight's constant, which points into the arguments. A NULL layout means row-major. */
tn_tensor weight_view(const weight *source, tn_dtype dtype, const shape *dims, const buffer_layout *view);

void weights_free(weight *list);

#endif

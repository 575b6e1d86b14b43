/* A session's large initializers, as Tenon's constants. */
#ifndef GRAPH_IR_WEIGHTS_H
#define GRAPH_IR_WEIGHTS_H

#include "graph/base/engine.h"
#include "graph/base/shape.h"

typedef struct weight {
    struct weight *next;
    tn_tensor *constant;
    const void *passed_at; /* Where the front end has it, if each run is given it again. */

    /* Row-major copies of views of it, for backends that take no others. */
    struct weight *copies;

    /* Its twin on each device that has needed it. */
    struct weight *uploaded[MAX_DEVICES];

    /* Its values as an ordinary tensor, on each device that has needed them so. */
    tn_tensor *plain[MAX_DEVICES];

    /* In a row-major copy, the view that it was made from. */
    shape view_shape;
    layout view_layout;
} weight;

/* Row-major values that last until `release(owner)`. Tenon calls that once a backend has packed them, so a
 * model is in memory only once. */
typedef struct lent_values {
    tn_tensor tensor;
    void (*release)(void *owner);
    void *owner;
} lent_values;

/* Adds a weight to a list. The values are released after a failure too. */
weight *weight_create(const engine *tenon, weight **list, lent_values values);

int64_t weight_bytes(const weight *source);

/* It is made once for each view, and lasts as long as the source. */
weight *row_major_weight(const engine *tenon, weight *source, tn_dtype dtype, const shape *of,
                         const layout *view);

/* It is uploaded once, and lasts as long as the source, which is on the host. */
weight *weight_on(const engine *tenon, weight *source, int32_t device);

/* The data of a row-major copy that is no constant. It too is made once for each device. */
const void *plain_weight_on(const engine *tenon, weight *source, int32_t device);

/* A new tensor on a device, with the values of a row-major one on the host. Any stream may read it. */
tn_tensor *upload(const engine *tenon, const tn_tensor *values, int32_t device);

tn_tensor weight_view(const weight *source, tn_dtype dtype, const shape *of, const layout *view);

void weights_free(weight *list);

#endif

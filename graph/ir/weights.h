/* Weights: a session's large initializers, held as Tenon's constants so that backends can pack them. */
#ifndef GRAPH_IR_WEIGHTS_H
#define GRAPH_IR_WEIGHTS_H

#include "graph/base/shape.h"
#include "records.h"

typedef struct weight {
    struct weight *next;
    tn_tensor *constant;
    int32_t users;              /* For a front end that may give a weight up. */
    const void *passed_address; /* The front end's address of the values, if it passes them to every run. */

    /* Row-major copies of views of this weight, for backends that take no other strides. */
    struct weight *copies;

    /* The copy of this weight on each device that has needed one, and the node that first did. */
    struct weight *device_copies[MAX_DEVICES];
    const source_record *device_readers[MAX_DEVICES];

    /* The values as an ordinary tensor that is not a constant, on each device where that has users. */
    tn_tensor *plain[MAX_DEVICES];
    int32_t plain_users[MAX_DEVICES];

    /* In an item of `copies`, the view of the original that was copied. */
    tensor_axes view_axes;
    uint64_t view_offset;

    /* For a weight that precompute.c has made from others. */
    void *recipe;
    size_t recipe_bytes;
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

/* Takes a weight that no plan has out of its list, and frees it. */
void weight_remove(weight **list, weight *removed);

int64_t weight_bytes(const weight *source);

/* Writes the row-major values to host memory. */
void weight_read(const engine *tenon, const weight *source, void *values);

bool have_same_bytes(const engine *tenon, const weight *a, const weight *b);

/* A row-major copy of a view of `source`, whose sizes are specialised. The copy is made once for each view,
 * and `source` owns it. */
weight *row_major_weight(const engine *tenon, weight *source, tn_dtype dtype, const shape *dims,
                         const buffer_layout *view);

/* The constant on a device. It is uploaded once, and `source` owns it. */
const tn_tensor *weight_on(const engine *tenon, weight *source, int32_t device, const source_record *reader);

/* Frees that copy, as soon as no plan has it. */
void weight_leave_device(weight *source, int32_t device);

/* As weight_on, but gives the data of an ordinary tensor that is not a constant. The data lasts until each
 * such call has had its release. */
const void *plain_weight_on(const engine *tenon, weight *source, int32_t device);
void release_plain_weight(weight *source, int32_t device);

/* Copies a row-major host tensor to a new tensor on a device, and waits, so any stream may read the
 * result. */
tn_tensor *upload(const engine *tenon, const tn_tensor *values, int32_t device);

void weights_free(weight *list);

#endif

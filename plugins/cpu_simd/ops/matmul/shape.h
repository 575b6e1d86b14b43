/* A call of matmul or matmul_integer, as axes that each operand steps along. y = left right may also be
 * computed as its transpose, and then the left factor is b. */
#ifndef CPU_SIMD_MATMUL_SHAPE_H
#define CPU_SIMD_MATMUL_SHAPE_H

#include <tenon/kernel/loop.h>

#include "../../engine/product/lanes.h"

/* One more than a tn_loop has. */
enum { Y, LEFT, RIGHT, LEFT_ZERO, RIGHT_ZERO, MATMUL_OPERANDS };

typedef struct matmul_axis {
    int64_t length;
    int64_t stride[MATMUL_OPERANDS]; /* In bytes, and 0 where the length is 1. */
} matmul_axis;

/* The first is the innermost. It can always be read, and has length 1 in an empty list. */
typedef struct axis_list {
    int count;
    matmul_axis axes[TN_LOOP_AXES];
} axis_list;

typedef struct matmul_shape {
    product_type type;
    tn_dtype dtypes[RIGHT + 1];
    bool is_transposed;
    matmul_axis inner, columns;
    axis_list rows; /* Batch axes along which the right factor stays the same can be rows too. */
    axis_list batch;
} matmul_shape;

/* Where each operand is, or NULL for an absent zero point. */
typedef struct position {
    char *at[MATMUL_OPERANDS];
} position;

static inline position moved(position place, const matmul_axis *along, int64_t steps) {
    for (int operand = 0; operand < MATMUL_OPERANDS; operand++)
        if (place.at[operand])
            place.at[operand] += steps * along->stride[operand];
    return place;
}

/* To place number `index` on the axes of a list from `first` outward. */
static inline position moved_in(position place, const axis_list *list, int first, int64_t index) {
    for (int i = first; i < list->count; i++) {
        int64_t rest = i + 1 < list->count ? index / list->axes[i].length : 0;
        place = moved(place, &list->axes[i], index - rest * list->axes[i].length);
        index = rest;
    }
    return place;
}

static inline int64_t place_count(const axis_list *list, int first) {
    int64_t count = 1;
    for (int i = first; i < list->count; i++)
        count *= list->axes[i].length;
    return count;
}

/* Adds an axis outside the others, or joins it to one that it continues. */
#define add_axis PER_ISA(matmul_add_axis)
void add_axis(axis_list *list, matmul_axis added);

/* Its batch axes are not joined yet. */
#define read_shape PER_ISA(matmul_read_shape)
void read_shape(const tn_call *call, matmul_shape *shape);

#define start_of PER_ISA(matmul_start_of)
position start_of(const tn_call *call, const matmul_shape *shape);

/* The rows must be a single axis. */
#define transpose_shape PER_ISA(matmul_transpose_shape)
void transpose_shape(matmul_shape *shape);

/* Moves the batch axes that share the right factor into the rows: those that continue the rows' one axis, or
 * all. The other batch axes are joined where they can be. */
#define fold_batch PER_ISA(matmul_fold_batch)
void fold_batch(matmul_shape *shape, bool all);

#endif

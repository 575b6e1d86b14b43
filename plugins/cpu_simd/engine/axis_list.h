/* A strided loop nest like tn_loop, for kernels that have more operands than a tn_loop holds. */
#ifndef CPU_SIMD_AXIS_LIST_H
#define CPU_SIMD_AXIS_LIST_H

#include <tenon/kernel/loop.h>

#include "simd.h"

/* The products have the most: see ops/matmul/shape.h. */
enum { MAX_OPERANDS = 10 };

typedef struct strided_axis {
    int64_t length;
    int64_t stride[MAX_OPERANDS]; /* In bytes, and 0 where the length is 1. */
} strided_axis;

/* Axis 0 is the innermost. The first axis that is added is kept even if its length is 1. */
typedef struct axis_list {
    int count;
    strided_axis axes[TN_LOOP_AXES];
} axis_list;

/* A pointer into each operand, or NULL for an absent operand. */
typedef struct position {
    char *at[MAX_OPERANDS];
} position;

static inline position advanced(position place, const strided_axis *along, int64_t steps) {
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        if (place.at[operand])
            place.at[operand] += steps * along->stride[operand];
    return place;
}

/* Advances to position number `index` of the axes from `first` outward. */
static inline position advanced_to(position place, const axis_list *list, int first, int64_t index) {
    for (int i = first; i < list->count; i++) {
        int64_t rest = i + 1 < list->count ? index / list->axes[i].length : 0;
        place = advanced(place, &list->axes[i], index - rest * list->axes[i].length);
        index = rest;
    }
    return place;
}

/* The number of positions on the axes from `first` outward. */
static inline int64_t position_count(const axis_list *list, int first) {
    int64_t count = 1;
    for (int i = first; i < list->count; i++)
        count *= list->axes[i].length;
    return count;
}

/* Adds an outermost axis, or coalesces it with a listed axis if the two are contiguous. */
#define add_axis PER_ISA(add_axis)
void add_axis(axis_list *list, strided_axis added);

/* Coalesces `added` into `kept`. Returns false, with nothing changed, if the two axes are not contiguous. */
#define coalesce_axes PER_ISA(coalesce_axes)
bool coalesce_axes(strided_axis *kept, const strided_axis *added);

#endif

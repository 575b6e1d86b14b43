/* Axes that several operands step along together, for kernels with more operands than a tn_loop has. */
#ifndef CPU_SIMD_AXIS_LIST_H
#define CPU_SIMD_AXIS_LIST_H

#include <tenon/kernel/loop.h>

#include "simd.h"

enum { MAX_OPERANDS = 9 };

typedef struct strided_axis {
    int64_t length;
    int64_t stride[MAX_OPERANDS]; /* In bytes, and 0 where the length is 1. */
} strided_axis;

/* The first is the innermost. It can always be read, and has length 1 in an empty list. */
typedef struct axis_list {
    int count;
    strided_axis axes[TN_LOOP_AXES];
} axis_list;

/* Where each operand is, or NULL for an absent one. */
typedef struct position {
    char *at[MAX_OPERANDS];
} position;

static inline position moved(position place, const strided_axis *along, int64_t steps) {
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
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
#define add_axis PER_ISA(add_axis)
void add_axis(axis_list *list, strided_axis added);

/* Makes `kept` cover both, if one of them continues the other. */
#define join_axes PER_ISA(join_axes)
bool join_axes(strided_axis *kept, const strided_axis *added);

#endif

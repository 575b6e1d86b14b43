/* Choosing the strides of a call's operands, and its device. */
#ifndef GRAPH_SCHEDULE_LAYOUTS_H
#define GRAPH_SCHEDULE_LAYOUTS_H

#include "placement.h"

typedef struct call_layouts {
    layout inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS];
    int32_t device;
} call_layouts;

/* The inputs must have their placements. Where one has other strides than those chosen, it needs a copy. */
void choose_layouts(const engine *tenon, const term *called, call_layouts *chosen);

/* With its axes in the same order as those of its largest operand of the same rank. */
layout layout_like_operands(const term *result);

#endif

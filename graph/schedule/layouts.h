/* Layout assignment: choosing the strides of a call's operands, and the call's device. */
#ifndef GRAPH_SCHEDULE_LAYOUTS_H
#define GRAPH_SCHEDULE_LAYOUTS_H

#include "buffers.h"

typedef struct call_layouts {
    buffer_layout inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS];
    int32_t device;
} call_layouts;

/* The inputs must have their buffer views. The caller copies any input that has other strides. */
void choose_layouts(const scheduler *self, const node *call_node, call_layouts *chosen);

/* A dense layout whose axes are in the same order as in the result's largest operand of the same rank. */
buffer_layout layout_like_operands(const node *result);

/* A dense layout whose axes are in the order of the view's. */
buffer_layout layout_like(const buffer_view *view, const shape *dims);

#endif

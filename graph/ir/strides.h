/* The strides and offset of a view, in the buffer of its operand. */
#ifndef GRAPH_IR_STRIDES_H
#define GRAPH_IR_STRIDES_H

#include "node.h"

/* Turns the operand's layout into the view's. False if strides cannot express the view, which never happens
 * for a row-major operand. */
bool layout_of_view(const node *view, buffer_layout *layout);

#endif

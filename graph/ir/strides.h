/* How a view lies in the memory of its operand. */
#ifndef GRAPH_IR_STRIDES_H
#define GRAPH_IR_STRIDES_H

#include "term.h"

/* Turns the operand's layout into the view's. False if strides cannot express the view. They always can for a
 * row-major operand. */
bool layout_of_view(const term *view, layout *placed);

#endif

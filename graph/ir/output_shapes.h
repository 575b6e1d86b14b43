/* The symbolic shape of a call's output. */
#ifndef GRAPH_IR_OUTPUT_SHAPES_H
#define GRAPH_IR_OUTPUT_SHAPES_H

#include "node.h"

/* Has the core validate the call at the traced sizes, and fails with the core's message. */
shape infer_output(trace *tracer, operation op, node_list inputs, int32_t index, tn_dtype *dtype);

#endif

/* Folding a call. */
#ifndef GRAPH_IR_FOLD_CALLS_H
#define GRAPH_IR_FOLD_CALLS_H

#include "node.h"

/* Runs a call on folded inputs now, and turns its outputs into FOLDED nodes. */
void fold_call(trace *tracer, operation op, node_list inputs, node_list outputs);

/* The result of a call on a RANGE, if it follows from the start and the step. Otherwise NULL. Folding the
 * whole range would specialise its length. */
node *call_on_range(trace *tracer, const node *call_node);

#endif

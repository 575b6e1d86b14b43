/* Folding a call. */
#ifndef GRAPH_IR_FOLD_CALLS_H
#define GRAPH_IR_FOLD_CALLS_H

#include "node.h"

/* Runs a call on folded inputs now, and turns its outputs into FOLDED nodes. */
void fold_call(trace *tracer, operation op, node_list inputs, node_list outputs);

/* A gather of folded indices from a RANGE, without folding the whole range. NULL for any other call. */
node *gather_from_range(trace *tracer, operation op, node_list inputs);

#endif

/* Constant folding: nodes whose elements are computed while tracing. */
#ifndef GRAPH_IR_FOLDING_H
#define GRAPH_IR_FOLDING_H

#include "node.h"

/* The data is row-major, and is not copied. */
node *folded(trace *tracer, tn_dtype dtype, const shape *dims, const void *data);

node *folded_integers(trace *tracer, const shape *dims, const int64_t *items);

/* Host values, converted as `cast` does. */
node *folded_as(trace *tracer, tn_dtype dtype, tn_tensor values);
node *folded_scalar(trace *tracer, tn_dtype dtype, double number);

/* Turns a node that was just added into a FOLDED one, and returns zeroed memory for its elements. */
void *mark_folded(trace *tracer, node *added);

/* Whether a node that was just added is small enough to fold, and has only folded operands. */
bool should_fold(const trace *tracer, const node *added);

/* The elements of a folded node, as a tn_list. NULL gives TN_VALUE_NONE, and any other node fails. */
tn_value integers_in(trace *tracer, const node *list);

/* The only element of a folded node. Any other node fails. */
int64_t integer_in(trace *tracer, const node *scalar);
double real_in(trace *tracer, const node *scalar);

/* Whether x is folded and has one element, at any rank. False for NULL. */
bool is_folded_scalar(const node *x);

#endif

/* Values that follow from weights alone, computed once for all runs and variants. */
#ifndef GRAPH_IR_PRECOMPUTE_H
#define GRAPH_IR_PRECOMPUTE_H

#include "node.h"

/* A WEIGHT or a FOLDED node with x's elements. NULL if those may change from run to run, or if the weights
 * behind them, or any value on the way, have more than `max_bytes`. */
node *precomputed(trace *tracer, node *x, int64_t max_bytes);

/* Folds x's expression, with `replacement` in place of `source`. The other leaves must be folded. The
 * expression must be elementwise, unless the two have one shape. */
node *folded_with(trace *tracer, node *x, const node *source, node *replacement);

#endif

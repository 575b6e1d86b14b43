/* The rule that fusion never takes work from a higher-ranked backend. */
#ifndef GRAPH_PASSES_RANKING_H
#define GRAPH_PASSES_RANKING_H

#include "graph/ir/node.h"

/* Whether some backend takes the call `fused`, and no backend above that one would take a replaced call. The
 * replaced calls are `root` and the dead calls among its operands, at any depth. */
bool suits_ranking(trace *tracer, const node *root, const node *fused);

bool have_same_backend(trace *tracer, const node *a, const node *b);

#endif

/* Fusing never takes work from a higher-ranked backend. */
#ifndef GRAPH_PASSES_RANKING_H
#define GRAPH_PASSES_RANKING_H

#include "graph/ir/term.h"

/* Whether a backend takes the call `fused`, and none before it would take `root` or an unused call under
 * that. */
bool suits_ranking(trace *tracer, const term *root, const term *fused);

bool have_same_winner(trace *tracer, const term *a, const term *b);

#endif

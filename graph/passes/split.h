/* Splitting, the reverse of fusion: a composite call becomes plain ones, if a higher-ranked backend then gets
 * its work. */
#ifndef GRAPH_PASSES_SPLIT_H
#define GRAPH_PASSES_SPLIT_H

#include "graph/ir/node.h"

/* The nodes must have their use counts. */
void split_composites(trace *tracer);

#endif

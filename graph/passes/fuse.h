/* Fusion: replacing several calls of a trace by one call. The passes see symbolic shapes and canonical views,
 * whichever exporter wrote the model. */
#ifndef GRAPH_PASSES_FUSE_H
#define GRAPH_PASSES_FUSE_H

#include "graph/ir/node.h"
#include "pass_set.h"

/* The nodes must have their use counts. */
void fuse(trace *tracer, pass_set disabled);

#endif

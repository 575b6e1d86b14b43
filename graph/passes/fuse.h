/* Fusing: replacing several calls in a trace by one. It sees exact shapes, and no longer how the exporter
 * spelt them. */
#ifndef GRAPH_PASSES_FUSE_H
#define GRAPH_PASSES_FUSE_H

#include "graph/ir/term.h"

/* The terms must have their uses. */
void fuse(trace *tracer);

#endif

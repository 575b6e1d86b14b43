/* Inputs that share memory with outputs. */
#ifndef GRAPH_SCHEDULE_IN_PLACE_H
#define GRAPH_SCHEDULE_IN_PLACE_H

#include "graph/ir/node.h"

/* Whether an output is an input, both as a value and in memory, so that nothing need be written. */
bool is_unchanged_input(const trace *tracer, const graph_argument *output);

/* The call or concat that may write an output straight to the caller's memory, or NULL. */
node *writer_of(const graph_argument *output);

/* Whether an input might be read after it has been overwritten, and so must be copied first. */
bool needs_snapshot(const trace *tracer, const graph_argument *input);

#endif

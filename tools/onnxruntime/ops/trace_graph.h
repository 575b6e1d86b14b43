#ifndef PROVIDER_TRACE_GRAPH_H
#define PROVIDER_TRACE_GRAPH_H

#include "../trace/term.h"

/* `terms` has an entry for each of the graph's values. The caller sets those of the inputs, and this the
 * rest. */
void trace_graph(trace *tracer, const graph *partition, term **terms);

#endif

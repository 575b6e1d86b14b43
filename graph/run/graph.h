/* The graph library's interface for running. A front end starts a session, and makes a graph from a source,
 * which describes the work. The graph is compiled at its first run, for all the sizes that pass the same
 * guards.
 *
 * These functions return a status, and failure_message has the reason. Many threads may run a graph at once.
 */
#ifndef GRAPH_RUN_GRAPH_H
#define GRAPH_RUN_GRAPH_H

#include "session.h"
#include "source.h"

typedef struct graph graph;

/* The source must outlive the graph, and so must the session. */
tn_status graph_create(session *owner, const graph_source *source, graph **created);

/* Accepts NULL. */
void graph_destroy(graph *self);

/* The dtype and shape of each output, so that the caller can allocate it. */
tn_status graph_output_shapes(graph *self, const tn_tensor *inputs, tn_output_shape *shapes);

/* Tensors may have any strides. An output may be an input, which is then updated in place, or overlap inputs
 * in any other way, but no other output.
 *
 * Each tensor is on the host or on one device, which the session's list must name. The work on that device is
 * enqueued on `stream`, and is not waited for. An output on the host is complete when this returns. */
tn_status graph_run(graph *self, const tn_tensor *inputs, const tn_tensor *outputs, void *stream);

#endif

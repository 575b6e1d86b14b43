/* Scheduling: turning a trace into calls on buffers. A view becomes strides where strides can express it, and
 * a copy elsewhere. */
#ifndef GRAPH_SCHEDULE_SCHEDULE_H
#define GRAPH_SCHEDULE_SCHEDULE_H

#include "buffers.h"
#include "graph/passes/pass_set.h"

/* Returns the calls in running order. They leave each output in the caller's memory. */
scheduled_call *schedule(trace *tracer, pass_set disabled);

#endif

/* Turning a trace into calls on buffers. A view becomes strides where it can, and a copy where it cannot. */
#ifndef GRAPH_SCHEDULE_SCHEDULE_H
#define GRAPH_SCHEDULE_SCHEDULE_H

#include "placement.h"

/* The calls in their order. They leave each of `outputs` row-major in the buffer of its index. */
scheduled_call *schedule(const trace *tracer, term_list outputs);

#endif

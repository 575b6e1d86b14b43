/* Concatenation in place. A call whose result is a part of a concat writes it straight into the concat's
 * buffer. A part of several concats lives in the last, and an earlier concat of neighbouring parts is then a
 * view of that.
 *
 * Such a buffer is read before all of it is written, so this is only for a graph without devices. */
#ifndef GRAPH_SCHEDULE_CONCAT_H
#define GRAPH_SCHEDULE_CONCAT_H

#include "buffers.h"

/* Sets the `whole` of each call that may be written in place. The outputs have their buffers already. */
void find_wholes(trace *tracer);

/* Where a call's result lies in its whole, or NULL if `wanted`, its own best layout, has another order. The
 * first part decides the order of the whole. */
buffer_view *place_in_whole(scheduler *self, const node *part, const buffer_layout *wanted);

bool lies_at(const buffer_view *view, const buffer *storage, const buffer_layout *layout);

/* The view of a concat whose parts already lie side by side, or NULL. */
buffer_view *view_of_neighbours(scheduler *self, const node *whole);

#endif

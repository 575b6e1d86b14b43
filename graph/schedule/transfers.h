/* Moving elements from one device to another. */
#ifndef GRAPH_SCHEDULE_TRANSFERS_H
#define GRAPH_SCHEDULE_TRANSFERS_H

#include "buffers.h"

/* Both views are row-major. They are on one device, or one of them is on the host. */
void add_transfer(scheduler *self, buffer_view *source, buffer_view *target);

/* The bytes from a view's lowest element to its highest, as a vector. */
buffer_view *span_of(scheduler *self, const buffer_view *view);

/* Transfers those bytes to a new buffer in the workspace, and returns the same view there. The view or the
 * device is on the host, or both are on one device. */
buffer_view *transfer_span(scheduler *self, const buffer_view *view, int32_t device);

/* Returns `source` itself if it is there already. */
buffer_view *on_device(scheduler *self, buffer_view *source, int32_t device);

#endif

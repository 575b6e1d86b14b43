/* Moving elements from one layout to another. */
#ifndef GRAPH_SCHEDULE_COPIES_H
#define GRAPH_SCHEDULE_COPIES_H

#include "buffers.h"

/* The first backend on some devices that would copy the source to another layout, or NULL. */
const ranked *copier_on(const scheduler *self, const buffer_view *source, const buffer_layout *wanted,
                        device_set devices);

/* The device that should make that copy: the one that has the source, if it can. */
int32_t device_for_copy(const scheduler *self, const buffer_view *source, const buffer_layout *wanted);

/* Copies on the target's device, which must be the host or have a copier. */
void add_copy(scheduler *self, buffer_view *source, buffer_view *target);

/* Returns `source` itself if it needs no copy. The result may be on another device. */
buffer_view *in_layout(scheduler *self, buffer_view *source, const buffer_layout *wanted);

/* As in_layout, but always copies. */
buffer_view *copy_to_workspace(scheduler *self, buffer_view *source, const buffer_layout *wanted);

/* As add_copy, for a target of any layout on any device. */
void copy_to_output(scheduler *self, buffer_view *source, buffer_view *target);

#endif

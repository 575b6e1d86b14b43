/* Nodes that only rearrange elements. Chains of views are canonicalised as they are built, so that a pass
 * sees the same nodes however an exporter spelt the rearrangement. */
#ifndef GRAPH_IR_VIEWS_H
#define GRAPH_IR_VIEWS_H

#include "node.h"

node *reshaped(trace *tracer, node *x, shape to);

/* The first node, from `view` towards the inputs, that is not a reshape. */
node *skip_reshapes(node *view);

/* The same, but only past aliases: reshapes that keep the shape. A replaced node becomes an alias. */
node *skip_aliases(node *view);

/* `order` is a permutation of x's axes. */
node *transposed(trace *tracer, node *x, const int64_t *order);
node *last_axes_swapped(trace *tracer, node *x);

/* For each axis, the elements that `starts`, `steps` and `to` select must lie within x. */
node *sliced(trace *tracer, node *x, shape to, const dim *starts, const int64_t *steps);

/* The elements [start, start + length) along one axis. */
node *narrowed(trace *tracer, node *x, int32_t axis, dim start, dim length);

/* [batch, sequence, heads * width] as [batch, heads, sequence, width], and the reverse. */
node *heads_parted(trace *tracer, node *x, dim heads);
node *heads_merged(trace *tracer, node *x);

node *expanded(trace *tracer, node *x, shape to);

/* Between [..., 2] of f32 or f64 and [...] of complex numbers. */
node *as_complex(trace *tracer, node *pairs);
node *as_pairs(trace *tracer, node *x);

node *concatenated(trace *tracer, node_list parts, int64_t axis);

/* Where the next part of a concat starts, if this part has that layout in the whole. */
dim offset_after(const node *part, int32_t axis, const buffer_layout *layout);

#endif

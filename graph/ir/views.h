/* Terms that only rearrange elements. Chains of them are shortened as they are made, so that the ways in
 * which exporters spell one rearrangement come out alike. */
#ifndef GRAPH_IR_VIEWS_H
#define GRAPH_IR_VIEWS_H

#include "term.h"

term *reshaped(trace *tracer, term *x, shape to);
term *under_reshapes(term *view);

/* `order` has each of x's axes once. */
term *transposed(trace *tracer, term *x, const int64_t *order);
term *last_axes_swapped(trace *tracer, term *x);

/* For each axis, the elements that `starts`, `steps` and `to` select must lie within x. */
term *sliced(trace *tracer, term *x, shape to, const int64_t *starts, const int64_t *steps);
term *part_along(trace *tracer, term *x, int32_t axis, int64_t start, int64_t length);

term *expanded(trace *tracer, term *x, shape to);

/* Between [..., 2] of f32 or f64 and [...] of complex numbers. */
term *as_complex(trace *tracer, term *pairs);
term *as_pairs(trace *tracer, term *x);

term *joined(trace *tracer, term_list parts, int64_t axis);

#endif

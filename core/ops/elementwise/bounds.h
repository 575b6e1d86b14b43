/* The bounds of clip and clip_grad. */
#ifndef CORE_OPS_ELEMENTWISE_BOUNDS_H
#define CORE_OPS_ELEMENTWISE_BOUNDS_H

#include "ops/op.h"

extern const tn_field min_input, max_input, min_attr, max_attr;

/* The bound tensors are the last two inputs. The output is like the first. */
tn_status resolve_bounds(tn_resolution *call);

#endif

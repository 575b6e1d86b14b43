/* What the operators of one input and no attribute share. */
#ifndef CORE_OPS_ELEMENTWISE_UNARY_H
#define CORE_OPS_ELEMENTWISE_UNARY_H

#include "ops/op.h"

extern const tn_field *const unary_inputs[], *const unary_outputs[];

/* y is like x. */
tn_status resolve_unary(tn_resolution *call);

#endif

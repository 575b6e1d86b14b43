/* What the operators that reduce over a list of axes share. */
#ifndef CORE_OPS_REDUCTION_REDUCTION_H
#define CORE_OPS_REDUCTION_REDUCTION_H

#include "ops/op.h"

extern const tn_field *const reduction_inputs[], *const reduction_outputs[], *const reduction_attrs[];

tn_status resolve_reduction(tn_resolution *call);

#endif

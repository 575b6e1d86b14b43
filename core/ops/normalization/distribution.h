/* What softmax and log_softmax share. */
#ifndef CORE_OPS_NORMALIZATION_DISTRIBUTION_H
#define CORE_OPS_NORMALIZATION_DISTRIBUTION_H

#include "ops/op.h"

extern const tn_field *const softmax_inputs[], *const softmax_outputs[], *const softmax_attrs[];

tn_status resolve_softmax(tn_resolution *call);

#endif

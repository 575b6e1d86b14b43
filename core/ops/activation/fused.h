/* The activation in the epilogue of the linear operators and conv. */
#ifndef CORE_OPS_ACTIVATION_FUSED_H
#define CORE_OPS_ACTIVATION_FUSED_H

#include "ops/op.h"

extern const tn_field activation_attr, activation_min_attr, activation_max_attr;
#define ACTIVATION_ATTRS &activation_attr, &activation_min_attr, &activation_max_attr
enum { ACTIVATION_ATTR_COUNT = 3 };

/* From the three attributes to the three params, once the output has its dtype. */
tn_status resolve_activation(tn_resolution *call, const tn_value *attrs, tn_value *params);

/* Whether the param is an activation that the epilogues had from the start. */
static inline bool is_original_activation(tn_value param) {
    return param.i <= TN_ACTIVATION_GELU_TANH;
}

#endif

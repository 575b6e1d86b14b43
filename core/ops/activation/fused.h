/* The activation in the epilogue of linear, linear_integer and conv. */
#ifndef CORE_OPS_ACTIVATION_FUSED_H
#define CORE_OPS_ACTIVATION_FUSED_H

#include "ops/op.h"

extern const tn_field activation_attr;

tn_status resolve_activation(tn_value attribute, tn_value *param);

#endif

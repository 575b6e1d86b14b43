/* What the operators of two inputs that broadcast share. */
#ifndef CORE_OPS_ELEMENTWISE_BINARY_H
#define CORE_OPS_ELEMENTWISE_BINARY_H

#include "ops/op.h"

extern const tn_field *const binary_inputs[], *const binary_outputs[];

tn_status resolve_binary(tn_resolution *call);

#endif

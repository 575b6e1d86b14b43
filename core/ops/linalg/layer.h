/* What linear and linear_integer share. */
#ifndef CORE_OPS_LINALG_LAYER_H
#define CORE_OPS_LINALG_LAYER_H

#include "ops/activation/fused.h"

/* The first two inputs, and the last two. */
#define LAYER_FACTORS TN_FIELD(.name = "x", .summary = "[..., K]"), TN_FIELD(.name = "w", .summary = "[K, N]")
#define LAYER_TERMS                                                                                          \
    OPTIONAL_OPERAND("bias", "of y's dtype; usually [N], but any shape that broadcasts to y"),               \
        OPTIONAL_OPERAND("residual", "the same; it is added after the activation")

/* Resolves those four, the activation and y, which gets `dtype`. */
tn_status resolve_layer(tn_resolution *call, tn_dtype dtype);

#endif

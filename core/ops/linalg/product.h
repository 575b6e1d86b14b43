/* What matmul and matmul_integer share. */
#ifndef CORE_OPS_LINALG_PRODUCT_H
#define CORE_OPS_LINALG_PRODUCT_H

#include "ops/op.h"

#define FACTORS                                                                                              \
    TN_FIELD(.name = "a", .summary = "[..., M, K] or [K]"),                                                  \
        TN_FIELD(.name = "b", .summary = "[..., K, N] or [K]")

/* Checks the shapes of the first two inputs, and describes their product in `dtype`. */
tn_status resolve_product(tn_resolution *call, tn_dtype dtype);

#endif

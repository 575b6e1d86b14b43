/* What the typed functions of <tenon/ops.h> share. Each lists its attributes in schema order. */
#ifndef CORE_CALL_TYPED_TYPED_H
#define CORE_CALL_TYPED_TYPED_H

#include "call/cached_call.h"
#include "ops/shipped.h"

#define TENSORS(...) ((const tn_tensor *[]){__VA_ARGS__})
#define INPUTS(...) .input_count = COUNT_OF(TENSORS(__VA_ARGS__)), .inputs = TENSORS(__VA_ARGS__)
#define OUTPUTS(...) .output_count = COUNT_OF(TENSORS(__VA_ARGS__)), .outputs = TENSORS(__VA_ARGS__)

/* A descriptor that cannot be read gets its error later. */
static inline tn_value dtype_of(const tn_tensor *tensor) {
    return is_readable(tensor) ? tn_dtype_value(tensor->dtype) : tn_none();
}

static inline tn_value optional_string(const char *string) {
    return string ? tn_string(string) : tn_none();
}

/* The value of the attribute keepdims. */
static inline tn_value keeps_rank(const tn_tensor *x, const tn_tensor *y) {
    return tn_bool(is_readable(x) && is_readable(y) && x->rank == y->rank);
}

#endif

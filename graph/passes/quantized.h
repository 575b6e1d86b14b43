/* What the passes on quantised values share. */
#ifndef GRAPH_PASSES_QUANTIZED_H
#define GRAPH_PASSES_QUANTIZED_H

#include "rewrite.h"

/* The operands of quantize_linear and dequantize_linear. */
enum { VALUES, SCALE, ZERO_POINT };

/* The operands of matmul_integer and conv_integer after x and w. The first has only the zero points. */
enum { X_ZERO_POINT = 2, W_ZERO_POINT, SUM_SCALE, Y_ZERO_POINT, INTEGER_BIAS, INTEGER_RESIDUAL };

/* Up to so many products, no sum can wrap at 32 bits. */
enum { MAX_K = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

/* NULL stays NULL. */
static inline node *as_scalar_or_vector(trace *tracer, node *x) {
    if (!x)
        return NULL;
    return reshaped(tracer, x, has_one_element(&x->shape) ? (shape){0} : SHAPE(node_numel(x)));
}

/* From 8 bits to f32, without blocks. */
static inline bool is_dequantized(const node *x) {
    if (!is_call(x, "dequantize_linear") || attr_of(x, "block_size").i != 0 || attr_of(x, "bits").i == 4)
        return false;
    return x->dtype == TN_F32 && tn_dtype_size(x->operands[VALUES]->dtype) == 1;
}

static inline bool has_one_scale(const node *quantizing) {
    return has_one_element(&quantizing->operands[SCALE]->shape);
}

/* Whether a dequantized tensor has one scale, or a scale for each index of `axis`. */
static inline bool has_scales_along(const node *dequantized, int32_t axis) {
    tn_value given = attr_of(dequantized, "axis");
    int64_t along = given.type == TN_VALUE_NONE ? 1 : given.i;
    return has_one_scale(dequantized) || checked_axis(along, dequantized->shape.rank) == axis;
}

static inline bool conv_may_wrap(const node *w) {
    return dim_less(fixed(MAX_K), numel_between(&w->shape, 1, w->shape.rank));
}

#endif

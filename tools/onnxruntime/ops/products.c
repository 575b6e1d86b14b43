/* Lowering of the matrix products and attention. */
#include <math.h>

#include "onnx_op.h"

/* A batch times one matrix is flattened to a product of two matrices, which even the simplest backend has. */
static node *lower_matmul(lowering *ctx) {
    node *a = ctx->inputs[0];
    node *b = ctx->inputs[1];
    node *a_zero_point = ctx->inputs[2];
    const shape *from = &a->shape;
    bool shares_b =
        from->rank > 2 && b->shape.rank == 2 && dim_equal(length_from_end(from, 0), b->shape.axes[0]);
    if (!shares_b || (a_zero_point && !has_one_element(&a_zero_point->shape)))
        return lower_directly(ctx);

    ctx->inputs[0] =
        reshaped(ctx->tracer, a, SHAPE(numel_between(from, 0, from->rank - 1), b->shape.axes[0]));
    shape to = *from;
    to.axes[to.rank - 1] = b->shape.axes[1];
    return reshaped(ctx->tracer, lower_directly(ctx), to);
}

static node *gemm_factor(const lowering *ctx, int32_t input, const char *transposes) {
    node *factor = ctx->inputs[input];
    if (factor->shape.rank != 2)
        invalid("a factor is %s, and must be a matrix", SHAPE_TEXT(&factor->shape));
    return integer_attribute(ctx->source, transposes, 0) ? last_axes_swapped(ctx->tracer, factor) : factor;
}

static node *times(trace *tracer, node *x, double factor) {
    return factor == 1 ? x : with_scalar(tracer, "mul", x, factor);
}

/* alpha * matmul(A, B) + beta * C */
static node *lower_gemm(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *product = binary(tracer, "matmul", gemm_factor(ctx, 0, "transA"), gemm_factor(ctx, 1, "transB"));
    product = times(tracer, product, real_attribute(ctx->source, "alpha", 1));

    node *c = ctx->inputs[2];
    double beta = real_attribute(ctx->source, "beta", 1);
    if (!c || beta == 0)
        return product;
    if (!broadcasts_to(&c->shape, &product->shape))
        invalid("C is %s, and does not broadcast to %s", SHAPE_TEXT(&c->shape), SHAPE_TEXT(&product->shape));
    return binary(tracer, "add", product, times(tracer, c, beta));
}

static bool is_scaled_gemm(const onnx_node *candidate) {
    return real_attribute(candidate, "alpha", 1) != 1 || real_attribute(candidate, "beta", 1) != 1;
}

static const char *unsupported_gemm_reason(const onnx_node *candidate) {
    return is_scaled_gemm(candidate) ? non_float_reason(candidate) : NULL;
}

/* Gemm rounds once only if it is one matmul, or fuses into one linear. */
static bool gemm_rounds_repeatedly(engine *tenon, const onnx_node *candidate) {
    return is_scaled_gemm(candidate) ||
           (input_of(candidate, 2) &&
            !same_backend_has(tenon, "matmul", "linear", candidate->inputs[0]->dtype));
}

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

static const int64_t heads_before_sequence[] = {0, 2, 1, 3};

/* [batch, sequence, heads * width] -> [batch, heads, sequence, width]. Any other rank is unchanged. */
static node *split_into_heads(const lowering *ctx, node *x, const char *attribute_name) {
    if (x->shape.rank != 3)
        return x;
    int64_t heads = integer_attribute(ctx->source, attribute_name, 0);
    if (heads < 1)
        invalid("an input is %s, so %s is needed", SHAPE_TEXT(&x->shape), attribute_name);

    shape split =
        SHAPE(x->shape.axes[0], x->shape.axes[1], fixed(heads), dim_div(x->shape.axes[2], fixed(heads)));
    return transposed(ctx->tracer, reshaped(ctx->tracer, x, split), heads_before_sequence);
}

static node *merge_heads(trace *tracer, node *y) {
    const dim *axes = y->shape.axes;
    return reshaped(tracer, transposed(tracer, y, heads_before_sequence),
                    SHAPE(axes[0], axes[2], dim_mul(axes[1], axes[3])));
}

/* Pads a short mask so that it hides the remaining keys. Before opset 24, a length of 1 is broadcast
 * instead. */
static node *mask_for_all_keys(const lowering *ctx, dim keys) {
    node *mask = ctx->inputs[MASK];
    if (!mask || mask->shape.rank == 0)
        return mask;
    dim length = length_from_end(&mask->shape, 0);
    if (!dim_less(length, keys) || (dim_is(length, 1) && ctx->source->version < 24))
        return mask;

    shape rest = mask->shape;
    rest.axes[rest.rank - 1] = dim_sub(keys, length);
    node *hidden = folded_scalar(ctx->tracer, mask->dtype, mask->dtype == TN_BOOL ? 0 : -INFINITY);
    return concatenated(ctx->tracer, NODES(mask, expanded(ctx->tracer, hidden, rest)), -1);
}

static node *lower_attention(lowering *ctx) {
    node **inputs = ctx->inputs;
    node *q = split_into_heads(ctx, inputs[Q], "q_num_heads");
    node *k = split_into_heads(ctx, inputs[K], "kv_num_heads");
    node *v = split_into_heads(ctx, inputs[V], "kv_num_heads");

    dim keys = length_from_end(&k->shape, 1);
    if (inputs[PAST_KEY])
        keys = dim_add(keys, length_from_end(&inputs[PAST_KEY]->shape, 1));

    operation op = OP_WITH("attention", {"is_causal", attribute_value(ctx->source, "is_causal")},
                           {"scale", attribute_value(ctx->source, "scale")});
    call_for_outputs(ctx->tracer, op,
                     NODES(q, k, v, mask_for_all_keys(ctx, keys), inputs[PAST_KEY], inputs[PAST_VALUE]),
                     ctx->outputs, wanted_outputs(ctx->source));
    return inputs[Q]->shape.rank == 3 ? merge_heads(ctx->tracer, ctx->outputs[0]) : ctx->outputs[0];
}

static const char *unsupported_attention_reason(const onnx_node *candidate) {
    enum { SCORES_OUTPUT = 3 };
    tn_dtype dtype = candidate->inputs[Q]->dtype;
    const onnx_value *mask = input_of(candidate, MASK);

    if (output_of(candidate, SCORES_OUTPUT))
        return "it has an output of the scores";
    if (real_attribute(candidate, "softcap", 0) != 0)
        return "it has a softcap";
    if (input_of(candidate, KEY_COUNTS))
        return "it has nonpad_kv_seqlen";
    if (integer_attribute(candidate, "left_window_size", -1) != -1 ||
        integer_attribute(candidate, "right_window_size", -1) != -1)
        return "it has a window";
    if (candidate->inputs[V]->dtype != dtype || (mask && mask->dtype != TN_BOOL && mask->dtype != dtype))
        return "its inputs differ in dtype";
    return NULL;
}

const onnx_op product_ops[] = {
    {"Attention",
     23,
     lower_attention,
     {"attention"},
     .attributes = "is_causal scale q_num_heads kv_num_heads softmax_precision softcap qk_matmul_output_mode "
                   "left_window_size right_window_size",
     .unsupported_reason = unsupported_attention_reason},
    {"Gemm",
     7,
     lower_gemm,
     {"matmul", "add", "mul"},
     .attributes = "alpha beta transA transB",
     .unsupported_reason = unsupported_gemm_reason,
     .rounds_repeatedly = gemm_rounds_repeatedly},
    {"MatMul", 1, lower_matmul, .kernels = {"matmul"}},
    {"MatMulInteger", 10, lower_matmul, .kernels = {"matmul_integer"}},
    {0},
};

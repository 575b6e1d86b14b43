/* Lowering of the matrix products. */
#include "onnx_op.h"

/* `inputs` starts with the two factors. */
static node *flattened_product(trace *tracer, operation op, node **inputs, int32_t count) {
    const node *a = inputs[0], *b = inputs[1], *a_zero_point = count > 2 ? inputs[2] : NULL;
    const shape *from = &a->shape;
    bool shares_b =
        from->rank > 2 && b->shape.rank == 2 && dim_equal(length_from_end(from, 0), b->shape.axes[0]);
    if (!shares_b || (a_zero_point && !has_one_element(&a_zero_point->shape)))
        return call(tracer, op, (node_list){inputs, count});

    inputs[0] = reshaped(tracer, inputs[0], SHAPE(numel_between(from, 0, from->rank - 1), b->shape.axes[0]));
    shape to = *from;
    to.axes[to.rank - 1] = b->shape.axes[1];
    return reshaped(tracer, call(tracer, op, (node_list){inputs, count}), to);
}

node *matrix_product(trace *tracer, node *a, node *b) {
    return flattened_product(tracer, OP("matmul"), (node *[]){a, b}, 2);
}

static node *lower_matmul(lowering *ctx) {
    return flattened_product(ctx->tracer, OP(ctx->source->op->kernels[0]), ctx->inputs,
                             ctx->source->input_count);
}

static node *gemm_factor(const lowering *ctx, node *factor, const char *transposes) {
    if (factor->shape.rank != 2)
        invalid("a factor is %s, and must be a matrix", SHAPE_TEXT(&factor->shape));
    return integer_attribute(ctx->source, transposes, 0) ? last_axes_swapped(ctx->tracer, factor) : factor;
}

static node *times(trace *tracer, node *x, double factor) {
    return factor == 1 ? x : with_scalar(tracer, "mul", x, factor);
}

node *gemm_product(const lowering *ctx, node *a, node *b) {
    node *product =
        binary(ctx->tracer, "matmul", gemm_factor(ctx, a, "transA"), gemm_factor(ctx, b, "transB"));
    return times(ctx->tracer, product, real_attribute(ctx->source, "alpha", 1));
}

/* alpha * matmul(A, B) + beta * C */
static node *lower_gemm(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *product = gemm_product(ctx, ctx->inputs[0], ctx->inputs[1]);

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

/* With `moves_batch`, the first axis goes to just before the last. A vector is never transposed. */
static node *fused_factor(const lowering *ctx, node *x, const char *moves_batch, const char *transposes) {
    const int32_t rank = x->shape.rank;
    if (integer_attribute(ctx->source, moves_batch, 0) && rank > 2) {
        int64_t order[TN_MAX_RANK];
        for (int32_t axis = 0; axis < rank - 1; axis++)
            order[axis] = (axis + 1) % (rank - 1);
        order[rank - 1] = rank - 1;
        x = transposed(ctx->tracer, x, order);
    }
    return integer_attribute(ctx->source, transposes, 0) && rank > 1 ? last_axes_swapped(ctx->tracer, x) : x;
}

static node *lower_fused_matmul(lowering *ctx) {
    node *a = fused_factor(ctx, ctx->inputs[0], "transBatchA", "transA");
    node *b = fused_factor(ctx, ctx->inputs[1], "transBatchB", "transB");
    return times(ctx->tracer, matrix_product(ctx->tracer, a, b), real_attribute(ctx->source, "alpha", 1));
}

/* `a` has the values, the scale and the zero point. */
static node *scaled_product(lowering *ctx, node **a, node *b, node *b_scale, node *b_zero_point, node *bias) {
    enum { VALUES, SCALE, ZERO_POINT };
    trace *tracer = ctx->tracer;
    node *sums = flattened_product(tracer, OP("matmul_integer"),
                                   (node *[]){a[VALUES], b, a[ZERO_POINT], b_zero_point}, 4);
    node *product =
        binary(tracer, "mul", cast_to(tracer, sums, TN_F32), binary(tracer, "mul", a[SCALE], b_scale));
    return bias ? binary(tracer, "add", product, bias) : product;
}

static node *lower_integer_to_float(lowering *ctx) {
    enum { A, B, A_SCALE, B_SCALE, A_ZERO_POINT, B_ZERO_POINT, BIAS };
    node **inputs = ctx->inputs;
    return scaled_product(ctx, (node *[]){inputs[A], inputs[A_SCALE], inputs[A_ZERO_POINT]}, inputs[B],
                          inputs[B_SCALE], inputs[B_ZERO_POINT], inputs[BIAS]);
}

static const char *unsupported_integer_to_float_reason(const onnx_node *candidate) {
    return candidate->outputs[0]->dtype == TN_F32 ? NULL : "its result is not f32";
}

static node *lower_dynamic_matmul(lowering *ctx) {
    enum { A, B, B_SCALE, B_ZERO_POINT, BIAS };
    node **inputs = ctx->inputs, *quantized[3];
    call_for_outputs(ctx->tracer, OP("dynamic_quantize_linear"), NODES(inputs[A]), quantized,
                     COUNT_OF(quantized));
    return scaled_product(ctx, quantized, inputs[B], inputs[B_SCALE], inputs[B_ZERO_POINT], inputs[BIAS]);
}

const onnx_op product_ops[] = {
    {"DynamicQuantizeMatMul",
     1,
     lower_dynamic_matmul,
     {"matmul_integer"},
     .ranked_input = 1,
     .f32_kernels = {"dynamic_quantize_linear", "mul", "add"},
     .domain = MICROSOFT},
    {"FusedMatMul",
     1,
     lower_fused_matmul,
     {"matmul", "mul"},
     .domain = MICROSOFT,
     .attributes = "alpha transA transB transBatchA transBatchB",
     .rounds_repeatedly = always},
    {"MatMulIntegerToFloat",
     1,
     lower_integer_to_float,
     {"matmul_integer"},
     .f32_kernels = {"mul", "add"},
     .domain = MICROSOFT,
     .unsupported_reason = unsupported_integer_to_float_reason},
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

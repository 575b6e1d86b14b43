/* Lowering of the matrix products. */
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

const onnx_op product_ops[] = {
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

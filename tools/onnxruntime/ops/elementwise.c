/* Lowering of the elementwise operators. */
#include "onnx_op.h"

/* op(op(a, b), c) ... */
static node *lower_variadic(lowering *ctx) {
    node *result = ctx->inputs[0];
    for (int32_t i = 1; i < ctx->source->input_count; i++)
        result = binary(ctx->tracer, ctx->source->op->kernels[0], result, ctx->inputs[i]);
    return result;
}

static node *lower_mean(lowering *ctx) {
    return with_scalar(ctx->tracer, "div", lower_variadic(ctx), ctx->source->input_count);
}

static bool has_three_or_more_inputs(engine *tenon, const onnx_node *candidate) {
    (void)tenon;
    return candidate->input_count > 2;
}

static node *lower_div(lowering *ctx) {
    tn_value zero_divisor = tn_dtype_is_integer(ctx->inputs[0]->dtype) ? tn_string("error") : tn_none();
    operation op = with_attributes(ctx, ctx->source->op->kernels[0]);
    return call(ctx->tracer, with_attr(ctx->tracer, op, "zero_divisor", zero_divisor),
                NODES(ctx->inputs[0], ctx->inputs[1]));
}

static node *lower_atan(lowering *ctx) {
    return with_scalar(ctx->tracer, "atan2", ctx->inputs[0], 1);
}

static node *lower_xor(lowering *ctx) {
    return unary(ctx->tracer, "not", binary(ctx->tracer, "equal", ctx->inputs[0], ctx->inputs[1]));
}

static node *lower_cast(lowering *ctx) {
    return cast_to(ctx->tracer, ctx->inputs[0], ctx->source->outputs[0]->dtype);
}

static node *lower_reciprocal(lowering *ctx) {
    node *x = ctx->inputs[0];
    return binary(ctx->tracer, "div", folded_scalar(ctx->tracer, x->dtype, 1), x);
}

/* clip(alpha * x + beta, 0, 1) */
static node *hard_sigmoid(trace *tracer, node *x, double alpha, double beta) {
    node *line = with_scalar(tracer, "add", with_scalar(tracer, "mul", x, alpha), beta);
    return call(tracer, OP_WITH("clip", {"min", tn_f64(0)}, {"max", tn_f64(1)}), NODES(line));
}

static node *lower_hard_sigmoid(lowering *ctx) {
    double alpha = real_attribute(ctx->source, "alpha", 0.2);
    double beta = real_attribute(ctx->source, "beta", 0.5);
    return hard_sigmoid(ctx->tracer, ctx->inputs[0], alpha, beta);
}

static node *lower_hard_swish(lowering *ctx) {
    return binary(ctx->tracer, "mul", ctx->inputs[0],
                  hard_sigmoid(ctx->tracer, ctx->inputs[0], 1.0 / 6, 0.5));
}

/* x * sigmoid(alpha * x) */
static node *lower_swish(lowering *ctx) {
    node *x = ctx->inputs[0];
    double alpha = real_attribute(ctx->source, "alpha", is_a(ctx->source, "Swish") ? 1 : 1.702F);
    node *gate = alpha == 1 ? x : with_scalar(ctx->tracer, "mul", x, alpha);
    return binary(ctx->tracer, "mul", x, unary(ctx->tracer, "sigmoid", gate));
}

/* where(x < 0, x * slope, x) */
static node *lower_prelu(lowering *ctx) {
    node *x = ctx->inputs[0];
    node *is_negative = with_scalar(ctx->tracer, "less", x, 0);
    return call(ctx->tracer, OP("where"),
                NODES(is_negative, binary(ctx->tracer, "mul", x, ctx->inputs[1]), x));
}

/* op(x + bias) */
static node *with_bias(const lowering *ctx, operation op) {
    node *x = ctx->inputs[1] ? binary(ctx->tracer, "add", ctx->inputs[0], ctx->inputs[1]) : ctx->inputs[0];
    return call(ctx->tracer, op, NODES(x));
}

static node *lower_bias_gelu(lowering *ctx) {
    return with_bias(ctx, OP("gelu"));
}

static node *lower_fast_gelu(lowering *ctx) {
    return with_bias(ctx, OP_WITH("gelu", {"approximate", tn_string("tanh")}));
}

/* A NaN and a zero stay as they are. */
static node *lower_sign(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *result = ctx->inputs[0];
    if (result->dtype != TN_U8)
        result = call(
            tracer, OP("where"),
            NODES(with_scalar(tracer, "less", result, 0), folded_scalar(tracer, result->dtype, -1), result));
    return call(
        tracer, OP("where"),
        NODES(with_scalar(tracer, "greater", result, 0), folded_scalar(tracer, result->dtype, 1), result));
}

static const char *unsupported_pow_reason(const onnx_node *candidate) {
    tn_dtype exponent = candidate->inputs[1]->dtype;
    return exponent == TN_I16 || exponent == TN_U16 ? "its exponent is a 16-bit integer" : NULL;
}

const onnx_op elementwise_ops[] = {
    {"Abs", 6, lower_directly, .kernels = {"abs"}},
    {"Add", 7, lower_directly, .kernels = {"add"}},
    {"And", 7, lower_directly, .kernels = {"and"}},
    {"Atan", 7, lower_atan, .kernels = {"atan2"}},
    {"BiasGelu", 1, lower_bias_gelu, {"gelu", "add"}, .domain = MICROSOFT, .rounds_repeatedly = always},
    {"Cast", 6, lower_cast, {"cast"}, .attributes = "to saturate round_mode", .is_data_movement = true},
    {"CastLike",
     15,
     lower_cast,
     {"cast"},
     .attributes = "saturate round_mode",
     .unread_inputs = BIT(1),
     .is_data_movement = true},
    {"Ceil", 6, lower_directly, .kernels = {"ceil"}},
    {"Clip", 6, lower_directly, {"clip"}, .attributes = "min max"},
    {"Cos", 7, lower_directly, .kernels = {"cos"}},
    {"Div", 7, lower_div, .kernels = {"div"}},
    {"Elu", 6, lower_directly, {"elu"}, .attributes = "alpha"},
    {"Equal", 7, lower_directly, .kernels = {"equal"}},
    {"Erf", 9, lower_directly, .kernels = {"erf"}},
    {"Exp", 6, lower_directly, .kernels = {"exp"}},
    {"FastGelu", 1, lower_fast_gelu, {"gelu", "add"}, .domain = MICROSOFT, .rounds_repeatedly = always},
    {"Floor", 6, lower_directly, .kernels = {"floor"}},
    {"Gelu", 1, lower_directly, {"gelu"}, .domain = MICROSOFT},
    {"Gelu", 20, lower_directly, {"gelu"}, .attributes = "approximate"},
    {"Greater", 7, lower_directly, .kernels = {"greater"}},
    {"GreaterOrEqual", 12, lower_directly, .kernels = {"greater_or_equal"}},
    {"HardSigmoid",
     6,
     lower_hard_sigmoid,
     {"mul", "add", "clip"},
     .attributes = "alpha beta",
     .rounds_repeatedly = always},
    {"HardSwish", 14, lower_hard_swish, {"mul", "add", "clip"}, .rounds_repeatedly = always},
    {"IsNaN", 9, lower_directly, .kernels = {"is_nan"}},
    {"LeakyRelu", 6, lower_directly, {"leaky_relu"}, .attributes = "alpha"},
    {"Less", 7, lower_directly, .kernels = {"less"}},
    {"LessOrEqual", 12, lower_directly, .kernels = {"less_or_equal"}},
    {"Log", 6, lower_directly, .kernels = {"log"}},
    {"Max", 6, lower_variadic, .kernels = {"max"}},
    {"Mean", 6, lower_mean, {"add", "div"}, .rounds_repeatedly = always},
    {"Min", 6, lower_variadic, .kernels = {"min"}},
    {"Mod", 10, lower_div, {"mod"}, .attributes = "fmod"},
    {"Mul", 7, lower_directly, .kernels = {"mul"}},
    {"Neg", 6, lower_directly, .kernels = {"neg"}},
    {"Not", 1, lower_directly, .kernels = {"not"}},
    {"Or", 7, lower_directly, .kernels = {"or"}},
    {"Pow", 7, lower_directly, {"pow"}, .unsupported_reason = unsupported_pow_reason},
    {"PRelu", 7, lower_prelu, .kernels = {"less", "mul", "where"}},
    {"QuickGelu",
     1,
     lower_swish,
     {"mul", "sigmoid"},
     .domain = MICROSOFT,
     .attributes = "alpha",
     .rounds_repeatedly = always},
    {"Reciprocal", 6, lower_reciprocal, .kernels = {"div"}},
    {"Relu", 6, lower_directly, .kernels = {"relu"}},
    {"Round", 11, lower_directly, .kernels = {"round"}},
    {"Sigmoid", 6, lower_directly, .kernels = {"sigmoid"}},
    {"Sign", 9, lower_sign, .kernels = {"where", "less", "greater"}},
    {"Sin", 7, lower_directly, .kernels = {"sin"}},
    {"Softplus", 1, lower_directly, .kernels = {"softplus"}},
    {"Sqrt", 6, lower_directly, .kernels = {"sqrt"}},
    {"Sub", 7, lower_directly, .kernels = {"sub"}},
    {"Sum", 6, lower_variadic, {"add"}, .rounds_repeatedly = has_three_or_more_inputs},
    {"Swish", 24, lower_swish, {"mul", "sigmoid"}, .attributes = "alpha", .rounds_repeatedly = always},
    {"Tanh", 6, lower_directly, .kernels = {"tanh"}},
    {"Where", 9, lower_directly, {"where"}, .ranked_input = 1, .is_data_movement = true},
    {"Xor", 7, lower_xor, .kernels = {"equal", "not"}},
    {0},
};

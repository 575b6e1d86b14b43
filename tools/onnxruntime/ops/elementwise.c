#include "onnx_op.h"

static term *trace_chain(site *at) {
    term *result = at->inputs[0];
    for (int32_t i = 1; i < at->node->input_count; i++)
        result = binary(at->tracer, at->node->op->kernels[0], result, at->inputs[i]);
    return result;
}

static term *trace_mean(site *at) {
    return with_number(at->tracer, "div", trace_chain(at), at->node->input_count);
}

static bool with_three_inputs(const engine *tenon, const node *tested) {
    (void)tenon;
    return tested->input_count > 2;
}

static term *trace_div(site *at) {
    tn_value zero_divisor = tn_dtype_is_integer(at->inputs[0]->dtype) ? tn_string("error") : tn_none();
    return call(at->tracer, WITH("div", {"zero_divisor", zero_divisor}), TERMS(at->inputs[0], at->inputs[1]));
}

static term *trace_atan(site *at) {
    return with_number(at->tracer, "atan2", at->inputs[0], 1);
}

static term *trace_xor(site *at) {
    return unary(at->tracer, "not", binary(at->tracer, "equal", at->inputs[0], at->inputs[1]));
}

static term *trace_cast(site *at) {
    return cast_to(at->tracer, at->inputs[0], at->node->outputs[0]->dtype);
}

static term *trace_reciprocal(site *at) {
    term *x = at->inputs[0];
    return binary(at->tracer, "div", known_scalar(at->tracer, x->dtype, 1), x);
}

static term *hard_sigmoid(trace *tracer, term *x, double alpha, double beta) {
    term *line = with_number(tracer, "add", with_number(tracer, "mul", x, alpha), beta);
    return call(tracer, WITH("clip", {"min", tn_f64(0)}, {"max", tn_f64(1)}), TERMS(line));
}

static term *trace_hard_sigmoid(site *at) {
    return hard_sigmoid(at->tracer, at->inputs[0], real_attribute(at->node, "alpha", 0.2),
                        real_attribute(at->node, "beta", 0.5));
}

static term *trace_hard_swish(site *at) {
    return binary(at->tracer, "mul", at->inputs[0], hard_sigmoid(at->tracer, at->inputs[0], 1.0 / 6, 0.5));
}

static term *trace_swish(site *at) {
    term *x = at->inputs[0];
    double alpha = real_attribute(at->node, "alpha", 1);
    term *gate = alpha == 1 ? x : with_number(at->tracer, "mul", x, alpha);
    return binary(at->tracer, "mul", x, unary(at->tracer, "sigmoid", gate));
}

static term *trace_prelu(site *at) {
    term *x = at->inputs[0];
    term *is_negative = with_number(at->tracer, "less", x, 0);
    return call(at->tracer, PLAIN("where"),
                TERMS(is_negative, binary(at->tracer, "mul", x, at->inputs[1]), x));
}

static const char *unless_usual_exponent(const node *tested) {
    tn_dtype exponent = tested->inputs[1]->dtype;
    return exponent == TN_I16 || exponent == TN_U16 ? "its exponent is a 16-bit integer" : NULL;
}

const onnx_op elementwise_ops[] = {
    {"Abs", 6, trace_directly, .kernels = {"abs"}},
    {"Add", 7, trace_directly, .kernels = {"add"}},
    {"And", 7, trace_directly, .kernels = {"and"}},
    {"Atan", 7, trace_atan, .kernels = {"atan2"}},
    {"Cast", 6, trace_cast, {"cast"}, .attributes = "to saturate round_mode", .only_moves = true},
    {"CastLike",
     15,
     trace_cast,
     {"cast"},
     .attributes = "saturate round_mode",
     .unread_inputs = BIT(1),
     .only_moves = true},
    {"Clip", 6, trace_directly, {"clip"}, .attributes = "min max"},
    {"Cos", 7, trace_directly, .kernels = {"cos"}},
    {"Div", 7, trace_div, .kernels = {"div"}},
    {"Equal", 7, trace_directly, .kernels = {"equal"}},
    {"Erf", 9, trace_directly, .kernels = {"erf"}},
    {"Exp", 6, trace_directly, .kernels = {"exp"}},
    {"Gelu", 20, trace_directly, {"gelu"}, .attributes = "approximate"},
    {"Greater", 7, trace_directly, .kernels = {"greater"}},
    {"GreaterOrEqual", 12, trace_directly, .kernels = {"greater_or_equal"}},
    {"HardSigmoid",
     6,
     trace_hard_sigmoid,
     {"mul", "add", "clip"},
     .attributes = "alpha beta",
     .rounds_often = always},
    {"HardSwish", 14, trace_hard_swish, {"mul", "add", "clip"}, .rounds_often = always},
    {"IsNaN", 9, trace_directly, .kernels = {"is_nan"}},
    {"LeakyRelu", 6, trace_directly, {"leaky_relu"}, .attributes = "alpha"},
    {"Less", 7, trace_directly, .kernels = {"less"}},
    {"LessOrEqual", 12, trace_directly, .kernels = {"less_or_equal"}},
    {"Log", 6, trace_directly, .kernels = {"log"}},
    {"Max", 6, trace_chain, .kernels = {"max"}},
    {"Mean", 6, trace_mean, {"add", "div"}, .rounds_often = always},
    {"Min", 6, trace_chain, .kernels = {"min"}},
    {"Mul", 7, trace_directly, .kernels = {"mul"}},
    {"Neg", 6, trace_directly, .kernels = {"neg"}},
    {"Not", 1, trace_directly, .kernels = {"not"}},
    {"Or", 7, trace_directly, .kernels = {"or"}},
    {"Pow", 7, trace_directly, {"pow"}, .objection = unless_usual_exponent},
    {"PRelu", 7, trace_prelu, .kernels = {"less", "mul", "where"}},
    {"Reciprocal", 6, trace_reciprocal, .kernels = {"div"}},
    {"Relu", 6, trace_directly, .kernels = {"relu"}},
    {"Sigmoid", 6, trace_directly, .kernels = {"sigmoid"}},
    {"Sin", 7, trace_directly, .kernels = {"sin"}},
    {"Sqrt", 6, trace_directly, .kernels = {"sqrt"}},
    {"Sub", 7, trace_directly, .kernels = {"sub"}},
    {"Sum", 6, trace_chain, {"add"}, .rounds_often = with_three_inputs},
    {"Swish", 24, trace_swish, {"mul", "sigmoid"}, .attributes = "alpha", .rounds_often = always},
    {"Tanh", 6, trace_directly, .kernels = {"tanh"}},
    {"Where", 9, trace_directly, {"where"}, .ranked_input = 1, .only_moves = true},
    {"Xor", 7, trace_xor, .kernels = {"equal", "not"}},
    {0},
};

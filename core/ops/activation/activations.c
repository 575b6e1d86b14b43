/* The activations as operators. */
#include "ops/elementwise/unary.h"
#include "ops/resolve.h"

const op_type op_relu = {
    .schema = SCHEMA(.name = "relu", .summary = "The larger of x and 0", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_I8, TN_I32, TN_I64, TN_FLOATS), .inputs = unary_inputs,
                     .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

/* For leaky_relu and elu, whose only param is alpha. */
static tn_status resolve_alpha(tn_resolution *call) {
    call->params[0] = in_working_precision(call->attrs[0], call->dtype);
    return resolve_unary(call);
}

const op_type op_leaky_relu = {
    .schema = SCHEMA(.name = "leaky_relu", .summary = "alpha x where x is negative, else x", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = TN_FIELDS(TN_FIELD(.name = "alpha", DEFAULT(TN_VALUE_F64, f, 0.01),
                                                 .summary = "the slope below 0"))),
    .param_count = 1,
    .resolve = resolve_alpha,
};

const op_type op_elu = {
    .schema = SCHEMA(.name = "elu", .summary = "alpha (exp(x) - 1) where x is negative, else x", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = TN_FIELDS(TN_FIELD(.name = "alpha", DEFAULT(TN_VALUE_F64, f, 1),
                                                 .summary = "how far below 0 it can go"))),
    .param_count = 1,
    .resolve = resolve_alpha,
};

const op_type op_softplus = {
    .schema =
        SCHEMA(.name = "softplus", .summary = "log(1 + exp(x))", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

static tn_status resolve_gelu(tn_resolution *call) {
    static const char *const forms[] = {"none", "tanh", NULL};
    tn_value form;
    TRY(resolve_choice(call->attrs[0], "approximate", forms, &form));
    call->params[TN_ACTIVATION] = tn_i64(form.i == 0 ? TN_ACTIVATION_GELU : TN_ACTIVATION_GELU_TANH);
    return resolve_unary(call);
}

const op_type op_gelu = {
    .schema =
        SCHEMA(.name = "gelu", .summary = "x times the normal distribution function of x", ELEMENTWISE,
               .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
               .attrs = TN_FIELDS(TN_FIELD(.name = "approximate", DEFAULT(TN_VALUE_STRING, string, "none"),
                                           .summary = "none, or tanh for the form that GPT-2 uses"))),
    .param_count = 1,
    .resolve = resolve_gelu,
};

const op_type op_sigmoid = {
    .schema =
        SCHEMA(.name = "sigmoid", .summary = "1 / (1 + exp(-x))", ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = unary_inputs, .outputs = unary_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

const op_type op_tanh = {
    .schema = SCHEMA(.name = "tanh", .summary = "The hyperbolic tangent", ELEMENTWISE,
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
                     .attrs = NO_FIELDS),
    .resolve = resolve_unary,
};

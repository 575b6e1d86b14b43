/* Arithmetic and the activations. */
#include "typed.h"

tn_status tn_add(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_add, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_sub(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_sub, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_mul(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_mul, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_div(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_div, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_abs(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_abs, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_neg(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_neg, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_sqrt(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_sqrt, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_exp(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_exp, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_log(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_log, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_cast(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_cast, INPUTS(x), OUTPUTS(y), .attrs = {dtype_of(y)}};
    return run_call(context, &call, options);
}

tn_status tn_clip(tn_context *context, const tn_tensor *x, tn_value min, tn_value max, const tn_tensor *y,
                  const tn_options *options) {
    op_call call = {.op = &op_clip, INPUTS(x), OUTPUTS(y), .attrs = {min, max}};
    return run_call(context, &call, options);
}

tn_status tn_clip_grad(tn_context *context, const tn_tensor *x, const tn_tensor *dy, tn_value min,
                       tn_value max, const tn_tensor *dx, const tn_options *options) {
    op_call call = {.op = &op_clip_grad, INPUTS(x, dy), OUTPUTS(dx), .attrs = {min, max}};
    return run_call(context, &call, options);
}

tn_status tn_max(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_max, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_min(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_min, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_atan2(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                   const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_atan2, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_pow(tn_context *context, const tn_tensor *x, const tn_tensor *exponent, const tn_tensor *y,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_pow, INPUTS(x, exponent), OUTPUTS(y)}, options);
}

tn_status tn_relu(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_relu, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_sigmoid(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_sigmoid, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_tanh(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_tanh, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_erf(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_erf, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_sin(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_sin, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_cos(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_cos, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_leaky_relu(tn_context *context, const tn_tensor *x, double alpha, const tn_tensor *y,
                        const tn_options *options) {
    op_call call = {.op = &op_leaky_relu, INPUTS(x), OUTPUTS(y), .attrs = {tn_f64(alpha)}};
    return run_call(context, &call, options);
}

tn_status tn_gelu(tn_context *context, const tn_tensor *x, const char *approximate, const tn_tensor *y,
                  const tn_options *options) {
    op_call call = {.op = &op_gelu, INPUTS(x), OUTPUTS(y), .attrs = {optional_string(approximate)}};
    return run_call(context, &call, options);
}

tn_status tn_floor(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_floor, INPUTS(x), OUTPUTS(y)};
    return run_call(context, &call, options);
}

tn_status tn_ceil(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_ceil, INPUTS(x), OUTPUTS(y)};
    return run_call(context, &call, options);
}

tn_status tn_round(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_round, INPUTS(x), OUTPUTS(y)};
    return run_call(context, &call, options);
}

tn_status tn_softplus(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                      const tn_options *options) {
    op_call call = {.op = &op_softplus, INPUTS(x), OUTPUTS(y)};
    return run_call(context, &call, options);
}

tn_status tn_elu(tn_context *context, const tn_tensor *x, double alpha, const tn_tensor *y,
                 const tn_options *options) {
    op_call call = {.op = &op_elu, INPUTS(x), OUTPUTS(y), .attrs = {tn_f64(alpha)}};
    return run_call(context, &call, options);
}

tn_status tn_mod(tn_context *context, const tn_tensor *a, const tn_tensor *b, int truncates,
                 const tn_tensor *c, const tn_options *options) {
    op_call call = {.op = &op_mod, INPUTS(a, b), OUTPUTS(c), .attrs = {tn_none(), tn_bool(truncates)}};
    return run_call(context, &call, options);
}

/* Products, attention and eigvals. */
#include "typed.h"

tn_status tn_eigvals(tn_context *context, const tn_tensor *x, const tn_tensor *w, const tn_tensor *info,
                     const tn_options *options) {
    op_call call = {.op = &op_eigvals, INPUTS(x), OUTPUTS(w, info)};
    return run_call(context, &call, options);
}

tn_status tn_matmul(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *y,
                    const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_matmul, INPUTS(a, b), OUTPUTS(y)}, options);
}

tn_status tn_matmul_integer(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                            const tn_tensor *a_zero_point, const tn_tensor *b_zero_point, const tn_tensor *y,
                            const tn_options *options) {
    return run_call(
        context, &(op_call){.op = &op_matmul_integer, INPUTS(a, b, a_zero_point, b_zero_point), OUTPUTS(y)},
        options);
}

tn_status tn_linear(tn_context *context, const tn_tensor *x, const tn_tensor *w, const tn_tensor *bias,
                    const tn_tensor *residual, const char *activation, const tn_tensor *y,
                    const tn_options *options) {
    op_call call = {
        .op = &op_linear, INPUTS(x, w, bias, residual), OUTPUTS(y), .attrs = {optional_string(activation)}};
    return run_call(context, &call, options);
}

tn_status tn_linear_blocked(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                            const tn_tensor *scales, const tn_tensor *zero_points, const tn_tensor *bias,
                            const tn_tensor *residual, int64_t bits, const char *activation,
                            const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_linear_blocked,
                    INPUTS(x, w, scales, zero_points, bias, residual),
                    OUTPUTS(y),
                    .attrs = {optional_string(activation), tn_none(), tn_none(), tn_i64(bits)}};
    return run_call(context, &call, options);
}

tn_status tn_rotary_embedding(tn_context *context, const tn_tensor *x, const tn_tensor *cos_cache,
                              const tn_tensor *sin_cache, const tn_tensor *position_ids, int interleaved,
                              const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_rotary_embedding,
                    INPUTS(x, cos_cache, sin_cache, position_ids),
                    OUTPUTS(y),
                    .attrs = {tn_bool(interleaved)}};
    return run_call(context, &call, options);
}

tn_status tn_linear_integer(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                            const tn_tensor *x_scale, const tn_tensor *w_scale, const tn_tensor *x_zero_point,
                            const tn_tensor *w_zero_point, const tn_tensor *bias, const tn_tensor *residual,
                            const char *activation, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_linear_integer,
                    INPUTS(x, w, x_scale, w_scale, x_zero_point, w_zero_point, bias, residual),
                    OUTPUTS(y),
                    .attrs = {optional_string(activation)}};
    return run_call(context, &call, options);
}

tn_status tn_attention(tn_context *context, const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                       const tn_tensor *attn_mask, const tn_tensor *past_key, const tn_tensor *past_value,
                       int is_causal, const tn_tensor *y, const tn_tensor *present_key,
                       const tn_tensor *present_value, const tn_options *options) {
    op_call call = {.op = &op_attention,
                    INPUTS(q, k, v, attn_mask, past_key, past_value),
                    OUTPUTS(y, present_key, present_value),
                    .attrs = {tn_bool(is_causal)}};
    return run_call(context, &call, options);
}

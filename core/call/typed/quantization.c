/* Quantisation. */
#include "typed.h"

tn_status tn_quantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                             const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                             const tn_options *options) {
    op_call call = {.op = &op_quantize_linear,
                    INPUTS(x, scale, zero_point),
                    OUTPUTS(y),
                    .attrs = {tn_i64(axis), tn_none(), dtype_of(y)}};
    return run_call(context, &call, options);
}

tn_status tn_dequantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                               const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                               const tn_options *options) {
    op_call call = {
        .op = &op_dequantize_linear, INPUTS(x, scale, zero_point), OUTPUTS(y), .attrs = {tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_requantize(tn_context *context, const tn_tensor *x, double scale_in, double scale_out,
                        int64_t shift_in, int64_t shift_out, const char *mode, const tn_tensor *y,
                        const tn_options *options) {
    op_call call = {
        .op = &op_requantize,
        INPUTS(x),
        OUTPUTS(y),
        .attrs = {tn_f64(scale_in), tn_f64(scale_out), tn_i64(shift_in), tn_i64(shift_out),
                  optional_string(mode)},
    };
    return run_call(context, &call, options);
}

tn_status tn_dynamic_quantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                                     const tn_tensor *y_scale, const tn_tensor *y_zero_point,
                                     const tn_options *options) {
    return run_call(
        context, &(op_call){.op = &op_dynamic_quantize_linear, INPUTS(x), OUTPUTS(y, y_scale, y_zero_point)},
        options);
}

tn_status tn_qlinear_add(tn_context *context, const tn_tensor *a, const tn_tensor *a_scale,
                         const tn_tensor *a_zero_point, const tn_tensor *b, const tn_tensor *b_scale,
                         const tn_tensor *b_zero_point, const tn_tensor *c_scale,
                         const tn_tensor *c_zero_point, const tn_tensor *c, const tn_options *options) {
    op_call call = {.op = &op_qlinear_add,
                    INPUTS(a, a_scale, a_zero_point, b, b_scale, b_zero_point, c_scale, c_zero_point),
                    OUTPUTS(c)};
    return run_call(context, &call, options);
}

tn_status tn_qlinear_mul(tn_context *context, const tn_tensor *a, const tn_tensor *a_scale,
                         const tn_tensor *a_zero_point, const tn_tensor *b, const tn_tensor *b_scale,
                         const tn_tensor *b_zero_point, const tn_tensor *c_scale,
                         const tn_tensor *c_zero_point, const tn_tensor *c, const tn_options *options) {
    op_call call = {.op = &op_qlinear_mul,
                    INPUTS(a, a_scale, a_zero_point, b, b_scale, b_zero_point, c_scale, c_zero_point),
                    OUTPUTS(c)};
    return run_call(context, &call, options);
}

tn_status tn_look_up(tn_context *context, const tn_tensor *x, const tn_tensor *table, const tn_tensor *y,
                     const tn_options *options) {
    op_call call = {.op = &op_look_up, INPUTS(x, table), OUTPUTS(y)};
    return run_call(context, &call, options);
}

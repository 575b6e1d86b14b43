/* The typed functions of <tenon/ops.h>. Their attributes are in schema order. */
#include "cached_call.h"
#include "ops/shipped.h"

#define TENSORS(...) ((const tn_tensor *[]){__VA_ARGS__})
#define INPUTS(...) .input_count = COUNT_OF(TENSORS(__VA_ARGS__)), .inputs = TENSORS(__VA_ARGS__)
#define OUTPUTS(...) .output_count = COUNT_OF(TENSORS(__VA_ARGS__)), .outputs = TENSORS(__VA_ARGS__)

/* A descriptor that cannot be read gets its error later. */
static tn_value dtype_of(const tn_tensor *tensor) {
    return is_readable(tensor) ? tn_dtype_value(tensor->dtype) : tn_none();
}

static tn_value shape_of(const tn_tensor *tensor) {
    return is_readable(tensor) ? tn_list(tensor->shape, (uint32_t)tensor->rank) : tn_none();
}

static tn_value optional_string(const char *string) {
    return string ? tn_string(string) : tn_none();
}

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

tn_status tn_pad(tn_context *context, const tn_tensor *x, tn_value pads, const char *mode, const tn_tensor *y,
                 const tn_options *options) {
    op_call call = {.op = &op_pad, INPUTS(x), OUTPUTS(y), .attrs = {optional_string(mode), pads}};
    return run_call(context, &call, options);
}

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

tn_status tn_gaussian(tn_context *context, double mean, double std, tn_value seed, const tn_tensor *y,
                      const tn_options *options) {
    op_call call = {
        .op = &op_gaussian, OUTPUTS(y), .attrs = {shape_of(y), dtype_of(y), tn_f64(mean), tn_f64(std), seed}};
    return run_call(context, &call, options);
}

static tn_status reduce(tn_context *context, const op_type *op, const tn_tensor *x, tn_value axes,
                        const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = op,
                    INPUTS(x),
                    OUTPUTS(y),
                    .attrs = {axes, tn_bool(is_readable(x) && is_readable(y) && x->rank == y->rank)}};
    return run_call(context, &call, options);
}

tn_status tn_reduce_sum(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_sum, x, axes, y, options);
}

tn_status tn_reduce_max(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_max, x, axes, y, options);
}

tn_status tn_cumsum(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                    const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_cumsum, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis)}},
                    options);
}

tn_status tn_frame(tn_context *context, const tn_tensor *x, int64_t frame_length, int64_t hop_length,
                   int64_t axis, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_frame,
                    INPUTS(x),
                    OUTPUTS(y),
                    .attrs = {tn_i64(frame_length), tn_i64(hop_length), tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_frame_grad(tn_context *context, const tn_tensor *dy, int64_t hop_length, int64_t axis,
                        const tn_tensor *dx, const tn_options *options) {
    op_call call = {
        .op = &op_frame_grad, INPUTS(dy), OUTPUTS(dx), .attrs = {tn_i64(hop_length), tn_i64(axis)}};
    if (is_readable(dx) && dx->rank > 0)
        call.attrs[2] = tn_i64(dx->shape[axis == 0 ? 0 : dx->rank - 1]);
    return run_call(context, &call, options);
}

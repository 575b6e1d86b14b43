/* Noise, frames and Fourier transforms. */
#include "typed.h"

tn_status tn_gaussian(tn_context *context, double mean, double std, tn_value seed, const tn_tensor *y,
                      const tn_options *options) {
    op_call call = {
        .op = &op_gaussian, OUTPUTS(y), .attrs = {shape_of(y), dtype_of(y), tn_f64(mean), tn_f64(std), seed}};
    return run_call(context, &call, options);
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
    enum { LENGTH = 2 };
    op_call call = {
        .op = &op_frame_grad, INPUTS(dy), OUTPUTS(dx), .attrs = {tn_i64(hop_length), tn_i64(axis)}};
    if (is_readable(dx) && dx->rank > 0)
        call.attrs[LENGTH] = tn_i64(dx->shape[axis == 0 ? 0 : dx->rank - 1]);
    return run_call(context, &call, options);
}

static tn_status transform(tn_context *context, const op_type *op, const tn_tensor *x, int64_t n,
                           int64_t axis, const char *norm, const tn_tensor *y, const tn_options *options) {
    op_call call = {
        .op = op, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(n), tn_i64(axis), optional_string(norm)}};
    return run_call(context, &call, options);
}

tn_status tn_fft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis, const char *norm,
                 const tn_tensor *y, const tn_options *options) {
    return transform(context, &op_fft, x, n, axis, norm, y, options);
}

tn_status tn_ifft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis, const char *norm,
                  const tn_tensor *y, const tn_options *options) {
    return transform(context, &op_ifft, x, n, axis, norm, y, options);
}

tn_status tn_rfft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis, const char *norm,
                  const tn_tensor *y, const tn_options *options) {
    return transform(context, &op_rfft, x, n, axis, norm, y, options);
}

tn_status tn_irfft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis, const char *norm,
                   const tn_tensor *y, const tn_options *options) {
    return transform(context, &op_irfft, x, n, axis, norm, y, options);
}

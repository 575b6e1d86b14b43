/* A typed function per operator. Include <tenon/tenon.h>, not this file.
 *
 * The order is always context, inputs, attributes, outputs, options. Outputs must already have the right
 * dtype and shape. An attribute without an argument here goes in `options->attrs`, and tn_run reaches
 * everything. */
#ifndef TENON_OPS_H
#define TENON_OPS_H

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Cuts x into overlapping frames: [..., N] to [..., L, F] for axis -1, [N, ...] to [F, L, ...] for axis 0. */
TN_EXPORT tn_status tn_frame(tn_context *context, const tn_tensor *x, int64_t frame_length,
                             int64_t hop_length, int64_t axis, const tn_tensor *y, const tn_options *options);

/* The adjoint of frame. The signal's length is that of dx. */
TN_EXPORT tn_status tn_frame_grad(tn_context *context, const tn_tensor *dy, int64_t hop_length, int64_t axis,
                                  const tn_tensor *dx, const tn_options *options);

/* Each bound is tn_f64(...), tn_i64(...) or tn_none(). y may be x. */
TN_EXPORT tn_status tn_clip(tn_context *context, const tn_tensor *x, tn_value min, tn_value max,
                            const tn_tensor *y, const tn_options *options);

/* dy where min < x < max, else zero. dx may be dy. */
TN_EXPORT tn_status tn_clip_grad(tn_context *context, const tn_tensor *x, const tn_tensor *dy, tn_value min,
                                 tn_value max, const tn_tensor *dx, const tn_options *options);

/* `mode` is "paddle" or "exact". NULL is "paddle". */
TN_EXPORT tn_status tn_requantize(tn_context *context, const tn_tensor *x, double scale_in, double scale_out,
                                  int64_t shift_in, int64_t shift_out, const char *mode, const tn_tensor *y,
                                  const tn_options *options);

/* Fills y. `seed` is tn_u64(...), or tn_none() to draw from the context's generator. */
TN_EXPORT tn_status tn_gaussian(tn_context *context, double mean, double std, tn_value seed,
                                const tn_tensor *y, const tn_options *options);

/* With `info` NULL, a matrix that cannot be solved fails the call. */
TN_EXPORT tn_status tn_eigvals(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                               const tn_tensor *info, const tn_options *options);

/* a and b have one dtype, and broadcast. c may be either. */
TN_EXPORT tn_status tn_add(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);
TN_EXPORT tn_status tn_sub(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);
TN_EXPORT tn_status tn_mul(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);
TN_EXPORT tn_status tn_div(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);

/* y may be x. The abs of a complex x is real. */
TN_EXPORT tn_status tn_abs(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_neg(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_sqrt(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);
TN_EXPORT tn_status tn_exp(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_log(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);

/* To y's dtype. */
TN_EXPORT tn_status tn_cast(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);

/* `pads` is a tn_list with the start of every axis and then every end. `mode` is "constant", "reflect",
 * "edge" or "wrap". NULL is "constant", whose value is 0 unless the options give constant_value. */
TN_EXPORT tn_status tn_pad(tn_context *context, const tn_tensor *x, tn_value pads, const char *mode,
                           const tn_tensor *y, const tn_options *options);

/* `axes` is a tn_list, a tn_i64, or tn_none() for all. The axes are kept, with length 1, if y has x's rank.
 */
TN_EXPORT tn_status tn_reduce_sum(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                                  const tn_options *options);
TN_EXPORT tn_status tn_reduce_max(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                                  const tn_options *options);

/* y may be x. */
TN_EXPORT tn_status tn_cumsum(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                              const tn_options *options);

/* As NumPy's matmul. */
TN_EXPORT tn_status tn_matmul(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *y,
                              const tn_options *options);

/* (a - a_zero_point) (b - b_zero_point) in i32. Either zero point may be NULL. */
TN_EXPORT tn_status tn_matmul_integer(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                                      const tn_tensor *a_zero_point, const tn_tensor *b_zero_point,
                                      const tn_tensor *y, const tn_options *options);

/* `zero_point` may be NULL. `axis` matters only if the scale has several elements. */
TN_EXPORT tn_status tn_quantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                                       const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                                       const tn_options *options);
TN_EXPORT tn_status tn_dequantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                                         const tn_tensor *zero_point, int64_t axis, const tn_tensor *y,
                                         const tn_options *options);

#ifdef __cplusplus
}
#endif

#endif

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

/* dy where min < x < max, else zero. With the attribute `inclusive`, also at a bound. dx may be dy. */
TN_EXPORT tn_status tn_clip_grad(tn_context *context, const tn_tensor *x, const tn_tensor *dy, tn_value min,
                                 tn_value max, const tn_tensor *dx, const tn_options *options);

/* `mode` is "exact" or "paddle". NULL is "exact". */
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

/* As tn_add. NaN wins. */
TN_EXPORT tn_status tn_max(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);
TN_EXPORT tn_status tn_min(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);

/* As tn_add, for floats. The angle of the point (b, a), with the special values of C's atan2. */
TN_EXPORT tn_status tn_atan2(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                             const tn_options *options);

/* The exponent may have another dtype than x and y. */
TN_EXPORT tn_status tn_pow(tn_context *context, const tn_tensor *x, const tn_tensor *exponent,
                           const tn_tensor *y, const tn_options *options);

/* y may be x. */
TN_EXPORT tn_status tn_relu(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);
TN_EXPORT tn_status tn_sigmoid(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                               const tn_options *options);
TN_EXPORT tn_status tn_tanh(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);
TN_EXPORT tn_status tn_erf(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_sin(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_cos(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);
TN_EXPORT tn_status tn_leaky_relu(tn_context *context, const tn_tensor *x, double alpha, const tn_tensor *y,
                                  const tn_options *options);

/* `approximate` is "none" or "tanh". NULL is "none". */
TN_EXPORT tn_status tn_gelu(tn_context *context, const tn_tensor *x, const char *approximate,
                            const tn_tensor *y, const tn_options *options);

/* a and b have one dtype, and broadcast. c is bool. */
TN_EXPORT tn_status tn_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                             const tn_options *options);
TN_EXPORT tn_status tn_less(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                            const tn_options *options);
TN_EXPORT tn_status tn_less_or_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                                     const tn_tensor *c, const tn_options *options);
TN_EXPORT tn_status tn_greater(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                               const tn_tensor *c, const tn_options *options);
TN_EXPORT tn_status tn_greater_or_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                                        const tn_tensor *c, const tn_options *options);

/* All are bool. */
TN_EXPORT tn_status tn_and(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options);
TN_EXPORT tn_status tn_or(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                          const tn_options *options);
TN_EXPORT tn_status tn_not(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                           const tn_options *options);

/* y is bool. */
TN_EXPORT tn_status tn_is_nan(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                              const tn_options *options);

/* All three inputs broadcast. The output may be x or y. */
TN_EXPORT tn_status tn_where(tn_context *context, const tn_tensor *condition, const tn_tensor *x,
                             const tn_tensor *y, const tn_tensor *output, const tn_options *options);

/* x broadcasts to y. Transposes, slices and concatenation are copies between views. */
TN_EXPORT tn_status tn_copy(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);

/* An index that is out of range gives TN_FAILED. So on a device the call waits for its stream. */
TN_EXPORT tn_status tn_gather(tn_context *context, const tn_tensor *data, const tn_tensor *indices,
                              int64_t axis, const tn_tensor *output, const tn_options *options);
TN_EXPORT tn_status tn_gather_nd(tn_context *context, const tn_tensor *data, const tn_tensor *indices,
                                 int64_t batch_dims, const tn_tensor *output, const tn_options *options);

/* As tn_reduce_sum. */
TN_EXPORT tn_status tn_reduce_mean(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                                   const tn_options *options);

/* y is i64. The axis is kept, with length 1, if y has x's rank. */
TN_EXPORT tn_status tn_arg_max(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                               const tn_options *options);

/* y may be x. */
TN_EXPORT tn_status tn_softmax(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                               const tn_options *options);
TN_EXPORT tn_status tn_log_softmax(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                                   const tn_options *options);

/* Normalises x + residual over the axes from `axis` on. `bias`, `residual` and `sum`, which gets x +
 * residual, may be NULL. y may be x. The mean and inv_std_dev need tn_run. */
TN_EXPORT tn_status tn_layer_normalization(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                                           const tn_tensor *bias, const tn_tensor *residual, int64_t axis,
                                           double epsilon, const tn_tensor *y, const tn_tensor *sum,
                                           const tn_options *options);
TN_EXPORT tn_status tn_rms_normalization(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                                         int64_t axis, double epsilon, const tn_tensor *y,
                                         const tn_options *options);

/* activation(x w + bias) + residual. `activation` is "none", "relu", "gelu", "gelu_tanh", "silu" or
 * "hard_swish". It, `bias` and `residual` may be NULL. */
TN_EXPORT tn_status tn_linear(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                              const tn_tensor *bias, const tn_tensor *residual, const char *activation,
                              const tn_tensor *y, const tn_options *options);

/* As tn_linear, for weights in blocks of 4 or 8 bits. w is u8 [N, blocks, bytes of a block], and `scales` is
 * [N, blocks]. `zero_points` may be NULL too. */
TN_EXPORT tn_status tn_linear_blocked(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                                      const tn_tensor *scales, const tn_tensor *zero_points,
                                      const tn_tensor *bias, const tn_tensor *residual, int64_t bits,
                                      const char *activation, const tn_tensor *y, const tn_options *options);

/* Rotates pairs of each head's values. x and y are [batch, heads, sequence, width], and may be one tensor.
 * The last axis of the two caches has a value for each pair. `position_ids` may be NULL. */
TN_EXPORT tn_status tn_rotary_embedding(tn_context *context, const tn_tensor *x, const tn_tensor *cos_cache,
                                        const tn_tensor *sin_cache, const tn_tensor *position_ids,
                                        int interleaved, const tn_tensor *y, const tn_options *options);

/* `past_cache` with `update` written along `axis`, from each batch item's index on. With NULL indices, that
 * is 0. If the two caches are one tensor, only the new rows are written. */
TN_EXPORT tn_status tn_tensor_scatter(tn_context *context, const tn_tensor *past_cache,
                                      const tn_tensor *update, const tn_tensor *write_indices, int64_t axis,
                                      const tn_tensor *present_cache, const tn_options *options);

/* tn_linear on 8-bit x and w, with f32 scales and an f32 y. The zero points may be NULL too. */
TN_EXPORT tn_status tn_linear_integer(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                                      const tn_tensor *x_scale, const tn_tensor *w_scale,
                                      const tn_tensor *x_zero_point, const tn_tensor *w_zero_point,
                                      const tn_tensor *bias, const tn_tensor *residual,
                                      const char *activation, const tn_tensor *y, const tn_options *options);

/* The mask, the past and the present may be NULL. The scale is 1 / sqrt(width) unless the options give one.
 */
TN_EXPORT tn_status tn_attention(tn_context *context, const tn_tensor *q, const tn_tensor *k,
                                 const tn_tensor *v, const tn_tensor *attn_mask, const tn_tensor *past_key,
                                 const tn_tensor *past_value, int is_causal, const tn_tensor *y,
                                 const tn_tensor *present_key, const tn_tensor *present_value,
                                 const tn_options *options);

/* activation(convolution + bias + residual), with those three as in tn_linear. `strides` and `pads` are each
 * a tn_list or tn_none(). Channels-last is only a choice of the tensors' strides. */
TN_EXPORT tn_status tn_conv(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                            const tn_tensor *bias, const tn_tensor *residual, tn_value strides, tn_value pads,
                            int64_t group, const char *activation, const tn_tensor *y,
                            const tn_options *options);

/* `kernel_shape` is a tn_list, and the other two are as in tn_conv. */
TN_EXPORT tn_status tn_max_pool(tn_context *context, const tn_tensor *x, tn_value kernel_shape,
                                tn_value strides, tn_value pads, const tn_tensor *y,
                                const tn_options *options);
TN_EXPORT tn_status tn_average_pool(tn_context *context, const tn_tensor *x, tn_value kernel_shape,
                                    tn_value strides, tn_value pads, const tn_tensor *y,
                                    const tn_options *options);

/* The scale and the zero point have rank 0. */
TN_EXPORT tn_status tn_dynamic_quantize_linear(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                                               const tn_tensor *y_scale, const tn_tensor *y_zero_point,
                                               const tn_options *options);

/* As NumPy's. `n` is the signal's length. `norm` is "backward", "ortho" or "forward". NULL is "backward". */
TN_EXPORT tn_status tn_fft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis, const char *norm,
                           const tn_tensor *y, const tn_options *options);
TN_EXPORT tn_status tn_ifft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis,
                            const char *norm, const tn_tensor *y, const tn_options *options);
TN_EXPORT tn_status tn_rfft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis,
                            const char *norm, const tn_tensor *y, const tn_options *options);
TN_EXPORT tn_status tn_irfft(tn_context *context, const tn_tensor *x, int64_t n, int64_t axis,
                             const char *norm, const tn_tensor *y, const tn_options *options);

/* y may be x. `round` takes a tie to the even number. */
TN_EXPORT tn_status tn_floor(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                             const tn_options *options);
TN_EXPORT tn_status tn_ceil(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                            const tn_options *options);
TN_EXPORT tn_status tn_round(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                             const tn_options *options);
TN_EXPORT tn_status tn_softplus(tn_context *context, const tn_tensor *x, const tn_tensor *y,
                                const tn_options *options);
TN_EXPORT tn_status tn_elu(tn_context *context, const tn_tensor *x, double alpha, const tn_tensor *y,
                           const tn_options *options);

/* As tn_add. The remainder has the sign of b, or with `truncates` that of a, as C's has. */
TN_EXPORT tn_status tn_mod(tn_context *context, const tn_tensor *a, const tn_tensor *b, int truncates,
                           const tn_tensor *c, const tn_options *options);

/* `reduction` is "none", "add", "mul", "max" or "min". NULL is "none". The output may be the data. */
TN_EXPORT tn_status tn_scatter_nd(tn_context *context, const tn_tensor *data, const tn_tensor *indices,
                                  const tn_tensor *updates, const char *reduction, const tn_tensor *output,
                                  const tn_options *options);

/* The k largest values along an axis, or the smallest, with the most extreme first. The indices are i64. */
TN_EXPORT tn_status tn_top_k(tn_context *context, const tn_tensor *x, int64_t k, int64_t axis, int largest,
                             const tn_tensor *values, const tn_tensor *indices, const tn_options *options);

/* `sizes` is a tn_list of y's spatial lengths. `mode` is "nearest", "linear" or "cubic". NULL is "nearest".
 */
TN_EXPORT tn_status tn_resize(tn_context *context, const tn_tensor *x, tn_value sizes, const char *mode,
                              const tn_tensor *y, const tn_options *options);

/* tn_conv on 8-bit x and w. y is i32, or f32 with a scale, or 8-bit with a y_zero_point too. Every input
 * after w may be NULL. */
TN_EXPORT tn_status tn_conv_integer(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                                    const tn_tensor *x_zero_point, const tn_tensor *w_zero_point,
                                    const tn_tensor *scale, const tn_tensor *y_zero_point,
                                    const tn_tensor *bias, tn_value strides, tn_value pads, int64_t group,
                                    const tn_tensor *y, const tn_options *options);

/* On 8-bit a and b, which broadcast. Each scale and zero point has rank 0, and a zero point may be NULL. */
TN_EXPORT tn_status tn_qlinear_add(tn_context *context, const tn_tensor *a, const tn_tensor *a_scale,
                                   const tn_tensor *a_zero_point, const tn_tensor *b,
                                   const tn_tensor *b_scale, const tn_tensor *b_zero_point,
                                   const tn_tensor *c_scale, const tn_tensor *c_zero_point,
                                   const tn_tensor *c, const tn_options *options);
TN_EXPORT tn_status tn_qlinear_mul(tn_context *context, const tn_tensor *a, const tn_tensor *a_scale,
                                   const tn_tensor *a_zero_point, const tn_tensor *b,
                                   const tn_tensor *b_scale, const tn_tensor *b_zero_point,
                                   const tn_tensor *c_scale, const tn_tensor *c_zero_point,
                                   const tn_tensor *c, const tn_options *options);

/* y = table[x - the lowest value of x's dtype], for an 8-bit x and a table of 256 8-bit values. */
TN_EXPORT tn_status tn_look_up(tn_context *context, const tn_tensor *x, const tn_tensor *table,
                               const tn_tensor *y, const tn_options *options);

#ifdef __cplusplus
}
#endif

#endif

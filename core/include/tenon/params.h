/* What kernels receive in tn_call.params: the attributes after the core has checked and resolved them.
 * Operators that are not listed have none. */
#ifndef TENON_PARAMS_H
#define TENON_PARAMS_H

/* frame and frame_grad. All i64. The axis is 0 or -1. */
enum { TN_FRAME_LENGTH = 0, TN_FRAME_HOP = 1, TN_FRAME_AXIS = 2 };

/* clip and clip_grad. Rounded or saturated to x's dtype: i64 for integer x, else f64. None where there is no
 * bound, or where a tensor gives it. */
enum { TN_CLIP_MIN = 0, TN_CLIP_MAX = 1 };

/* A bool, for version 2 of clip_grad. Version 2 of cast has no params: it can give i16 and u16. */
enum { TN_CLIP_INCLUSIVE = 2 };

/* requantize: (x - a) * r + b, each step rounded to f32. All f64, and exact in f32. */
enum { TN_REQUANTIZE_A = 0, TN_REQUANTIZE_R = 1, TN_REQUANTIZE_B = 2 };

/* gaussian. Mean and std are f64, ready for the final fma. Lanes is i64. The last three reach run only: seed
 * and offset are u64, and start is i64, in elements. */
enum {
    TN_GAUSSIAN_MEAN = 0,
    TN_GAUSSIAN_STD = 1,
    TN_GAUSSIAN_LANES = 2,
    TN_GAUSSIAN_SEED = 3,
    TN_GAUSSIAN_OFFSET = 4,
    TN_GAUSSIAN_START = 5
};

/* pad. The pads are a list with an entry for the start of every axis, and then one for every end. The value
 * is u64: the constant's bytes, or its real part's. It is 0 if the constant_value input gives the constant.
 */
enum { TN_PAD_MODE = 0, TN_PAD_PADS = 1, TN_PAD_VALUE = 2 };
enum { TN_PAD_CONSTANT = 0, TN_PAD_REFLECT = 1, TN_PAD_EDGE = 2, TN_PAD_WRAP = 3 };

/* In version 2 of matmul, linear and conv, the second input of an f32 call may be f16 or bf16. */

/* Three more operators have a version 2 without new params, in which no integer wraps on the way to a result:
 * the sums of reduce_mean and linear_integer, and the difference of dequantize_linear. A kernel of version 1
 * gets only the calls in which none can. */

/* reduce_sum, reduce_mean and reduce_max. A u64 with bit k set if axis k is reduced. The output has the
 * input's rank, or lacks exactly those axes. */
enum { TN_REDUCE_AXES = 0 };

/* cumsum. The axis is i64 and not negative. The others are bool. */
enum { TN_CUMSUM_AXIS = 0, TN_CUMSUM_EXCLUSIVE = 1, TN_CUMSUM_REVERSE = 2 };

/* quantize_linear and dequantize_linear. An i64: the axis that scale and zero point run along, or -1 if they
 * have one element. */
enum { TN_QUANTIZE_AXIS = 0 };

/* For version 2 of quantize_linear and version 3 of dequantize_linear. Both are i64. The block size is 0
 * without blocks, and the bits are 4 or 8. */
enum { TN_QUANTIZE_BLOCK_SIZE = 1, TN_QUANTIZE_BITS = 2 };

/* leaky_relu and elu. An f64, which is exact in f32 unless x is f64. */
enum { TN_LEAKY_RELU_ALPHA = 0 };
enum { TN_ELU_ALPHA = 0 };

/* mod. A bool: whether the remainder has the sign of a, and not that of b. */
enum { TN_MOD_TRUNCATES = 0 };

/* gelu, linear and linear_integer. An i64: one of the activations. For gelu it is one of the last two. */
enum { TN_ACTIVATION = 0 };
enum { TN_ACTIVATION_NONE = 0, TN_ACTIVATION_RELU = 1, TN_ACTIVATION_GELU = 2, TN_ACTIVATION_GELU_TANH = 3 };

/* Version 3 of linear, linear_integer and conv has these activations too, as linear_blocked does. Two f64
 * follow the activation's param: the bounds of clip, which are exact in y's dtype and may be infinite. linear
 * also gains the input `multiplier`. */
enum { TN_ACTIVATION_SILU = 4, TN_ACTIVATION_HARD_SWISH = 5, TN_ACTIVATION_CLIP = 6 };
enum { TN_ACTIVATION_MIN = 1, TN_ACTIVATION_MAX = 2 };

/* linear_blocked, after the activation's three. The bits and the block size are i64, and the last is bool. */
enum { TN_BLOCKED_BITS = 3, TN_BLOCKED_BLOCK_SIZE = 4, TN_BLOCKED_QUANTIZE_X = 5 };

/* rotary_embedding. The first is bool. The other is i64: how many of a head's values are rotated. */
enum { TN_ROTARY_INTERLEAVED = 0, TN_ROTARY_WIDTH = 1 };

/* tensor_scatter. The axis is i64 and positive, and the other is bool. */
enum { TN_SCATTER_AXIS = 0, TN_SCATTER_IS_CIRCULAR = 1 };

/* gather, and gather_nd. Each is i64 and not negative. */
enum { TN_GATHER_AXIS = 0 };
enum { TN_GATHER_ND_BATCH_DIMS = 0 };

/* scatter_nd. An i64: one of the reductions. */
enum { TN_SCATTER_ND_REDUCTION = 0 };
enum { TN_SCATTER_NONE = 0, TN_SCATTER_ADD = 1, TN_SCATTER_MUL = 2, TN_SCATTER_MAX = 3, TN_SCATTER_MIN = 4 };

/* top_k. The axis is i64 and not negative, and the other is bool. k is the outputs' length on that axis. */
enum { TN_TOP_K_AXIS = 0, TN_TOP_K_LARGEST = 1 };

/* resize. The first three are i64, each one of the values below. The coefficient is f64, and the next is
 * bool. The scales of the height and the width are f64, and 0 if the lengths give the ratio.
 * <tenon/kernel/resize.h> reads them all. */
enum {
    TN_RESIZE_MODE = 0,
    TN_RESIZE_COORDINATES = 1,
    TN_RESIZE_ROUNDING = 2,
    TN_RESIZE_CUBIC_A = 3,
    TN_RESIZE_EXCLUDES_OUTSIDE = 4,
    TN_RESIZE_HEIGHT_SCALE = 5,
    TN_RESIZE_WIDTH_SCALE = 6
};
enum { TN_RESIZE_NEAREST = 0, TN_RESIZE_LINEAR = 1, TN_RESIZE_CUBIC = 2 };
enum {
    TN_HALF_PIXEL = 0,
    TN_HALF_PIXEL_SYMMETRIC = 1,
    TN_PYTORCH_HALF_PIXEL = 2,
    TN_ALIGN_CORNERS = 3,
    TN_ASYMMETRIC = 4,
    TN_TF_HALF_PIXEL_FOR_NN = 5
};
enum { TN_ROUND_PREFER_FLOOR = 0, TN_ROUND_PREFER_CEIL = 1, TN_ROUND_FLOOR = 2, TN_ROUND_CEIL = 3 };

/* softmax and log_softmax. An i64 that is not negative. */
enum { TN_SOFTMAX_AXIS = 0 };

/* layer_normalization and rms_normalization. The first of the normalised axes is i64 and not negative.
 * Epsilon is f64, and exact in f32 unless x is f64. Version 2 of rms_normalization has the input `residual`
 * and the output `sum`. */
enum { TN_NORMALIZATION_AXIS = 0, TN_NORMALIZATION_EPSILON = 1 };

/* arg_max. The axis is i64 and not negative, and the other is bool. The output has the input's rank, or lacks
 * that axis. */
enum { TN_ARG_MAX_AXIS = 0, TN_ARG_MAX_SELECT_LAST = 1 };

/* attention. The scale is f64, and exact in f32 unless q is f64. The other is bool. */
enum { TN_ATTENTION_SCALE = 0, TN_ATTENTION_IS_CAUSAL = 1 };

/* Version 2 of attention has a seventh input, `keep`, and these. The fill is like the scale, and the other is
 * i64. docs/operators.md defines them. */
enum { TN_ATTENTION_FILL = 2, TN_ATTENTION_SOFTMAX = 3 };
enum { TN_SOFTMAX_MASKED = 0, TN_SOFTMAX_PLAIN = 1, TN_SOFTMAX_GUARDED = 2 };

/* Version 3 of attention has an eighth input, `nonpad_kv_seqlen`, and these. The softcap is like the scale,
 * and 0 for none. Each side of the window is i64, and -1 if it is open. */
enum { TN_ATTENTION_SOFTCAP = 4, TN_ATTENTION_LEFT_WINDOW = 5, TN_ATTENTION_RIGHT_WINDOW = 6 };

/* conv, conv_integer, max_pool and average_pool. The first three are lists with an entry for each spatial
 * axis. The pads are as pad's, with auto_pad worked in. Under ceil_mode, the last window may reach past them.
 * <tenon/kernel/window.h> reads all four.
 *
 * The groups and the activation of both convolutions are i64, and average_pool's last is bool. */
enum { TN_WINDOW_KERNEL = 0, TN_WINDOW_STRIDES = 1, TN_WINDOW_DILATIONS = 2, TN_WINDOW_PADS = 3 };
enum { TN_CONV_GROUPS = 4, TN_CONV_ACTIVATION = 5 };
enum { TN_AVERAGE_POOL_COUNT_PADS = 4 };

/* fft, ifft, rfft and irfft. The axis and the transform's length are i64 and not negative. The input is cut,
 * or filled up with zeros, to what that length needs. Every sum is multiplied by the scale, an f64. */
enum { TN_FFT_AXIS = 0, TN_FFT_LENGTH = 1, TN_FFT_SCALE = 2 };

#endif

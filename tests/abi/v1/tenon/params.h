/* What kernels receive in tn_call.params: the attributes after the core has checked and resolved them.
 * Operators that are not listed have none. */
#ifndef TENON_PARAMS_H
#define TENON_PARAMS_H

/* frame and frame_grad. All i64. The axis is 0 or -1. */
enum { TN_FRAME_LENGTH = 0, TN_FRAME_HOP = 1, TN_FRAME_AXIS = 2 };

/* clip and clip_grad. Rounded or saturated to x's dtype: i64 for integer x, else f64. None where there is no
 * bound, or where a tensor gives it. */
enum { TN_CLIP_MIN = 0, TN_CLIP_MAX = 1 };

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

/* reduce_sum and reduce_max. A u64 with bit k set if axis k is reduced. The output has the input's rank, or
 * lacks exactly those axes. */
enum { TN_REDUCE_AXES = 0 };

/* cumsum. The axis is i64 and not negative. The others are bool. */
enum { TN_CUMSUM_AXIS = 0, TN_CUMSUM_EXCLUSIVE = 1, TN_CUMSUM_REVERSE = 2 };

/* quantize_linear and dequantize_linear. An i64: the axis that scale and zero point run along, or -1 if they
 * have one element. */
enum { TN_QUANTIZE_AXIS = 0 };

#endif

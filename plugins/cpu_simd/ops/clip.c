/* clip and clip_grad. */
#include <tenon/kernel/clip.h>

#include "../engine/map.h"

/* Each bound in every lane. For f16 and bf16 they are order keys. */
typedef struct bounds {
    vu8 low, high;
    vu8 low_absent, high_absent; /* All ones or zeros. */
    vi16 infinity;               /* The bits of a 16-bit float's. */
} bounds;

/* Maps 16-bit floats to integers in the same order, so that they need no widening. Both zeros give 0. */
ALWAYS_INLINE vi16 order_key(vi16 x) {
    return ((x & 0x7fff) ^ (x >> 15)) - (x >> 15);
}

ALWAYS_INLINE vi16 from_order_key(vi16 key) {
    return ((key ^ (key >> 15)) - (key >> 15)) | (key & INT16_MIN);
}

#define CLAMP(type, value, with)                                                                             \
    ({                                                                                                       \
        type x_ = (type)(value), low_ = (type)(with)->low, high_ = (type)(with)->high;                       \
        x_ = SELECT(x_ < low_, low_, x_);                                                                    \
        SELECT(x_ > high_, high_, x_);                                                                       \
    })

ALWAYS_INLINE vi16 clip_half(vi16 x, const bounds *with) {
    vi16 key = order_key(x);
    vi16 clipped = SELECT(key < (vi16)with->low, from_order_key((vi16)with->low), x);
    clipped = SELECT(key > (vi16)with->high, from_order_key((vi16)with->high), clipped);
    return SELECT((x & 0x7fff) > with->infinity, x, clipped);
}

ROW_WITH(clip_i8, bounds, UNARY(1, 1), CLAMP(vi8, load(a), with))
ROW_WITH(clip_u8, bounds, UNARY(1, 1), CLAMP(vu8, load(a), with))
ROW_WITH(clip_i32, bounds, UNARY(4, 4), CLAMP(vi32, load(a), with))
ROW_WITH(clip_i64, bounds, UNARY(8, 8), CLAMP(vi64, load(a), with))
ROW_WITH(clip_16, bounds, UNARY(2, 2), clip_half((vi16)load(a), with))
ROW_WITH(clip_f32, bounds, UNARY(4, 4), min_f32((vf32)with->high, max_f32((vf32)with->low, (vf32)load(a))))
ROW_WITH(clip_f64, bounds, UNARY(8, 8), min_f64((vf64)with->high, max_f64((vf64)with->low, (vf64)load(a))))

#define INSIDE(type, x, with)                                                                                \
    (((vu8)((type)(with)->low < (x)) | (with)->low_absent) &                                                 \
     ((vu8)((x) < (type)(with)->high) | (with)->high_absent))

ALWAYS_INLINE vu8 inside_half(vi16 x, const bounds *with) {
    vi16 key = order_key(x);
    vu8 is_number = (vu8)((x & 0x7fff) <= with->infinity);
    return INSIDE(vi16, key, with) & (is_number | (with->low_absent & with->high_absent));
}

ROW_WITH(grad_16, bounds, BINARY(2), load(b) & inside_half((vi16)load(a), with))
ROW_WITH(grad_f32, bounds, BINARY(4), load(b) & INSIDE(vf32, (vf32)load(a), with))
ROW_WITH(grad_f64, bounds, BINARY(8), load(b) & INSIDE(vf64, (vf64)load(a), with))

/* For a NaN bound. All ones is a NaN in every float dtype. */
ROW_WITH(fill_2, vu8, UNARY(2, 0), *with)
ROW_WITH(fill_4, vu8, UNARY(4, 0), *with)
ROW_WITH(fill_8, vu8, UNARY(8, 0), *with)

static row_fn row_for(tn_dtype dtype, bool gradient) {
    switch (dtype) {
    case TN_I8:
        return clip_i8;
    case TN_U8:
        return clip_u8;
    case TN_I32:
        return clip_i32;
    case TN_I64:
        return clip_i64;
    case TN_F32:
        return gradient ? grad_f32 : clip_f32;
    case TN_F64:
        return gradient ? grad_f64 : clip_f64;
    default:
        return gradient ? grad_16 : clip_16;
    }
}

static vu8 spread_float(double bound, tn_dtype dtype) {
    if (dtype == TN_F64)
        return (vu8)SPLAT(vf64, bound);
    if (dtype == TN_F32)
        return (vu8)SPLAT(vf32, (float)bound);
    return (vu8)order_key(
        SPLAT(vi16, (int16_t)(dtype == TN_F16 ? tn_f64_to_f16(bound) : tn_f64_to_bf16(bound))));
}

static vu8 spread_integer(int64_t bound, tn_dtype dtype) {
    return dtype == TN_I64   ? (vu8)SPLAT(vi64, bound)
           : dtype == TN_I32 ? (vu8)SPLAT(vi32, (int32_t)bound)
                             : SPLAT(vu8, (uint8_t)bound);
}

typedef struct clipping {
    bounds arguments;
    row_fn row;
} clipping;

static void choose(const tn_call *call, bool gradient, clipping *how) {
    tn_dtype dtype = call->inputs[0]->dtype;
    tn_clip_bound min = tn_clip_bound_of(call, TN_CLIP_MIN), max = tn_clip_bound_of(call, TN_CLIP_MAX);
    bounds *with = &how->arguments;
    how->row = row_for(dtype, gradient);
    with->low_absent = SPLAT(vu8, (uint8_t)(min.present ? 0 : 255));
    with->high_absent = SPLAT(vu8, (uint8_t)(max.present ? 0 : 255));
    with->infinity = SPLAT(vi16, (int16_t)(dtype == TN_F16 ? 0x7c00 : 0x7f80));
    if (tn_dtype_is_integer(dtype)) {
        with->low = spread_integer(tn_clip_integer_bound(&min), dtype);
        with->high = spread_integer(tn_clip_integer_bound(&max), dtype);
        return;
    }
    double low = tn_clip_float_bound(&min, dtype), high = tn_clip_float_bound(&max, dtype);
    with->low = spread_float(low > high ? high : low, dtype);
    with->high = spread_float(high, dtype);
    if (isnan(low) || isnan(high)) {
        how->row = dtype == TN_F64 ? fill_8 : dtype == TN_F32 ? fill_4 : fill_2;
        with->low = SPLAT(vu8, (uint8_t)(gradient ? 0 : 255));
    }
}

typedef struct plan {
    clipping fixed; /* Its row is NULL if a bound is a tensor. */
    map_plan map;
} plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    bool gradient = call->input_count == 4;
    plan *NEW_PLAN(made, call, prepared);
    map_prepare(&made->map, call->outputs[0], call->inputs[0], gradient ? call->inputs[1] : NULL, NULL, 1);
    if (!call->inputs[call->input_count - 2] && !call->inputs[call->input_count - 1])
        choose(call, gradient, &made->fixed);
    return TN_OK;
}

ALWAYS_INLINE tn_status apply(const tn_call *call, const clipping *how, bool gradient) {
    const plan *made = call->plan;
    map_run(call->host, &made->map, how->row, &how->arguments,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, gradient ? call->inputs[1]->data : NULL));
    return TN_OK;
}

static __attribute__((noinline)) tn_status apply_tensor_bounds(const tn_call *call, bool gradient) {
    clipping how;
    choose(call, gradient, &how);
    return apply(call, &how, gradient);
}

static tn_status clip(const tn_call *call) {
    const plan *made = call->plan;
    return made->fixed.row ? apply(call, &made->fixed, false) : apply_tensor_bounds(call, false);
}

static tn_status clip_grad(const tn_call *call) {
    const plan *made = call->plan;
    return made->fixed.row ? apply(call, &made->fixed, true) : apply_tensor_bounds(call, true);
}

SIMD_KERNEL(clip, prepare, clip, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(clip_grad, prepare, clip_grad, TN_FLOATS);

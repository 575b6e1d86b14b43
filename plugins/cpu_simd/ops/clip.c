/* clip and clip_grad:
 *
 *     y  = min(max(x, low), high)
 *     dx = dy where x is between low and high, and 0 elsewhere */
#include <tenon/kernel/clip.h>

#include "../engine/map.h"
#include "../engine/vec_convert.h"

/* The bounds, broadcast to every lane. For f16 and bf16 they are order keys. */
typedef struct bounds {
    vu8 low, high;
    vu8 low_absent, high_absent; /* All ones or zeros. */
    vi16 infinity;               /* The bits of +infinity, for f16 and bf16. */
} bounds;

/* The inverse of order_key. */
ALWAYS_INLINE vi16 from_order_key(vi16 key) {
    return ((key ^ (key >> 15)) - (key >> 15)) | (key & INT16_MIN);
}

#define CLAMP(type, value, arguments)                                                                        \
    ({                                                                                                       \
        type x_ = (type)(value);                                                                             \
        type low_ = (type)(arguments)->low;                                                                  \
        type high_ = (type)(arguments)->high;                                                                \
        x_ = SELECT(x_ < low_, low_, x_);                                                                    \
        SELECT(x_ > high_, high_, x_);                                                                       \
    })

/* Clips f16 or bf16 without widening. NaN passes through. */
ALWAYS_INLINE vi16 clip_half(vi16 x, const bounds *arguments) {
    vi16 key = order_key(x);
    vi16 clipped = SELECT(key < (vi16)arguments->low, from_order_key((vi16)arguments->low), x);
    clipped = SELECT(key > (vi16)arguments->high, from_order_key((vi16)arguments->high), clipped);
    return SELECT((x & HALF_ABS_MASK) > arguments->infinity, x, clipped);
}

ROW_WITH(clip_i8, bounds, UNARY(1, 1), CLAMP(vi8, load(a), arguments))
ROW_WITH(clip_u8, bounds, UNARY(1, 1), CLAMP(vu8, load(a), arguments))
ROW_WITH(clip_i16, bounds, UNARY(2, 2), CLAMP(vi16, load(a), arguments))
ROW_WITH(clip_u16, bounds, UNARY(2, 2), CLAMP(vu16, load(a), arguments))
ROW_WITH(clip_i32, bounds, UNARY(4, 4), CLAMP(vi32, load(a), arguments))
ROW_WITH(clip_i64, bounds, UNARY(8, 8), CLAMP(vi64, load(a), arguments))
ROW_WITH(clip_half_row, bounds, UNARY(2, 2), clip_half((vi16)load(a), arguments))
ROW_WITH(clip_f32, bounds, UNARY(4, 4),
         min_f32((vf32)arguments->high, max_f32((vf32)arguments->low, (vf32)load(a))))
ROW_WITH(clip_f64, bounds, UNARY(8, 8),
         min_f64((vf64)arguments->high, max_f64((vf64)arguments->low, (vf64)load(a))))

/* The mask of the lanes between the bounds. `below` is < or <=. */
#define INSIDE(type, x, below, arguments)                                                                    \
    (((vu8)((type)(arguments)->low below(x)) | (arguments)->low_absent) &                                    \
     ((vu8)((x)below(type)(arguments)->high) | (arguments)->high_absent))

/* Order keys do not compare false for a NaN, so this mask clears the NaNs, unless both bounds are absent. */
ALWAYS_INLINE vu8 may_pass(vi16 x, const bounds *arguments) {
    return (vu8)((x & HALF_ABS_MASK) <= arguments->infinity) |
           (arguments->low_absent & arguments->high_absent);
}

#define GRADIENT_ROWS(name, below)                                                                           \
    ROW_WITH(name##_halves, bounds, BINARY(2),                                                               \
             load(b) & INSIDE(vi16, order_key((vi16)load(a)), below, arguments) &                            \
                 may_pass((vi16)load(a), arguments))                                                         \
    ROW_WITH(name##_f32, bounds, BINARY(4), load(b) & INSIDE(vf32, (vf32)load(a), below, arguments))         \
    ROW_WITH(name##_f64, bounds, BINARY(8), load(b) & INSIDE(vf64, (vf64)load(a), below, arguments))
GRADIENT_ROWS(strict, <)
GRADIENT_ROWS(inclusive, <=)

/* With a NaN bound, the output is a constant. These kernels store the first vector of their arguments. */
ROW_WITH(fill_2, vu8, UNARY(2, 0), *arguments)
ROW_WITH(fill_4, vu8, UNARY(4, 0), *arguments)
ROW_WITH(fill_8, vu8, UNARY(8, 0), *arguments)

static row_fn row_for(tn_dtype dtype) {
    static const row_fn rows[SLOT_COUNT] = {
        [I8] = clip_i8,   [U8] = clip_u8,        [I16] = clip_i16,       [U16] = clip_u16, [I32] = clip_i32,
        [I64] = clip_i64, [F16] = clip_half_row, [BF16] = clip_half_row, [F32] = clip_f32, [F64] = clip_f64};
    return rows[slot_of(dtype)];
}

static row_fn gradient_row_for(tn_dtype dtype, bool inclusive) {
    switch (dtype) {
    case TN_F32:
        return inclusive ? inclusive_f32 : strict_f32;
    case TN_F64:
        return inclusive ? inclusive_f64 : strict_f64;
    default:
        return inclusive ? inclusive_halves : strict_halves;
    }
}

static row_fn fill_row(tn_dtype dtype) {
    switch (dtype) {
    case TN_F64:
        return fill_8;
    case TN_F32:
        return fill_4;
    default:
        return fill_2;
    }
}

static vu8 splat_flag(bool flag) {
    return SPLAT(vu8, (uint8_t)(flag ? UINT8_MAX : 0));
}

static vu8 splat_float(double bound, tn_dtype dtype) {
    if (dtype == TN_F64)
        return (vu8)SPLAT(vf64, bound);
    if (dtype == TN_F32)
        return (vu8)SPLAT(vf32, (float)bound);

    uint16_t bits = dtype == TN_F16 ? tn_f64_to_f16(bound) : tn_f64_to_bf16(bound);
    return (vu8)order_key(SPLAT(vi16, (int16_t)bits));
}

static vu8 splat_integer(int64_t bound, tn_dtype dtype) {
    if (dtype == TN_I64)
        return (vu8)SPLAT(vi64, bound);
    if (dtype == TN_I32)
        return (vu8)SPLAT(vi32, (int32_t)bound);
    if (tn_dtype_size(dtype) == 2)
        return (vu8)SPLAT(vu16, (uint16_t)bound);
    return SPLAT(vu8, (uint8_t)bound);
}

/* A row kernel and its arguments. */
typedef struct clip_row {
    bounds arguments;
    row_fn row;
} clip_row;

/* Reads the bounds, from attributes or tensors, and chooses the kernel. */
static void bind_bounds(const tn_call *call, bool gradient, clip_row *clipping) {
    tn_dtype dtype = call->inputs[0]->dtype;
    tn_clip_bound min_bound = tn_clip_bound_of(call, TN_CLIP_MIN);
    tn_clip_bound max_bound = tn_clip_bound_of(call, TN_CLIP_MAX);
    bounds *arguments = &clipping->arguments;

    clipping->row = gradient ? gradient_row_for(dtype, call->params[TN_CLIP_INCLUSIVE].i) : row_for(dtype);
    arguments->low_absent = splat_flag(!min_bound.present);
    arguments->high_absent = splat_flag(!max_bound.present);
    arguments->infinity = SPLAT(vi16, half_infinity(dtype));
    if (tn_dtype_is_integer(dtype)) {
        arguments->low = splat_integer(tn_clip_integer_bound(&min_bound), dtype);
        arguments->high = splat_integer(tn_clip_integer_bound(&max_bound), dtype);
        return;
    }

    /* Where the bounds cross, clip gives the upper bound. */
    double low = tn_clip_float_bound(&min_bound, dtype);
    double high = tn_clip_float_bound(&max_bound, dtype);
    arguments->low = splat_float(low > high && !gradient ? high : low, dtype);
    arguments->high = splat_float(high, dtype);

    /* The fill kernel stores `low`: all ones for clip, which is a NaN in every float dtype, and 0 for the
     * gradient. */
    if (isnan(low) || isnan(high)) {
        clipping->row = fill_row(dtype);
        arguments->low = splat_flag(!gradient);
    }
}

typedef struct clip_plan {
    clip_row
        fixed; /* Bound in prepare. Its kernel is NULL if a bound is a tensor, which each run must read. */
    map_plan map;
} clip_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    bool gradient = call->input_count == 4;
    clip_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    map_prepare(&plan->map, call->outputs[0], call->inputs[0], gradient ? call->inputs[1] : NULL, NULL, 1);

    const tn_tensor *min = call->inputs[call->input_count - 2];
    const tn_tensor *max = call->inputs[call->input_count - 1];
    if (!min && !max)
        bind_bounds(call, gradient, &plan->fixed);
    return TN_OK;
}

ALWAYS_INLINE tn_status apply(const tn_call *call, const clip_row *clipping, bool gradient) {
    const clip_plan *plan = call->plan;
    char *dy = gradient ? call->inputs[1]->data : NULL;
    map_run(call->host, &plan->map, clipping->row, &clipping->arguments,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, dy));
    return TN_OK;
}

/* Not inlined, so that a call with fixed bounds needs no aligned stack frame. */
static __attribute__((noinline)) tn_status apply_tensor_bounds(const tn_call *call, bool gradient) {
    clip_row clipping;
    bind_bounds(call, gradient, &clipping);
    return apply(call, &clipping, gradient);
}

static tn_status clip(const tn_call *call) {
    const clip_plan *plan = call->plan;
    if (plan->fixed.row)
        return apply(call, &plan->fixed, false);
    return apply_tensor_bounds(call, false);
}

static tn_status clip_grad(const tn_call *call) {
    const clip_plan *plan = call->plan;
    if (plan->fixed.row)
        return apply(call, &plan->fixed, true);
    return apply_tensor_bounds(call, true);
}

SIMD_KERNEL(clip, prepare, clip, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
SIMD_KERNEL_OF_VERSION(clip_grad, 2, prepare, clip_grad, TN_FLOATS);

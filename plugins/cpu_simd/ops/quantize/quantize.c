/* quantize_linear and dequantize_linear:
 *
 *     quantize:   y = saturate(round(x / scale) + zero_point)
 *     dequantize: y = (x - zero_point) * scale
 *
 * The elementwise engine broadcasts the scale and the zero point like any other operand. */
#include <tenon/kernel/axes.h>

#include "blocks.h"
#include "uniform.h"

/* ---- A scale and a zero point for each element ---- */

ALWAYS_INLINE vu8 quantize(const char *x, const char *scale, const char *zero_point, tn_dtype x_dtype,
                           tn_dtype scale_dtype, tn_dtype y_dtype) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        int64_t first = i * LANES32;
        vf32 steps = load_any_as_f32(x + first * tn_dtype_size(x_dtype), x_dtype) /
                     load_any_as_f32(scale + first * tn_dtype_size(scale_dtype), scale_dtype);
        vi32 zero_points = load_as_i32(zero_point + first, y_dtype);
        vf32 min_steps = (float)tn_integer_min(y_dtype) - __builtin_convertvector(zero_points, vf32);
        parts[i] = round_to_low_bits(saturate(steps, min_steps)) + (vu32)zero_points;
    }
    return narrow_to_8(parts);
}

/* x - zero_point, rounded once. For i32 the difference may need 33 bits, so the high and low 16 bits are
 * subtracted separately, which is exact. */
ALWAYS_INLINE vf32 steps_between(vi32 x, vi32 zero_point, tn_dtype x_dtype) {
    if (x_dtype != TN_I32)
        return __builtin_convertvector(x - zero_point, vf32);
    vf32 high = __builtin_convertvector((x >> 16) - (zero_point >> 16), vf32);
    vf32 low = __builtin_convertvector((x & 0xffff) - (zero_point & 0xffff), vf32);
    return madd_f32(high, SPLAT(vf32, 0x1p16F), low);
}

ALWAYS_INLINE vf32 dequantize_lanes(const char *x, const char *scale, const char *zero_point,
                                    tn_dtype x_dtype, tn_dtype y_dtype) {
    return steps_between(load_as_i32(x, x_dtype), load_as_i32(zero_point, x_dtype), x_dtype) *
           load_as_f32(scale, y_dtype);
}

ALWAYS_INLINE vu8 dequantize(const char *x, const char *scale, const char *zero_point, tn_dtype x_dtype,
                             tn_dtype y_dtype) {
    int64_t next = LANES32 * tn_dtype_size(x_dtype);
    vf32 first = dequantize_lanes(x, scale, zero_point, x_dtype, y_dtype);
    if (y_dtype == TN_F32)
        return (vu8)first;

    vf32 second = dequantize_lanes(x + next, scale + VECTOR_BYTES / 2, zero_point + next, x_dtype, y_dtype);
    return narrow_to_half(first, second, y_dtype);
}

#define SIZES(y, x, scale, zero_point)                                                                       \
    ((row_sizes){.out = tn_dtype_size(y),                                                                    \
                 .a = tn_dtype_size(x),                                                                      \
                 .b = tn_dtype_size(scale),                                                                  \
                 .c = tn_dtype_size(zero_point)})

#define QUANTIZE_ROWS(x, scale)                                                                              \
    ROW(quantize_##x##_##scale##_I8, SIZES(TN_I8, TN_##x, TN_##scale, TN_I8),                                \
        quantize(a, b, c, TN_##x, TN_##scale, TN_I8))                                                        \
    ROW(quantize_##x##_##scale##_U8, SIZES(TN_U8, TN_##x, TN_##scale, TN_U8),                                \
        quantize(a, b, c, TN_##x, TN_##scale, TN_U8))

#define DEQUANTIZE_ROW(x, y)                                                                                 \
    ROW(dequantize_##x##_##y, SIZES(TN_##y, TN_##x, TN_##y, TN_##x), dequantize(a, b, c, TN_##x, TN_##y))
#define DEQUANTIZE_ROWS(x) DEQUANTIZE_ROW(x, F16) DEQUANTIZE_ROW(x, BF16) DEQUANTIZE_ROW(x, F32)

QUANTIZE_ROWS(F32, F32)
QUANTIZE_ROWS(F16, F32)
QUANTIZE_ROWS(F16, F16)
QUANTIZE_ROWS(BF16, F32)
QUANTIZE_ROWS(BF16, BF16)
QUANTIZE_ROWS(I32, F32)
QUANTIZE_ROWS(I32, I32)
DEQUANTIZE_ROWS(I8)
DEQUANTIZE_ROWS(U8)
DEQUANTIZE_ROWS(I32)

/* ---- A scale and a zero point that are uniform along the row ---- */

#define QUANTIZE_UNIFORM(x)                                                                                  \
    ROW_WITH(quantize_##x##_uniform, quant_params, UNARY(1, tn_dtype_size(TN_##x)),                          \
             quantize_uniform(a, TN_##x, arguments))
QUANTIZE_UNIFORM(F16)
QUANTIZE_UNIFORM(BF16)
QUANTIZE_UNIFORM(F32)
QUANTIZE_UNIFORM(I32)

ALWAYS_INLINE vf32 dequantize_uniform(const char *x, tn_dtype x_dtype, const quant_params *params) {
    return steps_between(load_as_i32(x, x_dtype), SPLAT(vi32, (int32_t)params->zero_point), x_dtype) *
           params->scale;
}

#define DEQUANTIZE_UNIFORM(x)                                                                                \
    ROW_WITH(dequantize_##x##_uniform, quant_params, UNARY(4, tn_dtype_size(TN_##x)),                        \
             dequantize_uniform(a, TN_##x, arguments))
DEQUANTIZE_UNIFORM(I8)
DEQUANTIZE_UNIFORM(U8)
DEQUANTIZE_UNIFORM(I32)

/* ---- Choosing a kernel ---- */

typedef struct quantize_plan {
    row_fn row;
    row_fn uniform_row; /* NULL if the dtypes have no such kernel. */
    tn_dtype scale_dtype, zero_dtype;
    map_plan map;
} quantize_plan;

static void row_with_scalars(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                             row_mode mode) {
    const quantize_plan *plan = arguments;
    float scale;
    tn_cast_element(&scale, TN_F32, operands[2], plan->scale_dtype);
    quant_params params =
        quant_params_of(scale, tn_load_integer(operands[3], plan->zero_dtype), plan->zero_dtype);
    plan->uniform_row(operands, count, &params, mode);
}

static row_fn uniform_row_for(tn_dtype x, tn_dtype y) {
    static const row_fn quantizers[SLOT_COUNT] = {[F16] = quantize_F16_uniform,
                                                  [BF16] = quantize_BF16_uniform,
                                                  [F32] = quantize_F32_uniform,
                                                  [I32] = quantize_I32_uniform};
    static const row_fn dequantizers[SLOT_COUNT] = {
        [I8] = dequantize_I8_uniform, [U8] = dequantize_U8_uniform, [I32] = dequantize_I32_uniform};

    if (!tn_dtype_is_float(y))
        return quantizers[slot_of(x)];
    return y == TN_F32 ? dequantizers[slot_of(x)] : NULL;
}

static row_fn row_for(tn_dtype x, tn_dtype scale, tn_dtype y) {
#define TO_BYTES(x, scale) [x][scale] = { quantize_##x##_##scale##_I8, quantize_##x##_##scale##_U8 }
#define TO_FLOATS(x)                                                                                         \
    [x] = {[F16] = dequantize_##x##_F16, [BF16] = dequantize_##x##_BF16, [F32] = dequantize_##x##_F32}
    static const row_fn quantizers[SLOT_COUNT][SLOT_COUNT][2] = {
        TO_BYTES(F32, F32),   TO_BYTES(F16, F32), TO_BYTES(F16, F16), TO_BYTES(BF16, F32),
        TO_BYTES(BF16, BF16), TO_BYTES(I32, F32), TO_BYTES(I32, I32)};
    static const row_fn dequantizers[SLOT_COUNT][SLOT_COUNT] = {TO_FLOATS(I8), TO_FLOATS(U8), TO_FLOATS(I32)};

    if (tn_dtype_is_float(y))
        return dequantizers[slot_of(x)][slot_of(y)];
    return quantizers[slot_of(x)][slot_of(scale)][y == TN_U8];
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    if (has_blocks_or_nibbles(call))
        return TN_OK;

    tn_dtype x = call->inputs[0]->dtype;
    tn_dtype scale = call->inputs[1]->dtype;
    tn_dtype y = call->outputs[0]->dtype;
    quantize_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->scale_dtype = scale;
    plan->zero_dtype = tn_dtype_is_float(y) ? x : y;

    const tn_dtype dtypes[] = {y, x, scale, plan->zero_dtype};
    for (int i = 0; i < TN_LOOP_OPERANDS; i++)
        plan->map.size[i] = tn_dtype_size(dtypes[i]);
    tn_quantization_loop(call, &plan->map.loop);

    plan->uniform_row = uniform_row_for(x, y);
    plan->map.scalar_operands = plan->uniform_row;
    map_finish(&plan->map, 2);
    plan->row = plan->map.scalar_operands ? row_with_scalars : row_for(x, scale, y);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    if (has_blocks_or_nibbles(call)) {
        run_with_blocks(call);
        return TN_OK;
    }

    static const int32_t no_zero_point;
    const quantize_plan *plan = call->plan;
    char *zero_point = call->inputs[2] ? call->inputs[2]->data : (char *)&no_zero_point;
    map_run(call->host, &plan->map, plan->row, plan,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, call->inputs[1]->data, zero_point));
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(quantize_linear, 2, prepare, run, TN_I32, TN_F16, TN_BF16, TN_F32);
SIMD_KERNEL_OF_VERSION(dequantize_linear, 3, prepare, run, TN_I8, TN_U8, TN_I32);

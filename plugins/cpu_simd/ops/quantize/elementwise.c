/* The elementwise operators from 8 bits to 8 bits:
 *
 *     qlinear_add, qlinear_mul: c = quantize(dequantize(a) OP dequantize(b))
 *     look_up:                  y = table[x] */
#include "../../engine/byte_table.h"
#include "../../engine/tile.h"
#include "../../engine/vec_bytes.h"
#include "uniform.h"

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, C_SCALE, C_ZERO_POINT };

typedef struct qlinear_params {
    byte_reader a, b;
    float a_scale, b_scale;
    quant_params c;
} qlinear_params;

ALWAYS_INLINE vu8 qlinear(const char *a, const char *b, const qlinear_params *params, bool multiplies) {
    vf32 results[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        vf32 left = steps_from_zero(widen_u8(a + i * LANES32), params->a) * params->a_scale;
        vf32 right = steps_from_zero(widen_u8(b + i * LANES32), params->b) * params->b_scale;
        results[i] = multiplies ? left * right : left + right;
    }
    return quantize_uniform((const char *)results, TN_F32, &params->c);
}

ROW_WITH(qlinear_add_row, qlinear_params, BINARY(1), qlinear(a, b, arguments, false))
ROW_WITH(qlinear_mul_row, qlinear_params, BINARY(1), qlinear(a, b, arguments, true))

/* `second` is the input b, or NULL. */
static tn_status prepare_map(const tn_call *call, tn_prepared *prepared, const tn_tensor *second) {
    enum { COST = 8 }; /* The work per byte, relative to a copy. */
    map_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);
    map_prepare(plan, call->outputs[0], call->inputs[0], second, NULL, COST);
    return TN_OK;
}

static tn_status prepare_qlinear(const tn_call *call, tn_prepared *prepared) {
    return prepare_map(call, prepared, call->inputs[B]);
}

static tn_status run_qlinear(const tn_call *call, row_fn row) {
    const tn_tensor *const *inputs = call->inputs;
    const qlinear_params params = {.a = byte_reader_of(inputs[A]->dtype, zero_point_in(inputs[A_ZERO_POINT])),
                                   .b = byte_reader_of(inputs[B]->dtype, zero_point_in(inputs[B_ZERO_POINT])),
                                   .a_scale = *(const float *)inputs[A_SCALE]->data,
                                   .b_scale = *(const float *)inputs[B_SCALE]->data,
                                   .c = quant_params_of(*(const float *)inputs[C_SCALE]->data,
                                                        zero_point_in(inputs[C_ZERO_POINT]),
                                                        call->outputs[0]->dtype)};
    map_run(call->host, call->plan, row, &params,
            OPERANDS(call->outputs[0]->data, inputs[A]->data, inputs[B]->data));
    return TN_OK;
}

static tn_status run_qlinear_add(const tn_call *call) {
    return run_qlinear(call, qlinear_add_row);
}

static tn_status run_qlinear_mul(const tn_call *call) {
    return run_qlinear(call, qlinear_mul_row);
}

static tn_status prepare_look_up(const tn_call *call, tn_prepared *prepared) {
    return prepare_map(call, prepared, NULL);
}

static tn_status run_look_up(const tn_call *call) {
    enum { HALF = BYTE_VALUES / 2 };
    const tn_tensor *x = call->inputs[0], *given = call->inputs[1];

    /* As bits, the negative half of i8 comes second. */
    byte_table table;
    for (int64_t first = 0; first < BYTE_VALUES; first += HALF)
        strided_copy(table.results + (x->dtype == TN_I8 ? first ^ HALF : first), 1,
                     (const char *)given->data + first * given->strides[0], given->strides[0], HALF, 1);

    row_fn row = start_look_up(&table);
    map_run(call->host, call->plan, row, &table, OPERANDS(call->outputs[0]->data, x->data));
    return TN_OK;
}

SIMD_KERNEL(qlinear_add, prepare_qlinear, run_qlinear_add, TN_U8, TN_I8);
SIMD_KERNEL(qlinear_mul, prepare_qlinear, run_qlinear_mul, TN_U8, TN_I8);
SIMD_KERNEL(look_up, prepare_look_up, run_look_up, TN_U8, TN_I8);

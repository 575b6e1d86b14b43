/* requantize: y = (x - a) r + b, rounded and saturated. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"

typedef struct affine {
    vf32 a, r, b, lowest, highest;
} affine;

ALWAYS_INLINE vu8 requantize(const char *x, const affine *arguments, bool is_signed) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        vi32 whole = is_signed ? widen_i8(x + i * LANES32) : widen_u8(x + i * LANES32);
        vf32 value = (__builtin_convertvector(whole, vf32) - arguments->a) * arguments->r + arguments->b;
        parts[i] = round_to_low_bits(min_f32(max_f32(value, arguments->lowest), arguments->highest));
    }
    return narrow_to_8(parts);
}

ROW_WITH(from_i8, affine, UNARY(1, 1), requantize(a, arguments, true))
ROW_WITH(from_u8, affine, UNARY(1, 1), requantize(a, arguments, false))

/* The result for each of the 256 input bytes. */
typedef struct table {
    vu8 results[256 / VECTOR_BYTES];
} table;

typedef struct requantize_plan {
    union {
        affine affine;
        table table;
    } arguments;
    row_fn row;
    map_plan map;
} requantize_plan;

#if VECTOR_BYTES == 64
/* With VBMI, which not every AVX-512 CPU has, the table fits four registers and a lookup is two permutes. The
 * instruction is written out because the intrinsic would need VBMI enabled in every function that inlines it.
 */
ALWAYS_INLINE native permute_bytes(vu8 low, vu8 high, vu8 indices) {
    __asm__("vpermi2b %2, %1, %0" : "+v"(indices) : "v"(low), "v"(high));
    return (native)indices;
}

ALWAYS_INLINE native look_up(vu8 x, const vu8 *results) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask((native)x), permute_bytes(results[0], results[1], x),
                                  permute_bytes(results[2], results[3], x));
}

ROW_WITH(from_table, table, UNARY(1, 1), look_up(load(a), arguments->results))

static void switch_to_table(requantize_plan *plan) {
    if (!__builtin_cpu_supports("avx512vbmi"))
        return;
    table filled;
    uint8_t *bytes = (uint8_t *)filled.results;
    for (int i = 0; i < 256; i++)
        bytes[i] = (uint8_t)i;
    plan->row(OPERANDS((char *)bytes, (char *)bytes), 256, &plan->arguments, false);
    plan->arguments.table = filled;
    plan->row = from_table;
}
#else
static void switch_to_table(UNUSED requantize_plan *plan) {
}
#endif

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    requantize_plan *NEW_PLAN(plan, call, prepared);
    plan->arguments.affine = (affine){
        .a = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_A].f),
        .r = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_R].f),
        .b = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_B].f),
        .lowest = SPLAT(vf32, (float)tn_integer_min(y->dtype)),
        .highest = SPLAT(vf32, (float)tn_integer_max(y->dtype)),
    };
    plan->row = x->dtype == TN_I8 ? from_i8 : from_u8;
    switch_to_table(plan);
    map_prepare(&plan->map, y, x, NULL, NULL, 2);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const requantize_plan *plan = call->plan;
    map_run(call->host, &plan->map, plan->row, &plan->arguments,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data));
    return TN_OK;
}

SIMD_KERNEL(requantize, prepare, run, TN_I8, TN_U8);

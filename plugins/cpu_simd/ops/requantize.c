/* requantize: y = saturate(round((x - a) r + b)), from bytes to bytes. With AVX-512 VBMI, it is a table
 * lookup. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"

typedef struct affine {
    vf32 a, r, b, min_y, max_y;
} affine;

ALWAYS_INLINE vu8 requantize(const char *x, const affine *arguments, bool is_signed) {
    vu32 parts[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        vi32 widened = is_signed ? widen_i8(x + i * LANES32) : widen_u8(x + i * LANES32);
        vf32 value = (__builtin_convertvector(widened, vf32) - arguments->a) * arguments->r + arguments->b;
        parts[i] = round_to_low_bits(min_f32(max_f32(value, arguments->min_y), arguments->max_y));
    }
    return narrow_to_8(parts);
}

ROW_WITH(from_i8, affine, UNARY(1, 1), requantize(a, arguments, true))
ROW_WITH(from_u8, affine, UNARY(1, 1), requantize(a, arguments, false))

enum { BYTE_VALUES = 256 };

/* The result for each value of the input byte. */
typedef struct table {
    vu8 results[BYTE_VALUES / VECTOR_BYTES];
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
/* With VBMI, which not every AVX-512 CPU has, the table fits four registers and a lookup is two permutes.
 * This is inline assembly as the intrinsic would need VBMI enabled in every function that inlines it. */
ALWAYS_INLINE native permute_bytes(vu8 low, vu8 high, vu8 indices) {
    __asm__("vpermi2b %2, %1, %0" : "+v"(indices) : "v"(low), "v"(high));
    return (native)indices;
}

/* A permute looks up the low 7 bits, and the top bit chooses between the table's halves. */
ALWAYS_INLINE native look_up(vu8 x, const vu8 *results) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask((native)x), permute_bytes(results[0], results[1], x),
                                  permute_bytes(results[2], results[3], x));
}

ROW_WITH(from_table, table, UNARY(1, 1), look_up(load(a), arguments->results))

/* Fills the table by running the arithmetic kernel on every byte. */
static void switch_to_table(requantize_plan *plan) {
    if (!__builtin_cpu_supports("avx512vbmi"))
        return;

    table filled;
    uint8_t *bytes = (uint8_t *)filled.results;
    for (int i = 0; i < BYTE_VALUES; i++)
        bytes[i] = (uint8_t)i;
    plan->row(OPERANDS((char *)bytes, (char *)bytes), BYTE_VALUES, &plan->arguments, 0);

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
    requantize_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->arguments.affine = (affine){
        .a = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_A].f),
        .r = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_R].f),
        .b = SPLAT(vf32, (float)call->params[TN_REQUANTIZE_B].f),
        .min_y = SPLAT(vf32, (float)tn_integer_min(y->dtype)),
        .max_y = SPLAT(vf32, (float)tn_integer_max(y->dtype)),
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

/* requantize: y = saturate(round((x - a) r + b)), from bytes to bytes. With AVX-512 VBMI, it is a table
 * lookup. */
#include "../engine/byte_table.h"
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

typedef struct requantize_plan {
    union {
        affine affine;
        byte_table table;
    } arguments;
    row_fn row;
    map_plan map;
} requantize_plan;

/* Fills the table by running the arithmetic kernel on every byte. */
static void switch_to_table(requantize_plan *plan) {
    byte_table filled;
    for (int i = 0; i < BYTE_VALUES; i++)
        filled.results[i] = (uint8_t)i;
    plan->row(OPERANDS((char *)filled.results, (char *)filled.results), BYTE_VALUES, &plan->arguments, 0);

    plan->arguments.table = filled;
    plan->row = start_look_up(&plan->arguments.table);
}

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
    if (has_byte_permutes())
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

/* and, or, not and where. Any nonzero byte is true. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"

ROW(and_row, BINARY(1), (load(a) != 0) & (load(b) != 0) & 1)
ROW(or_row, BINARY(1), ((load(a) | load(b)) != 0) & 1)
ROW(not_row, UNARY(1, 1), (load(a) == 0) & 1)
PREPARE_ROWS(and, [BOOL] = and_row)
PREPARE_ROWS(or, [BOOL] = or_row)
PREPARE_ROWS(not, [BOOL] = not_row)

/* Widens a byte of condition for each `size`-byte element into a mask, which is all ones where it is
 * false. */
ALWAYS_INLINE vu8 false_mask(const char *conditions, int64_t size) {
    uint64_t packed = 0;
    switch (size) {
    case 1:
        return (vu8)(load(conditions) == 0);
    case 2:
        return (vu8)((vu16)IF_AVX2(X86(cvtepu8_epi16)(HALF_AT(conditions)),
                                   interleave(load_part(conditions, 8), (vu8){0}, 1, false)) == 0);
    case 4:
        return (vu8)(widen_u8(conditions) == 0);
    default:
        /* The conditions fit a 64-bit word. Each lane gets a copy, and tests the byte of its element. */
        memcpy(&packed, conditions, (size_t)(VECTOR_BYTES / size));
        return (vu8)((SPLAT(vu64, packed) & SPLAT(vu64, (uint64_t)255)
                                                << LANE_NUMBERS(vu64) / (uint64_t)(size / 8) * 8) == 0);
    }
}

#define WHERE_ROW(size)                                                                                      \
    ROW(where_##size, ((row_sizes){.out = (size), .a = 1, .b = (size), .c = (size)}),                        \
        SELECT(false_mask(a, size), load(c), load(b)))
WHERE_ROW(1)
WHERE_ROW(2)
WHERE_ROW(4)
WHERE_ROW(8)
WHERE_ROW(16)

static tn_status prepare_where(const tn_call *call, tn_prepared *prepared) {
    map_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    map_prepare(plan, call->outputs[0], call->inputs[0], call->inputs[1], call->inputs[2], 1);
    return TN_OK;
}

static tn_status where(const tn_call *call) {
    static const row_fn by_size[] = {
        [1] = where_1, [2] = where_2, [4] = where_4, [8] = where_8, [16] = where_16};
    const tn_tensor *output = call->outputs[0];
    map_run(call->host, call->plan, by_size[tn_dtype_size(output->dtype)], NULL,
            OPERANDS(output->data, call->inputs[0]->data, call->inputs[1]->data, call->inputs[2]->data));
    return TN_OK;
}

SIMD_KERNEL(and, prepare_and, map_run_row, TN_BOOL);
SIMD_KERNEL(or, prepare_or, map_run_row, TN_BOOL);
SIMD_KERNEL(not, prepare_not, map_run_row, TN_BOOL);
SIMD_KERNEL(where, prepare_where, where, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);

/* arg_max, on the integer keys that reduce_max compares:
 *
 *     threshold = the lowest key that counts as equal to the row's maximum
 *     y = the first index, or the last, whose key reaches the threshold */
#include "../engine/reduce/lanes.h"
#include "../engine/rows/rows.h"

enum { X, Y };

/* A row's maximum is found block by block, and only the winning block is searched for the index. */
enum { BLOCK_BYTES = 1024 };

ALWAYS_INLINE vu8 is_less(vu8 a, vu8 b, int64_t size) {
    switch (size) {
    case 1:
        return (vu8)((vi8)a < (vi8)b);
    case 2:
        return (vu8)((vi16)a < (vi16)b);
    case 4:
        return (vu8)((vi32)a < (vi32)b);
    default:
        return (vu8)((vi64)a < (vi64)b);
    }
}

/* The lowest key that counts as equal to `max_key`: all NaNs are equal, and so are the two zeros. */
ALWAYS_INLINE vu8 threshold_of(reduce_op kind, vu8 max_key) {
    if (!tn_dtype_is_float(kind.dtype))
        return max_key;

    const int64_t size = accumulator_size(kind);
    const uint64_t infinity = (UINT64_MAX >> (65 - 8 * size)) - (uint64_t)signed_nan_count(kind.dtype);
    vu8 min_nan = add_to_lanes(to_accumulators(kind, splat_bits(infinity, size)), 1, size);

    /* The key of -0 is one below that of +0. */
    vu8 zero = to_accumulators(kind, (vu8){0});
    vu8 number = SELECT(is_less(max_key, zero, size) | is_less(zero, max_key, size), max_key,
                        add_to_lanes(zero, -1, size));
    return SELECT(is_less(max_key, min_nan, size), number, min_nan);
}

ALWAYS_INLINE vu8 load_keys(reduce_op kind, const char *x, int64_t bytes_left) {
    return bytes_left >= VECTOR_BYTES
               ? load_accumulators(kind, x)
               : load_accumulators_masked(kind, x, bytes_left / accumulator_size(kind));
}

/* The maximum in each lane, over `bytes` of x. */
ALWAYS_INLINE vu8 max_of_block(reduce_op kind, const char *x, int64_t bytes) {
    vu8 max_key[2] = {identity_of(kind), identity_of(kind)};
    int64_t done = 0;
    for (; done + 2L * VECTOR_BYTES <= bytes; done += 2L * VECTOR_BYTES) {
        max_key[0] = combine(kind, max_key[0], load_accumulators(kind, x + done));
        max_key[1] = combine(kind, max_key[1], load_accumulators(kind, x + done + VECTOR_BYTES));
    }
    for (; done < bytes; done += VECTOR_BYTES)
        max_key[0] = combine(kind, max_key[0], load_keys(kind, x + done, bytes - done));
    return combine(kind, max_key[0], max_key[1]);
}

ALWAYS_INLINE vu8 horizontal_max(reduce_op kind, vu8 keys) {
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= accumulator_size(kind); bytes /= 2) {
        keys = combine(kind, keys, swap_neighbours(keys, bytes));
    }
    return keys;
}

/* A bit for each byte of a mask. */
ALWAYS_INLINE uint64_t movemask(vu8 mask) {
#if VECTOR_BYTES == 64
    return _mm512_movepi8_mask((native)mask);
#elif defined(X86)
    return (uint32_t)X86(movemask_epi8)((native)mask);
#else
    uint64_t bits = 0;
    for (int i = 0; i < VECTOR_BYTES; i++)
        bits |= (uint64_t)(mask[i] & 1) << i;
    return bits;
#endif
}

/* Finds the first or last element that reaches the threshold, and returns the offset of one of its bytes. */
ALWAYS_INLINE int64_t search_block(reduce_op kind, const char *x, int64_t bytes, vu8 threshold,
                                   bool select_last) {
    int64_t step = select_last ? -VECTOR_BYTES : VECTOR_BYTES;
    int64_t start = select_last ? (bytes - 1) / VECTOR_BYTES * VECTOR_BYTES : 0;
    for (int64_t offset = start; offset >= 0 && offset < bytes; offset += step) {
        uint64_t reached = movemask(
            ~is_less(load_keys(kind, x + offset, bytes - offset), threshold, accumulator_size(kind)));
        if (bytes - offset < VECTOR_BYTES)
            reached &= (1ULL << (bytes - offset)) - 1;
        if (reached)
            return offset + (select_last ? 63 - __builtin_clzll(reached) : __builtin_ctzll(reached));
    }
    return 0;
}

ALWAYS_INLINE int64_t search_row(reduce_op kind, const char *x, int64_t length, bool select_last) {
    const int64_t size = accumulator_size(kind);
    const int64_t bytes = length * size;

    /* A block wins with a greater maximum, or with an equal one if the last index is wanted. */
    vu8 threshold = identity_of(kind);
    int64_t best = 0;
    for (int64_t start = 0; start < bytes; start += BLOCK_BYTES) {
        vu8 keys = max_of_block(kind, x + start, min(BLOCK_BYTES, bytes - start));
        vu8 wins = select_last ? ~is_less(keys, threshold, size)
                               : is_less(threshold, threshold_of(kind, keys), size);
        if (!any_bit(wins))
            continue;
        threshold = threshold_of(kind, horizontal_max(kind, keys));
        best = start;
    }

    return (best + search_block(kind, x + best, min(BLOCK_BYTES, bytes - best), threshold, select_last)) /
           size;
}

/* A row in each lane. The first pass finds the maximum. The second walks towards the end that wins ties, and
 * keeps the latest index that reaches the threshold. */
ALWAYS_INLINE vu8 search_columns(reduce_op kind, const char *x, int64_t stride, int64_t length,
                                 bool select_last) {
    const int64_t size = accumulator_size(kind);
    vu8 max_key = identity_of(kind);
    vu8 found = {0};
    for (int64_t i = 0; i < length; i++)
        max_key = combine(kind, max_key, load_accumulators(kind, x + i * stride));

    vu8 threshold = threshold_of(kind, max_key);
    for (int64_t step = 0; step < length; step++) {
        int64_t i = select_last ? step : length - 1 - step;
        found = SELECT(is_less(load_accumulators(kind, x + i * stride), threshold, size), found,
                       splat_bits((uint64_t)i, size));
    }
    return found;
}

ALWAYS_INLINE void search_group(tn_dtype dtype, const row_group *group, bool select_last) {
    static const tn_dtype index_dtypes[] = {[1] = TN_U8, [2] = TN_U16, [4] = TN_I32, [8] = TN_I64};
    const reduce_op kind = {.dtype = dtype, .is_maximum = true};
    const int64_t size = tn_dtype_size(dtype);
    const row_view x = group->operands[X];
    int64_t *y = (int64_t *)group->operands[Y].data;

    for (int64_t row = 0; !group->by_columns && row < group->rows; row++)
        y[row] = search_row(kind, from_row(x, row).data, group->length, select_last);
    if (!group->by_columns)
        return;

    /* By columns, the indices come in lanes of the element's size, and are widened to i64. */
    for (int64_t row = 0; row < group->rows; row += accumulator_lanes(kind)) {
        vu8 found = search_columns(kind, x.data + row * size, x.stride, group->length, select_last);
        const char *indices = (const char *)&found;
#pragma omp simd
        for (int64_t i = 0; i < accumulator_lanes(kind); i++)
            y[row + i] = tn_load_integer(indices + i * size, index_dtypes[size]);
    }
}

#define EACH_DTYPE(each) each(I8) each(U8) each(I32) each(I64) each(F16) each(BF16) each(F32) each(F64)
#define DEFINE(slot)                                                                                         \
    static void search_##slot(const row_group *group, const void *select_last) {                             \
        search_group(TN_##slot, group, *(const bool *)select_last);                                          \
    }
EACH_DTYPE(DEFINE)

#define LIST(slot) [slot] = search_##slot,
static const group_kernel kernels[SLOT_COUNT] = {EACH_DTYPE(LIST)};

/* By columns, an index must fit a lane, which limits the rows of 1-byte elements. */
static rows_problem problem_of(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    int32_t axis = (int32_t)call->params[TN_ARG_MAX_AXIS].i;
    return (rows_problem){
        .operands = {[X] = {x, ROW_INPUT, x->dtype}, [Y] = {call->outputs[0], VALUE_PER_ROW, TN_I64}},
        .first_axis = axis,
        .end_axis = axis + 1,
        .max_length_by_columns = tn_dtype_size(x->dtype) == 1 ? UINT8_MAX + 1 : 0,
        .cost = 2};
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    rows_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    rows_problem problem = problem_of(call);
    prepared->workspace_size = rows_prepare(call->host, plan, &problem);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    bool select_last = call->params[TN_ARG_MAX_SELECT_LAST].i;
    rows_problem problem = problem_of(call);
    rows_run(call, call->plan, problem.operands, kernels[slot_of(call->inputs[0]->dtype)], &select_last);
    return TN_OK;
}

SIMD_KERNEL(arg_max, prepare, run, TN_INTEGERS, TN_FLOATS);

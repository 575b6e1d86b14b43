#include "scans.h"

#include "../../engine/map.h"
#include "../../engine/vec_convert.h"

/* Sums within a group of SCAN_GROUP terms do not wait for the running total, so its chain has a quarter of
 * the additions. */
#define ONE_BY_ONE(name, element_type, sum_type)                                                             \
    ALWAYS_INLINE void name##_as(const scan_block block, int64_t steps, bool exclusive) {                    \
        for (int64_t line = 0; line < block.lines; line++) {                                                 \
            const char *x = tile_from(block.x, line, 0).data;                                                \
            char *y = tile_from(block.y, line, 0).data;                                                      \
            sum_type total = block.is_first ? 0 : ((sum_type *)block.totals)[line];                          \
            int64_t left = steps;                                                                            \
            for (; left >= 4; left -= 4) {                                                                   \
                sum_type sums[5] = {0};                                                                      \
                UNROLLED for (int k = 0; k < 4; k++, x += block.x.column_stride) {                           \
                    sum_type term = *(const element_type *)x;                                                \
                    sums[k + 1] = k == 0 ? term : sums[k] + term;                                            \
                }                                                                                            \
                UNROLLED for (int k = 0; k < 4; k++, y += block.y.column_stride) {                           \
                    *(element_type *)y = (element_type)(total + sums[k + !exclusive]);                       \
                }                                                                                            \
                total += sums[4];                                                                            \
            }                                                                                                \
            _Pragma("GCC unroll 3") for (; left > 0;                                                         \
                                         left--, x += block.x.column_stride, y += block.y.column_stride) {   \
                sum_type next = total + *(const element_type *)x;                                            \
                *(element_type *)y = (element_type)(exclusive ? total : next);                               \
                total = next;                                                                                \
            }                                                                                                \
            ((sum_type *)block.totals)[line] = total;                                                        \
        }                                                                                                    \
    }                                                                                                        \
    static void name(const scan_block *block) {                                                              \
        if (block->exclusive)                                                                                \
            name##_as(*block, block->steps, true);                                                           \
        else if (block->steps == 2)                                                                          \
            name##_as(*block, 2, false);                                                                     \
        else if (block->steps == 3)                                                                          \
            name##_as(*block, 3, false);                                                                     \
        else if (block->steps == 4)                                                                          \
            name##_as(*block, 4, false);                                                                     \
        else                                                                                                 \
            name##_as(*block, block->steps, false);                                                          \
    }

ONE_BY_ONE(one_by_one_i32, uint32_t, uint32_t)
ONE_BY_ONE(one_by_one_i64, uint64_t, uint64_t)
ONE_BY_ONE(one_by_one_f32, float, double)
ONE_BY_ONE(one_by_one_f64, double, double)

/* The totals of one vector of elements. Those of f32 need both halves. */
typedef struct total_lanes {
    vu8 low, high;
} total_lanes;

ALWAYS_INLINE total_lanes add_terms(tn_dtype dtype, total_lanes totals, vu8 terms) {
    if (dtype == TN_I32)
        return (total_lanes){.low = (vu8)((vu32)totals.low + (vu32)terms)};
    if (dtype == TN_I64)
        return (total_lanes){.low = (vu8)((vu64)totals.low + (vu64)terms)};
    if (dtype == TN_F64)
        return (total_lanes){.low = (vu8)((vf64)totals.low + (vf64)terms)};
    return (total_lanes){.low = (vu8)((vf64)totals.low + widen_f32_half((vf32)terms, false)),
                         .high = (vu8)((vf64)totals.high + widen_f32_half((vf32)terms, true))};
}

ALWAYS_INLINE total_lanes add_totals(tn_dtype dtype, total_lanes a, total_lanes b) {
    if (dtype != TN_F32)
        return add_terms(dtype, a, b.low);
    return (total_lanes){(vu8)((vf64)a.low + (vf64)b.low), (vu8)((vf64)a.high + (vf64)b.high)};
}

ALWAYS_INLINE vu8 as_elements(tn_dtype dtype, total_lanes totals) {
    if (dtype != TN_F32)
        return totals.low;
    return (vu8)join_halves(__builtin_convertvector((vf64)totals.low, half_vf32),
                            __builtin_convertvector((vf64)totals.high, half_vf32));
}

/* The totals of a group's first terms. */
ALWAYS_INLINE total_lanes first_totals(tn_dtype dtype, vu8 terms) {
    if (dtype != TN_F32)
        return (total_lanes){.low = terms};
    return (total_lanes){(vu8)widen_f32_half((vf32)terms, false), (vu8)widen_f32_half((vf32)terms, true)};
}

/* `steps` from `first` on, of the lines in `bytes` at `offset`. Returns the totals after them. */
ALWAYS_INLINE total_lanes scan_group(tn_dtype dtype, const scan_block *block, total_lanes totals,
                                     int64_t first, int64_t steps, int64_t offset, int64_t bytes) {
    const char *x = tile_from(block->x, 0, first).data + offset;
    char *y = tile_from(block->y, 0, first).data + offset;
    total_lanes partial = {0}, running = totals;
    UNROLLED for (int64_t step = 0; step < steps; step++) {
        __builtin_prefetch((const void *)((uintptr_t)x + (uintptr_t)(block->steps * block->x.column_stride)),
                           0, 2);
        vu8 terms = bytes == VECTOR_BYTES ? load(x) : load_words(x, bytes);
        partial = step == 0 ? first_totals(dtype, terms) : add_terms(dtype, partial, terms);
        total_lanes next = add_totals(dtype, totals, partial);
        vu8 elements = block->exclusive ? as_elements(dtype, running) : as_elements(dtype, next);
        if (bytes == VECTOR_BYTES)
            store(y, elements);
        else
            store_words(y, elements, bytes);
        running = next;
        x += block->x.column_stride;
        y += block->y.column_stride;
    }
    return running;
}

ALWAYS_INLINE void scan_vector(tn_dtype dtype, const scan_block *block, int64_t offset, int64_t bytes) {
    char *saved = block->totals + (dtype == TN_F32 ? 2 : 1) * offset;
    total_lanes totals = {0};
    if (!block->is_first)
        totals = (total_lanes){.low = load(saved),
                               .high = dtype == TN_F32 ? load(saved + VECTOR_BYTES) : (vu8){0}};
    int64_t first = 0;
    for (; first + SCAN_GROUP <= block->steps; first += SCAN_GROUP)
        totals = scan_group(dtype, block, totals, first, SCAN_GROUP, offset, bytes);
    for (; first < block->steps; first++)
        totals = scan_group(dtype, block, totals, first, 1, offset, bytes);
    store(saved, totals.low);
    if (dtype == TN_F32)
        store(saved + VECTOR_BYTES, totals.high);
}

ALWAYS_INLINE void scan_together(tn_dtype dtype, const scan_block block) {
    const int64_t bytes = block.lines * tn_dtype_size(dtype);
    int64_t offset = 0;
    for (; offset + VECTOR_BYTES <= bytes; offset += VECTOR_BYTES)
        scan_vector(dtype, &block, offset, VECTOR_BYTES);
    if (offset < bytes)
        scan_vector(dtype, &block, offset, bytes - offset);
}

#define TOGETHER(name, dtype)                                                                                \
    static void name(const scan_block *block) {                                                              \
        scan_together(dtype, *block);                                                                        \
    }
TOGETHER(together_i32, TN_I32)
TOGETHER(together_i64, TN_I64)
TOGETHER(together_f32, TN_F32)
TOGETHER(together_f64, TN_F64)

scan_fn scan_for(tn_dtype dtype, bool together) {
    static const scan_fn scans[SLOT_COUNT][2] = {[I32] = {one_by_one_i32, together_i32},
                                                 [I64] = {one_by_one_i64, together_i64},
                                                 [F32] = {one_by_one_f32, together_f32},
                                                 [F64] = {one_by_one_f64, together_f64}};
    return scans[slot_of(dtype)][together];
}

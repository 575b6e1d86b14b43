#include "scans.h"

#include "../../engine/map.h"
#include "../../engine/vec_convert.h"

/* ---- One line at a time. Lines of 2 to 4 steps get loops of constant length. ---- */

#define SCALAR_SCAN(name, element_type, acc_type)                                                            \
    ALWAYS_INLINE void name##_lines(const scan_block block, int64_t steps, bool exclusive) {                 \
        for (int64_t line = 0; line < block.lines; line++) {                                                 \
            const char *x = tile_from(block.x, line, 0).data;                                                \
            char *y = tile_from(block.y, line, 0).data;                                                      \
            acc_type carry = block.is_first ? 0 : ((acc_type *)block.carry)[line];                           \
                                                                                                             \
            int64_t left = steps;                                                                            \
            for (; left >= SCAN_GROUP; left -= SCAN_GROUP) {                                                 \
                acc_type prefix[SCAN_GROUP + 1] = {0};                                                       \
                UNROLLED for (int k = 0; k < SCAN_GROUP; k++, x += block.x.column_stride) {                  \
                    acc_type term = *(const element_type *)x;                                                \
                    prefix[k + 1] = k == 0 ? term : prefix[k] + term;                                        \
                }                                                                                            \
                UNROLLED for (int k = 0; k < SCAN_GROUP; k++, y += block.y.column_stride) {                  \
                    *(element_type *)y = (element_type)(carry + prefix[k + !exclusive]);                     \
                }                                                                                            \
                carry += prefix[SCAN_GROUP];                                                                 \
            }                                                                                                \
                                                                                                             \
            _Pragma("GCC unroll 3") for (; left > 0;                                                         \
                                         left--, x += block.x.column_stride, y += block.y.column_stride) {   \
                acc_type next = carry + *(const element_type *)x;                                            \
                *(element_type *)y = (element_type)(exclusive ? carry : next);                               \
                carry = next;                                                                                \
            }                                                                                                \
            ((acc_type *)block.carry)[line] = carry;                                                         \
        }                                                                                                    \
    }                                                                                                        \
    static void name(const scan_block *block) {                                                              \
        if (block->exclusive)                                                                                \
            name##_lines(*block, block->steps, true);                                                        \
        else if (block->steps == 2)                                                                          \
            name##_lines(*block, 2, false);                                                                  \
        else if (block->steps == 3)                                                                          \
            name##_lines(*block, 3, false);                                                                  \
        else if (block->steps == 4)                                                                          \
            name##_lines(*block, 4, false);                                                                  \
        else                                                                                                 \
            name##_lines(*block, block->steps, false);                                                       \
    }

SCALAR_SCAN(scalar_scan_i32, uint32_t, uint32_t)
SCALAR_SCAN(scalar_scan_i64, uint64_t, uint64_t)
SCALAR_SCAN(scalar_scan_f32, float, double)
SCALAR_SCAN(scalar_scan_f64, double, double)

/* ---- A line in each lane ---- */

/* The sums for a vector of elements. f32 accumulates in f64, and only f32 uses `high`. */
typedef struct accumulator {
    vu8 low, high;
} accumulator;

ALWAYS_INLINE accumulator add_terms(tn_dtype dtype, accumulator carry, vu8 terms) {
    if (dtype == TN_I32)
        return (accumulator){.low = (vu8)((vu32)carry.low + (vu32)terms)};
    if (dtype == TN_I64)
        return (accumulator){.low = (vu8)((vu64)carry.low + (vu64)terms)};
    if (dtype == TN_F64)
        return (accumulator){.low = (vu8)((vf64)carry.low + (vf64)terms)};
    return (accumulator){.low = (vu8)((vf64)carry.low + widen_f32_half((vf32)terms, false)),
                         .high = (vu8)((vf64)carry.high + widen_f32_half((vf32)terms, true))};
}

ALWAYS_INLINE accumulator add_accumulators(tn_dtype dtype, accumulator a, accumulator b) {
    if (dtype != TN_F32)
        return add_terms(dtype, a, b.low);
    return (accumulator){(vu8)((vf64)a.low + (vf64)b.low), (vu8)((vf64)a.high + (vf64)b.high)};
}

ALWAYS_INLINE vu8 to_elements(tn_dtype dtype, accumulator carry) {
    if (dtype != TN_F32)
        return carry.low;
    return (vu8)join_halves(__builtin_convertvector((vf64)carry.low, half_vf32),
                            __builtin_convertvector((vf64)carry.high, half_vf32));
}

ALWAYS_INLINE accumulator to_accumulator(tn_dtype dtype, vu8 terms) {
    if (dtype != TN_F32)
        return (accumulator){.low = terms};
    return (accumulator){(vu8)widen_f32_half((vf32)terms, false), (vu8)widen_f32_half((vf32)terms, true)};
}

/* Scans a group of `steps` from step `first`, for the lines in the `bytes` at `offset`. Returns the new
 * carry. */
ALWAYS_INLINE accumulator scan_group(tn_dtype dtype, const scan_block *block, accumulator carry,
                                     int64_t first, int64_t steps, int64_t offset, int64_t bytes) {
    const char *x = tile_from(block->x, 0, first).data + offset;
    char *y = tile_from(block->y, 0, first).data + offset;
    accumulator prefix = {0}, running = carry;

    UNROLLED for (int64_t step = 0; step < steps; step++) {
        prefetch_to_l2(x, block->steps * block->x.column_stride); /* The same step of the next tile. */
        vu8 terms = bytes == VECTOR_BYTES ? load(x) : load_words(x, bytes);
        prefix = step == 0 ? to_accumulator(dtype, terms) : add_terms(dtype, prefix, terms);
        accumulator next = add_accumulators(dtype, carry, prefix);

        vu8 elements = block->exclusive ? to_elements(dtype, running) : to_elements(dtype, next);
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

/* Scans all the steps of a vector of lines. */
ALWAYS_INLINE void scan_vector(tn_dtype dtype, const scan_block *block, int64_t offset, int64_t bytes) {
    char *saved = block->carry + (dtype == TN_F32 ? 2 : 1) * offset;
    accumulator carry = {0};
    if (!block->is_first)
        carry = (accumulator){.low = load(saved),
                              .high = dtype == TN_F32 ? load(saved + VECTOR_BYTES) : (vu8){0}};

    int64_t first = 0;
    for (; first + SCAN_GROUP <= block->steps; first += SCAN_GROUP)
        carry = scan_group(dtype, block, carry, first, SCAN_GROUP, offset, bytes);
    for (; first < block->steps; first++)
        carry = scan_group(dtype, block, carry, first, 1, offset, bytes);

    store(saved, carry.low);
    if (dtype == TN_F32)
        store(saved + VECTOR_BYTES, carry.high);
}

ALWAYS_INLINE void scan_across_lines(tn_dtype dtype, const scan_block block) {
    const int64_t bytes = block.lines * tn_dtype_size(dtype);
    int64_t offset = 0;
    for (; offset + VECTOR_BYTES <= bytes; offset += VECTOR_BYTES)
        scan_vector(dtype, &block, offset, VECTOR_BYTES);
    if (offset < bytes)
        scan_vector(dtype, &block, offset, bytes - offset);
}

#define VECTOR_SCAN(name, dtype)                                                                             \
    static void name(const scan_block *block) {                                                              \
        scan_across_lines(dtype, *block);                                                                    \
    }
VECTOR_SCAN(vector_scan_i32, TN_I32)
VECTOR_SCAN(vector_scan_i64, TN_I64)
VECTOR_SCAN(vector_scan_f32, TN_F32)
VECTOR_SCAN(vector_scan_f64, TN_F64)

scan_fn scan_for(tn_dtype dtype, bool across_lines) {
    static const scan_fn scans[SLOT_COUNT][2] = {[I32] = {scalar_scan_i32, vector_scan_i32},
                                                 [I64] = {scalar_scan_i64, vector_scan_i64},
                                                 [F32] = {scalar_scan_f32, vector_scan_f32},
                                                 [F64] = {scalar_scan_f64, vector_scan_f64}};
    return scans[slot_of(dtype)][across_lines];
}

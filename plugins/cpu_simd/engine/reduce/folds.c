#include "folds.h"

#include "../map.h"
#include "../vec_transpose.h"

enum { ROW_VECTORS = ROW_ACCUMULATOR_BYTES / VECTOR_BYTES };

ALWAYS_INLINE void prefetch_ahead(const char *source, int64_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)source + (uintptr_t)distance), 0, 2);
}

ALWAYS_INLINE void fold_run(fold_kind kind, vu8 sums[ROW_VECTORS], const char *x, int64_t length,
                            int64_t ahead) {
    const int64_t lanes = accumulator_lanes(kind), bytes = lanes * tn_dtype_size(kind.dtype);
    for (; length >= ROW_VECTORS * lanes; length -= ROW_VECTORS * lanes, x += ROW_VECTORS * bytes) {
        UNROLLED for (int64_t i = 0; i < ROW_VECTORS; i++) {
            if (i * bytes % 64 == 0)
                prefetch_ahead(x + i * bytes, ahead);
            sums[i] = combine(kind, sums[i], read_lanes(kind, x + i * bytes));
        }
    }
    UNROLLED for (int64_t i = 0; i < ROW_VECTORS; i++) {
        if (length <= i * lanes)
            break;
        if (i == 0)
            prefetch_ahead(x, ahead);
        sums[i] =
            combine(kind, sums[i], read_some_lanes(kind, x + i * bytes, min(length - i * lanes, lanes)));
    }
}

/* One vector, whose lanes are still to be combined. */
ALWAYS_INLINE vu8 fold_row(fold_kind kind, const fold_block *block, const char *x) {
    vu8 sums[ROW_VECTORS];
    UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
        sums[i] = neutral(kind);
    }
    for (int64_t done = 0; done < block->length; done += ROW_BLOCK_ELEMENTS) {
        vu8 block_sums[ROW_VECTORS];
        UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
            block_sums[i] = neutral(kind);
        }
        for (int64_t run = 0; run < block->runs; run++)
            fold_run(kind, block_sums, x + run * block->run_stride + done * tn_dtype_size(kind.dtype),
                     min(block->length - done, ROW_BLOCK_ELEMENTS), block->prefetches ? PREFETCH_BYTES : 0);
        UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
            sums[i] = combine(kind, sums[i], block_sums[i]);
        }
    }
    UNROLLED for (int half = ROW_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            sums[i] = combine(kind, sums[i], sums[i + half]);
        }
    }
    return sums[0];
}

/* The low or the high half of each piece of 2 `bytes`, from a and from b. Each piece stays in its 16 bytes.
 */
ALWAYS_INLINE vu8 halves_of(vu8 a, vu8 b, int bytes, bool high) {
#if VECTOR_BYTES == 64
    if (bytes == 32)
        return (vu8)(high ? _mm512_shuffle_i32x4((native)a, (native)b, 0xee)
                          : _mm512_shuffle_i32x4((native)a, (native)b, 0x44));
#endif
    if (bytes == 16)
        return alternate_pieces(a, b, high);
    if (bytes == 8)
        return interleave(a, b, 8, high);
    return (vu8)IF_X86(
        (high ? X86(shuffle_ps)((vf32)a, (vf32)b, 0xdd) : X86(shuffle_ps)((vf32)a, (vf32)b, 0x88)),
        BY_LANE(vu32, ((vu32)(i < 2 ? a : b))[2 * (i % 2) + high]));
}

/* Combines the lanes of each vector in halves, all vectors at once, down to words of 4 or 8 bytes. Word i of
 * the result is that of vector i. The vectors are taken in the order that the shuffles undo. */
ALWAYS_INLINE vu8 combine_lanes(fold_kind kind, const vu8 *rows, int word_size) {
    const int words_in_piece = 16 / word_size;
    int count = VECTOR_BYTES / word_size;
    vu8 halved[LANES32];
    UNROLLED for (int i = 0; i < count; i++) {
        halved[i] = rows[i % PIECES * words_in_piece + i / PIECES];
    }
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= word_size; bytes /= 2) {
        count /= 2;
        UNROLLED for (int64_t i = 0; i < count; i++) {
            vu8 a = halved[2 * i], b = halved[2 * i + 1];
            halved[i] = combine(kind, halves_of(a, b, bytes, false), halves_of(a, b, bytes, true));
        }
    }
    return halved[0];
}

/* Keys of 1 or 2 bytes go on within each word, and are then packed at the start of the vector. */
ALWAYS_INLINE vu8 combine_within_words(fold_kind kind, vu8 words) {
    words = combine(kind, words, (vu8)((vu32)words >> 16));
    if (accumulator_size(kind) == 2)
        return narrow_to_16((vu32)words, (vu32)words);
    vu32 bytes = (vu32)combine(kind, words, (vu8)((vu32)words >> 8));
    return narrow_to_8((const vu32[]){bytes, bytes, bytes, bytes});
}

ALWAYS_INLINE void fold_group_of_rows(fold_kind kind, const fold_block *block, char *line, const char *x) {
    const int64_t size = accumulator_size(kind), word_size = max(size, 4),
                  together = VECTOR_BYTES / word_size;
    const bool is_short = block->runs == 1 && block->length <= accumulator_lanes(kind);
    for (int64_t first = 0; first < block->width; first += together) {
        const int64_t count = min(block->width - first, together);
        const char *row = x + first * block->width_stride;
        vu8 rows[LANES32];
        if (is_short && count == together) {
            UNROLLED for (int64_t i = 0; i < together; i++) {
                if (i % 2 == 0)
                    prefetch_ahead(row + i * block->width_stride, block->prefetches ? PREFETCH_BYTES : 0);
                rows[i] = read_some_lanes(kind, row + i * block->width_stride, block->length);
            }
        } else {
            for (int64_t i = 0; i < together; i++)
                rows[i] = i < count ? fold_row(kind, block, row + i * block->width_stride) : neutral(kind);
        }
        vu8 totals = combine_lanes(kind, rows, (int)word_size);
        char *target = line + first * size;
        vu8 earlier = neutral(kind);
        if (size < 4)
            totals = combine_within_words(kind, totals);
        if (!block->is_first)
            memcpy(&earlier, target, (size_t)(together * size));
        totals = combine(kind, earlier, totals);
        memcpy(target, &totals, (size_t)(together * size));
    }
}

ALWAYS_INLINE void fold_rows(fold_kind kind, const fold_block *shared) {
    const fold_block block = *shared;
    for (int64_t group = 0; group < block.groups; group++)
        fold_group_of_rows(kind, &block, block.line + group * group_pitch(kind, block.width),
                           block.x + group * block.group_stride);
}

/* Four runs at a time are added in pairs, so that the chain through `total` is short. That chain goes on
 * from the line's value, so cutting a block after any multiple of four runs changes no bit. */
ALWAYS_INLINE void fold_column(fold_kind kind, const fold_block *block, char *target, const char *x,
                               int64_t count, bool is_whole, int64_t ahead) {
    vu8 total = block->is_first ? neutral(kind) : load(target);
    int64_t left = block->runs;
    for (; left >= 4; left -= 4) {
        vu8 terms[4];
        UNROLLED for (int i = 0; i < 4; i++, x += block->run_stride) {
            if (is_whole || i == 0)
                prefetch_ahead(x, ahead);
            terms[i] = is_whole ? read_lanes(kind, x) : read_some_lanes(kind, x, count);
        }
        total = combine(kind, total,
                        combine(kind, combine(kind, terms[0], terms[1]), combine(kind, terms[2], terms[3])));
    }
    for (; left > 0; left--, x += block->run_stride) {
        prefetch_ahead(x, ahead);
        total = combine(kind, total, is_whole ? read_lanes(kind, x) : read_some_lanes(kind, x, count));
    }
    store(target, total);
}

/* In bytes, from a block to one that will be read soon. */
static int64_t distance_to_next(const fold_block *block) {
    if (block->groups == 1)
        return block->runs * block->run_stride;
    return divide_up(PREFETCH_BYTES, max(tn_magnitude(block->group_stride), 1)) * block->group_stride;
}

ALWAYS_INLINE void fold_columns(fold_kind kind, const fold_block *shared) {
    const fold_block block = *shared;
    const int64_t lanes = accumulator_lanes(kind), size = tn_dtype_size(kind.dtype);
    const int64_t ahead = block.prefetches ? distance_to_next(&block) : 0;
    char *target = block.line;
    for (int64_t group = 0; group < block.groups; group++) {
        const char *x = block.x + group * block.group_stride;
        int64_t left = 0;
        for (; left + lanes <= block.width; left += lanes, target += VECTOR_BYTES)
            fold_column(kind, &block, target, x + left * size, lanes, true, ahead);
        if (left == block.width)
            continue;
        fold_column(kind, &block, target, x + left * size, block.width - left, false, ahead);
        target += VECTOR_BYTES;
    }
}

ALWAYS_INLINE void merge_lines(fold_kind kind, char *line, const char *other, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += VECTOR_BYTES)
        store(line + done, combine(kind, load(line + done), load(other + done)));
}

ALWAYS_INLINE void finish_line(fold_kind kind, tile y, const char *line, int64_t groups, int64_t width) {
    const int64_t lanes = accumulator_lanes(kind), size = tn_dtype_size(kind.dtype);
    for (int64_t group = 0; group < groups; group++)
        for (int64_t left = 0; left < width; left += lanes, line += VECTOR_BYTES) {
            char *target = y.data + group * y.row_stride + left * size;
            vu8 elements = to_elements(kind, load(line));
            if (left + lanes <= width)
                memcpy(target, &elements, (size_t)(lanes * size));
            else
                store_part(target, elements, (width - left) * size);
        }
}

#define DEFINE(name, ...)                                                                                    \
    static void name##_rows(const fold_block *block) {                                                       \
        fold_rows((fold_kind){__VA_ARGS__}, block);                                                          \
    }                                                                                                        \
    static void name##_columns(const fold_block *block) {                                                    \
        fold_columns((fold_kind){__VA_ARGS__}, block);                                                       \
    }                                                                                                        \
    static void name##_merge(char *line, const char *other, int64_t bytes) {                                 \
        merge_lines((fold_kind){__VA_ARGS__}, line, other, bytes);                                           \
    }                                                                                                        \
    static void name##_finish(tile y, const char *line, int64_t groups, int64_t width) {                     \
        finish_line((fold_kind){__VA_ARGS__}, y, line, groups, width);                                       \
    }                                                                                                        \
    static const fold_kernels name = {                                                                       \
        .rows = name##_rows, .columns = name##_columns, .merge = name##_merge, .finish = name##_finish};

#define SUMS(each) each(I32) each(I64) each(F16) each(BF16) each(F32) each(F64)
#define MAXIMA(each) each(BOOL) each(I8) each(U8) SUMS(each)
#define SCALED_SUMS(each) each(I64) each(BF16) each(F32) each(F64)
#define DEFINE_SUM(slot) DEFINE(sum_##slot, .dtype = TN_##slot)
#define DEFINE_SCALED_SUM(slot) DEFINE(scaled_sum_##slot, .dtype = TN_##slot, .sum = SCALED_SUM)
#define DEFINE_MAXIMUM(slot) DEFINE(maximum_##slot, .dtype = TN_##slot, .is_maximum = true)
SUMS(DEFINE_SUM)
SCALED_SUMS(DEFINE_SCALED_SUM)
MAXIMA(DEFINE_MAXIMUM)
DEFINE(wide_sum, .dtype = TN_I32, .sum = WIDE_SUM)

const fold_kernels *fold_kernels_for(fold_kind kind) {
#define LIST_SUM(slot) [slot] = &sum_##slot,
#define LIST_SCALED_SUM(slot) [slot] = &scaled_sum_##slot,
#define LIST_MAXIMUM(slot) [slot] = &maximum_##slot,
    static const fold_kernels *const maxima[SLOT_COUNT] = {MAXIMA(LIST_MAXIMUM)};
    static const fold_kernels *const sums[][SLOT_COUNT] = {[ORDINARY_SUM] = {SUMS(LIST_SUM)},
                                                           [WIDE_SUM] = {[I32] = &wide_sum},
                                                           [SCALED_SUM] = {SCALED_SUMS(LIST_SCALED_SUM)}};
    return kind.is_maximum ? maxima[slot_of(kind.dtype)] : sums[kind.sum][slot_of(kind.dtype)];
}

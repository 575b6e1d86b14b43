#include "kernels.h"

#include "../map.h"
#include "../vec_transpose.h"

enum { ROW_VECTORS = ROW_ACCUMULATOR_BYTES / VECTOR_BYTES };

/* ---- By rows ---- */

/* Accumulates a contiguous run: element i goes to lane i mod (ROW_VECTORS * lanes). */
ALWAYS_INLINE void accumulate_run(reduce_op kind, vu8 acc[ROW_VECTORS], const char *x, int64_t length,
                                  int64_t prefetch_distance) {
    const int64_t lanes = accumulator_lanes(kind);
    const int64_t bytes = lanes * tn_dtype_size(kind.dtype);
    for (; length >= ROW_VECTORS * lanes; length -= ROW_VECTORS * lanes, x += ROW_VECTORS * bytes) {
        UNROLLED for (int64_t i = 0; i < ROW_VECTORS; i++) {
            if (i * bytes % CACHE_LINE == 0)
                prefetch_to_l2(x + i * bytes, prefetch_distance);
            acc[i] = combine(kind, acc[i], load_accumulators(kind, x + i * bytes));
        }
    }

    /* The tail, by masked loads. */
    UNROLLED for (int64_t i = 0; i < ROW_VECTORS; i++) {
        if (length <= i * lanes)
            break;
        if (i == 0)
            prefetch_to_l2(x, prefetch_distance);
        acc[i] = combine(kind, acc[i],
                         load_accumulators_masked(kind, x + i * bytes, min(length - i * lanes, lanes)));
    }
}

/* Reduces all the runs of an output to a vector, whose lanes are still to be combined. */
ALWAYS_INLINE vu8 reduce_row(reduce_op kind, const reduce_block *block, const char *x) {
    vu8 acc[ROW_VECTORS];
    UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
        acc[i] = identity_of(kind);
    }

    for (int64_t done = 0; done < block->length; done += ROW_BLOCK_ELEMENTS) {
        vu8 block_acc[ROW_VECTORS];
        UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
            block_acc[i] = identity_of(kind);
        }
        for (int64_t run = 0; run < block->runs; run++)
            accumulate_run(kind, block_acc, x + run * block->run_stride + done * tn_dtype_size(kind.dtype),
                           min(block->length - done, ROW_BLOCK_ELEMENTS),
                           block->prefetches ? PREFETCH_BYTES : 0);
        UNROLLED for (int i = 0; i < ROW_VECTORS; i++) {
            acc[i] = combine(kind, acc[i], block_acc[i]);
        }
    }

    /* Combine the vectors pairwise. */
    UNROLLED for (int half = ROW_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            acc[i] = combine(kind, acc[i], acc[i + half]);
        }
    }
    return acc[0];
}

enum { FEW_VECTORS = 4 };

/* reduce_row for a single run of at most FEW_VECTORS, in the same order. */
ALWAYS_INLINE vu8 reduce_few_vectors(reduce_op kind, const char *x, int64_t length) {
    const int64_t lanes = accumulator_lanes(kind);
    vu8 parts[FEW_VECTORS];
    UNROLLED for (int64_t i = 0; i < FEW_VECTORS; i++) {
        const int64_t left = length - i * lanes, offset = i * lanes * tn_dtype_size(kind.dtype);
        if (left >= lanes)
            parts[i] = load_accumulators(kind, x + offset);
        else
            parts[i] = left > 0 ? load_accumulators_masked(kind, x + offset, left) : identity_of(kind);
    }
    return combine(kind, combine(kind, parts[0], parts[2]), combine(kind, parts[1], parts[3]));
}

/* Views a and b as groups of 2 * `bytes`, and collects the low or the high half of every group. Halves of
 * less than 16 bytes stay in their 16-byte piece. */
ALWAYS_INLINE vu8 halves_of(vu8 a, vu8 b, int bytes, bool high) {
#if VECTOR_BYTES == 64
    if (bytes == 32)
        return (vu8)(high ? _mm512_shuffle_i32x4((native)a, (native)b, SHUFFLE_ORDER(2, 3, 2, 3))
                          : _mm512_shuffle_i32x4((native)a, (native)b, SHUFFLE_ORDER(0, 1, 0, 1)));
#endif
    if (bytes == 16)
        return unzip_pieces(a, b, high);
    if (bytes == 8)
        return interleave(a, b, 8, high);
    return (vu8)IF_X86((high ? X86(shuffle_ps)((vf32)a, (vf32)b, SHUFFLE_ORDER(1, 3, 1, 3))
                             : X86(shuffle_ps)((vf32)a, (vf32)b, SHUFFLE_ORDER(0, 2, 0, 2))),
                       BY_LANE(vu32, ((vu32)(i < 2 ? a : b))[2 * (i % 2) + high]));
}

/* Reduces many vectors horizontally at once, down to words of 4 or 8 bytes: word i of the result comes from
 * rows[i]. Each stage halves the number of vectors. */
ALWAYS_INLINE vu8 horizontal_reduce(reduce_op kind, const vu8 *rows, int word_size) {
    const int words_in_piece = 16 / word_size;
    int count = VECTOR_BYTES / word_size;

    /* Start in the order that the shuffles turn into 0, 1, 2, ... */
    vu8 halved[LANES32];
    UNROLLED for (int i = 0; i < count; i++) {
        halved[i] = rows[i % PIECES * words_in_piece + i / PIECES];
    }

    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= word_size; bytes /= 2) {
        count /= 2;
        UNROLLED for (int64_t i = 0; i < count; i++) {
            vu8 a = halved[2 * i];
            vu8 b = halved[2 * i + 1];
            halved[i] = combine(kind, halves_of(a, b, bytes, false), halves_of(a, b, bytes, true));
        }
    }
    return halved[0];
}

/* Finishes a horizontal maximum of 1- or 2-byte keys within each 4-byte word, and packs the results at the
 * start of the vector. */
ALWAYS_INLINE vu8 reduce_within_words(reduce_op kind, vu8 words) {
    words = combine(kind, words, (vu8)((vu32)words >> 16));
    if (accumulator_size(kind) == 2)
        return narrow_to_16((vu32)words, (vu32)words);

    vu32 bytes = (vu32)combine(kind, words, (vu8)((vu32)words >> 8));
    return narrow_to_8((const vu32[]){bytes, bytes, bytes, bytes});
}

/* Takes the rows in batches that share a horizontal reduction. */
ALWAYS_INLINE void reduce_row_group(reduce_op kind, const reduce_block *block, char *acc, const char *x) {
    const int64_t size = accumulator_size(kind);
    const int64_t word_size = max(size, 4);
    const int64_t batch = VECTOR_BYTES / word_size;
    const bool is_short = block->runs == 1 && block->length <= accumulator_lanes(kind);
    const bool has_few_vectors = block->runs == 1 && block->length <= FEW_VECTORS * accumulator_lanes(kind);

    for (int64_t first = 0; first < block->width; first += batch) {
        const int64_t count = min(block->width - first, batch);
        const char *row = x + first * block->width_stride;

        /* A vector for each row. A short row is a single masked load. */
        vu8 rows[LANES32];
        if (is_short && count == batch) {
            UNROLLED for (int64_t i = 0; i < batch; i++) {
                if (i % 2 == 0)
                    prefetch_to_l2(row + i * block->width_stride, block->prefetches ? PREFETCH_BYTES : 0);
                rows[i] = load_accumulators_masked(kind, row + i * block->width_stride, block->length);
            }
        } else if (has_few_vectors && count == batch) {
            for (int64_t i = 0; i < batch; i++) {
                prefetch_to_l2(row + i * block->width_stride, block->prefetches ? PREFETCH_BYTES : 0);
                rows[i] = reduce_few_vectors(kind, row + i * block->width_stride, block->length);
            }
        } else {
            for (int64_t i = 0; i < batch; i++)
                rows[i] =
                    i < count ? reduce_row(kind, block, row + i * block->width_stride) : identity_of(kind);
        }

        /* A lane for each row, combined into `acc`. */
        vu8 totals = horizontal_reduce(kind, rows, (int)word_size);
        char *target = acc + first * size;
        vu8 previous = identity_of(kind);
        if (size < 4)
            totals = reduce_within_words(kind, totals);
        if (!block->is_first)
            memcpy(&previous, target, (size_t)(batch * size));
        totals = combine(kind, previous, totals);
        memcpy(target, &totals, (size_t)(batch * size));
    }
}

ALWAYS_INLINE void reduce_rows(reduce_op kind, const reduce_block *shared) {
    const reduce_block block = *shared;
    for (int64_t group = 0; group < block.groups; group++)
        reduce_row_group(kind, &block, block.acc + group * group_pitch(kind, block.width),
                         block.x + group * block.group_stride);
}

/* ---- By columns ---- */

/* Reduces the runs of `count` columns, at most a vector. The runs are combined as (0 + 1) + (2 + 3), which
 * keeps the dependency chain through `acc` short. That chain continues from the stored accumulator, so
 * cutting a block after any multiple of COLUMN_UNROLL runs changes no bit. */
ALWAYS_INLINE void reduce_column_vector(reduce_op kind, const reduce_block *block, char *target,
                                        const char *x, int64_t count, bool is_full,
                                        int64_t prefetch_distance) {
    vu8 acc = block->is_first ? identity_of(kind) : load(target);
    int64_t runs_left = block->runs;
    for (; runs_left >= COLUMN_UNROLL; runs_left -= COLUMN_UNROLL) {
        vu8 terms[COLUMN_UNROLL];
        UNROLLED for (int i = 0; i < COLUMN_UNROLL; i++, x += block->run_stride) {
            if (is_full || i == 0)
                prefetch_to_l2(x, prefetch_distance);
            terms[i] = is_full ? load_accumulators(kind, x) : load_accumulators_masked(kind, x, count);
        }
        acc = combine(kind, acc,
                      combine(kind, combine(kind, terms[0], terms[1]), combine(kind, terms[2], terms[3])));
    }

    for (; runs_left > 0; runs_left--, x += block->run_stride) {
        prefetch_to_l2(x, prefetch_distance);
        acc = combine(kind, acc,
                      is_full ? load_accumulators(kind, x) : load_accumulators_masked(kind, x, count));
    }
    store(target, acc);
}

/* The bytes from an element to its counterpart in a later group, or in the next block if there is only one
 * group. */
static int64_t column_prefetch_distance(const reduce_block *block) {
    if (block->groups == 1)
        return block->runs * block->run_stride;
    return divide_up(PREFETCH_BYTES, max(tn_magnitude(block->group_stride), 1)) * block->group_stride;
}

ALWAYS_INLINE void reduce_columns(reduce_op kind, const reduce_block *shared) {
    const reduce_block block = *shared;
    const int64_t lanes = accumulator_lanes(kind);
    const int64_t size = tn_dtype_size(kind.dtype);
    const int64_t prefetch_distance = block.prefetches ? column_prefetch_distance(&block) : 0;

    char *target = block.acc;
    for (int64_t group = 0; group < block.groups; group++) {
        const char *x = block.x + group * block.group_stride;
        int64_t column = 0;
        for (; column + lanes <= block.width; column += lanes, target += VECTOR_BYTES)
            reduce_column_vector(kind, &block, target, x + column * size, lanes, true, prefetch_distance);
        if (column == block.width)
            continue;

        reduce_column_vector(kind, &block, target, x + column * size, block.width - column, false,
                             prefetch_distance);
        target += VECTOR_BYTES;
    }
}

/* ---- Merging, storing, and the kernels for each dtype ---- */

ALWAYS_INLINE void merge_accumulators(reduce_op kind, char *acc, const char *other, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += VECTOR_BYTES)
        store(acc + done, combine(kind, load(acc + done), load(other + done)));
}

ALWAYS_INLINE void store_results(reduce_op kind, tile y, const char *acc, int64_t groups, int64_t width) {
    const int64_t lanes = accumulator_lanes(kind);
    const int64_t size = tn_dtype_size(kind.dtype);
    for (int64_t group = 0; group < groups; group++)
        for (int64_t column = 0; column < width; column += lanes, acc += VECTOR_BYTES) {
            char *target = y.data + group * y.row_stride + column * size;
            vu8 elements = to_elements(kind, load(acc));
            if (column + lanes <= width)
                memcpy(target, &elements, (size_t)(lanes * size));
            else
                store_part(target, elements, (width - column) * size);
        }
}

#define DEFINE(name, ...)                                                                                    \
    static void name##_rows(const reduce_block *block) {                                                     \
        reduce_rows((reduce_op){__VA_ARGS__}, block);                                                        \
    }                                                                                                        \
    static void name##_columns(const reduce_block *block) {                                                  \
        reduce_columns((reduce_op){__VA_ARGS__}, block);                                                     \
    }                                                                                                        \
    static void name##_merge(char *acc, const char *other, int64_t bytes) {                                  \
        merge_accumulators((reduce_op){__VA_ARGS__}, acc, other, bytes);                                     \
    }                                                                                                        \
    static void name##_finish(tile y, const char *acc, int64_t groups, int64_t width) {                      \
        store_results((reduce_op){__VA_ARGS__}, y, acc, groups, width);                                      \
    }                                                                                                        \
    static const reduce_kernels name = {                                                                     \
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

const reduce_kernels *reduce_kernels_for(reduce_op kind) {
#define LIST_SUM(slot) [slot] = &sum_##slot,
#define LIST_SCALED_SUM(slot) [slot] = &scaled_sum_##slot,
#define LIST_MAXIMUM(slot) [slot] = &maximum_##slot,
    static const reduce_kernels *const maxima[SLOT_COUNT] = {MAXIMA(LIST_MAXIMUM)};
    static const reduce_kernels *const sums[][SLOT_COUNT] = {[ORDINARY_SUM] = {SUMS(LIST_SUM)},
                                                             [WIDE_SUM] = {[I32] = &wide_sum},
                                                             [SCALED_SUM] = {SCALED_SUMS(LIST_SCALED_SUM)}};
    return kind.is_maximum ? maxima[slot_of(kind.dtype)] : sums[kind.sum][slot_of(kind.dtype)];
}

/* Blocked weights times an f32 A. The file that includes this defines BITS and KERNEL_NAME.
 *
 * For many rows, a block of B is dequantised into the cache, and takes the tiles of f32. For few rows:
 *
 *   for each NR columns, and each MR rows
 *     for each K_BLOCK of kc
 *       for each word of codes, and each code in it: acc[i][j] += A[i][k] ((code - zero_point) scale)
 *       C = acc, or C += acc
 */
#include "../../vec_convert.h"
#include "../blocked.h"
#include "../pack.h"

enum { MR = 4, KR = 1, ACC_SIZE = sizeof(float), A_UNIT_SIZE = ACC_SIZE, B_UNIT_SIZE = 1 };
enum { CODES_PER_WORD = WORD_BITS / BITS, DEFAULT_ZERO_POINT = 1 << (BITS - 1) };

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vf32)earlier + (vf32)later);
}

#include "common.h"

/* A single row takes this many vectors of columns, since fewer accumulators would wait for their FMAs. */
enum { MAX_VECTORS = 4 };

/* Some vectors of B's columns, within one block. */
typedef struct column_set {
    int vectors;
    const char *words[MAX_VECTORS]; /* Each vector's first word. */
    int64_t prefetch_distance;
    vf32 scales[MAX_VECTORS], zero_points[MAX_VECTORS];
} column_set;

ALWAYS_INLINE column_set columns_at(int vectors, const blocked_weights *weights, int64_t column, int64_t k) {
    /* Short columns prefetch the next set, and long ones their own later words. */
    enum { SHORT_COLUMN_WORDS = 256, WORDS_AHEAD = 24 };
    const int64_t width = (int64_t)vectors * LANES32;
    column_set columns;
    columns.vectors = vectors;
    columns.prefetch_distance = weights->words <= SHORT_COLUMN_WORDS ? weights->words * width * WORD_BYTES
                                                                     : (int64_t)WORDS_AHEAD * WORD_ROW_BYTES;
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        /* `column` starts a panel. */
        int64_t index =
            column * weights->blocks + entry_index(weights->blocks, k >> weights->block_shift, j * LANES32);
        columns.words[j] = weights->codes + WORD_BYTES * (column * weights->words +
                                                          entry_index(weights->words, 0, j * LANES32));
        columns.scales[j] = load_scales(weights, index);
        if (j % BLOCKED_VECTORS == 0)
            prefetch_to_l2(scales_at(weights, index + weights->blocks * width), 0);

        if (!weights->zero_points)
            columns.zero_points[j] = (vf32){0};
        else if (weights->zero_dtype == TN_U8)
            columns.zero_points[j] = __builtin_convertvector(widen_u8(weights->zero_points + index), vf32);
        else
            columns.zero_points[j] = (vf32)load((const float *)weights->zero_points + index);
    }
    return columns;
}

/* Where the block that holds k ends, or `end` if that comes first. */
ALWAYS_INLINE int64_t end_of_block(const blocked_weights *weights, int64_t k, int64_t end) {
    return min(((k >> weights->block_shift) + 1) << weights->block_shift, end);
}

/* One code of each word, less the default zero point. */
ALWAYS_INLINE vf32 centred_code(vu32 words, int64_t code) {
#if VECTOR_BYTES == 64
    /* A permutation reads only the low four bits of a lane. */
    if (BITS == 4) {
        vf32 centred = __builtin_convertvector(LANE_NUMBERS(vi32) - DEFAULT_ZERO_POINT, vf32);
        return _mm512_permutexvar_ps((native)(words >> (int)(code * BITS)), centred);
    }
#endif
    /* With its top bit flipped, a code is that difference in two's complement. */
    const uint32_t top_bits = UINT32_MAX / ((1U << BITS) - 1) * DEFAULT_ZERO_POINT;
    vi32 at_top = (vi32)((words ^ top_bits) << (int)(WORD_BITS - BITS - code * BITS));
    return __builtin_convertvector(at_top >> (WORD_BITS - BITS), vf32);
}

/* The weights of one code of a word, in vector j. */
ALWAYS_INLINE vf32 dequantize(bool is_centred, const column_set *columns, int j, int64_t word, int64_t code) {
    vu32 words = (vu32)load(columns->words[j] + word * WORD_ROW_BYTES);
    if (is_centred)
        return centred_code(words, code) * columns->scales[j];

    vf32 codes = __builtin_convertvector((vi32)((words >> (int)(code * BITS)) & ((1 << BITS) - 1)), vf32);
    return (codes - columns->zero_points[j]) * columns->scales[j];
}

ALWAYS_INLINE void prefetch_words(const column_set *columns, int64_t word) {
    UNROLLED for (int j = 0; j < columns->vectors; j++) {
        if (j * VECTOR_BYTES % CACHE_LINE == 0)
            prefetch_to_l2(columns->words[j], word * WORD_ROW_BYTES + columns->prefetch_distance);
    }
}

/* ---- Many rows ---- */

/* From k = `first`, where `panel` stands, to `end`. Both lie in one block. */
ALWAYS_INLINE void dequantize_words(bool is_centred, const column_set *columns, int64_t first, int64_t end,
                                    char *panel) {
    for (int64_t word = first / CODES_PER_WORD; word * CODES_PER_WORD < end; word++) {
        prefetch_words(columns, word);
        UNROLLED for (int code = 0; code < CODES_PER_WORD; code++) {
            if (word * CODES_PER_WORD + code == end)
                return;
            UNROLLED for (int j = 0; j < NR_VECTORS; j++) {
                store(panel, (vu8)dequantize(is_centred, columns, j, word, code));
                panel += VECTOR_BYTES;
            }
        }
    }
}

static b_view dequantize_b(b_view b, int64_t kc, int64_t nc, char *buffer) {
    const blocked_weights *weights = b.blocked.weights;
    const int64_t k0 = b.blocked.k0;
    b_view panels = {.data = buffer, .k_stride = NR_BYTES, .panel_stride = kc * NR_BYTES};

    for (int64_t column = 0; column < nc; column += NR, buffer += panels.panel_stride)
        for (int64_t k = k0, end; k < k0 + kc; k = end) {
            end = end_of_block(weights, k, k0 + kc);
            const column_set columns = columns_at(NR_VECTORS, weights, b.blocked.n0 + column, k);
            if (!weights->zero_points)
                dequantize_words(true, &columns, k, end, buffer + (k - k0) * NR_BYTES);
            else
                dequantize_words(false, &columns, k, end, buffer + (k - k0) * NR_BYTES);
        }
    return panels;
}

/* ---- Few rows ---- */

typedef vf32 acc_tile[MR][MAX_VECTORS];

/* `a` is at the word's first k. */
ALWAYS_INLINE void multiply_code(bool is_centred, int mr, acc_tile acc, row_view a, const column_set *columns,
                                 int64_t word, int64_t code) {
    UNROLLED for (int j = 0; j < columns->vectors; j++) {
        vf32 b = dequantize(is_centred, columns, j, word, code);
        UNROLLED for (int i = 0; i < mr; i++) {
            acc[i][j] = madd_f32(SPLAT(vf32, ((const float *)from_row(a, i).data)[code]), b, acc[i][j]);
        }
    }
}

/* From k = `first`, where `a` stands, to `end`. Both lie in one K_BLOCK. */
ALWAYS_INLINE void accumulate(bool is_centred, int mr, int vectors, acc_tile acc, row_view a,
                              const blocked_weights *weights, int64_t column, int64_t first, int64_t end) {
    for (int64_t k = first; k < end;) {
        const column_set columns = columns_at(vectors, weights, column, k);
        const int64_t block_end = end_of_block(weights, k, end);
        for (; k + CODES_PER_WORD <= block_end;
             k += CODES_PER_WORD, a.data += (int64_t)CODES_PER_WORD * A_UNIT_SIZE) {
            int64_t word = (int64_t)((uint64_t)k / CODES_PER_WORD);
            prefetch_words(&columns, word);
            UNROLLED for (int code = 0; code < CODES_PER_WORD; code++) {
                multiply_code(is_centred, mr, acc, a, &columns, word, code);
            }
        }

        /* Only the last word of a column can be partly used. */
        for (; k < block_end; k++)
            multiply_code(is_centred, mr, acc, a, &columns, k / CODES_PER_WORD, k % CODES_PER_WORD);
    }
}

ALWAYS_INLINE void microkernel(int mr, int vectors, const macrokernel_args *args, int64_t row,
                               int64_t column) {
    const blocked_weights *weights = args->b.blocked.weights;
    const int64_t k0 = args->b.blocked.k0;
    const int64_t bytes = (args->nc - column) * ACC_SIZE;

    for (int64_t k = 0; k < args->kc; k += K_BLOCK) {
        acc_tile acc = {0};
        row_view a = {.data = from_row(args->a, row).data + k * A_UNIT_SIZE, .stride = args->a.stride};
        int64_t end = k0 + min(k + K_BLOCK, args->kc);
        if (!weights->zero_points)
            accumulate(true, mr, vectors, acc, a, weights, args->b.blocked.n0 + column, k0 + k, end);
        else
            accumulate(false, mr, vectors, acc, a, weights, args->b.blocked.n0 + column, k0 + k, end);

        UNROLLED for (int i = 0; i < mr; i++) {
            char *c = from_row(args->c, row + i).data + column * ACC_SIZE;
            UNROLLED for (int64_t j = 0; j < vectors; j++) {
                if (j * VECTOR_BYTES < bytes)
                    store_c(c + j * VECTOR_BYTES, (vu8)acc[i][j], min(bytes - j * VECTOR_BYTES, VECTOR_BYTES),
                            args->accumulates || k > 0);
            }
        }
    }
}

#define DEFINE(mr)                                                                                           \
    static void gemv_##mr(const macrokernel_args *args, int64_t row, int64_t column) {                       \
        microkernel(mr, NR_VECTORS, args, row, column);                                                      \
    }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)

static void gemv(const macrokernel_args *args) {
    static void (*const by_rows[MR])(const macrokernel_args *, int64_t, int64_t) = {gemv_1, gemv_2, gemv_3,
                                                                                    gemv_4};
    enum { WIDEST = MAX_VECTORS * LANES32 };
    int64_t column = 0;
    for (; WIDEST > (int)NR && args->mc == 1 && column + WIDEST <= args->nc; column += WIDEST)
        microkernel(1, MAX_VECTORS, args, 0, column);

    for (; column < args->nc; column += NR)
        for (int64_t row = 0; row < args->mc; row += MR)
            by_rows[min(args->mc - row, MR) - 1](args, row, column);
}

const gemm_kernel KERNEL_NAME = {
    KERNEL_SIZES,
    .b_dtype = TN_U8,
    .widened = &PER_ISA(gemm_f32),
    .packers = {.a_dtype = TN_F32, .convert_a_row = widen_row, .dequantize_b = dequantize_b},
    .macrokernels = {gemm_tiled, gemv},
};

/* The template of the microkernels of lines.h, which transpose squares of their lines as they read them. */
#include "../../vec_convert.h"
#include "../../vec_transpose.h"
#include "../lines.h"

/* addresses[lane] = start + lane stride. The barrier makes the compiler derive them afresh from one base in
 * four. Otherwise it keeps a pointer for each lane, in more registers than there are. */
ALWAYS_INLINE void lane_addresses(const char *start, int64_t stride, const char *addresses[LANES32]) {
    enum { LANES_PER_BASE = 4 };
    UNROLLED for (int lane = 0; lane < ACC_LANES; lane++) {
        if (lane > 0 && lane % LANES_PER_BASE == 0)
            start += LANES_PER_BASE * stride;
        __asm__("" : "+r"(start));
        addresses[lane] = start + lane % LANES_PER_BASE * stride;
    }
}

/* Reads half a vector from each of two places. */
ALWAYS_INLINE vu8 load_halves(const char *low, const char *high) {
#if VECTOR_BYTES == 64
    return (vu8)_mm512_inserti64x4(_mm512_castsi256_si512(HALF_AT(low)), HALF_AT(high), 1);
#elif VECTOR_BYTES == 32
    return (vu8)_mm256_set_m128i(HALF_AT(high), HALF_AT(low));
#else
    (void)low;
    (void)high;
    __builtin_trap();
#endif
}

/* load_transposed for vectors of several 16-byte pieces, where loading by halves saves some shuffles. */
ALWAYS_INLINE void load_transposed_by_halves(const char *const *sources, vu8 square[LANES32]) {
    const int64_t side = VECTOR_BYTES / PIECES / ACC_SIZE; /* The elements in a piece. */

    /* Transpose the square of whole pieces. With two pieces in a vector, the loads do all of that. */
    UNROLLED for (int64_t i = 0; i < side; i++) {
        UNROLLED for (int64_t half = 0; half < 2; half++) {
            const int64_t offset = half * VECTOR_BYTES / 2;
            vu8 first = load_halves(sources[i] + offset, sources[i + side] + offset);
            if (PIECES == 2) {
                square[half * side + i] = first;
                continue;
            }

            vu8 second = load_halves(sources[i + PIECES / 2 * side] + offset,
                                     sources[i + (PIECES - 1) * side] + offset);
            square[PIECES / 2 * half * side + i] = unzip_pieces(first, second, false);
            square[(PIECES / 2 * half + PIECES / 4) * side + i] = unzip_pieces(first, second, true);
        }
    }

    UNROLLED for (int64_t piece = 0; piece < PIECES; piece++) {
        transpose_within_pieces(square + piece * side, (size_t)ACC_SIZE);
    }
}

/* Prefetches as many bytes as the square from `k` has. Rising addresses also set off the hardware's
 * prefetcher. */
ALWAYS_INLINE void prefetch_square(const line_set *source, int64_t k) {
    enum { ROW_BYTES = ACC_LANES * B_UNIT_SIZE, SQUARE_BYTES = ACC_LANES * ROW_BYTES };
    if (source->prefetches_in_order) {
        UNROLLED for (int64_t offset = 0; offset < SQUARE_BYTES; offset += CACHE_LINE) {
            prefetch_to_l2(source->start, source->prefetch_distance + k * ROW_BYTES + offset);
        }
        return;
    }

    /* Once for each cache line's worth of k. */
    if (k * B_UNIT_SIZE % CACHE_LINE != 0)
        return;
    const char *sources[LANES32];
    uintptr_t ahead = (uintptr_t)source->start + (uintptr_t)(k * B_UNIT_SIZE + source->prefetch_distance);
    lane_addresses((const char *)ahead, source->stride, sources);
    UNROLLED for (int lane = 0; lane < ACC_LANES; lane++) {
        prefetch_to_l2(sources[lane], 0);
    }
}

/* square[i][lane] = source[lane][k + i], for as many i as there are lanes. 16-bit floats become f32. */
ALWAYS_INLINE void load_transposed(const line_set *source, int64_t k, vu8 square[LANES32]) {
    const char *sources[LANES32];
    const char *start = source->start + k * B_UNIT_SIZE;

    if (source->prefetch_distance)
        prefetch_square(source, k);

    lane_addresses(start, source->stride, sources);
    if (PIECES > 1 && (int)B_UNIT_SIZE == ACC_SIZE) {
        load_transposed_by_halves(sources, square);
        return;
    }

    UNROLLED for (int lane = 0; lane < ACC_LANES; lane++) {
        square[lane] = load_b(sources[lane]);
    }
    transpose_square(square, (size_t)ACC_SIZE);
}

/* load_transposed for the last `count` values of k, which are fewer than the lanes. */
static __attribute__((noinline)) void load_transposed_tail(const line_set *source, int64_t k, int64_t count,
                                                           vu8 result[LANES32]) {
    vu8 square[LANES32];
    UNROLLED for (int lane = 0; lane < ACC_LANES; lane++) {
        square[lane] = load_b_part(source->start + lane * source->stride + k * B_UNIT_SIZE, count);
    }

    transpose_square(square, (size_t)ACC_SIZE);
    UNROLLED for (int i = 0; i < ACC_LANES; i++) {
        result[i] = square[i];
    }
}

static vu8 dot_lines(const line_set *a_lines, const line_set *b_lines, int64_t kc) {
    const line_set a = *a_lines;
    const line_set b = *b_lines;
    const int64_t lanes = ACC_LANES;
    vu8 acc = {0};

    int64_t k = 0;
    for (; k + lanes <= kc; k += lanes) {
        vu8 a_square[LANES32], b_square[LANES32];
        load_transposed(&a, k, a_square);
        load_transposed(&b, k, b_square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            acc = multiply_add(acc, a_square[i], b_square[i]);
        }
    }
    if (k == kc)
        return acc;

    vu8 a_tail[LANES32], b_tail[LANES32];
    load_transposed_tail(a_lines, k, kc - k, a_tail);
    load_transposed_tail(b_lines, k, kc - k, b_tail);
    for (int64_t i = 0; i < kc - k; i++)
        acc = multiply_add(acc, a_tail[i], b_tail[i]);
    return acc;
}

ALWAYS_INLINE void line_update(int mr, vu8 *acc, row_view a, int64_t k, vu8 b) {
    UNROLLED for (int i = 0; i < mr; i++) {
        vu8 a_value = broadcast_a(a.data + i * a.stride + k * A_UNIT_SIZE, 0);
        acc[i] = multiply_add(acc[i], a_value, b);
    }
}

ALWAYS_INLINE void line_microkernel(int mr, vu8 *results, row_view a, const line_set *columns, int64_t kc) {
    const int64_t lanes = ACC_LANES;
    const line_set b = *columns;
    vu8 acc[GEMV_COL_MAJOR_ROWS] = {0};

    int64_t k = 0;
    for (; k + lanes <= kc; k += lanes) {
        vu8 square[LANES32];
        load_transposed(&b, k, square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            line_update(mr, acc, a, k + i, square[i]);
        }
    }

    vu8 tail[LANES32];
    if (k < kc)
        load_transposed_tail(columns, k, kc - k, tail);
    for (int64_t i = 0; i < kc - k; i++)
        line_update(mr, acc, a, k + i, tail[i]);

    UNROLLED for (int i = 0; i < mr; i++) {
        results[i] = acc[i];
    }
}

#define DEFINE_GEMV(mr)                                                                                      \
    static void gemv_lines_##mr(vu8 *results, row_view a, const line_set *b, int64_t kc) {                   \
        line_microkernel(mr, results, a, b, kc);                                                             \
    }
DEFINE_GEMV(1)
DEFINE_GEMV(2)
DEFINE_GEMV(3)
DEFINE_GEMV(4)

static void gemv_two_blocks(vu8 results[2], const char *a, const line_set *columns) {
    const line_set b = {.start = columns->start, .stride = columns->stride};
    vu8 acc[2] = {0};
    for (int64_t k = 0; k < K_BLOCK; k += ACC_LANES) {
        UNROLLED for (int64_t block = 0; block < 2; block++) {
            vu8 square[LANES32];
            load_transposed(&b, block * K_BLOCK + k, square);
            UNROLLED for (int i = 0; i < ACC_LANES; i++) {
                line_update(1, &acc[block], (row_view){.data = (char *)a}, block * K_BLOCK + k + i,
                            square[i]);
            }
        }
    }
    results[0] = acc[0];
    results[1] = acc[1];
}

static void store_lines(char *c, vu8 acc, int64_t bytes, bool accumulates) {
    store_c(c, acc, bytes, accumulates);
}

static const line_microkernels lines = {.gemv = {gemv_lines_1, gemv_lines_2, gemv_lines_3, gemv_lines_4},
                                        .gemv_two_blocks = gemv_two_blocks,
                                        .dot = dot_lines,
                                        .store = store_lines};

/* Transposing loads, for operands that are contiguous along k. A line is a row of A or a column of B.
 *
 * The usual dot product spreads one line over the lanes, which would change the order of its additions. So
 * each lane takes a whole line, and squares of lanes x lanes elements are transposed as they are read. */
#ifndef CPU_SIMD_GEMM_LINES_H
#define CPU_SIMD_GEMM_LINES_H

#include "../vec_transpose.h"
#include "arithmetic.h"

/* A line for each lane, evenly spaced. */
typedef struct line_set {
    const char *start;
    int64_t stride;
    int64_t prefetch_distance; /* In bytes, from each load. */
} line_set;

/* For lines of length k. Short lines prefetch the next line_set, and long lines their later elements. */
static inline line_set lines_at(gemm_type type, const char *start, int64_t stride, int64_t k) {
    enum { SHORT_LINE_BYTES = 8192, LONG_LINE_DISTANCE = 512 };
    bool is_short = k * b_unit_size(type) <= SHORT_LINE_BYTES;
    return (line_set){.start = start,
                      .stride = stride,
                      .prefetch_distance = is_short ? lane_count(type) * stride : LONG_LINE_DISTANCE};
}

/* Room for a K_BLOCK of each line. A cache line of padding keeps the lines in different cache sets. */
typedef struct line_buffer {
    _Alignas(CACHE_LINE) char bytes[LANES32 * (K_BLOCK * sizeof(float) + CACHE_LINE)];
    int64_t dirty_lanes; /* The lanes from here on hold zeros. Set it to LANES32 before the first use. */
} line_buffer;

/* Copies `count` lines that are too few, unevenly spaced or not contiguous. kc is at most K_BLOCK. The other
 * lanes read zeros, except that a single line is repeated in every lane. */
#define gather_lines PER_ISA(gather_lines)
line_set gather_lines(gemm_type type, const char *const *starts, int64_t count, int64_t k_stride, int64_t kc,
                      line_buffer *buffer);

/* addresses[lane] = start + lane stride. The barrier makes the compiler derive them afresh from one base in
 * four. Otherwise it keeps a pointer for each lane, in more registers than there are. */
ALWAYS_INLINE void lane_addresses(gemm_type type, const char *start, int64_t stride,
                                  const char *addresses[LANES32]) {
    enum { LANES_PER_BASE = 4 };
    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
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
ALWAYS_INLINE void load_transposed_by_halves(gemm_type type, const char *const *sources,
                                             vu8 square[LANES32]) {
    const int64_t side = VECTOR_BYTES / PIECES / acc_size(type); /* The elements in a piece. */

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
        transpose_within_pieces(square + piece * side, (size_t)acc_size(type));
    }
}

/* square[i][lane] = lines[lane][k + i], for as many i as there are lanes. 16-bit floats become f32. */
ALWAYS_INLINE void load_transposed(gemm_type type, const line_set *lines, int64_t k, vu8 square[LANES32]) {
    const char *sources[LANES32];
    const char *start = lines->start + k * b_unit_size(type);

    /* Prefetch once for each cache line's worth of k. */
    if (k * b_unit_size(type) % CACHE_LINE == 0) {
        uintptr_t ahead = (uintptr_t)start + (uintptr_t)lines->prefetch_distance;
        lane_addresses(type, (const char *)ahead, lines->stride, sources);
        UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
            prefetch_to_l2(sources[lane], 0);
        }
    }

    lane_addresses(type, start, lines->stride, sources);
    if (PIECES > 1 && !is_half(type)) {
        load_transposed_by_halves(type, sources, square);
        return;
    }

    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
        square[lane] = load_b(type, sources[lane]);
    }
    transpose_square(square, (size_t)acc_size(type));
}

/* load_transposed for the last `count` values of k, which are fewer than the lanes. */
#define load_transposed_tail PER_ISA(load_transposed_tail)
void load_transposed_tail(gemm_type type, const line_set *lines, int64_t k, int64_t count,
                          vu8 square[LANES32]);

/* result[lane] = the sum over k of a[lane][k] b[lane][k]. kc is at most K_BLOCK. Not for int8. */
#define dot_lines PER_ISA(dot_lines)
vu8 dot_lines(gemm_type type, const line_set *a, const line_set *b, int64_t kc);

#define EACH_LINE_TYPE(each) each(F16) each(BF16) each(F32) each(F64) each(I32) each(I64)

#endif

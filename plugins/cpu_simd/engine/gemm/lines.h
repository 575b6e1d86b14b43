/* Reading lines that run along the inner axis, one line to a lane. The order of a sum forbids splitting a
 * line over the lanes, so the lines are transposed as they are read. */
#ifndef CPU_SIMD_ENGINE_GEMM_LINES_H
#define CPU_SIMD_ENGINE_GEMM_LINES_H

#include "../vec_transpose.h"
#include "arithmetic.h"

/* As many lines as there are lanes, evenly spaced. */
typedef struct line_set {
    const char *start;
    int64_t stride;
    int64_t ahead; /* How far past each load to prefetch. */
} line_set;

/* Short lines are fetched a set ahead, and long ones a little further along. */
static inline line_set lines_at(product_type type, const char *start, int64_t stride, int64_t steps) {
    bool is_short = steps * b_step_size(type) <= 8192;
    return (line_set){.start = start, .stride = stride, .ahead = is_short ? lane_count(type) * stride : 512};
}

/* Room for a block of steps of each line. */
typedef struct line_buffer {
    _Alignas(64) char bytes[LANES32 * (BLOCK_STEPS * sizeof(float) + 64)];
    int64_t lanes_in_use; /* Start it at LANES32. The others hold zeros. */
} line_buffer;

/* For lines that are fewer than the lanes, or spaced unevenly, or not contiguous. It takes at most a block of
 * steps, and the other lanes get zeros. */
#define gather_lines PER_ISA(gather_lines)
line_set gather_lines(product_type type, const char *const *starts, int64_t count, int64_t step_stride,
                      int64_t steps, line_buffer *buffer);

/* The compiler would keep a pointer for each lane, in more registers than there are. */
ALWAYS_INLINE void find_lanes(product_type type, const char *start, int64_t stride,
                              const char *lanes[LANES32]) {
    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
        if (lane > 0 && lane % 4 == 0)
            start += 4 * stride;
        __asm__("" : "+r"(start));
        lanes[lane] = start + lane % 4 * stride;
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

/* As load_steps, where the loads can do one stage of the transpose. */
ALWAYS_INLINE void load_steps_by_halves(product_type type, const char *const *sources, vu8 steps[LANES32]) {
    const int64_t side = 16 / sum_size(type);
    UNROLLED for (int64_t i = 0; i < side; i++) {
        UNROLLED for (int64_t half = 0; half < 2; half++) {
            const int64_t offset = half * VECTOR_BYTES / 2;
            vu8 first = load_halves(sources[i] + offset, sources[i + side] + offset);
            if (PIECES == 2) {
                steps[half * side + i] = first;
                continue;
            }
            vu8 second = load_halves(sources[i + PIECES / 2 * side] + offset,
                                     sources[i + (PIECES - 1) * side] + offset);
            steps[PIECES / 2 * half * side + i] = alternate_pieces(first, second, false);
            steps[(PIECES / 2 * half + PIECES / 4) * side + i] = alternate_pieces(first, second, true);
        }
    }
    UNROLLED for (int64_t piece = 0; piece < PIECES; piece++) {
        transpose_within_pieces(steps + piece * side, (size_t)sum_size(type));
    }
}

/* Gives a vector for each step from `first`, and as many steps as there are lanes. */
ALWAYS_INLINE void load_steps(product_type type, const line_set *lines, int64_t first, vu8 steps[LANES32]) {
    const char *sources[LANES32];
    const char *start = lines->start + first * b_step_size(type);
    if (first * b_step_size(type) % 64 == 0) {
        find_lanes(type, (const char *)((uintptr_t)start + (uintptr_t)lines->ahead), lines->stride, sources);
        UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
            __builtin_prefetch(sources[lane], 0, 2);
        }
    }
    find_lanes(type, start, lines->stride, sources);
    if (PIECES > 1 && !is_half(type)) {
        load_steps_by_halves(type, sources, steps);
        return;
    }
    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
        steps[lane] = load_b(type, sources[lane]);
    }
    transpose_square(steps, (size_t)sum_size(type));
}

/* The same for fewer steps. */
#define load_last_steps PER_ISA(load_last_steps)
void load_last_steps(product_type type, const line_set *lines, int64_t first, int64_t count,
                     vu8 steps[LANES32]);

/* The dot product of each lane's two lines, over at most a block of steps. Not for 8-bit products. */
#define dot_lines PER_ISA(dot_lines)
vu8 dot_lines(product_type type, const line_set *a, const line_set *b, int64_t steps);

#define EACH_LINE_TYPE(each) each(F16) each(BF16) each(F32) each(F64) each(I32) each(I64)

#endif

#include "igemm_microkernel.h"

typedef vf32 tile_sums[TILE_ROWS][PANEL_VECTORS];

/* A step of AVX2's tile is so short that the loop around it costs a few percent. */
#if VECTOR_BYTES == 32
#define OVER_STEPS _Pragma("GCC unroll 4")
#else
#define OVER_STEPS
#endif

/* What a tap in the pads reads. */
static const float zeros[BLOCK_STEPS];

ALWAYS_INLINE void take_step(int rows, int vectors, tile_sums sums, const float *const a[TILE_ROWS],
                             int64_t step, const char *b) {
    vf32 b_row[PANEL_VECTORS];
    UNROLLED for (int64_t i = 0; i < vectors; i++) {
        b_row[i] = (vf32)load(b + i * VECTOR_BYTES);
        prefetch_panel(b + i * VECTOR_BYTES);
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        vf32 factor = SPLAT(vf32, a[row][step]);
        UNROLLED for (int i = 0; i < vectors; i++) {
            sums[row][i] = madd_f32(factor, b_row[i], sums[row][i]);
        }
    }
}

ALWAYS_INLINE void take_segment(int rows, int vectors, tile_sums sums, const pixel_tile *work,
                                const segment *part, const char *b, uintptr_t ahead) {
    const float *a[TILE_ROWS];
    UNROLLED for (int row = 0; row < rows; row++) {
        const float *in_x = (const float *)(work->starts[row] + (uintptr_t)part->offset);
        a[row] = work->taps[row] & part->tap ? in_x : zeros;
    }
    OVER_STEPS for (int64_t step = 0; step < part->steps; step++) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        take_step(rows, vectors, sums, a, step, b);
        b += work->b_stride;
        ahead += (uintptr_t)work->ahead_stride;
    }
}

ALWAYS_INLINE vf32 load_sums(const char *source, int64_t bytes) {
    return (vf32)(bytes == VECTOR_BYTES ? load(source) : load_words(source, bytes));
}

ALWAYS_INLINE void store_column(int rows, const pixel_tile *work, tile_sums sums, int64_t i, int64_t bytes) {
    const row_view target = {.data = work->sums.data + i * VECTOR_BYTES, .stride = work->sums.stride};
    const vf32 bias = work->bias ? load_sums(work->bias + i * VECTOR_BYTES, bytes) : SPLAT(vf32, -0.0F);
    UNROLLED for (int row = 0; row < rows; row++) {
        vf32 sum = sums[row][i];
        if (work->adds)
            sum = load_sums(from_row(target, row).data, bytes) + sum;
        sum += bias;
        if (work->applies_relu)
            sum = (vf32)((vi32)sum & ~(sum <= 0));
        put_sums(PRODUCT_F32, from_row(target, row).data, (vu8)sum, bytes, false);
    }
}

ALWAYS_INLINE void convolve_tile(int rows, int vectors, const pixel_tile *work) {
    tile_sums sums;
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int i = 0; i < vectors; i++) {
            sums[row][i] = (vf32){0};
        }
    }
    tap_set any_taps = 0;
    UNROLLED for (int row = 0; row < rows; row++) {
        any_taps |= work->taps[row];
    }
    int64_t done = 0;
    for (const segment *part = work->segments; part < work->segments_end; done += part->steps, part++)
        if (part->tap & any_taps)
            take_segment(rows, vectors, sums, work, part, work->b + done * work->b_stride,
                         work->ahead + (uintptr_t)(done * work->ahead_stride));
    const pixel_tile target = *work;
    UNROLLED for (int64_t i = 0; i < vectors; i++) {
        store_column(rows, &target, sums, i, i + 1 < vectors ? VECTOR_BYTES : target.last_bytes);
    }
}

#define DEFINE(type, rows, vectors)                                                                          \
    static void pixels_##rows##x##vectors(const pixel_tile *work) {                                          \
        convolve_tile(rows, vectors, work);                                                                  \
    }
EACH_TILE_SHAPE(DEFINE, F32)

#define LIST(type, rows, vectors) [(rows)-1][(vectors)-1] = pixels_##rows##x##vectors,
const pixel_kernel pixel_kernels[TILE_ROWS][PANEL_VECTORS] = {EACH_TILE_SHAPE(LIST, F32)};

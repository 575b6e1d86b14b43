/* Winograd's F(m x m, 3 x 3), for m of 2 or 4. A tile is m x m pixels of y, and reads n x n pixels of x, with
 * n = m + 2. Transformed, a tile has n x n points, each of which is a gemm over the channels:
 *
 *   U[point][c][f] = G w G'                                          once, for constant filters
 *   for each group, block of tiles and range of filters, shared among the threads
 *     for each tile: V[tile][point][c] = B' x B
 *     for each panel of filters
 *       for each point: M[tile][point][f] = V[tile][point][c] U[point][c][f]
 *       for each tile: acc = A' M A, and then the epilogue
 *
 * The transforms mix all of a tile's pixels, so a pixel's rounding error or NaN would reach windows that do
 * not hold it. A tile where that matters fails the guard, and takes the direct sum. So the plan is NORMWISE.
 *
 * At `precision = reduced`, U and V are in fixed point. That plan declares that it mixes, and needs no guard.
 */
#ifndef CPU_SIMD_CONV_WINOGRAD_H
#define CPU_SIMD_CONV_WINOGRAD_H

#include <stdatomic.h>

#include "../../../engine/fixed/fixed.h"
#include "../../../engine/window/window.h"

enum {
    TAPS = 3,
    MAX_TILE = 4,
    MAX_TILE_INPUT = MAX_TILE + TAPS - 1,
    MAX_POINTS = MAX_TILE_INPUT * MAX_TILE_INPUT
};

/* A pixel's channels are padded with zeros to a multiple of this, which is the widest ISA's vector. */
enum { CHANNEL_UNIT = 16 };

static inline bool suits_winograd(const tn_window_axis *axis) {
    return axis->taps == TAPS && axis->stride == 1 && axis->dilation == 1;
}

static inline int64_t input_side(int64_t m) {
    return m + TAPS - 1;
}

static inline int64_t point_count(int64_t m) {
    return input_side(m) * input_side(m);
}

/* A tile's n x n pixels of x in row-major order, each with its padded channels in f32. */
typedef struct tile_pixels {
    const char *at[MAX_POINTS];
    int64_t channels;
    int64_t rows, columns; /* Of the tile's pixels that lie within y. */
} tile_pixels;

/* ---- guard.c ---- */

/* If no weight and no tile has a larger 2-norm, the transformed sums cannot overflow. */
#define MAX_NORM 0x1p50F

#define passes_guard PER_ISA(winograd_passes_guard)
bool passes_guard(int64_t m, const tile_pixels *pixels);

/* ---- transforms.c. A row of a row_view is a point, unless it is said to be otherwise. ---- */

typedef struct winograd_transforms {
    void (*input)(const tile_pixels *pixels, row_view points);

    /* For one panel, whose width each point and each pixel takes. acc has a row for each row of the tile. */
    void (*output)(const char *points, int64_t filters, row_view acc);

    /* For one vector of filters and one channel. `taps` has a row for each of the nine. Returns whether
     * they are all within MAX_NORM. */
    bool (*filters)(row_view taps, tn_dtype dtype, row_view points);
} winograd_transforms;

#define transforms_for PER_ISA(winograd_transforms_for)
const winograd_transforms *transforms_for(int64_t m);

/* ---- form.c. The form has each group's usual panels, for direct sums and for unpacking, then each group's
 * U, and then a flag. ---- */

typedef struct winograd_form {
    int64_t m;
    weights_format direct;
    weights_format transformed; /* k = (point, c). */
    fixed_format fixed; /* A stack of the points. If it has a kernel, it stands in for U and the flag. */
} winograd_form;

static inline int64_t group_count(const winograd_form *form) {
    return form->direct.matrices;
}

static inline bool is_fixed_point(const winograd_form *form) {
    return form->fixed.panels.kernel != NULL;
}

#define winograd_form_of PER_ISA(winograd_form_of)
winograd_form winograd_form_of(const tn_tensor *w, int64_t groups, int64_t m);

/* Of one group. */
static inline int64_t u_bytes(const winograd_form *form) {
    return is_fixed_point(form) ? form->fixed.bytes : form->transformed.matrix_bytes;
}

static inline int64_t u_offset(const winograd_form *form, int64_t group) {
    return group_count(form) * form->direct.matrix_bytes + group * u_bytes(form);
}

/* The flag is set if a weight is NaN or past MAX_NORM. Every tile then takes the direct sum. */
static inline atomic_bool *has_huge_weight(const winograd_form *form, const char *memory) {
    return (atomic_bool *)(memory + u_offset(form, group_count(form)));
}

static inline int64_t winograd_form_bytes(const winograd_form *form) {
    return u_offset(form, group_count(form)) + CACHE_LINE;
}

/* In f32. */
#define pack_winograd_form PER_ISA(pack_winograd_form)
void pack_winograd_form(const tn_host *host, const tn_tensor *w, const winograd_form *form, char *memory);

/* For a constant w. */
#define use_winograd_form PER_ISA(use_winograd_form)
tn_status use_winograd_form(tn_prepared *prepared, const winograd_form *form);

/* ---- plan.c and run.c ---- */

/* Up to so many tiles of one row go through the epilogue at once. */
enum { MAX_RUN_TILES = 4 };
enum { MAX_BLOCK_TILES = 11 * DENSE_MR };

typedef struct winograd_plan {
    winograd_form form;
    int64_t form_offset; /* In the workspace, or -1 if w is a constant. */
    int64_t tiles_down, tiles_across, tiles;
    int64_t padded_channels;
    bool stages_x; /* x cannot be read in place. */
    int64_t tile_blocks, filter_ranges;
    int64_t v_point_stride, v_tile_stride, m_tile_stride;
    task_split tasks;
    task_memory memory;
    struct {
        int64_t zeros, staged, points, v, m, acc; /* `points` is one tile of V, before fixed point. */
    } offsets;
} winograd_plan;

#define run_winograd PER_ISA(run_winograd)
void run_winograd(const tn_call *call);

#endif

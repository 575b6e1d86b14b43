/* conv_integer. With the zero points p of x and q of w, and over a window of `depth` values:
 *
 *   sum((x - p)(w - q)) = sum(x w) - p sum(w) - q (sum(x) - depth p)
 *
 * A depthwise call takes ../depthwise_sliding.c. For any other:
 *
 *   for each block of pixels, group and range of filters, shared among the threads            dense.c
 *     stage the block's part of x as the kernel's A, with p in the pads                        staging.c
 *     for each set of panels, which stays in L2                                                filters.c
 *       for each band of pixels
 *         for each mr pixels and each panel: the microkernel of engine/gemm/offsets.h
 *         subtract the zero points, scale, and store                                           requantize.c
 *
 * Without VNNI, constant 3x3 filters of stride 1 get a whole block's sums from winograd.c, before the loop
 * over bands.
 *
 * As in the gemm, x is packed as u8 and w as i8, and p and q are shifted to match. */
#ifndef CPU_SIMD_CONV_INTEGER_H
#define CPU_SIMD_CONV_INTEGER_H

#include "../../../engine/gemm/offsets.h"
#include "../../../engine/gemm/spills.h"
#include "../../../engine/window/window.h"

enum { X_ZERO_POINT = 2, W_ZERO_POINT, SCALE, Y_ZERO_POINT, INTEGER_BIAS };

/* ---- filters.c. The form is that of prepacked weights, with a matrix for each group and with
 * k = (kh, kw, c / 4). Winograd's U may follow. ---- */

typedef struct integer_form {
    weights_format panels;
    weights_format transformed; /* U, with k = (point, c / 2). It has no kernel if the form has no U. */
    int64_t transformed_offset, bytes;
} integer_form;

#define integer_form_of PER_ISA(integer_form_of)
integer_form integer_form_of(const tn_tensor *w, int64_t groups, bool has_spills, bool has_winograd);

#define pack_integer_form PER_ISA(pack_integer_form)
void pack_integer_form(const tn_host *host, const tn_tensor *w, const integer_form *form, char *memory);

/* For a constant w. */
#define use_integer_form PER_ISA(use_integer_form)
tn_status use_integer_form(tn_prepared *prepared, const integer_form *form);

/* ---- staging.c ---- */

/* Along one axis, a block's tap t of window i is the staged pixel i window_step + t tap_step. The staged
 * pixels are a stretch of x. Where that would take more, as with a large stride or dilation, they are those
 * of one tap after those of another. */
typedef struct staged_axis {
    int64_t windows; /* Of the largest block. */
    int64_t length, window_step, tap_step;
    bool is_by_taps;
} staged_axis;

#define staged_axis_of PER_ISA(staged_axis_of)
staged_axis staged_axis_of(const tn_window_axis *axis, int64_t windows);

typedef struct integer_plan {
    integer_form form;
    int64_t form_offset; /* In the workspace, or -1 if w is a constant. */
    staged_axis down, across;
    int64_t pixel_k; /* The k that one pixel's channels take. */
    int64_t row_blocks, column_blocks, filter_ranges;
    int64_t set_filters; /* In a set of panels. */
    task_split tasks;
    task_memory memory;
    struct {
        int64_t raw, staged, table, terms, c;
        int64_t v, m; /* For Winograd. */
    } offsets;
} integer_plan;

/* The block's channel is the first of a group in x. `raw` has room for a staged row of bytes. */
#define stage_block PER_ISA(stage_block)
void stage_block(const tn_call *call, const gemm_kernel *kernel, const window_block *block, char *raw,
                 row_view staged);

/* ---- winograd.c ---- */

/* The side of a tile of y, and the points of a transformed tile. */
enum { INTEGER_TILE = 2, INTEGER_POINTS = 16 };

static inline bool uses_winograd(const integer_plan *plan) {
    return plan->form.transformed.kernel != NULL;
}

#define suits_integer_winograd PER_ISA(suits_integer_winograd)
bool suits_integer_winograd(const window_shape *shape);

/* From the form's panels, which have no spills, to its U. */
#define transform_integer_filters PER_ISA(transform_integer_filters)
void transform_integer_filters(const tn_host *host, const integer_form *form, char *memory);

/* One block of pixels, and a task's buffers for it. */
typedef struct integer_tiles {
    const integer_plan *plan;
    const char *form;
    const window_block *block;
    char *memory;
} integer_tiles;

#define reserve_integer_tiles PER_ISA(reserve_integer_tiles)
void reserve_integer_tiles(integer_plan *plan);

/* From the block as pmaddwd's kernel stages it, with whole tiles, to V. */
#define transform_staged PER_ISA(transform_staged)
void transform_staged(const integer_tiles *tiles, row_view staged);

/* From V to sum(x w), for nc filters from n0 on. `c` has a row for each of the block's pixels. */
#define multiply_tiles PER_ISA(multiply_tiles)
void multiply_tiles(const integer_tiles *tiles, int64_t n0, int64_t nc, row_view c);

/* ---- requantize.c ---- */

/* What turns a filter's sum into y. Each list has an entry for every filter, and a vector to spare. */
typedef struct filter_terms {
    uint32_t *offsets, *w_zeros;
    float *scales, *biases;
    bool are_small; /* For any sum, sum scale + bias is a number that fits i32. */
} filter_terms;

static inline int64_t filter_terms_bytes(int64_t filters) {
    return 4 * (filters + LANES32) * (int64_t)sizeof(float);
}

/* The offsets get only an i32 bias, and w_zeros the zero points as they are given. */
#define read_filter_terms PER_ISA(read_filter_terms)
filter_terms read_filter_terms(const tn_call *call, char *memory);

/* Takes the sums of a run of pixels into y. `acc` has a row of i32 for each pixel, with room for whole
 * vectors and SPARE_ROWS more rows, and is overwritten. */
enum { SPARE_ROWS = 3 };
#define store_sums PER_ISA(store_sums)
void store_sums(const tn_call *call, const filter_terms *terms, const window_block *run, row_view acc);

/* ---- dense.c ---- */

struct conv_plan;
#define prepare_dense_integer PER_ISA(prepare_dense_integer)
tn_status prepare_dense_integer(const tn_call *call, tn_prepared *prepared, struct conv_plan *conv);

#endif

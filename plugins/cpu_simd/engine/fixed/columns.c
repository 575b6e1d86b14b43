/* From one chunk of B in f32 to fixed point. B is read twice: for the balance, and to be rounded.
 *
 * The balance of a k is the RMS of its row, once each column has been divided by its largest magnitude. So an
 * outlying column does not decide it. It is never so small that a balanced element would exceed the chunk's
 * largest, which keeps the declared bound. */
#include "../gemm/pack.h"
#include "scales.h"

/* A row of zeros gets this balance. */
#define MIN_BALANCE 0x1p-60F

/* A vector of columns, with a row for each k. */
typedef struct column_vector {
    row_view values;
    int64_t first, columns, depth;
} column_vector;

typedef void (*column_fn)(void *state, const column_vector *vector);

ALWAYS_INLINE void for_each_vector(const fixed_format *format, const panel_source *source, int64_t chunk,
                                   column_fn visit, void *state) {
    enum { LINE_COLUMNS = CACHE_LINE / sizeof(float) };
    _Alignas(CACHE_LINE) char buffer[MAX_CHUNK_DEPTH * CACHE_LINE];
    const int64_t n = format->panels.n, step = min(format->panels.kernel->nr, LINE_COLUMNS);
    gemm_block block = {.matrix = source->matrix,
                        .k0 = chunk / format->chunks * format->depth + chunk_start(format, chunk),
                        .kc = chunk_length(format, chunk)};

    for (; block.n0 < n; block.n0 += step) {
        block.nc = min(n - block.n0, step);
        b_view panel = source->pack_b(source->state, &block, buffer);
        for (int64_t done = 0; done < block.nc; done += LANES32) {
            column_vector vector = {
                .values = {.data = (char *)panel.data + done * sizeof(float), .stride = panel.k_stride},
                .first = block.n0 + done,
                .columns = min(block.nc - done, LANES32),
                .depth = block.kc};
            visit(state, &vector);
        }
    }
}

b_view block_of_panels(const void *state, const gemm_block *block, UNUSED char *buffer) {
    b_view panels = *(const b_view *)state;
    const int64_t offset = block->n0 * (int64_t)sizeof(float);
    panels.data += offset / NR_BYTES * panels.panel_stride + offset % NR_BYTES;
    panels.data += block->k0 * panels.k_stride;
    return panels;
}

/* ---- The balance ---- */

/* Of each k, lane by lane. */
typedef struct row_statistics {
    vf32 squares[MAX_CHUNK_DEPTH], max[MAX_CHUNK_DEPTH];
    vf32 max_of_all;
} row_statistics;

/* 0 for a NaN, an infinity or a padding lane. `limits` has infinity's bits in the lanes of columns. */
ALWAYS_INLINE vf32 finite_magnitudes(const char *values, vi32 limits) {
    vi32 bits = (vi32)load(values) & INT32_MAX;
    return (vf32)(bits & (bits < limits));
}

static void add_statistics(void *state, const column_vector *vector) {
    row_statistics *rows = state;
    const row_view values = vector->values;
    const int64_t depth = vector->depth;
    const vi32 limits = (vi32)SPLAT(vf32, INFINITY) & (LANE_NUMBERS(vi32) < (int32_t)vector->columns);

    vf32 column_max = SPLAT(vf32, FLT_MIN);
    for (int64_t k = 0; k < depth; k++)
        column_max = max_f32(column_max, finite_magnitudes(from_row(values, k).data, limits));
    rows->max_of_all = max_f32(rows->max_of_all, column_max);

    const vf32 inverse = 1 / column_max;
    for (int64_t k = 0; k < depth; k++) {
        vf32 magnitudes = finite_magnitudes(from_row(values, k).data, limits);
        vf32 shares = magnitudes * inverse;
        rows->squares[k] = madd_f32(shares, shares, rows->squares[k]);
        rows->max[k] = max_f32(rows->max[k], magnitudes);
    }
}

static void find_balance(const fixed_format *format, const panel_source *source, int64_t chunk,
                         float *balance) {
    row_statistics rows;
    memset(rows.squares, 0, (size_t)format->chunk_depth * sizeof(vf32));
    memset(rows.max, 0, (size_t)format->chunk_depth * sizeof(vf32));
    rows.max_of_all = (vf32){0};
    for_each_vector(format, source, chunk, add_statistics, &rows);

    float largest = 0;
    for (int lane = 0; lane < LANES32; lane++)
        largest = fmaxf(largest, rows.max_of_all[lane]);

    for (int64_t k = 0; k < format->chunk_depth; k += LANES32) {
        vf32 rms = sqrt_f32(fold_each((vu8 *)&rows.squares[k]).sum / (float)format->panels.n);
        vf32 least = max_f32(fold_each((vu8 *)&rows.max[k]).max / largest, SPLAT(vf32, MIN_BALANCE));
        store(balance + k, (vu8)max_f32(rms, least));
    }
}

/* ---- Rounding ---- */

typedef struct column_rounding {
    const fixed_format *format;
    b_view target;                  /* From the chunk's first k. */
    float factors[MAX_CHUNK_DEPTH]; /* The inverse of the balance. */
} column_rounding;

/* Zeros past the last k. */
ALWAYS_INLINE vf32 balanced_row(const column_vector *vector, const float *factors, int64_t k) {
    return k < vector->depth ? (vf32)load(from_row(vector->values, k).data) * factors[k] : (vf32){0};
}

static void round_columns(void *state, const column_vector *given) {
    const column_rounding *job = state;
    const column_vector vector = *given;
    lane_totals squares = {.sum = SPLAT(vf32, SQUARES_START)};
    for (int64_t k = 0; k < vector.depth; k += 2) {
        vf32 even = balanced_row(&vector, job->factors, k), odd = balanced_row(&vector, job->factors, k + 1);
        vf32 both = madd_f32(even, even, madd_f32(odd, odd, SPLAT(vf32, SQUARES_START)));
        squares.sum += both;
        squares.max = max_f32(squares.max, both);
    }

    balanced_lines lines = {.elements = transposed(tile_of_rows(vector.values, sizeof(float))),
                            .factors = {.data = (char *)job->factors},
                            .lines = vector.columns,
                            .depth = vector.depth};
    const vf32 scales = scales_of(&lines, squares);
    const vf32 inverses = inverse_scales(scales);

    const int64_t nr = job->format->panels.kernel->nr, k_stride = job->target.k_stride;
    char *pairs = (char *)job->target.data + vector.first / nr * job->target.panel_stride +
                  vector.first % nr * (int64_t)sizeof(float);
    for (int64_t unit = 0; unit < job->format->chunk_depth; unit += CHUNK_DEPTH_UNIT)
        for (int64_t k = unit; k < unit + LANES32; k++, pairs += k_stride)
            store(pairs, round_to_pairs(balanced_row(&vector, job->factors, k),
                                        balanced_row(&vector, job->factors, k + LANES32), inverses));
    store(pairs, (vu8)scales);
}

void pack_fixed_chunk(const fixed_format *format, const panel_source *source, int64_t chunk, char *b) {
    float *balance = balance_of(format, b, chunk);
    find_balance(format, source, chunk, balance);

    const weights_format *panels = &format->panels;
    column_rounding job = {
        .format = format,
        .target = packed_b_view(panels->kernel, panels->k, panels->n, b + format->panels_offset)};
    job.target.data += chunk * chunk_panel_k(format) * job.target.k_stride;
#pragma omp simd
    for (int64_t k = 0; k < format->chunk_depth; k++)
        job.factors[k] = 1 / balance[k];
    for_each_vector(format, source, chunk, round_columns, &job);
}

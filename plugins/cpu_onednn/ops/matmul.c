/* matmul and matmul_integer. Each matrix of the output is cut into tiles, which the host's threads share out,
 * and a tile is one primitive on one thread. oneDNN's own threading is not used: it leaves work undone when
 * OpenMP gives a smaller team than it asked for, and hangs after a fork. */
#include <tenon/kernel/axes.h>
#include <tenon/kernel/convert.h>

#include "../engine/primitive.h"
#include "matmul_tiling.h"

/* With a u8 a, the sum must not leave i32, where oneDNN would saturate. With an i8 one it passes through f32,
 * so it must stay within 2^24. */
enum { LONGEST_U8_SUM = 1 << 16, LONGEST_I8_SUM = 1 << 10 };

/* The primitive for tiles of one shape. */
typedef struct tile_product {
    layout layouts[MATMUL_OPERANDS];
    primitive product;
} tile_product;

typedef struct matmul_plan {
    tn_product axes;
    matmul_tiling tiling;
    tile_product kinds[2][2]; /* By whether a tile is short of rows, and of columns. */
    int64_t scratch_bytes;
} matmul_plan;

/* False if oneDNN cannot address the matrix. */
static bool matrix_layout(layout *matrix, tn_dtype dtype, int64_t rows, int64_t columns,
                          tn_matrix_strides strides, bool may_transpose) {
    int64_t size = tn_dtype_size(dtype);
    int64_t row_pitch = tn_row_pitch(rows, columns, strides.row, strides.column, size);
    int64_t column_pitch = tn_row_pitch(columns, rows, strides.column, strides.row, size);
    *matrix = (layout){.type = type_of(dtype), .rank = 2, .shape = {rows, columns}, .strides = {1, 1}};
    if (row_pitch)
        matrix->strides[0] = row_pitch;
    else if (column_pitch && may_transpose)
        matrix->strides[1] = column_pitch;
    else
        return false;
    /* oneDNN's kernels hold some offsets in 32 bits. */
    return rows * matrix->strides[0] + columns * matrix->strides[1] < INT32_MAX / 4;
}

static dnnl_status_t describe(primitive_setup setup, const void *layouts, dnnl_primitive_desc_t *descriptor) {
    return compat_matmul(setup, layouts, descriptor);
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    matmul_plan *plan = memory;
    for (int short_rows = 0; short_rows < 2; short_rows++)
        for (int short_columns = 0; short_columns < 2; short_columns++)
            primitive_destroy(&plan->kinds[short_rows][short_columns].product);
}

static dnnl_status_t create_kind(const tn_call *call, tile_product *kind, const layout whole[MATMUL_OPERANDS],
                                 int64_t rows, int64_t columns) {
    memcpy(kind->layouts, whole, sizeof kind->layouts);
    kind->layouts[MATMUL_Y].shape[0] = rows;
    kind->layouts[MATMUL_A].shape[0] = rows;
    kind->layouts[MATMUL_Y].shape[1] = columns;
    kind->layouts[MATMUL_B].shape[1] = columns;
    return primitive_create(&kind->product, call->instance, 1, describe, kind->layouts);
}

static int distinct_lengths(axis_split split) {
    return split.last_length < split.length ? 2 : 1;
}

static dnnl_status_t create_kinds(const tn_call *call, matmul_plan *plan,
                                  const layout whole[MATMUL_OPERANDS]) {
    const matmul_tiling *tiling = &plan->tiling;
    const int64_t rows[] = {tiling->rows.length, tiling->rows.last_length};
    const int64_t columns[] = {tiling->columns.length, tiling->columns.last_length};
    dnnl_status_t status = dnnl_success;
    for (int short_rows = 0; short_rows < distinct_lengths(tiling->rows); short_rows++)
        for (int short_columns = 0; short_columns < distinct_lengths(tiling->columns); short_columns++) {
            tile_product *kind = &plan->kinds[short_rows][short_columns];
            THEN(status, create_kind(call, kind, whole, rows[short_rows], columns[short_columns]));
            if (kind->product.scratch_bytes > plan->scratch_bytes)
                plan->scratch_bytes = kind->product.scratch_bytes;
        }
    if (status != dnnl_success)
        release(call->host, call->instance, plan);
    return status;
}

static bool is_matmul_integer(const tn_call *call) {
    return call->input_count > 2;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *y = call->outputs[0];
    matmul_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    tn_product *axes = &plan->axes;
    tn_product_of(call, axes);
    if (axes->k == 0)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN does not write a product with an empty inner axis");
    int longest = a->dtype == TN_U8 ? LONGEST_U8_SUM : LONGEST_I8_SUM;
    if (is_matmul_integer(call) && (b->dtype != TN_I8 || axes->k > longest))
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN is exact only for an i8 b with at most %d rows",
                       longest);

    layout whole[MATMUL_OPERANDS];
    bool y_fits = matrix_layout(&whole[MATMUL_Y], y->dtype, axes->m, axes->n, axes->y, false);
    bool a_fits = matrix_layout(&whole[MATMUL_A], a->dtype, axes->m, axes->k, axes->a, true);
    bool b_fits = matrix_layout(&whole[MATMUL_B], b->dtype, axes->k, axes->n, axes->b, true);
    if (!y_fits || !a_fits || !b_fits)
        return tn_fail(
            call->host, TN_UNSUPPORTED,
            "oneDNN needs contiguous rows in y, and rows or columns in a and b, within 2^29 elements");

    int32_t threads = call->host->threads(call->host);
    plan->tiling = choose_tiling(axes, threads, a->dtype);
    dnnl_status_t creation = create_kinds(call, plan, whole);
    int32_t workers = plan->tiling.tasks > 1 ? threads : 1;
    prepared->workspace_size = (uint64_t)(plan->scratch_bytes * workers);
    return translate_status(call, creation, "matmul");
}

/* Where one tile lies. The offsets of the zero points are in bytes. */
typedef struct output_tile {
    const tile_product *kind;
    int64_t rows, columns;
    char *y;
    const char *a, *b;
    int64_t a_zero_offset, b_zero_offset;
} output_tile;

static output_tile tile_at(const tn_call *call, int64_t index) {
    const matmul_plan *plan = call->plan;
    const tn_product *axes = &plan->axes;
    const axis_split *rows = &plan->tiling.rows;
    const axis_split *columns = &plan->tiling.columns;
    int64_t matrix = index / columns->count / rows->count;
    int64_t top = index / columns->count % rows->count * rows->length;
    int64_t left = index % columns->count * columns->length;
    bool short_rows = top + rows->length > axes->m;
    bool short_columns = left + columns->length > axes->n;
    const tile_product *kind = &plan->kinds[short_rows][short_columns];
    int64_t offsets[TN_LOOP_OPERANDS], zeros[TN_LOOP_OPERANDS];
    tn_loop_offsets(&axes->batch, 0, matrix, offsets);
    tn_loop_offsets(&axes->zero_points, 0, matrix, zeros);
    return (output_tile){
        .kind = kind,
        .rows = kind->layouts[MATMUL_Y].shape[0],
        .columns = kind->layouts[MATMUL_Y].shape[1],
        .y = (char *)call->outputs[0]->data + offsets[0] + top * axes->y.row + left * axes->y.column,
        .a = (const char *)call->inputs[0]->data + offsets[1] + top * axes->a.row,
        .b = (const char *)call->inputs[1]->data + offsets[2] + left * axes->b.column,
        .a_zero_offset = zeros[1] + top * axes->a_zero_stride,
        .b_zero_offset = zeros[2] + left * axes->b_zero_stride,
    };
}

static uint32_t zero_point_at(const tn_tensor *zero_points, int64_t offset) {
    if (!zero_points)
        return 0;
    return (uint32_t)tn_load_integer((const char *)zero_points->data + offset, zero_points->dtype);
}

static uint32_t row_sum(const char *row, tn_dtype dtype, const tn_product *axes) {
    uint32_t sum = 0;
    for (int64_t inner = 0; inner < axes->k; inner++)
        sum += (uint32_t)tn_load_integer(row + inner * axes->a.column, dtype);
    return sum;
}

/* oneDNN applies zero points in f32, which is not exact. So they are taken off afterwards:
 * (a - p)(b - q) sums to ab - p sum(b) - q (sum(a) - k p). */
static void subtract_zero_points(const tn_call *call, const tn_product *axes, const output_tile *tile) {
    enum { BAND = 1024 };
    const tn_tensor *a_zero = call->inputs[2];
    const tn_tensor *b_zero = call->inputs[3];
    for (int64_t left = 0; left < tile->columns; left += BAND) {
        int64_t width = tile->columns - left;
        if (width > BAND)
            width = BAND;
        uint32_t b_sums[BAND] = {0};
        if (a_zero)
            for (int64_t inner = 0; inner < axes->k; inner++)
                for (int64_t i = 0; i < width; i++)
                    b_sums[i] += (uint32_t)(int8_t)tile->b[inner * axes->b.row + (left + i) * axes->b.column];
        uint32_t q[BAND];
        for (int64_t i = 0; i < width; i++)
            q[i] = zero_point_at(b_zero, tile->b_zero_offset + (left + i) * axes->b_zero_stride);

        for (int64_t row = 0; row < tile->rows; row++) {
            uint32_t p = zero_point_at(a_zero, tile->a_zero_offset + row * axes->a_zero_stride);
            uint32_t a_sum = 0 - (uint32_t)axes->k * p;
            if (b_zero)
                a_sum += row_sum(tile->a + row * axes->a.row, call->inputs[0]->dtype, axes);
            uint32_t *sums = (uint32_t *)(tile->y + row * axes->y.row) + left;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] -= p * b_sums[i] + q[i] * a_sum;
        }
    }
}

typedef struct matmul_job {
    const tn_call *call;
    _Atomic dnnl_status_t status;
} matmul_job;

static void multiply_tiles(void *state, int64_t task, int32_t worker) {
    matmul_job *job = state;
    const tn_call *call = job->call;
    const matmul_plan *plan = call->plan;
    const matmul_tiling *tiling = &plan->tiling;
    bool has_zero_points = is_matmul_integer(call) && (call->inputs[2] || call->inputs[3]);
    char *scratch = plan->scratch_bytes ? (char *)call->workspace + worker * plan->scratch_bytes : NULL;
    int64_t first = task * tiling->tiles_per_task;
    for (int64_t index = first; index < first + tiling->tiles_per_task && index < tiling->tiles; index++) {
        output_tile tile = tile_at(call, index);
        const layout *layouts = tile.kind->layouts;
        const argument arguments[] = {
            {.id = DNNL_ARG_DST, .tensor = &layouts[MATMUL_Y], .data = tile.y},
            {.id = DNNL_ARG_SRC, .tensor = &layouts[MATMUL_A], .data = tile.a},
            {.id = DNNL_ARG_WEIGHTS, .tensor = &layouts[MATMUL_B], .data = tile.b},
            {0},
        };
        dnnl_status_t status = primitive_execute(&tile.kind->product, arguments, scratch);
        if (status != dnnl_success)
            job->status = status;
        if (has_zero_points)
            subtract_zero_points(call, &plan->axes, &tile);
    }
}

static tn_status run(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    matmul_job job = {.call = call, .status = dnnl_success};
    if (plan->tiling.tasks == 1)
        multiply_tiles(&job, 0, 0);
    else
        call->host->parallel_for(call->host, plan->tiling.tasks, multiply_tiles, &job);
    return translate_status(call, job.status, "matmul");
}

ONEDNN_KERNEL(matmul, TN_BF16, TN_F32);
ONEDNN_KERNEL(matmul_integer, TN_I8, TN_U8);

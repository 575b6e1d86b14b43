/* matmul and matmul_integer. Each matrix of the output is cut into tiles, which the host's threads share out,
 * and a tile is one primitive on one thread. oneDNN's own threading is not used: it leaves work undone when
 * OpenMP gives a smaller team than it asked for, and hangs after a fork. */
#include <tenon/kernel/axes.h>
#include <tenon/kernel/convert.h>

#include "../engine/primitive.h"

/* With a u8 a, the sum must not leave i32, where oneDNN would saturate. With an i8 one it passes through f32,
 * so it must stay within 2^24. */
enum { LONGEST_U8_SUM = 1 << 16, LONGEST_I8_SUM = 1 << 10 };

/* Roughly the multiplications that repay a task, and what starting a primitive costs in them. */
enum { TASK_WORK = 1 << 19, PRIMITIVE_WORK = 1 << 16 };

/* Tiles start on multiples of these, which suit the register blocks of oneDNN's kernels. */
enum { ROW_UNIT = 16, COLUMN_UNIT = 64 };

/* An axis in `count` pieces of `length`, but for the last. */
typedef struct cut {
    int64_t count, length, last_length;
} cut;

typedef struct tile_product {
    form forms[3]; /* y, a and b. */
    primitive product;
} tile_product;

typedef struct plan {
    tn_product axes;
    cut rows, columns;
    tile_product kinds[2][2]; /* By whether a tile is short of rows, and of columns. */
    int64_t tiles, tiles_per_task, scratch_bytes;
} plan;

static bool plain_form(form *to, tn_dtype dtype, int64_t rows, int64_t columns, tn_matrix_strides strides,
                       bool may_transpose) {
    int64_t by_rows = tn_row_pitch(rows, columns, strides.row, strides.column, tn_dtype_size(dtype));
    int64_t by_columns =
        may_transpose ? tn_row_pitch(columns, rows, strides.column, strides.row, tn_dtype_size(dtype)) : 0;
    *to = (form){.type = type_of(dtype),
                 .rank = 2,
                 .shape = {rows, columns},
                 .strides = {by_rows ? by_rows : 1, by_rows ? 1 : by_columns}};
    /* oneDNN's kernels hold some offsets in 32 bits. */
    return (by_rows || by_columns) && rows * to->strides[0] + columns * to->strides[1] < INT32_MAX / 4;
}

static dnnl_status_t describe(recipe with, const void *what, dnnl_primitive_desc_t *made) {
    return compat_matmul(with, what, made);
}

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static cut cut_into(int64_t length, int64_t pieces, int64_t unit) {
    int64_t piece = divide_up(divide_up(length, pieces), unit) * unit;
    if (piece > length)
        piece = length;
    int64_t count = divide_up(length, piece);
    return (cut){.count = count, .length = piece, .last_length = length - (count - 1) * piece};
}

/* As many tiles of each matrix as keep the threads evenly busy, if the work repays them. */
static int64_t tiles_per_matrix(const tn_product *axes, int64_t threads) {
    enum { AMPLE_TILES_PER_THREAD = 4 };
    int64_t matrices = tn_loop_count(&axes->batch, 0), tiles = 1;
    while (tiles * matrices % threads != 0 && tiles * matrices < AMPLE_TILES_PER_THREAD * threads)
        tiles++;
    int64_t affordable = divide_up(axes->m * axes->n * axes->k, TASK_WORK);
    return tiles < affordable ? tiles : affordable;
}

/* oneDNN's fastest 8-bit and bf16 kernels take only tiles of whole rows. Its others take this much longer. */
static int64_t part_row_percent(tn_dtype dtype) {
    if (tn_dtype_is_integer(dtype))
        return 300;
    return dtype == TN_BF16 ? 140 : 100;
}

/* For each step along the inner axis: the arithmetic, and reading the tile's rows of a and columns of b. */
static int64_t tile_cost(cut rows, cut columns, tn_dtype dtype) {
    enum { READ_COST = 32 };
    int64_t arithmetic = rows.length * columns.length;
    if (columns.count > 1)
        arithmetic = arithmetic * part_row_percent(dtype) / 100;
    return arithmetic + READ_COST * (rows.length + columns.length);
}

static void choose_tiles(plan *made, int64_t threads, tn_dtype dtype) {
    const tn_product *axes = &made->axes;
    int64_t tiles = tiles_per_matrix(axes, threads), best_cost = INT64_MAX;
    for (int64_t bands = 1; bands <= tiles; bands++) {
        cut rows = cut_into(axes->m, bands, ROW_UNIT);
        cut columns = cut_into(axes->n, tiles / bands, COLUMN_UNIT);
        int64_t cost = tile_cost(rows, columns, dtype);
        if (cost < best_cost) {
            best_cost = cost;
            made->rows = rows;
            made->columns = columns;
        }
    }
    made->tiles = tn_loop_count(&axes->batch, 0) * made->rows.count * made->columns.count;
    made->tiles_per_task =
        divide_up(TASK_WORK, made->rows.length * made->columns.length * axes->k + PRIMITIVE_WORK);
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    plan *made = memory;
    for (int kind = 0; kind < 4; kind++)
        primitive_destroy(&made->kinds[kind / 2][kind % 2].product);
}

static dnnl_status_t create_kinds(const tn_call *call, plan *made, const form whole[3]) {
    const int64_t rows[] = {made->rows.length, made->rows.last_length};
    const int64_t columns[] = {made->columns.length, made->columns.last_length};
    dnnl_status_t status = dnnl_success;
    for (int short_rows = 0; short_rows <= (rows[1] < rows[0]); short_rows++)
        for (int short_columns = 0; short_columns <= (columns[1] < columns[0]); short_columns++) {
            tile_product *kind = &made->kinds[short_rows][short_columns];
            memcpy(kind->forms, whole, sizeof kind->forms);
            kind->forms[0].shape[0] = kind->forms[1].shape[0] = rows[short_rows];
            kind->forms[0].shape[1] = kind->forms[2].shape[1] = columns[short_columns];
            THEN(status, primitive_create(&kind->product, call->instance, 1, describe, kind->forms));
            if (kind->product.scratch_bytes > made->scratch_bytes)
                made->scratch_bytes = kind->product.scratch_bytes;
        }
    if (status != dnnl_success)
        release(call->host, call->instance, made);
    return status;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    plan *made = prepared->allocate_plan(prepared, sizeof *made);
    if (!made)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    tn_product *axes = &made->axes;
    tn_product_of(call, axes);
    if (axes->k == 0)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN does not write a product with an empty inner axis");
    int longest = call->inputs[0]->dtype == TN_U8 ? LONGEST_U8_SUM : LONGEST_I8_SUM;
    if (call->input_count > 2 && (call->inputs[1]->dtype != TN_I8 || axes->k > longest))
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN is exact only for an i8 b with at most %d rows",
                       longest);
    form whole[3];
    if (!plain_form(&whole[0], call->outputs[0]->dtype, axes->m, axes->n, axes->y, false) ||
        !plain_form(&whole[1], call->inputs[0]->dtype, axes->m, axes->k, axes->a, true) ||
        !plain_form(&whole[2], call->inputs[1]->dtype, axes->k, axes->n, axes->b, true))
        return tn_fail(
            call->host, TN_UNSUPPORTED,
            "oneDNN needs contiguous rows in y, and rows or columns in a and b, within 2^29 elements");
    int32_t threads = call->host->threads(call->host);
    choose_tiles(made, threads, call->inputs[0]->dtype);
    tn_status status = translate(call, create_kinds(call, made, whole), "matmul");
    int32_t workers = made->tiles > made->tiles_per_task ? threads : 1;
    prepared->workspace_size = (uint64_t)(made->scratch_bytes * workers);
    return status;
}

/* Where one tile lies. The offsets of the zero points are in bytes. */
typedef struct tile {
    const tile_product *kind;
    int64_t rows, columns;
    char *y;
    const char *a, *b;
    int64_t a_zero_offset, b_zero_offset;
} tile;

static tile tile_at(const tn_call *call, int64_t index) {
    const plan *made = call->plan;
    const tn_product *axes = &made->axes;
    int64_t matrix = index / made->columns.count / made->rows.count;
    int64_t top = index / made->columns.count % made->rows.count * made->rows.length;
    int64_t left = index % made->columns.count * made->columns.length;
    const tile_product *kind =
        &made->kinds[top + made->rows.length > axes->m][left + made->columns.length > axes->n];
    int64_t offsets[TN_LOOP_OPERANDS], zeros[TN_LOOP_OPERANDS];
    tn_loop_offsets(&axes->batch, 0, matrix, offsets);
    tn_loop_offsets(&axes->zero_points, 0, matrix, zeros);
    return (tile){
        .kind = kind,
        .rows = kind->forms[0].shape[0],
        .columns = kind->forms[0].shape[1],
        .y = (char *)call->outputs[0]->data + offsets[0] + top * axes->y.row + left * axes->y.column,
        .a = (const char *)call->inputs[0]->data + offsets[1] + top * axes->a.row,
        .b = (const char *)call->inputs[1]->data + offsets[2] + left * axes->b.column,
        .a_zero_offset = zeros[1] + top * axes->a_zero_stride,
        .b_zero_offset = zeros[2] + left * axes->b_zero_stride,
    };
}

static uint32_t zero_at(const tn_tensor *zero, int64_t offset) {
    return zero ? (uint32_t)tn_load_integer((const char *)zero->data + offset, zero->dtype) : 0;
}

/* oneDNN applies zero points in f32, which is not exact. So they are taken off afterwards:
 * (a - p)(b - q) sums to ab - p sum(b) - q (sum(a) - k p). */
static void subtract_zero_points(const tn_call *call, const tn_product *axes, const tile *part) {
    enum { BAND = 1024 };
    const tn_tensor *a_zero = call->inputs[2], *b_zero = call->inputs[3];
    for (int64_t left = 0; left < part->columns; left += BAND) {
        int64_t width = part->columns - left < BAND ? part->columns - left : BAND;
        uint32_t b_sums[BAND] = {0}, q[BAND];
        for (int64_t inner = 0; a_zero && inner < axes->k; inner++)
            for (int64_t i = 0; i < width; i++)
                b_sums[i] += (uint32_t)(int8_t)part->b[inner * axes->b.row + (left + i) * axes->b.column];
        for (int64_t i = 0; i < width; i++)
            q[i] = zero_at(b_zero, part->b_zero_offset + (left + i) * axes->b_zero_stride);
        for (int64_t row = 0; row < part->rows; row++) {
            uint32_t p = zero_at(a_zero, part->a_zero_offset + row * axes->a_zero_stride);
            uint32_t a_sum = 0 - (uint32_t)axes->k * p;
            for (int64_t inner = 0; b_zero && inner < axes->k; inner++)
                a_sum += (uint32_t)tn_load_integer(part->a + row * axes->a.row + inner * axes->a.column,
                                                   call->inputs[0]->dtype);
            uint32_t *sums = (uint32_t *)(part->y + row * axes->y.row) + left;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] -= p * b_sums[i] + q[i] * a_sum;
        }
    }
}

typedef struct job {
    const tn_call *call;
    _Atomic dnnl_status_t status;
} job;

static void multiply_tiles(void *state, int64_t task, int32_t worker) {
    job *work = state;
    const tn_call *call = work->call;
    const plan *made = call->plan;
    char *scratch = made->scratch_bytes ? (char *)call->workspace + worker * made->scratch_bytes : NULL;
    int64_t first = task * made->tiles_per_task;
    for (int64_t index = first; index < first + made->tiles_per_task && index < made->tiles; index++) {
        tile part = tile_at(call, index);
        const argument arguments[] = {{DNNL_ARG_DST, &part.kind->forms[0], part.y},
                                      {DNNL_ARG_SRC, &part.kind->forms[1], part.a},
                                      {DNNL_ARG_WEIGHTS, &part.kind->forms[2], part.b},
                                      {0}};
        dnnl_status_t status = primitive_execute(&part.kind->product, arguments, scratch);
        if (status != dnnl_success)
            work->status = status;
        if (call->input_count > 2 && (call->inputs[2] || call->inputs[3]))
            subtract_zero_points(call, &made->axes, &part);
    }
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    job work = {.call = call, .status = dnnl_success};
    int64_t tasks = divide_up(made->tiles, made->tiles_per_task);
    if (tasks == 1)
        multiply_tiles(&work, 0, 0);
    else
        call->host->parallel_for(call->host, tasks, multiply_tiles, &work);
    return translate(call, work.status, "matmul");
}

ONEDNN_KERNEL(matmul, TN_BF16, TN_F32);
ONEDNN_KERNEL(matmul_integer, TN_I8, TN_U8);

/* matmul:         y = a b
 * matmul_integer: y = (a - a_zero_point) (b - b_zero_point)
 * linear:         y = activation(a b + bias) + residual
 *
 *     for each tile of each matrix of y, shared out between the host's threads:
 *         y_tile = a[the tile's rows, :] b[:, the tile's columns], by one oneDNN primitive on one thread
 *         the epilogue: infinite tails, zero points, bias, activation and residual
 *
 * oneDNN's threading is not used: it leaves work undone when OpenMP gives a smaller team than oneDNN asked
 * for, and it hangs after a fork. */
#include "../engine/epilogue.h"
#include "../engine/weights.h"
#include "matmul_odd_tail.h"
#include "matmul_weights.h"
#include "matmul_zero_points.h"

/* The longest k at which oneDNN is exact. With a u8 a, the sum must not leave i32, where oneDNN would
 * saturate. With an i8 a, the sum passes through f32, and so must stay within 2^24. */
enum { MAX_U8_K = 1 << 16, MAX_I8_K = 1 << 10 };

/* The inputs after a and b. */
enum { A_ZERO_POINT = 2, B_ZERO_POINT = 3 };
enum { LINEAR_BIAS = 2, LINEAR_RESIDUAL = 3 };

/* The primitive for tiles of one shape. */
typedef struct tile_primitive {
    memory_desc layouts[MATMUL_OPERANDS];
    primitive gemm;
} tile_primitive;

typedef struct matmul_plan {
    tn_product axes;
    matmul_tiling tiling;
    tile_primitive kinds[2][2]; /* By whether a tile is short of rows, and of columns. */
    bool is_packed;
    packed_weights weights;
    tn_loop linear_rows; /* Over y, the bias and the residual. */

    /* Each worker has a scratchpad, and then room for a dense tile of y if the tile's rows are not adjacent
     * in y. oneDNN's kernels for packed weights write only dense tiles. */
    int64_t scratch_bytes, tile_bytes;
} matmul_plan;

/* False if oneDNN cannot address the matrix. */
static bool matrix_layout(memory_desc *matrix, tn_dtype dtype, int64_t rows, int64_t columns,
                          tn_matrix_strides strides, bool may_transpose) {
    int64_t size = tn_dtype_size(dtype);
    int64_t row_pitch = tn_row_pitch(rows, columns, strides.row, strides.column, size);
    int64_t column_pitch = tn_row_pitch(columns, rows, strides.column, strides.row, size);

    *matrix = (memory_desc){.type = type_of(dtype), .rank = 2, .shape = {rows, columns}, .strides = {1, 1}};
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
            primitive_destroy(&plan->kinds[short_rows][short_columns].gemm);
    weights_destroy(&plan->weights);
}

static dnnl_status_t create_kind(const tn_call *call, const matmul_plan *plan, tile_primitive *kind,
                                 const memory_desc whole[MATMUL_OPERANDS], int64_t rows, int64_t columns) {
    memcpy(kind->layouts, whole, sizeof kind->layouts);
    kind->layouts[MATMUL_Y].shape[0] = rows;
    kind->layouts[MATMUL_A].shape[0] = rows;
    kind->layouts[MATMUL_Y].shape[1] = columns;
    kind->layouts[MATMUL_B].shape[1] = columns;

    if (plan->is_packed)
        kind->layouts[MATMUL_B] = chosen_layout(&plan->weights.typical[columns < plan->tiling.columns.length],
                                                dnnl_query_weights_md);
    if (plan->tile_bytes)
        kind->layouts[MATMUL_Y].strides[0] = columns;
    return primitive_create(&kind->gemm, call->instance, 1, describe, kind->layouts);
}

static dnnl_status_t create_kinds(const tn_call *call, matmul_plan *plan,
                                  const memory_desc whole[MATMUL_OPERANDS]) {
    const matmul_tiling *tiling = &plan->tiling;
    const int64_t rows[] = {tiling->rows.length, tiling->rows.last_length};
    const int64_t columns[] = {tiling->columns.length, tiling->columns.last_length};

    dnnl_status_t status = dnnl_success;
    for (int short_rows = 0; short_rows < distinct_lengths(tiling->rows); short_rows++)
        for (int short_columns = 0; short_columns < distinct_lengths(tiling->columns); short_columns++) {
            tile_primitive *kind = &plan->kinds[short_rows][short_columns];
            THEN(status, create_kind(call, plan, kind, whole, rows[short_rows], columns[short_columns]));
            if (kind->gemm.scratch_bytes > plan->scratch_bytes)
                plan->scratch_bytes = kind->gemm.scratch_bytes;
        }
    return status;
}

static bool is_matmul_integer(const tn_call *call) {
    return is_operator(call, "matmul_integer");
}

static bool is_linear(const tn_call *call) {
    return is_operator(call, "linear");
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    const matmul_plan *plan = call->plan;
    return translate_status(call, weights_pack(&plan->weights, call->inputs[form->input], memory), "reorder");
}

/* oneDNN's kernels for packed weights take only a dense a. */
static bool can_pack(const tn_prepared *prepared, const tn_product *axes,
                     const memory_desc whole[MATMUL_OPERANDS]) {
    for (int32_t axis = 0; axis < axes->batch.rank; axis++)
        if (axes->batch.axes[axis].stride[MATMUL_B] != 0)
            return false;
    const memory_desc *a = &whole[MATMUL_A];
    return tn_input_is_constant(prepared, 1) && a->strides[0] == axes->k && a->strides[1] == 1;
}

static dnnl_status_t create_for_packed(const tn_call *call, matmul_plan *plan,
                                       const memory_desc whole[MATMUL_OPERANDS]) {
    dnnl_status_t status = weights_describe(&plan->weights, call->instance, whole);
    plan->tiling = tiling_for_panels(&plan->axes, call->host->threads(call->host), plan->weights.panels);
    if (whole[MATMUL_Y].strides[0] != plan->tiling.columns.length) {
        int64_t elements = plan->tiling.rows.length * plan->tiling.columns.length;
        plan->tile_bytes = whole_cache_lines(elements * tn_dtype_size(call->outputs[0]->dtype));
    }
    THEN(status, create_kinds(call, plan, whole));
    return status;
}

/* Where oneDNN cannot pack a constant, it is read like any other b. */
static dnnl_status_t create_primitives(const tn_call *call, matmul_plan *plan,
                                       const memory_desc whole[MATMUL_OPERANDS]) {
    if (plan->is_packed) {
        dnnl_status_t status = create_for_packed(call, plan, whole);
        if (status != dnnl_unimplemented)
            return status;
        release(call->host, call->instance, plan);
        *plan = (matmul_plan){.axes = plan->axes};
    }
    plan->tiling = choose_tiling(&plan->axes, call->host->threads(call->host), call->inputs[0]->dtype);
    return create_kinds(call, plan, whole);
}

/* Thin and small products are limited by memory or by setting up, where cpu_simd is faster. */
static tn_status check_matrix_work(const tn_call *call, const tn_product *axes, bool is_packed) {
    enum { MIN_M = 16, MIN_UNPACKED_INTEGER_M = 64, MIN_N = 16, MIN_K = 32, MIN_WORK = 1 << 18 };
    bool is_bf16 = call->inputs[0]->dtype == TN_BF16;
    bool has_instructions = is_matmul_integer(call) ? has_amx() : is_bf16 && has_bf16();
    if (!has_instructions)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN has no bf16 or AMX instruction for this dtype on this CPU");

    int64_t min_rows = is_bf16 || is_packed ? MIN_M : MIN_UNPACKED_INTEGER_M;
    double work = (double)axes->m * (double)axes->n * (double)axes->k;
    if (axes->m < min_rows || axes->n < MIN_N || axes->k < MIN_K || work < MIN_WORK)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "its matrix instructions gain nothing on so small or thin a product");
    if (is_matmul_integer(call) && call->inputs[A_ZERO_POINT] && !is_packed)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "a's zero point would cost more than AMX gains, unless b is a constant");
    return TN_OK;
}

static void describe_linear_rows(const tn_call *call, tn_loop *rows) {
    const tn_tensor *y = call->outputs[0];
    for (int32_t back = 1; back < y->rank; back++)
        tn_loop_add(rows, y->shape[y->rank - 1 - back], tn_broadcast_stride(y, back),
                    tn_broadcast_stride(call->inputs[LINEAR_BIAS], back),
                    tn_broadcast_stride(call->inputs[LINEAR_RESIDUAL], back), 0);
    tn_loop_merge(rows);
}

/* Fills the layouts of one whole matrix of each operand, or refuses a product that oneDNN cannot do exactly.
 */
static tn_status describe_matrices(const tn_call *call, const tn_product *axes,
                                   memory_desc whole[MATMUL_OPERANDS]) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *y = call->outputs[0];
    if (axes->k == 0)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN does not write a product with an empty inner axis");
    int max_k = a->dtype == TN_U8 ? MAX_U8_K : MAX_I8_K;
    if (is_matmul_integer(call) && (b->dtype != TN_I8 || axes->k > max_k))
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN is exact only for an i8 b with at most %d rows",
                       max_k);

    bool y_fits = matrix_layout(&whole[MATMUL_Y], y->dtype, axes->m, axes->n, axes->y, false);
    bool a_fits = matrix_layout(&whole[MATMUL_A], a->dtype, axes->m, axes->k, axes->a, true);
    bool b_fits = matrix_layout(&whole[MATMUL_B], b->dtype, axes->k, axes->n, axes->b, true);
    if (!y_fits || !a_fits || !b_fits)
        return tn_fail(
            call->host, TN_UNSUPPORTED,
            "oneDNN needs contiguous rows in y, and rows or columns in a and b, within 2^29 elements");
    return TN_OK;
}

static tn_status use_packed_b(const tn_call *call, tn_prepared *prepared, const packed_weights *weights) {
    /* The layout that oneDNN chooses depends on a's dtype too. */
    tn_form form = {.size = sizeof form,
                    .input = 1,
                    .name = call->inputs[0]->dtype == TN_I8 ? "panels for i8" : "panels",
                    .bytes = (uint64_t)weights->bytes,
                    .pack = pack};
    return prepared->use_form(prepared, &form);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    matmul_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    tn_product_of(call, &plan->axes);
    memory_desc whole[MATMUL_OPERANDS];
    tn_status status = describe_matrices(call, &plan->axes, whole);
    if (status != TN_OK)
        return status;

    plan->is_packed = can_pack(prepared, &plan->axes, whole);
    if (takes_only_matrix_work(call->host))
        status = check_matrix_work(call, &plan->axes, plan->is_packed);
    if (status == TN_OK)
        status = translate_status(call, create_primitives(call, plan, whole), "matmul");
    if (is_linear(call))
        describe_linear_rows(call, &plan->linear_rows);
    if (status == TN_OK && plan->is_packed)
        status = use_packed_b(call, prepared, &plan->weights);
    if (status != TN_OK)
        release(call->host, call->instance, plan);

    int32_t workers = plan->tiling.tasks > 1 ? call->host->threads(call->host) : 1;
    prepared->workspace_size = (uint64_t)((plan->scratch_bytes + plan->tile_bytes) * workers);
    return status;
}

static output_tile tile_at(const tn_call *call, int64_t index, const tile_primitive **kind) {
    const matmul_plan *plan = call->plan;
    const tn_product *axes = &plan->axes;
    const axis_split *rows = &plan->tiling.rows;
    const axis_split *columns = &plan->tiling.columns;

    int64_t matrix = index / columns->count / rows->count;
    int64_t top = index / columns->count % rows->count * rows->length;
    int64_t left = index % columns->count * columns->length;
    bool short_rows = top + rows->length > axes->m;
    bool short_columns = left + columns->length > axes->n;
    *kind = &plan->kinds[short_rows][short_columns];

    int64_t offsets[TN_LOOP_OPERANDS], zeros[TN_LOOP_OPERANDS];
    tn_loop_offsets(&axes->batch, 0, matrix, offsets);
    tn_loop_offsets(&axes->zero_points, 0, matrix, zeros);
    output_tile tile = {
        .first_row = matrix * axes->m + top,
        .first_column = left,
        .rows = short_rows ? rows->last_length : rows->length,
        .columns = short_columns ? columns->last_length : columns->length,
        .y = (char *)call->outputs[0]->data + offsets[0] + top * axes->y.row + left * axes->y.column,
        .a = (const char *)call->inputs[0]->data + offsets[1] + top * axes->a.row,
        .a_zero_offset = zeros[1] + top * axes->a_zero_stride,
        .b_zero_offset = zeros[2] + left * axes->b_zero_stride,
    };

    const char *b = call->inputs[1]->data;
    if (!plan->is_packed) {
        tile.b = b + offsets[2] + left * axes->b.column;
        return tile;
    }
    tile.b = b + index % columns->count * plan->weights.panel_bytes;
    if (is_matmul_integer(call))
        tile.b_sums = (const uint32_t *)(b + plan->weights.sums_offset) + left;
    return tile;
}

static void copy_dense_tile(const tn_call *call, const output_tile *tile, const char *dense) {
    const matmul_plan *plan = call->plan;
    int64_t row_bytes = tile->columns * tn_dtype_size(call->outputs[0]->dtype);
    for (int64_t row = 0; row < tile->rows; row++)
        memcpy(tile->y + row * plan->axes.y.row, dense + row * row_bytes, (size_t)row_bytes);
}

static void add_term(float *acc, const tn_tensor *term, int64_t row_offset, const output_tile *tile) {
    if (!term)
        return;
    int64_t stride = tn_broadcast_stride(term, 0);
    add_floats(acc, (const char *)term->data + row_offset + tile->first_column * stride, stride,
               tile->columns);
}

static void linear_epilogue(const tn_call *call, const output_tile *tile) {
    const matmul_plan *plan = call->plan;
    for (int64_t row = 0; row < tile->rows; row++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->linear_rows, 0, tile->first_row + row, offsets);
        float *acc = (float *)(tile->y + row * plan->axes.y.row);
        add_term(acc, call->inputs[LINEAR_BIAS], offsets[1], tile);
        activate_floats(acc, call->params[TN_ACTIVATION].i, tile->columns);
        add_term(acc, call->inputs[LINEAR_RESIDUAL], offsets[2], tile);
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
    bool has_zero_points =
        is_matmul_integer(call) && (call->inputs[A_ZERO_POINT] || call->inputs[B_ZERO_POINT]);
    bool has_odd_tail = call->inputs[0]->dtype == TN_BF16 && plan->axes.k % 2 == 1 && !plan->is_packed;
    char *scratch =
        call->workspace ? (char *)call->workspace + worker * (plan->scratch_bytes + plan->tile_bytes) : NULL;
    char *dense = plan->tile_bytes ? scratch + plan->scratch_bytes : NULL;

    int64_t first = task * tiling->tiles_per_task;
    for (int64_t index = first; index < first + tiling->tiles_per_task && index < tiling->tiles; index++) {
        const tile_primitive *kind;
        output_tile tile = tile_at(call, index, &kind);
        const memory_desc *layouts = kind->layouts;
        const argument arguments[] = {
            {.id = DNNL_ARG_DST, .tensor = &layouts[MATMUL_Y], .data = dense ? dense : tile.y},
            {.id = DNNL_ARG_SRC, .tensor = &layouts[MATMUL_A], .data = tile.a},
            {.id = DNNL_ARG_WEIGHTS, .tensor = &layouts[MATMUL_B], .data = tile.b},
            {0},
        };
        dnnl_status_t status = primitive_execute(&kind->gemm, arguments, scratch);
        if (status != dnnl_success)
            job->status = status;

        if (dense)
            copy_dense_tile(call, &tile, dense);
        if (has_odd_tail)
            fix_infinite_tails(&plan->axes, &tile);
        if (has_zero_points)
            subtract_zero_points(call, &plan->axes, &tile);
        if (is_linear(call))
            linear_epilogue(call, &tile);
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
ONEDNN_KERNEL(linear, TN_F32);

/* The general path: it feeds the product engine from the call's tensors, and finishes its sums into y. */
#include "../../engine/gemm/pack.h"
#include "../../engine/gemm/zero_points.h"
#include "plan.h"

/* Up to so many rows, packing a right factor would cost more than it saves. */
enum { MAX_STRIP_ROWS = 12, MAX_STRIP_ROWS_WITH_WEIGHTS = 6 };

typedef struct matmul_job {
    const tn_call *call;
    const matmul_shape *shape;
    const blocks_plan *plan;
    bool has_weights;
    position start;
} matmul_job;

/* Rows that are evenly spaced. Their position is that of their first column and step. */
typedef struct row_run {
    position start;
    int64_t rows;
} row_run;

static position matrix_of(const matmul_job *job, const product_block *block) {
    return moved_in(job->start, &job->shape->batch, 0, block->matrix);
}

/* The run that starts `done` rows into the block. */
static row_run run_at(const matmul_job *job, const product_block *block, int64_t done) {
    const axis_list *rows = &job->shape->rows;
    int64_t row = block->top + done;
    int64_t in_run = rows->count > 1 ? row % rows->axes[0].length : row;
    row_run run = {.start = moved_in(matrix_of(job, block), rows, 0, row),
                   .rows = min(block->rows - done, rows->axes[0].length - in_run)};
    return run;
}

/* `first_line` is at the start of the inner axis. */
static factor_block factor_at(const matmul_shape *shape, int side, const char *first_line, int64_t lines,
                              const product_block *block) {
    const strided_axis *across = side == LEFT ? &shape->rows.axes[0] : &shape->columns;
    int64_t first = block->first_step * elements_per_step(shape->type);
    tile elements = tile_at(first_line, across->stride[side], shape->inner.stride[side]);
    return (factor_block){
        .type = shape->type,
        .dtype = shape->dtypes[side],
        .elements = first ? tile_from(elements, 0, first) : elements,
        .lines = lines,
        .depth = min(block->steps * elements_per_step(shape->type), shape->inner.length - first)};
}

static row_view feed_left(const void *state, const product_block *block, char *buffer) {
    const matmul_job *job = state;
    row_view a = {.data = buffer, .stride = packed_row_stride(job->shape->type, block->steps)};
    for (int64_t done = 0; done < block->rows;) {
        row_run run = run_at(job, block, done);
        factor_block rows = factor_at(job->shape, LEFT, run.start.at[LEFT], run.rows, block);
        if (buffer)
            pack_a(&rows, (row_view){.data = buffer + done * a.stride, .stride = a.stride});
        else
            a = (row_view){.data = rows.elements.data, .stride = rows.elements.row_stride};
        done += run.rows;
    }
    if (job->plan->has_zero[RIGHT])
        sum_rows_of_a(job->shape->type, a, block->rows, block->steps, block->first_step > 0,
                      (uint32_t *)block->row_extra);
    return a;
}

static b_view feed_right(const void *state, const product_block *block, char *buffer) {
    const matmul_job *job = state;
    const matmul_shape *shape = job->shape;
    const char *matrix = matrix_of(job, block).at[RIGHT];
    if (job->has_weights)
        return feed_weights(&job->plan->weights, matrix, block, buffer);
    factor_block columns =
        factor_at(shape, RIGHT, matrix + block->left * shape->columns.stride[RIGHT], block->columns, block);
    b_view b = {.data = columns.elements.data, .step_stride = columns.elements.column_stride};
    if (buffer)
        b = pack_b(&columns, buffer);
    else if (job->plan->product.problem.method == BY_COLUMNS)
        b.panel_stride = columns.elements.row_stride;
    else
        b.panel_stride = panel_columns(shape->type) * b_step_size(shape->type);
    if (job->plan->has_zero[LEFT])
        sum_columns_of_b(b, block->columns, block->steps, block->first_step > 0,
                         (uint32_t *)block->column_extra);
    return b;
}

static row_view place_sums(const void *state, const product_block *block) {
    const matmul_job *job = state;
    return (row_view){.data = run_at(job, block, 0).start.at[Y] + block->left * job->shape->columns.stride[Y],
                      .stride = job->shape->rows.axes[0].stride[Y]};
}

/* What packing adds to each element of a factor, and so to its zero point. */
static int32_t packing_shift(const matmul_shape *shape, int side) {
    if (side == LEFT)
        return shape->dtypes[LEFT] == TN_I8 ? 128 : 0;
    return shape->dtypes[RIGHT] == TN_U8 ? -128 : 0;
}

static void read_zeros(const matmul_shape *shape, int side, const char *source, int64_t stride, int64_t count,
                       uint32_t *zeros) {
    int32_t shift = packing_shift(shape, side);
    for (int64_t i = 0; i < count; i++) {
        int64_t given = source ? tn_load_integer(source + i * stride, shape->dtypes[side]) : 0;
        zeros[i] = (uint32_t)(given + shift);
    }
}

/* The columns' own bytes hold their sums and then their zero points. The first band reads those. */
static void correct_sums(const matmul_job *job, const product_block *block, row_view sums) {
    const matmul_shape *shape = job->shape;
    position start = matrix_of(job, block);
    uint32_t a_zeros[BAND_ROWS];
    uint32_t *b_zeros = (uint32_t *)block->column_extra + divide_up(block->columns, LANES32) * LANES32;
    zero_points terms = {.a_sums = (const uint32_t *)block->row_extra,
                         .b_sums = (const uint32_t *)block->column_extra,
                         .depth = shape->inner.length};
    if (job->has_weights)
        terms.b_sums = (const uint32_t *)(start.at[RIGHT] + job->plan->weights.sums_offset) + block->left;
    for (int64_t done = 0; job->plan->has_zero[LEFT] && done < block->rows;) {
        row_run run = run_at(job, block, done);
        read_zeros(shape, LEFT, run.start.at[LEFT_ZERO], shape->rows.axes[0].stride[LEFT_ZERO], run.rows,
                   a_zeros + done);
        done += run.rows;
        terms.a_zeros = a_zeros;
    }
    if (job->plan->has_zero[RIGHT]) {
        int64_t stride = shape->columns.stride[RIGHT_ZERO];
        const char *source = start.at[RIGHT_ZERO] ? start.at[RIGHT_ZERO] + block->left * stride : NULL;
        if (block->is_first_band)
            read_zeros(shape, RIGHT, source, stride, block->columns, b_zeros);
        terms.b_zeros = b_zeros;
    }
    subtract_zero_points(&terms, sums, block->rows, block->columns);
}

static void store_sums(const matmul_job *job, const product_block *block, row_view sums) {
    for (int64_t done = 0; done < block->rows;) {
        row_run run = run_at(job, block, done);
        store_rows(job->call, moved(run.start, &job->shape->columns, block->left), from_row(sums, done),
                   run.rows, block->columns);
        done += run.rows;
    }
}

static void finish(const void *state, const product_block *block, row_view sums) {
    const matmul_job *job = state;
    if (job->plan->has_zero[LEFT] || job->plan->has_zero[RIGHT])
        correct_sums(job, block, sums);
    if (job->plan->product.problem.buffers_sums || has_ending(job->shape))
        store_sums(job, block, sums);
}

static void run_blocks(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    matmul_job job = {.call = call,
                      .shape = &plan->shape,
                      .plan = &plan->blocks,
                      .has_weights = plan->has_weights,
                      .start = start_of(call, &plan->shape)};
    product_operands operands = {
        .state = &job, .feed_a = feed_left, .feed_b = feed_right, .place_sums = place_sums, .finish = finish};
    product_run(call->host, &plan->blocks.product, &operands, call->workspace);
}

static product_method choose_method(const matmul_plan *plan, int64_t rows) {
    const matmul_shape *shape = &plan->shape;
    int64_t size = tn_dtype_size(shape->dtypes[RIGHT]);
    if (plan->has_weights)
        return rows <= MAX_STRIP_ROWS_WITH_WEIGHTS ? BY_STRIPS : BY_TILES;
    if (is_bytes(shape->type))
        return BY_TILES;
    if (shape->columns.stride[RIGHT] == size && rows <= MAX_STRIP_ROWS)
        return BY_STRIPS;
    if (shape->inner.stride[RIGHT] == size && rows <= MAX_ROWS_BY_COLUMNS)
        return BY_COLUMNS;
    return BY_TILES;
}

int64_t prepare_blocks(const tn_call *call, matmul_plan *plan) {
    const matmul_shape *shape = &plan->shape;
    product_problem problem = {.type = shape->type,
                               .matrices = place_count(&shape->batch, 0),
                               .rows = place_count(&shape->rows, 0),
                               .columns = shape->columns.length,
                               .steps = steps_for(shape->type, shape->inner.length),
                               .b_is_constant = plan->has_weights};
    problem.method = choose_method(plan, problem.rows);
    bool rows_are_even = shape->rows.count == 1;
    factor_block left = factor_at(shape, LEFT, NULL, problem.rows, &(product_block){.steps = problem.steps});
    bool y_has_rows = shape->columns.length == 1 || shape->columns.stride[Y] == sum_size(shape->type);
    problem.buffers_a = !rows_are_even || !a_needs_no_packing(&left);
    problem.buffers_b = problem.method == BY_TILES && (!plan->has_weights || is_half(shape->type));
    problem.buffers_sums = !rows_are_even || !y_has_rows || rounds_sums(shape);
    for (int side = LEFT; side <= RIGHT && is_bytes(shape->type); side++) {
        plan->blocks.has_zero[side] =
            has_operand(call, shape, side - LEFT + LEFT_ZERO) || packing_shift(shape, side) != 0;
        problem.extra_per_line = 2 * sizeof(uint32_t);
    }
    plan->run = run_blocks;
    return product_prepare(&plan->blocks.product, &problem, call->host->threads(call->host));
}

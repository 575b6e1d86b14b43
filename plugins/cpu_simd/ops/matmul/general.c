/* The general path: the gemm engine's callbacks for a call's tensors.
 *
 * For int8, pack_a and pack_b also sum the rows of A and the columns of B, in the engine's scratch. The
 * epilogue then applies the zero points as zero_points.h shows. */
#include "../../engine/gemm/pack.h"
#include "../../engine/gemm/zero_points.h"
#include "plan.h"

/* Up to so many rows, gemv_row_major beats the tiles. The limit is higher where the tiles would have to pack
 * B. */
enum { MAX_GEMV_M = 12, MAX_GEMV_M_WITH_WEIGHTS = 6 };

/* Rows that are evenly spaced. `start` is at column 0 and k = 0 of the first row. */
typedef struct row_run {
    position start;
    int64_t rows;
} row_run;

static position matrix_of(const matmul_job *job, const gemm_block *block) {
    return advanced_to(job->start, &job->shape->batch, 0, block->matrix);
}

/* The run that starts `done` rows into the block. */
static row_run run_at(const matmul_job *job, const gemm_block *block, int64_t done) {
    const axis_list *rows = &job->shape->rows;
    int64_t row = block->m0 + done;
    int64_t on_first_axis = rows->count > 1 ? row % rows->axes[0].length : row;

    row_run run = {.start = advanced_to(matrix_of(job, block), rows, 0, row),
                   .rows = min(block->mc - done, rows->axes[0].length - on_first_axis)};
    return run;
}

/* The block's part of some rows of A or columns of B. `first_line` is at k = 0. */
static gemm_operand operand_at(const matmul_shape *shape, int operand, const char *first_line, int64_t lines,
                               const gemm_block *block) {
    const strided_axis *across = operand == A ? &shape->rows.axes[0] : &shape->columns;
    int64_t first = block->k0 * shape->kernel->kr;
    tile elements = tile_at(first_line, across->stride[operand], shape->inner.stride[operand]);

    return (gemm_operand){.kernel = shape->kernel,
                          .dtype = shape->dtypes[operand],
                          .elements = first ? tile_from(elements, 0, first) : elements,
                          .lines = lines,
                          .depth = min(block->kc * shape->kernel->kr, shape->inner.length - first)};
}

static row_view pack_a(const void *state, const gemm_block *band, char *buffer) {
    const matmul_job *job = state;
    row_view a = {.data = buffer, .stride = packed_a_stride(job->shape->kernel, band->kc)};

    /* Without a buffer, the band is a single run. */
    for (int64_t done = 0; done < band->mc;) {
        row_run run = run_at(job, band, done);
        gemm_operand rows = operand_at(job->shape, A, run.start.at[A], run.rows, band);
        if (buffer)
            gemm_pack_a(&rows, (row_view){.data = buffer + done * a.stride, .stride = a.stride});
        else
            a = (row_view){.data = rows.elements.data, .stride = rows.elements.row_stride};
        done += run.rows;
    }

    if (job->plan->has_zero[B])
        sum_rows_of_a(job->shape->kernel, a, band->mc, band->kc, band->k0 > 0, (uint32_t *)band->row_scratch);
    return a;
}

static b_view pack_b(const void *state, const gemm_block *block, char *buffer) {
    const matmul_job *job = state;
    const matmul_shape *shape = job->shape;
    const char *matrix = matrix_of(job, block).at[B];
    if (job->has_weights)
        return weights_block(&job->plan->weights, matrix, block, buffer);

    gemm_operand columns =
        operand_at(shape, B, matrix + block->n0 * shape->columns.stride[B], block->nc, block);
    b_view b = {.data = columns.elements.data, .k_stride = columns.elements.column_stride};
    if (buffer)
        b = gemm_pack_b(&columns, buffer);
    else if (job->plan->gemm.problem.method == GEMV_COL_MAJOR)
        b.panel_stride = columns.elements.row_stride;
    else
        b.panel_stride = shape->kernel->nr * shape->kernel->b_unit_size;

    if (job->plan->has_zero[A])
        sum_columns_of_b(b, block->nc, block->kc, block->k0 > 0, (uint32_t *)block->column_scratch);
    return b;
}

static row_view place_c(const void *state, const gemm_block *block) {
    const matmul_job *job = state;
    return (row_view){.data = run_at(job, block, 0).start.at[Y] + block->n0 * job->shape->columns.stride[Y],
                      .stride = job->shape->rows.axes[0].stride[Y]};
}

/* What packing adds to each element of A or B, and so to its zero point. */
static int32_t packing_shift(const matmul_shape *shape, int operand) {
    if (operand == A)
        return shape->dtypes[A] == TN_I8 ? -INT8_MIN : 0;
    return shape->dtypes[B] == TN_U8 ? INT8_MIN : 0;
}

/* The zero points of the packed A or B. `source` is NULL if the call gives none. */
static void read_zeros(const matmul_shape *shape, int operand, const char *source, int64_t stride,
                       int64_t count, uint32_t *zeros) {
    int32_t shift = packing_shift(shape, operand);
    for (int64_t i = 0; i < count; i++) {
        int64_t given = source ? tn_load_integer(source + i * stride, shape->dtypes[operand]) : 0;
        zeros[i] = (uint32_t)(given + shift);
    }
}

static void apply_zero_points(const matmul_job *job, const gemm_block *band, row_view c) {
    const matmul_shape *shape = job->shape;
    position start = matrix_of(job, band);
    zero_points terms = {.a_sums = (const uint32_t *)band->row_scratch,
                         .b_sums = (const uint32_t *)band->column_scratch,
                         .depth = shape->inner.length};
    if (job->has_weights)
        terms.b_sums = (const uint32_t *)(start.at[B] + job->plan->weights.column_sums_offset) + band->n0;

    uint32_t a_zeros[MC];
    for (int64_t done = 0; job->plan->has_zero[A] && done < band->mc;) {
        row_run run = run_at(job, band, done);
        read_zeros(shape, A, run.start.at[A_ZERO], shape->rows.axes[0].stride[A_ZERO], run.rows,
                   a_zeros + done);
        done += run.rows;
        terms.a_zeros = a_zeros;
    }

    /* B's zero points follow its sums in the column scratch. The first band reads them for all the bands. */
    if (job->plan->has_zero[B]) {
        uint32_t *b_zeros = (uint32_t *)band->column_scratch + round_up(band->nc, LANES32);
        int64_t stride = shape->columns.stride[B_ZERO];
        const char *source = start.at[B_ZERO] ? start.at[B_ZERO] + band->n0 * stride : NULL;
        if (band->is_first_band)
            read_zeros(shape, B, source, stride, band->nc, b_zeros);
        terms.b_zeros = b_zeros;
    }

    shape->kernel->epilogue(&terms, c, band->mc, band->nc);
}

static void store_band(const matmul_job *job, const gemm_block *band, row_view c) {
    for (int64_t done = 0; done < band->mc;) {
        row_run run = run_at(job, band, done);
        store_rows(job->call, advanced(run.start, &job->shape->columns, band->n0), from_row(c, done),
                   run.rows, band->nc);
        done += run.rows;
    }
}

static void run_epilogue(const void *state, const gemm_block *band, row_view c) {
    const matmul_job *job = state;
    if (job->plan->has_zero[A] || job->plan->has_zero[B])
        apply_zero_points(job, band, c);
    if (job->plan->gemm.problem.buffers_c || has_epilogue(job->shape))
        store_band(job, band, c);
}

gemm_callbacks general_callbacks(const tn_call *call, matmul_job *job) {
    const matmul_plan *plan = call->plan;
    *job = (matmul_job){.call = call,
                        .shape = &plan->shape,
                        .plan = &plan->general,
                        .has_weights = plan->has_weights,
                        .start = start_of(call, &plan->shape)};
    return (gemm_callbacks){
        .state = job, .pack_a = pack_a, .pack_b = pack_b, .place_c = place_c, .epilogue = run_epilogue};
}

static void run(const tn_call *call) {
    matmul_job job;
    gemm_callbacks callbacks = general_callbacks(call, &job);
    gemm_run(call->host, &job.plan->gemm, &callbacks, call->workspace);
}

static gemm_method choose_method(const matmul_plan *plan, int64_t m) {
    const matmul_shape *shape = &plan->shape;
    if (plan->has_weights)
        return m <= MAX_GEMV_M_WITH_WEIGHTS ? GEMV_ROW_MAJOR : GEMM_TILED;

    /* The gemv kernels read B in place, and an int8 B must be interleaved first. */
    if (is_int8(shape->kernel))
        return GEMM_TILED;

    int64_t size = tn_dtype_size(shape->dtypes[B]);
    if (shape->columns.stride[B] == size && m <= MAX_GEMV_M)
        return GEMV_ROW_MAJOR;
    if (shape->inner.stride[B] == size && m <= GEMV_COL_MAJOR_ROWS)
        return GEMV_COL_MAJOR;
    return GEMM_TILED;
}

gemm_problem general_problem(const matmul_plan *plan, gemm_method method) {
    const matmul_shape *shape = &plan->shape;
    gemm_problem problem = {.kernel = shape->kernel,
                            .matrices = position_count(&shape->batch, 0),
                            .m = position_count(&shape->rows, 0),
                            .n = shape->columns.length,
                            .k = k_of_depth(shape->kernel, shape->inner.length),
                            .b_is_prepacked = plan->has_weights,
                            .method = method};

    /* An operand that the kernels cannot use in place gets a buffer. */
    bool rows_are_even = shape->rows.count == 1;
    gemm_operand a = operand_at(shape, A, NULL, problem.m, &(gemm_block){.kc = problem.k});
    bool y_has_rows = shape->columns.length == 1 || shape->columns.stride[Y] == shape->kernel->acc_size;
    problem.buffers_a = !rows_are_even || !a_needs_no_packing(&a);
    problem.buffers_b = problem.method == GEMM_TILED && (!plan->has_weights || needs_widening(shape->kernel));
    problem.buffers_c = !rows_are_even || !y_has_rows || y_is_half(shape);
    return problem;
}

int64_t prepare_general(const tn_call *call, matmul_plan *plan) {
    const matmul_shape *shape = &plan->shape;
    gemm_problem problem = general_problem(plan, choose_method(plan, position_count(&shape->rows, 0)));
    if (is_int8(shape->kernel)) {
        plan->general.has_zero[A] = has_operand(call, shape, A_ZERO) || packing_shift(shape, A) != 0;
        plan->general.has_zero[B] = has_operand(call, shape, B_ZERO) || packing_shift(shape, B) != 0;
        problem.scratch_per_line = 2 * sizeof(uint32_t); /* A sum and a zero point. */
    }

    plan->run = run;
    return gemm_prepare(&plan->general.gemm, &problem, call->host->threads(call->host));
}

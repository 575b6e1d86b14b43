/* The path for a small B, over gemm_small.
 *
 *   for each chunk of matrices or rows, shared among the threads
 *     copy A and B to dense buffers, if the kernel cannot read them in place
 *     gemm_small
 *     copy C to y, if the kernel could not write y
 *
 * The copies widen 16-bit floats to f32, and int8 to i32 less its zero point. */
#include "../../engine/convert.h"
#include "../../engine/gemm/small.h"
#include "../../engine/tile.h"
#include "plan.h"

enum { CHUNK_ELEMENTS = 2 * SMALL_SIDE * SMALL_SIDE };

typedef struct chunk_buffer {
    _Alignas(CACHE_LINE) char bytes[CHUNK_ELEMENTS * sizeof(double)];
} chunk_buffer;

/* The three axes of an operand's chunk. */
typedef struct chunk_axes {
    strided_axis matrices, rows, columns;
} chunk_axes;

static extent extent_of(const chunk_axes *axes) {
    return (extent){
        .planes = axes->matrices.length, .rows = axes->rows.length, .columns = axes->columns.length};
}

static int64_t element_count(const chunk_axes *axes) {
    return axes->matrices.length * axes->rows.length * axes->columns.length;
}

static stack stack_of(const chunk_axes *axes, position place, int operand) {
    return (stack){.data = place.at[operand],
                   .plane_stride = axes->matrices.stride[operand],
                   .row_stride = axes->rows.stride[operand],
                   .column_stride = axes->columns.stride[operand]};
}

/* The target is dense. */
static void widen_stack(const chunk_axes *axes, stack source, tn_dtype dtype, tn_dtype wide, char *target) {
    int64_t size = tn_dtype_size(dtype);
    chunk_buffer gathered;
    if (!is_dense(source, extent_of(axes), size)) {
        stack_copy(dense_stack(gathered.bytes, extent_of(axes), size), source, extent_of(axes), size);
        source.data = gathered.bytes;
    }

    convert_elements(target, wide, source.data, dtype, element_count(axes));
}

static void subtract_zero_point(const chunk_axes *axes, stack zero_point, tn_dtype dtype, int32_t *values) {
    int32_t zeros[CHUNK_ELEMENTS];
    widen_stack(axes, zero_point, dtype, TN_I32, (char *)zeros);

    int64_t count = element_count(axes);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] -= zeros[i];
}

/* A chunk of A or B as the kernel takes it: in place, or in `buffer`. */
static stack read_operand(const matmul_shape *shape, chunk_axes axes, position place, int operand,
                          chunk_buffer *buffer) {
    tn_dtype dtype = shape->dtypes[operand];
    tn_dtype wide = acc_dtype(shape);
    int64_t size = tn_dtype_size(wide);
    stack source = stack_of(&axes, place, operand);
    if (dtype == wide && (operand == A || has_contiguous_rows(source, extent_of(&axes), size)))
        return source;

    /* A matrix that is broadcast along the chunk is copied once. */
    int zero_point = operand == A ? A_ZERO : B_ZERO;
    if (axes.matrices.stride[operand] == 0 && axes.matrices.stride[zero_point] == 0)
        axes.matrices.length = 1;

    stack dense = dense_stack(buffer->bytes, extent_of(&axes), size);
    if (dtype == wide)
        stack_copy(dense, source, extent_of(&axes), size);
    else
        widen_stack(&axes, source, dtype, wide, buffer->bytes);
    if (place.at[zero_point])
        subtract_zero_point(&axes, stack_of(&axes, place, zero_point), dtype, (int32_t *)buffer->bytes);

    if (axes.matrices.length == 1)
        dense.plane_stride = 0;
    return dense;
}

/* From a dense C, which may be overwritten. */
static void store_chunk(const matmul_shape *shape, const chunk_axes *axes, stack y, char *c) {
    tn_dtype dtype = shape->dtypes[Y];
    int64_t size = tn_dtype_size(dtype);
    bool rounds_into_y = y_is_half(shape) && is_dense(y, extent_of(axes), size);

    if (y_is_half(shape))
        convert_elements(rounds_into_y ? y.data : c, dtype, c, TN_F32, element_count(axes));
    if (!rounds_into_y)
        stack_copy(y, dense_stack(c, extent_of(axes), size), extent_of(axes), size);
}

static void multiply_chunk(const matmul_shape *shape, position place, strided_axis matrices,
                           strided_axis rows) {
    chunk_buffer a, b, c;
    chunk_axes y_axes = {matrices, rows, shape->columns};
    stack y = stack_of(&y_axes, place, Y);
    int64_t size = shape->kernel->acc_size;
    bool c_is_y = !y_is_half(shape) && has_contiguous_rows(y, extent_of(&y_axes), size);

    small_gemm_args args = {
        .kernel = gemm_kernel_for(acc_dtype(shape)),
        .matrices = matrices.length,
        .m = rows.length,
        .n = shape->columns.length,
        .k = shape->inner.length,
        .c = c_is_y ? y : dense_stack(c.bytes, extent_of(&y_axes), size),
        .a = read_operand(shape, (chunk_axes){matrices, rows, shape->inner}, place, A, &a),
        .b = read_operand(shape, (chunk_axes){matrices, shape->inner, shape->columns}, place, B, &b),
    };
    gemm_small(&args);

    if (!c_is_y)
        store_chunk(shape, &y_axes, y, c.bytes);
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    const batch_plan *batch = &plan->batch;
    const position start = start_of(call, shape);

    for (piece_range chunks = pieces_of_task(batch->tasks, task); chunks.first < chunks.end; chunks.first++) {
        /* From the chunk's number to its first row, its first matrix, and its place on the outer axes. */
        int64_t first_row = chunks.first % batch->row_chunks * batch->chunk_rows;
        int64_t index = chunks.first / batch->row_chunks;
        int64_t outer = batch->outer_first ? index % batch->outer_count : index / batch->matrix_chunks;
        int64_t matrix_chunk = batch->outer_first ? index / batch->outer_count : index % batch->matrix_chunks;
        int64_t first_matrix = matrix_chunk * batch->chunk_matrices;

        strided_axis matrices = shape->batch.axes[0];
        strided_axis rows = shape->rows.axes[0];
        position place = advanced_to(start, &shape->batch, 1, outer);
        place = advanced(advanced(place, &matrices, first_matrix), &rows, first_row);
        matrices.length = min(matrices.length - first_matrix, batch->chunk_matrices);
        rows.length = min(rows.length - first_row, batch->chunk_rows);
        multiply_chunk(shape, place, matrices, rows);
    }
}

static void run(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    run_tasks(call->host, plan->batch.tasks.count, run_task, (void *)call);
}

/* A chunk runs along the first batch axis, so a short first axis changes places with a longer axis. */
static void lengthen_first_axis(axis_list *batch) {
    enum { LONG_ENOUGH = 8 };
    for (int i = 1; i < batch->count; i++) {
        strided_axis first = batch->axes[0];
        if (first.length >= LONG_ENOUGH || batch->axes[i].length <= first.length)
            continue;
        batch->axes[0] = batch->axes[i];
        batch->axes[i] = first;
    }
}

int64_t prepare_small_batch(const tn_call *call, matmul_plan *plan) {
    enum { STORE_WORK = 4 }; /* The fixed cost of a vector of C, in multiply-adds. */
    matmul_shape *shape = &plan->shape;
    batch_plan *batch = &plan->batch;
    const int64_t m = shape->rows.axes[0].length;
    const int64_t n = shape->columns.length;
    const int64_t k = shape->inner.length;
    lengthen_first_axis(&shape->batch);

    /* A chunk of each of A, B and C must fit a chunk_buffer. */
    int64_t longer_row = max(k, n);
    batch->chunk_rows = min(m, CHUNK_ELEMENTS / longer_row / SMALL_MR * SMALL_MR);
    batch->chunk_matrices = CHUNK_ELEMENTS / max(batch->chunk_rows * longer_row, k * n);
    batch->row_chunks = divide_up(m, batch->chunk_rows);
    batch->matrix_chunks = divide_up(shape->batch.axes[0].length, batch->chunk_matrices);
    batch->outer_count = position_count(&shape->batch, 1);
    batch->outer_first = shape->batch.count > 1 && tn_magnitude(shape->batch.axes[1].stride[Y]) <
                                                       tn_magnitude(shape->batch.axes[0].stride[Y]);

    double row_work = (double)((k + STORE_WORK) * divide_up(n, shape->kernel->lanes));
    double work = (double)(position_count(&shape->batch, 0) * m) * row_work;
    batch->tasks = split_tasks(call->host, batch->row_chunks * batch->matrix_chunks * batch->outer_count,
                               work / MIN_TASK_WORK);
    plan->run = run;
    return 0;
}

/* The path for a small right factor. Operands that the kernel cannot take as they are pass through dense
 * buffers, a chunk at a time. */
#include "../../engine/convert.h"
#include "../../engine/gemm/small.h"
#include "../../engine/tile.h"
#include "plan.h"

enum { CHUNK_ELEMENTS = 2 * SMALL_SIDE * SMALL_SIDE };

typedef struct chunk_buffer {
    _Alignas(64) char bytes[CHUNK_ELEMENTS * sizeof(double)];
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

static tn_dtype sum_dtype(const matmul_shape *shape) {
    return rounds_sums(shape) ? TN_F32 : shape->dtypes[Y];
}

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

static stack read_factor(const matmul_shape *shape, chunk_axes axes, position place, int side,
                         chunk_buffer *buffer) {
    tn_dtype dtype = shape->dtypes[side], wide = sum_dtype(shape);
    int64_t size = tn_dtype_size(wide);
    int zero_point = side == LEFT ? LEFT_ZERO : RIGHT_ZERO;
    stack source = stack_of(&axes, place, side);
    if (dtype == wide && (side == LEFT || has_contiguous_rows(source, extent_of(&axes), size)))
        return source;
    if (axes.matrices.stride[side] == 0 && axes.matrices.stride[zero_point] == 0)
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

static void write_sums(const matmul_shape *shape, const chunk_axes *axes, stack y, char *sums) {
    tn_dtype dtype = shape->dtypes[Y];
    int64_t size = tn_dtype_size(dtype);
    bool rounds_into_y = rounds_sums(shape) && is_dense(y, extent_of(axes), size);
    if (rounds_sums(shape))
        convert_elements(rounds_into_y ? y.data : sums, dtype, sums, TN_F32, element_count(axes));
    if (!rounds_into_y)
        stack_copy(y, dense_stack(sums, extent_of(axes), size), extent_of(axes), size);
}

static void multiply_chunk(const matmul_shape *shape, position place, strided_axis matrices,
                           strided_axis rows) {
    chunk_buffer left, right, sums;
    chunk_axes y_axes = {matrices, rows, shape->columns};
    stack y = stack_of(&y_axes, place, Y);
    int64_t size = sum_size(shape->type);
    bool is_direct = !rounds_sums(shape) && has_contiguous_rows(y, extent_of(&y_axes), size);
    small_products batch = {
        .type = product_type_of(sum_dtype(shape)),
        .matrices = matrices.length,
        .rows = rows.length,
        .columns = shape->columns.length,
        .steps = shape->inner.length,
        .y = is_direct ? y : dense_stack(sums.bytes, extent_of(&y_axes), size),
        .a = read_factor(shape, (chunk_axes){matrices, rows, shape->inner}, place, LEFT, &left),
        .b = read_factor(shape, (chunk_axes){matrices, shape->inner, shape->columns}, place, RIGHT, &right),
    };
    multiply_small(&batch);
    if (!is_direct)
        write_sums(shape, &y_axes, y, sums.bytes);
}

static void multiply_chunks(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    const batch_plan *batch = &plan->batch;
    const position start = start_of(call, shape);
    for (piece_range chunks = pieces_of_task(batch->tasks, task); chunks.first < chunks.end; chunks.first++) {
        strided_axis matrices = shape->batch.axes[0], rows = shape->rows.axes[0];
        int64_t top = chunks.first % batch->row_chunks * batch->chunk_rows,
                index = chunks.first / batch->row_chunks;
        int64_t outer = batch->outer_first ? index % batch->outer_count : index / batch->matrix_chunks;
        int64_t along = batch->outer_first ? index / batch->outer_count : index % batch->matrix_chunks;
        int64_t first = along * batch->chunk_matrices;
        position place = moved_in(start, &shape->batch, 1, outer);
        place = moved(moved(place, &matrices, first), &rows, top);
        matrices.length = min(matrices.length - first, batch->chunk_matrices);
        rows.length = min(rows.length - top, batch->chunk_rows);
        multiply_chunk(shape, place, matrices, rows);
    }
}

static void run_small_batch(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    run_tasks(call->host, plan->batch.tasks.count, multiply_chunks, (void *)call);
}

/* A chunk runs along the first batch axis, so that should not be a short one. */
static void lengthen_first_axis(axis_list *batch) {
    for (int i = 1; i < batch->count; i++) {
        strided_axis first = batch->axes[0];
        if (first.length >= 8 || batch->axes[i].length <= first.length)
            continue;
        batch->axes[0] = batch->axes[i];
        batch->axes[i] = first;
    }
}

int64_t prepare_small_batch(const tn_call *call, matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    batch_plan *batch = &plan->batch;
    lengthen_first_axis(&shape->batch);
    int64_t rows = shape->rows.axes[0].length, inner = shape->inner.length, columns = shape->columns.length;
    int64_t longer_row = max(inner, columns);
    batch->chunk_rows = min(rows, CHUNK_ELEMENTS / longer_row / 8 * 8);
    batch->chunk_matrices = CHUNK_ELEMENTS / max(batch->chunk_rows * longer_row, inner * columns);
    batch->row_chunks = divide_up(rows, batch->chunk_rows);
    batch->matrix_chunks = divide_up(shape->batch.axes[0].length, batch->chunk_matrices);
    batch->outer_count = place_count(&shape->batch, 1);
    batch->outer_first = shape->batch.count > 1 && tn_magnitude(shape->batch.axes[1].stride[Y]) <
                                                       tn_magnitude(shape->batch.axes[0].stride[Y]);
    double row_work = (double)((inner + 4) * divide_up(columns, lane_count(shape->type)));
    double work = (double)(place_count(&shape->batch, 0) * rows) * row_work;
    batch->tasks = split_tasks(call->host, batch->row_chunks * batch->matrix_chunks * batch->outer_count,
                               work / MIN_TASK_WORK);
    plan->run = run_small_batch;
    return 0;
}

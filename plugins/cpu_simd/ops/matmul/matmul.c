/* The matrix products: choosing which way round to multiply, and by which path.
 * Every path adds in the same order, so the choice changes only the speed. */
#include "plan.h"

/* Fewer rows than this in a run are gathered with those of other matrices, which share the right factor. */
enum { SHORT_RUN = 64 };

static int64_t row_count(const matmul_shape *shape) {
    return shape->rows.axes[0].length;
}

static bool is_small(const matmul_shape *shape) {
    int64_t most = is_bytes(shape->type) ? SMALL_SIDE / 4 : SMALL_SIDE;
    return shape->inner.length <= most && shape->columns.length <= most;
}

/* This depends on the constant alone, so that all its plans agree, and none needs its original. */
static bool is_worth_packing(const tn_call *call, const tn_prepared *prepared, const matmul_shape *shape) {
    uint32_t input = !shape->is_transposed;
    if (!tn_input_is_constant(prepared, input) || call->inputs[input]->rank < 2 || is_small(shape))
        return false;
    bool is_broadcast =
        shape->columns.stride[RIGHT] == 0 || (shape->inner.stride[RIGHT] == 0 && shape->inner.length > 1);
    return shape->columns.length >= LANES32 && !is_broadcast;
}

/* With those of every matrix that shares the right factor. */
static int64_t rows_in_all(const matmul_shape *shape) {
    matmul_shape folded = *shape;
    fold_batch(&folded, true);
    return place_count(&folded.rows, 0);
}

/* A constant a is read in place as fast as it would be packed, unless it meets only a few vectors. */
static bool choose_weights(const tn_call *call, const tn_prepared *prepared, matmul_shape *shape) {
    if (is_worth_packing(call, prepared, shape))
        return true;
    if (!tn_input_is_constant(prepared, 0))
        return false;
    transpose_shape(shape);
    if (is_worth_packing(call, prepared, shape) && rows_in_all(shape) < LANES32)
        return true;
    transpose_shape(shape);
    return false;
}

static tn_status use_weights(const tn_call *call, tn_prepared *prepared, matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    weights_lines lines = shape->is_transposed ? LINES_ARE_ROWS : LINES_ARE_COLUMNS;
    tn_status status =
        use_packed_weights(call, prepared, !shape->is_transposed, lines, &plan->blocks.weights);
    int64_t stride = plan->blocks.weights.matrix_bytes;
    for (strided_axis *outer = shape->batch.axes; outer < shape->batch.axes + shape->batch.count; outer++) {
        if (outer->stride[RIGHT] == 0)
            continue;
        outer->stride[RIGHT] = stride;
        stride *= outer->length;
    }
    return status;
}

/* Lanes lie along the columns. So few columns become few rows, and otherwise y's contiguous axis is best. */
static bool prefers_transpose(const matmul_shape *shape) {
    const strided_axis *rows = &shape->rows.axes[0], *columns = &shape->columns;
    int64_t size = tn_dtype_size(shape->dtypes[LEFT]), y_size = tn_dtype_size(shape->dtypes[Y]);
    bool is_long = shape->inner.length > 8;
    if (columns->length <= MAX_ROWS_BY_COLUMNS && rows->length >= 8 &&
        (is_long || rows->stride[LEFT] == size))
        return true;
    if (rows->length <= MAX_ROWS_BY_COLUMNS && columns->length >= 8 &&
        (is_long || columns->stride[RIGHT] == size))
        return false;
    if (columns->length == 1)
        return rows->length > 1 && shape->inner.length > SMALL_SIDE;
    return rows->stride[Y] == y_size && columns->stride[Y] != y_size;
}

static void choose_sides(matmul_shape *shape) {
    for (int side = 0; side < 2; side++) {
        fold_batch(shape, false);
        transpose_shape(shape);
    }
    if (prefers_transpose(shape))
        transpose_shape(shape);
}

static bool has_contiguous_inner(const matmul_shape *shape, int side) {
    return shape->inner.stride[side] == tn_dtype_size(shape->dtypes[side]);
}

static bool prefers_dots(const matmul_shape *shape) {
    int64_t outputs = row_count(shape) * shape->columns.length;
    if (is_bytes(shape->type) || shape->dtypes[LEFT] != shape->dtypes[RIGHT] || shape->inner.length <= 8)
        return false;
    return outputs == 1 ||
           (outputs <= 6 && has_contiguous_inner(shape, LEFT) && has_contiguous_inner(shape, RIGHT));
}

static bool prefers_small_batch(const matmul_shape *shape) {
    bool by_columns = row_count(shape) <= MAX_ROWS_BY_COLUMNS && shape->columns.length >= 8 &&
                      shape->inner.length > 8 && has_contiguous_inner(shape, RIGHT);
    return is_small(shape) && !by_columns;
}

static int64_t prepare_path(const tn_call *call, matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    if (plan->has_weights) {
        fold_batch(shape, false);
    } else {
        choose_sides(shape);
        if (!has_ending(shape) && prefers_dots(shape))
            return prepare_dots(call, plan);
        if (!has_ending(shape) && prefers_small_batch(shape))
            return prepare_small_batch(call, plan);
    }
    if (row_count(shape) < SHORT_RUN)
        fold_batch(shape, true);
    return prepare_blocks(call, plan);
}

/* With an empty inner axis, every sum is 0. */
static void finish_empty_sums(const tn_call *call) {
    enum { CHUNK = 256 };
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    position start = start_of(call, shape);
    for (int64_t row = 0; row < place_count(&shape->rows, 0); row++)
        for (int64_t left = 0; left < shape->columns.length; left += CHUNK) {
            _Alignas(64) char zeros[CHUNK * sizeof(double)] = {0};
            position place = moved(moved_in(start, &shape->rows, 0, row), &shape->columns, left);
            store_rows(call, place, (row_view){.data = zeros}, 1, min(CHUNK, shape->columns.length - left));
        }
}

tn_status plan_matmul(const tn_call *call, tn_prepared *prepared, further_inputs further, plan_pair *plans) {
    matmul_plan *plan = &plans->usual, *narrow = &plans->for_narrow_weights;
    matmul_shape *shape = &plan->shape;
    shape->further = further;
    read_shape(call, shape);
    if (shape->inner.length == 0) {
        for (int i = 0; i < shape->batch.count; i++)
            add_axis(&shape->rows, shape->batch.axes[i]);
        plan->run = finish_empty_sums;
        return TN_OK;
    }
    if (is_bytes(shape->type) && uses_vnni(call))
        shape->type = PRODUCT_VNNI;
    plan->has_weights = choose_weights(call, prepared, shape);
    tn_status status = plan->has_weights ? use_weights(call, prepared, plan) : TN_OK;
    int64_t workspace = 0;
    if (plan->has_weights && shape->type == PRODUCT_BYTES && IF_AVX2(true, false)) {
        *narrow = *plan;
        narrow->shape.type = PRODUCT_NARROW;
        workspace = prepare_path(call, narrow);
    }
    prepared->workspace_size = (uint64_t)max(workspace, prepare_path(call, plan));
    return status;
}

#define PREPARE(name, ...)                                                                                   \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        plan_pair *NEW_PLAN(plans, call, prepared);                                                          \
        return plan_matmul(call, prepared, (further_inputs){__VA_ARGS__}, plans);                            \
    }
PREPARE(matmul, 0)
PREPARE(matmul_integer, .zero_points = 2)
PREPARE(linear, .bias = 2)

tn_status run_matmul(const tn_call *call) {
    const plan_pair *plans = call->plan;
    const matmul_plan *narrow = &plans->for_narrow_weights, *chosen = &plans->usual;
    if (narrow->run &&
        weights_are_narrow(&narrow->blocks.weights, call->inputs[!narrow->shape.is_transposed]->data))
        chosen = narrow;
    tn_call with_plan = *call;
    with_plan.plan = chosen;
    chosen->run(&with_plan);
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(matmul, 2, prepare_matmul, run_matmul, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(matmul_integer, prepare_matmul_integer, run_matmul, TN_I8, TN_U8);
SIMD_KERNEL_OF_VERSION(linear, 2, prepare_linear, run_matmul, TN_FLOATS);

/* matmul, matmul_integer and linear: choosing whether to compute y or its transpose, whether to prepack a
 * constant, and which path to take. Every path but fixed point adds in the same order, so these choices
 * change only the speed. */
#include "plan.h"

enum {
    /* With fewer evenly spaced rows than this, the rows of all matrices that share B are packed together. */
    SHORT_RUN = 64,

    /* Up to this depth, the transposing loads of lines.h do not repay their cost. */
    SHORT_DEPTH = 8,

    MIN_GEMV_COLUMNS = 8,
    MAX_DOTS_PER_MATRIX = 6,
};

static int64_t row_count(const matmul_shape *shape) {
    return shape->rows.axes[0].length;
}

static bool is_small(const matmul_shape *shape) {
    enum { SMALL_INT8_SIDE = SMALL_SIDE / 4 };
    int64_t max_side = is_int8(shape->kernel) ? SMALL_INT8_SIDE : SMALL_SIDE;
    return shape->inner.length <= max_side && shape->columns.length <= max_side;
}

/* ---- Prepacked weights ---- */

/* The index of the input that is B. */
static uint32_t b_input(const matmul_shape *shape) {
    return !shape->is_transposed;
}

/* This depends on the constant alone, so that all its plans agree, and no plan needs the original. */
static bool is_worth_packing(const tn_call *call, const tn_prepared *prepared, const matmul_shape *shape) {
    uint32_t input = b_input(shape);
    if (!tn_input_is_constant(prepared, input) || call->inputs[input]->rank < 2 || is_small(shape))
        return false;

    bool is_broadcast =
        shape->columns.stride[B] == 0 || (shape->inner.stride[B] == 0 && shape->inner.length > 1);
    return shape->columns.length >= LANES32 && !is_broadcast;
}

/* The rows of all matrices that share B. */
static int64_t rows_in_all(const matmul_shape *shape) {
    matmul_shape folded = *shape;
    fold_batch(&folded, true);
    return position_count(&folded.rows, 0);
}

/* Returns whether B is to be prepacked, and transposes the shape if that makes the first input such a B. */
static bool choose_weights(const tn_call *call, const tn_prepared *prepared, matmul_shape *shape) {
    if (is_worth_packing(call, prepared, shape))
        return true;
    if (!tn_input_is_constant(prepared, 0))
        return false;

    /* A constant A is read in place as fast as a packed B, unless too few columns would leave lanes idle. */
    transpose_shape(shape);
    if (is_worth_packing(call, prepared, shape) && rows_in_all(shape) < LANES32)
        return true;

    transpose_shape(shape);
    return false;
}

static tn_status use_weights(const tn_call *call, tn_prepared *prepared, matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    weights_order order = shape->is_transposed ? WEIGHTS_NK : WEIGHTS_KN;
    tn_status status = use_packed_weights(call, prepared, b_input(shape), order, &plan->general.weights);

    /* B's batch strides become those of the form. */
    int64_t stride = plan->general.weights.matrix_bytes;
    for (strided_axis *outer = shape->batch.axes; outer < shape->batch.axes + shape->batch.count; outer++) {
        if (outer->stride[B] == 0)
            continue;
        outer->stride[B] = stride;
        stride *= outer->length;
    }
    return status;
}

/* ---- Choosing the orientation and the path ---- */

static bool is_gemv(int64_t rows, int64_t columns) {
    return rows <= GEMV_COL_MAJOR_ROWS && columns >= MIN_GEMV_COLUMNS;
}

/* Lanes lie along the columns. So a gemv wants its long side there, and a gemm wants y's contiguous axis. */
static bool prefers_transpose(const matmul_shape *shape) {
    const strided_axis *rows = &shape->rows.axes[0];
    const strided_axis *columns = &shape->columns;
    int64_t size = tn_dtype_size(shape->dtypes[A]);
    bool is_deep = shape->inner.length > SHORT_DEPTH;

    if (is_gemv(columns->length, rows->length) && (is_deep || rows->stride[A] == size))
        return true;
    if (is_gemv(rows->length, columns->length) && (is_deep || columns->stride[B] == size))
        return false;
    if (columns->length == 1)
        return rows->length > 1 && shape->inner.length > SMALL_SIDE;

    int64_t y_size = tn_dtype_size(shape->dtypes[Y]);
    return rows->stride[Y] == y_size && columns->stride[Y] != y_size;
}

static void choose_orientation(matmul_shape *shape) {
    /* Fold the batch into the rows, and then into the columns. */
    for (int side = 0; side < 2; side++) {
        fold_batch(shape, false);
        transpose_shape(shape);
    }

    if (prefers_transpose(shape))
        transpose_shape(shape);
}

static bool has_contiguous_inner(const matmul_shape *shape, int operand) {
    return shape->inner.stride[operand] == tn_dtype_size(shape->dtypes[operand]);
}

static bool prefers_dots(const matmul_shape *shape) {
    if (is_int8(shape->kernel) || shape->dtypes[A] != shape->dtypes[B] || shape->inner.length <= SHORT_DEPTH)
        return false;

    int64_t outputs = row_count(shape) * shape->columns.length;
    if (outputs == 1)
        return true;
    return outputs <= MAX_DOTS_PER_MATRIX && has_contiguous_inner(shape, A) && has_contiguous_inner(shape, B);
}

static bool prefers_small_batch(const matmul_shape *shape) {
    bool suits_gemv_col_major = is_gemv(row_count(shape), shape->columns.length) &&
                                shape->inner.length > SHORT_DEPTH && has_contiguous_inner(shape, B);
    return is_small(shape) && !suits_gemv_col_major;
}

/* Returns the size of the workspace. */
static int64_t prepare_path(const tn_call *call, matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    if (plan->has_weights) {
        fold_batch(shape, false);
    } else {
        choose_orientation(shape);
        if (!has_epilogue(shape) && prefers_dots(shape))
            return prepare_dots(call, plan);
        if (!has_epilogue(shape) && prefers_small_batch(shape))
            return prepare_small_batch(call, plan);
    }

    if (row_count(shape) < SHORT_RUN)
        fold_batch(shape, true);
    return prepare_general(call, plan);
}

/* With an empty inner axis, C is all zeros, and only the epilogue is left. */
static void run_without_depth(const tn_call *call) {
    enum { CHUNK = 256 };
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    position start = start_of(call, shape);

    for (int64_t row = 0; row < position_count(&shape->rows, 0); row++)
        for (int64_t column = 0; column < shape->columns.length; column += CHUNK) {
            _Alignas(CACHE_LINE) char zeros[CHUNK * sizeof(double)] = {0};
            position place = advanced(advanced_to(start, &shape->rows, 0, row), &shape->columns, column);
            store_rows(call, place, (row_view){.data = zeros}, 1, min(CHUNK, shape->columns.length - column));
        }
}

void prepare_without_depth(matmul_plan *plan) {
    matmul_shape *shape = &plan->shape;
    for (int i = 0; i < shape->batch.count; i++)
        add_axis(&shape->rows, shape->batch.axes[i]);
    plan->run = run_without_depth;
}

tn_status plan_matmul(const tn_call *call, tn_prepared *prepared, input_indices indices, plan_pair *plans) {
    matmul_plan *plan = &plans->usual;
    matmul_shape *shape = &plan->shape;
    shape->indices = indices;
    read_shape(call, shape);

    if (shape->inner.length == 0) {
        prepare_without_depth(plan);
        return TN_OK;
    }

    tn_status status = prepare_fixed_point(call, prepared, plan);
    if (plan->run)
        return status;

    plan->has_weights = choose_weights(call, prepared, shape);
    if (plan->has_weights)
        status = use_weights(call, prepared, plan);

    /* Weights that turn out to be narrow may have a faster kernel. */
    int64_t workspace = 0;
    if (plan->has_weights && kernel_for_narrow_weights(shape->kernel)) {
        matmul_plan *narrow = &plans->for_narrow_weights;
        *narrow = *plan;
        narrow->general.weights.kernel = narrow->shape.kernel = kernel_for_narrow_weights(shape->kernel);
        workspace = prepare_path(call, narrow);
    }

    prepared->workspace_size = (uint64_t)max(workspace, prepare_path(call, plan));
    return status;
}

tn_status run_matmul(const tn_call *call) {
    const plan_pair *plans = call->plan;
    const matmul_plan *narrow = &plans->for_narrow_weights;
    const matmul_plan *chosen = &plans->usual;
    if (narrow->run &&
        weights_are_narrow(&narrow->general.weights, call->inputs[b_input(&narrow->shape)]->data))
        chosen = narrow;

    tn_call with_plan = *call;
    with_plan.plan = chosen;
    chosen->run(&with_plan);
    return TN_OK;
}

/* ---- The operators ---- */

static tn_status prepare(const tn_call *call, tn_prepared *prepared, input_indices indices) {
    plan_pair *plans = prepared->allocate_plan(prepared, sizeof *plans);
    if (!plans)
        return out_of_memory(call);
    return plan_matmul(call, prepared, indices, plans);
}

static tn_status prepare_matmul(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (input_indices){0});
}

static tn_status prepare_matmul_integer(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (input_indices){.zero_points = 2});
}

static tn_status prepare_linear(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (input_indices){.bias = 2, .multiplier = 4});
}

SIMD_KERNEL_OF_VERSION(matmul, 2, prepare_matmul, run_matmul, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(matmul_integer, prepare_matmul_integer, run_matmul, TN_I8, TN_U8);
SIMD_KERNEL_OF_VERSION(linear, 3, prepare_linear, run_matmul, TN_FLOATS);

#include "shape.h"

#include <tenon/kernel/axes.h>

static const strided_axis unit_axis = {.length = 1};

/* What each operand becomes when the shape is transposed. */
static const int transposed_operand[MAX_OPERANDS] = {
    [Y] = Y,
    [A] = B,
    [B] = A,
    [A_ZERO] = B_ZERO,
    [B_ZERO] = A_ZERO,
    [A_SCALE] = B_SCALE,
    [B_SCALE] = A_SCALE,
    [BIAS] = BIAS,
    [RESIDUAL] = RESIDUAL,
    [MULTIPLIER] = MULTIPLIER,
};

/* The tensor of an operand before any transposing, or NULL. */
static const tn_tensor *tensor_of(const tn_call *call, const input_indices *indices, int operand) {
    if (operand == Y)
        return call->outputs[0];
    if (operand <= B)
        return call->inputs[operand - A];

    const uint32_t pairs[] = {indices->zero_points, indices->scales, indices->bias, indices->multiplier};
    uint32_t first = pairs[(operand - A_ZERO) / 2];
    return first ? call->inputs[first + (uint32_t)(operand - A_ZERO) % 2] : NULL;
}

/* The scales and the epilogue's operands broadcast to y. The axis is `back` places before y's last. */
static void add_epilogue_strides(const tn_call *call, const matmul_shape *shape, strided_axis *axis,
                                 int32_t back) {
    for (int operand = A_SCALE; operand <= MULTIPLIER; operand++)
        axis->stride[operand] = tn_broadcast_stride(tensor_of(call, &shape->indices, operand), back);
}

/* Innermost first, without the axes of length 1. */
static void read_batch(const tn_call *call, matmul_shape *shape) {
    const tn_tensor *y = call->outputs[0];
    int32_t y_matrix_rank = (call->inputs[0]->rank > 1) + (call->inputs[1]->rank > 1);

    shape->batch.axes[0] = unit_axis;
    for (int32_t back = 0; back < y->rank - y_matrix_rank; back++) {
        strided_axis outer = {.length = y->shape[y->rank - 1 - y_matrix_rank - back],
                              .stride[Y] = tn_broadcast_stride(y, back + y_matrix_rank)};
        for (int operand = A; operand <= B_ZERO; operand++)
            outer.stride[operand] = tn_broadcast_stride(tensor_of(call, &shape->indices, operand), back + 2);
        add_epilogue_strides(call, shape, &outer, back + 2);

        if (outer.length > 1)
            shape->batch.axes[shape->batch.count++] = outer;
    }
}

void read_shape(const tn_call *call, matmul_shape *shape) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    shape->kernel = fastest_gemm_kernel(call, b->dtype);
    shape->dtypes[Y] = call->outputs[0]->dtype;
    shape->dtypes[A] = a->dtype;
    shape->dtypes[B] = b->dtype;

    /* tn_product_of wants the inputs in matmul_integer's order. */
    const tn_tensor *inputs[] = {a, b, tensor_of(call, &shape->indices, A_ZERO),
                                 tensor_of(call, &shape->indices, B_ZERO)};
    tn_call as_matmul_integer = *call;
    as_matmul_integer.inputs = inputs;
    as_matmul_integer.input_count = sizeof inputs / sizeof inputs[0];
    tn_product axes = {0};
    tn_product_of(&as_matmul_integer, &axes);

    shape->inner = (strided_axis){axes.k, {[A] = axes.a.column, [B] = axes.b.row}};
    shape->columns =
        (strided_axis){axes.n, {[Y] = axes.y.column, [B] = axes.b.column, [B_ZERO] = axes.b_zero_stride}};
    strided_axis rows = {axes.m, {[Y] = axes.y.row, [A] = axes.a.row, [A_ZERO] = axes.a_zero_stride}};
    add_epilogue_strides(call, shape, &shape->columns, 0);
    add_epilogue_strides(call, shape, &rows, 1);
    add_axis(&shape->rows, rows);

    read_batch(call, shape);
}

bool has_operand(const tn_call *call, const matmul_shape *shape, int operand) {
    return tensor_of(call, &shape->indices, shape->is_transposed ? transposed_operand[operand] : operand);
}

position start_of(const tn_call *call, const matmul_shape *shape) {
    position start;
    UNROLLED for (int operand = 0; operand < MAX_OPERANDS; operand++) {
        const tn_tensor *tensor = tensor_of(call, &shape->indices, operand);
        int slot = shape->is_transposed ? transposed_operand[operand] : operand;
        start.at[slot] = tensor ? tensor->data : NULL;
    }
    return start;
}

static strided_axis transposed_axis(strided_axis old) {
    strided_axis exchanged = {.length = old.length};
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        exchanged.stride[transposed_operand[operand]] = old.stride[operand];
    return exchanged;
}

void transpose_shape(matmul_shape *shape) {
    strided_axis old_rows = shape->rows.axes[0];
    shape->rows.axes[0] = transposed_axis(shape->columns);
    shape->columns = transposed_axis(old_rows);
    shape->inner = transposed_axis(shape->inner);
    for (int i = 0; i < shape->batch.count; i++)
        shape->batch.axes[i] = transposed_axis(shape->batch.axes[i]);

    /* A float gemm's kernel follows B. An int8 kernel depends on the ISA instead. */
    tn_dtype old_a = shape->dtypes[A];
    shape->dtypes[A] = shape->dtypes[B];
    shape->dtypes[B] = old_a;
    if (!is_int8(shape->kernel))
        shape->kernel = gemm_kernel_for(old_a);

    shape->is_transposed = !shape->is_transposed;
}

void fold_batch(matmul_shape *shape, bool all) {
    axis_list *batch = &shape->batch;
    int count = batch->count;

    /* The list is rebuilt in place, from the axes that stay. */
    batch->count = 0;
    for (int i = 0; i < count; i++) {
        strided_axis outer = batch->axes[i];
        bool shares_b = outer.stride[B] == 0 && outer.stride[B_ZERO] == 0 && outer.stride[B_SCALE] == 0;
        if (shares_b && all)
            add_axis(&shape->rows, outer);
        else if (!shares_b || !coalesce_axes(&shape->rows.axes[0], &outer))
            add_axis(batch, outer);
    }

    if (batch->count == 0)
        batch->axes[0] = unit_axis;
}

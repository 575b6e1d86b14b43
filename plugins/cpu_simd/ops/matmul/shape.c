#include "shape.h"

#include <tenon/kernel/axes.h>

#include "../../engine/gemm/weights.h"

static const strided_axis unit_axis = {.length = 1};

/* Before any transposing. NULL if it is absent. */
static const tn_tensor *tensor_of(const tn_call *call, const further_inputs *further, int operand) {
    if (operand == Y)
        return call->outputs[0];
    if (operand <= RIGHT)
        return call->inputs[operand - LEFT];
    const uint32_t firsts[] = {further->zero_points, further->scales, further->bias};
    uint32_t first = firsts[(operand - LEFT_ZERO) / 2];
    return first ? call->inputs[first + (uint32_t)(operand - LEFT_ZERO) % 2] : NULL;
}

/* Of an operand that broadcasts to y, along the axis `back` places before y's last. */
static void add_strides_like_y(const tn_call *call, const matmul_shape *shape, strided_axis *axis,
                               int32_t back) {
    for (int operand = LEFT_SCALE; operand <= RESIDUAL; operand++)
        axis->stride[operand] = tn_broadcast_stride(tensor_of(call, &shape->further, operand), back);
}

void read_shape(const tn_call *call, matmul_shape *shape) {
    const tn_tensor *y = call->outputs[0], *a = call->inputs[0], *b = call->inputs[1];
    const tn_tensor *a_zero = tensor_of(call, &shape->further, LEFT_ZERO),
                    *b_zero = tensor_of(call, &shape->further, RIGHT_ZERO);
    tn_call as_matmul_integer = *call;
    as_matmul_integer.inputs = (const tn_tensor *[]){a, b, a_zero, b_zero};
    as_matmul_integer.input_count = 4;
    tn_product axes = {0};
    tn_product_of(&as_matmul_integer, &axes);
    shape->type = product_type_of(b->dtype);
    shape->dtypes[Y] = y->dtype;
    shape->dtypes[LEFT] = a->dtype;
    shape->dtypes[RIGHT] = b->dtype;
    shape->inner = (strided_axis){axes.k, {[LEFT] = axes.a.column, [RIGHT] = axes.b.row}};
    shape->columns = (strided_axis){
        axes.n, {[Y] = axes.y.column, [RIGHT] = axes.b.column, [RIGHT_ZERO] = axes.b_zero_stride}};
    strided_axis rows = {axes.m, {[Y] = axes.y.row, [LEFT] = axes.a.row, [LEFT_ZERO] = axes.a_zero_stride}};
    add_strides_like_y(call, shape, &shape->columns, 0);
    add_strides_like_y(call, shape, &rows, 1);
    add_axis(&shape->rows, rows);

    int32_t matrix_rank = (a->rank > 1) + (b->rank > 1);
    shape->batch.axes[0] = unit_axis;
    for (int32_t back = 0; back < y->rank - matrix_rank; back++) {
        strided_axis outer = {y->shape[y->rank - 1 - matrix_rank - back],
                              {[Y] = tn_broadcast_stride(y, back + matrix_rank),
                               [LEFT] = tn_broadcast_stride(a, back + 2),
                               [RIGHT] = tn_broadcast_stride(b, back + 2),
                               [LEFT_ZERO] = tn_broadcast_stride(a_zero, back + 2),
                               [RIGHT_ZERO] = tn_broadcast_stride(b_zero, back + 2)}};
        add_strides_like_y(call, shape, &outer, back + 2);
        if (outer.length > 1)
            shape->batch.axes[shape->batch.count++] = outer;
    }
}

/* What an operand becomes when the product is transposed. */
static const int other_side[MAX_OPERANDS] = {Y,           RIGHT,      LEFT, RIGHT_ZERO, LEFT_ZERO,
                                             RIGHT_SCALE, LEFT_SCALE, BIAS, RESIDUAL};

bool has_operand(const tn_call *call, const matmul_shape *shape, int operand) {
    return tensor_of(call, &shape->further, shape->is_transposed ? other_side[operand] : operand);
}

position start_of(const tn_call *call, const matmul_shape *shape) {
    position start;
    UNROLLED for (int operand = 0; operand < MAX_OPERANDS; operand++) {
        const tn_tensor *tensor = tensor_of(call, &shape->further, operand);
        start.at[shape->is_transposed ? other_side[operand] : operand] = tensor ? tensor->data : NULL;
    }
    return start;
}

static strided_axis with_sides_exchanged(strided_axis old) {
    strided_axis exchanged = {.length = old.length};
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        exchanged.stride[other_side[operand]] = old.stride[operand];
    return exchanged;
}

void transpose_shape(matmul_shape *shape) {
    strided_axis old_rows = shape->rows.axes[0];
    tn_dtype old_left = shape->dtypes[LEFT];
    shape->rows.axes[0] = with_sides_exchanged(shape->columns);
    shape->columns = with_sides_exchanged(old_rows);
    shape->inner = with_sides_exchanged(shape->inner);
    for (int i = 0; i < shape->batch.count; i++)
        shape->batch.axes[i] = with_sides_exchanged(shape->batch.axes[i]);
    shape->dtypes[LEFT] = shape->dtypes[RIGHT];
    shape->dtypes[RIGHT] = old_left;
    if (!is_bytes(shape->type))
        shape->type = product_type_of(old_left);
    shape->is_transposed = !shape->is_transposed;
}

void fold_batch(matmul_shape *shape, bool all) {
    axis_list *batch = &shape->batch;
    int count = batch->count;
    batch->count = 0;
    for (int i = 0; i < count; i++) {
        strided_axis outer = batch->axes[i];
        bool shares_right =
            outer.stride[RIGHT] == 0 && outer.stride[RIGHT_ZERO] == 0 && outer.stride[RIGHT_SCALE] == 0;
        if (shares_right && all)
            add_axis(&shape->rows, outer);
        else if (!shares_right || !join_axes(&shape->rows.axes[0], &outer))
            add_axis(batch, outer);
    }
    if (batch->count == 0)
        batch->axes[0] = unit_axis;
}

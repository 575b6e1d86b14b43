#include "shape.h"

#include <tenon/kernel/axes.h>

#include "../../engine/product/weights.h"

static const matmul_axis unit_axis = {.length = 1};

static bool continues(const matmul_axis *outer, const matmul_axis *inner) {
    for (int operand = 0; operand < MATMUL_OPERANDS; operand++)
        if ((uint64_t)outer->stride[operand] != (uint64_t)inner->stride[operand] * (uint64_t)inner->length)
            return false;
    return true;
}

static bool join(matmul_axis *kept, const matmul_axis *added) {
    if (kept->length != 1 && !continues(added, kept) && !continues(kept, added))
        return false;
    int64_t length = kept->length * added->length;
    if (kept->length == 1 || !continues(added, kept))
        *kept = *added;
    kept->length = length;
    return true;
}

void add_axis(axis_list *list, matmul_axis added) {
    if (list->count == 0) {
        list->axes[list->count++] = added;
        return;
    }
    for (int i = 0; i < list->count && added.length > 1; i++)
        if (join(&list->axes[i], &added))
            return;
    if (added.length > 1)
        list->axes[list->count++] = added;
}

static const tn_tensor *zero_point_of(const tn_call *call, uint32_t factor) {
    return call->input_count > 2 ? call->inputs[2 + factor] : NULL;
}

void read_shape(const tn_call *call, matmul_shape *shape) {
    const tn_tensor *y = call->outputs[0], *a = call->inputs[0], *b = call->inputs[1];
    tn_product axes = {0};
    tn_product_of(call, &axes);
    shape->type = product_type_of(a->dtype);
    shape->dtypes[Y] = y->dtype;
    shape->dtypes[LEFT] = a->dtype;
    shape->dtypes[RIGHT] = b->dtype;
    shape->inner = (matmul_axis){axes.k, {[LEFT] = axes.a.column, [RIGHT] = axes.b.row}};
    shape->columns = (matmul_axis){
        axes.n, {[Y] = axes.y.column, [RIGHT] = axes.b.column, [RIGHT_ZERO] = axes.b_zero_stride}};
    add_axis(
        &shape->rows,
        (matmul_axis){axes.m, {[Y] = axes.y.row, [LEFT] = axes.a.row, [LEFT_ZERO] = axes.a_zero_stride}});

    int32_t matrix_rank = (a->rank > 1) + (b->rank > 1);
    shape->batch.axes[0] = unit_axis;
    for (int32_t back = 0; back < y->rank - matrix_rank; back++) {
        matmul_axis outer = {y->shape[y->rank - 1 - matrix_rank - back],
                             {[Y] = tn_broadcast_stride(y, back + matrix_rank),
                              [LEFT] = tn_broadcast_stride(a, back + 2),
                              [RIGHT] = tn_broadcast_stride(b, back + 2),
                              [LEFT_ZERO] = tn_broadcast_stride(zero_point_of(call, 0), back + 2),
                              [RIGHT_ZERO] = tn_broadcast_stride(zero_point_of(call, 1), back + 2)}};
        if (outer.length > 1)
            shape->batch.axes[shape->batch.count++] = outer;
    }
}

position start_of(const tn_call *call, const matmul_shape *shape) {
    position start = {.at[Y] = call->outputs[0]->data};
    for (uint32_t side = 0; side < 2; side++) {
        uint32_t factor = side ^ shape->is_transposed;
        const tn_tensor *zero_point = zero_point_of(call, factor);
        start.at[LEFT + side] = call->inputs[factor]->data;
        start.at[LEFT_ZERO + side] = zero_point ? zero_point->data : NULL;
    }
    return start;
}

static matmul_axis with_sides_exchanged(matmul_axis old) {
    return (matmul_axis){old.length,
                         {[Y] = old.stride[Y],
                          [LEFT] = old.stride[RIGHT],
                          [RIGHT] = old.stride[LEFT],
                          [LEFT_ZERO] = old.stride[RIGHT_ZERO],
                          [RIGHT_ZERO] = old.stride[LEFT_ZERO]}};
}

void transpose_shape(matmul_shape *shape) {
    matmul_axis old_rows = shape->rows.axes[0];
    tn_dtype old_left = shape->dtypes[LEFT];
    shape->rows.axes[0] = with_sides_exchanged(shape->columns);
    shape->columns = with_sides_exchanged(old_rows);
    shape->inner = with_sides_exchanged(shape->inner);
    for (int i = 0; i < shape->batch.count; i++)
        shape->batch.axes[i] = with_sides_exchanged(shape->batch.axes[i]);
    shape->dtypes[LEFT] = shape->dtypes[RIGHT];
    shape->dtypes[RIGHT] = old_left;
    shape->is_transposed = !shape->is_transposed;
}

void fold_batch(matmul_shape *shape, bool all) {
    axis_list *batch = &shape->batch;
    int count = batch->count;
    batch->count = 0;
    for (int i = 0; i < count; i++) {
        matmul_axis outer = batch->axes[i];
        bool shares_right = outer.stride[RIGHT] == 0 && outer.stride[RIGHT_ZERO] == 0;
        if (shares_right && all)
            add_axis(&shape->rows, outer);
        else if (!shares_right || !join(&shape->rows.axes[0], &outer))
            add_axis(batch, outer);
    }
    if (batch->count == 0)
        batch->axes[0] = unit_axis;
}

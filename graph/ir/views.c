#include "views.h"

#include "folding.h"
#include "strides.h"

static const int64_t *copy_axes(trace *tracer, const int64_t *items, int32_t rank) {
    return copy_into(tracer->memory, items, (size_t)rank * sizeof *items);
}

static void copy_now(const trace *tracer, tn_tensor from, tn_tensor to) {
    check(tn_copy(tracer->tenon->internal_context, &from, &to, NULL));
}

static node *fold_if_small(trace *tracer, node *view) {
    if (!should_fold(tracer, view))
        return view;

    const node *x = view->operands[0];
    buffer_layout layout = row_major_layout(&x->shape);
    layout_of_view(view, &layout);

    void *data = mark_folded(tracer, view);
    copy_now(tracer, tensor_at(x->data, view->dtype, &view->shape, &layout),
             tensor_at(data, view->dtype, &view->shape, NULL));
    return view;
}

static bool swaps_only_last_axes(const node *view) {
    if (view->kind != TRANSPOSE)
        return false;
    for (int32_t axis = 0; axis < view->shape.rank - 2; axis++)
        if (view->order[axis] != axis)
            return false;
    return true;
}

static bool has_same_matrices(const shape *a, const shape *b) {
    return a->rank >= 2 && b->rank >= 2 && length_from_end(a, 0) == length_from_end(b, 0) &&
           length_from_end(a, 1) == length_from_end(b, 1);
}

node *reshaped(trace *tracer, node *x, shape to) {
    shape_check(&to);
    if (numel(&to) != node_numel(x))
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&to));

    if (same_shape(&to, &x->shape))
        return x;
    if (x->kind == FOLDED)
        return folded(tracer, x->dtype, &to, x->data);
    if (x->kind == RESHAPE)
        return reshaped(tracer, x->operands[0], to);

    /* Reshape the batch axes before transposing the matrices, so that the transpose stays outermost. */
    if (swaps_only_last_axes(x) && has_same_matrices(&x->shape, &to)) {
        shape before = to;
        before.axes[to.rank - 2] = to.axes[to.rank - 1];
        before.axes[to.rank - 1] = to.axes[to.rank - 2];
        return last_axes_swapped(tracer, reshaped(tracer, x->operands[0], before));
    }

    return add_node(tracer, RESHAPE, x->dtype, &to, NODES(x));
}

node *transposed(trace *tracer, node *x, const int64_t *order) {
    shape to = x->shape;
    int64_t combined[TN_MAX_RANK] = {0};
    bool is_identity = true;
    for (int32_t axis = 0; axis < to.rank; axis++) {
        to.axes[axis] = x->shape.axes[order[axis]];
        is_identity &= order[axis] == axis;
        if (x->kind == TRANSPOSE)
            combined[axis] = x->order[order[axis]];
    }

    if (is_identity)
        return x;
    if (x->kind == TRANSPOSE)
        return transposed(tracer, x->operands[0], combined);

    node *view = add_node(tracer, TRANSPOSE, x->dtype, &to, NODES(x));
    view->order = copy_axes(tracer, order, to.rank);
    return fold_if_small(tracer, view);
}

node *last_axes_swapped(trace *tracer, node *x) {
    int32_t rank = x->shape.rank;
    if (rank < 2)
        invalid("a tensor of shape %s is no matrix", SHAPE_TEXT(&x->shape));

    int64_t order[TN_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++)
        order[axis] = axis;
    order[rank - 2] = rank - 1;
    order[rank - 1] = rank - 2;
    return transposed(tracer, x, order);
}

node *sliced(trace *tracer, node *x, shape to, const int64_t *starts, const int64_t *steps) {
    bool takes_all = same_shape(&to, &x->shape);
    for (int32_t axis = 0; axis < to.rank; axis++)
        takes_all &= steps[axis] > 0;
    if (takes_all)
        return x;

    node *view = add_node(tracer, SLICE, x->dtype, &to, NODES(x));
    view->slice.starts = copy_axes(tracer, starts, to.rank);
    view->slice.steps = copy_axes(tracer, steps, to.rank);
    return fold_if_small(tracer, view);
}

node *narrowed(trace *tracer, node *x, int32_t axis, int64_t start, int64_t length) {
    static const int64_t ones[TN_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    int64_t starts[TN_MAX_RANK] = {0};
    shape to = x->shape;
    starts[axis] = start;
    to.axes[axis] = length;
    return sliced(tracer, x, to, starts, ones);
}

node *expanded(trace *tracer, node *x, shape to) {
    if (!broadcasts_to(&x->shape, &to))
        invalid("cannot broadcast %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&to));
    if (same_shape(&x->shape, &to))
        return x;
    return fold_if_small(tracer, add_node(tracer, EXPAND, x->dtype, &to, NODES(x)));
}

node *as_complex(trace *tracer, node *pairs) {
    shape to = pairs->shape;
    to.rank--;
    tn_dtype dtype = pairs->dtype == TN_F64 ? TN_C128 : TN_C64;
    return fold_if_small(tracer, add_node(tracer, BITCAST, dtype, &to, NODES(pairs)));
}

node *as_pairs(trace *tracer, node *x) {
    shape to = x->shape;
    shape_append(&to, 2);
    return fold_if_small(tracer, add_node(tracer, BITCAST, tn_dtype_real(x->dtype), &to, NODES(x)));
}

static shape concat_shape(node_list parts, int32_t axis) {
    shape whole = parts.items[0]->shape;
    for (int32_t i = 1; i < parts.count; i++) {
        shape part = parts.items[i]->shape;
        int64_t length = part.axes[axis];
        part.axes[axis] = whole.axes[axis];
        if (!same_shape(&part, &whole))
            invalid("cannot join %s and %s along axis %d", SHAPE_TEXT(&parts.items[0]->shape),
                    SHAPE_TEXT(&parts.items[i]->shape), axis);

        whole.axes[axis] += length;
        shape_check(&whole);
    }
    return whole;
}

static void fold_concat(trace *tracer, node *whole, node_list parts, int32_t axis) {
    buffer_layout layout = row_major_layout(&whole->shape);
    void *data = mark_folded(tracer, whole);
    for (int32_t i = 0; i < parts.count; i++) {
        const node *part = parts.items[i];
        copy_now(tracer, tensor_at(part->data, part->dtype, &part->shape, NULL),
                 tensor_at(data, part->dtype, &part->shape, &layout));
        layout.offset += part->shape.axes[axis] * layout.strides[axis] * tn_dtype_size(part->dtype);
    }
}

node *concatenated(trace *tracer, node_list parts, int64_t axis) {
    node *first = parts.items[0];
    int32_t along = checked_axis(axis, first->shape.rank);
    if (parts.count == 1)
        return first;

    shape to = concat_shape(parts, along);
    node *whole = add_node(tracer, CONCAT, first->dtype, &to, parts);
    whole->axis = along;
    if (should_fold(tracer, whole))
        fold_concat(tracer, whole, parts, along);
    return whole;
}

node *skip_reshapes(node *view) {
    while (view->kind == RESHAPE)
        view = view->operands[0];
    return view;
}

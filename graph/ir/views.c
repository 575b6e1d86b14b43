#include "views.h"

#include "known.h"
#include "strides.h"

static const int64_t *keep_axes(trace *tracer, const int64_t *items, int32_t rank) {
    return copy_into(tracer->memory, items, (size_t)rank * sizeof *items);
}

static void copy_known(const trace *tracer, tn_tensor from, tn_tensor to) {
    check(tn_copy(tracer->tenon->housekeeping, &from, &to, NULL));
}

static term *finish_view(trace *tracer, term *view) {
    if (!should_compute(tracer, view))
        return view;
    const term *x = view->operands[0];
    layout placed = row_major_layout(&x->shape);
    layout_of_view(view, &placed);
    void *data = make_known(tracer, view);
    copy_known(tracer, tensor_at(x->data, view->dtype, &view->shape, &placed),
               tensor_at(data, view->dtype, &view->shape, NULL));
    return view;
}

static bool swaps_only_last_axes(const term *view) {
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

term *reshaped(trace *tracer, term *x, shape to) {
    shape_check(&to);
    if (count_of(&to) != elements_in(x))
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&to));
    if (same_shape(&to, &x->shape))
        return x;
    if (x->kind == KNOWN)
        return known(tracer, x->dtype, &to, x->data);
    if (x->kind == RESHAPE)
        return reshaped(tracer, x->operands[0], to);
    if (swaps_only_last_axes(x) && has_same_matrices(&x->shape, &to)) {
        shape before = to;
        before.axes[to.rank - 2] = to.axes[to.rank - 1];
        before.axes[to.rank - 1] = to.axes[to.rank - 2];
        return last_axes_swapped(tracer, reshaped(tracer, x->operands[0], before));
    }
    return add_term(tracer, RESHAPE, x->dtype, &to, TERMS(x));
}

term *transposed(trace *tracer, term *x, const int64_t *order) {
    shape to = x->shape;
    int64_t combined[TN_MAX_RANK] = {0};
    bool moves_nothing = true;
    for (int32_t axis = 0; axis < to.rank; axis++) {
        to.axes[axis] = x->shape.axes[order[axis]];
        moves_nothing &= order[axis] == axis;
        if (x->kind == TRANSPOSE)
            combined[axis] = x->order[order[axis]];
    }
    if (moves_nothing)
        return x;
    if (x->kind == TRANSPOSE)
        return transposed(tracer, x->operands[0], combined);
    term *view = add_term(tracer, TRANSPOSE, x->dtype, &to, TERMS(x));
    view->order = keep_axes(tracer, order, to.rank);
    return finish_view(tracer, view);
}

term *last_axes_swapped(trace *tracer, term *x) {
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

term *sliced(trace *tracer, term *x, shape to, const int64_t *starts, const int64_t *steps) {
    bool takes_all = same_shape(&to, &x->shape);
    for (int32_t axis = 0; axis < to.rank; axis++)
        takes_all &= steps[axis] > 0;
    if (takes_all)
        return x;
    term *view = add_term(tracer, SLICE, x->dtype, &to, TERMS(x));
    view->slice.starts = keep_axes(tracer, starts, to.rank);
    view->slice.steps = keep_axes(tracer, steps, to.rank);
    return finish_view(tracer, view);
}

term *part_along(trace *tracer, term *x, int32_t axis, int64_t start, int64_t length) {
    static const int64_t ones[TN_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    int64_t starts[TN_MAX_RANK] = {0};
    shape to = x->shape;
    starts[axis] = start;
    to.axes[axis] = length;
    return sliced(tracer, x, to, starts, ones);
}

term *expanded(trace *tracer, term *x, shape to) {
    if (!broadcasts_to(&x->shape, &to))
        invalid("cannot broadcast %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&to));
    if (same_shape(&x->shape, &to))
        return x;
    return finish_view(tracer, add_term(tracer, EXPAND, x->dtype, &to, TERMS(x)));
}

term *as_complex(trace *tracer, term *pairs) {
    shape to = pairs->shape;
    to.rank--;
    tn_dtype dtype = pairs->dtype == TN_F64 ? TN_C128 : TN_C64;
    return finish_view(tracer, add_term(tracer, RETYPE, dtype, &to, TERMS(pairs)));
}

term *as_pairs(trace *tracer, term *x) {
    shape to = x->shape;
    shape_append(&to, 2);
    return finish_view(tracer, add_term(tracer, RETYPE, tn_dtype_real(x->dtype), &to, TERMS(x)));
}

static shape joined_shape(term_list parts, int32_t axis) {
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

static void compute_join(trace *tracer, term *whole, term_list parts, int32_t axis) {
    layout placed = row_major_layout(&whole->shape);
    void *data = make_known(tracer, whole);
    for (int32_t i = 0; i < parts.count; i++) {
        const term *part = parts.items[i];
        copy_known(tracer, tensor_at(part->data, part->dtype, &part->shape, NULL),
                   tensor_at(data, part->dtype, &part->shape, &placed));
        placed.offset += part->shape.axes[axis] * placed.strides[axis] * tn_dtype_size(part->dtype);
    }
}

term *joined(trace *tracer, term_list parts, int64_t axis) {
    term *first = parts.items[0];
    int32_t along = checked_axis(axis, first->shape.rank);
    if (parts.count == 1)
        return first;
    shape to = joined_shape(parts, along);
    term *whole = add_term(tracer, JOIN, first->dtype, &to, parts);
    whole->axis = along;
    if (should_compute(tracer, whole))
        compute_join(tracer, whole, parts, along);
    return whole;
}

term *under_reshapes(term *view) {
    while (view->kind == RESHAPE)
        view = view->operands[0];
    return view;
}

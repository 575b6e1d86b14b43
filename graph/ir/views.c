#include "views.h"

#include <inttypes.h>

#include "folding.h"
#include "strides.h"

static const int64_t *copy_axes(trace *tracer, const int64_t *items, int32_t rank) {
    return copy_into(tracer->memory, items, (size_t)rank * sizeof *items);
}

static void copy_now(const trace *tracer, const node *source, const buffer_layout *from, const node *like,
                     void *target, const buffer_layout *to) {
    tensor_axes source_axes, target_axes;
    tn_tensor read = traced_tensor(source->data, like->dtype, &like->shape, from, &source_axes);
    tn_tensor written = traced_tensor(target, like->dtype, &like->shape, to, &target_axes);
    check(tn_copy(tracer->tenon->internal_context, &read, &written, NULL));
}

/* Where the element at a row-major position of x lies in a layout, in elements. All the sizes are fixed. */
static int64_t place_of(const node *x, const buffer_layout *layout, int64_t position) {
    int64_t place = specialize(layout->offset) / tn_dtype_size(x->dtype);
    for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
        int64_t length = specialize(x->shape.axes[axis]);
        place += position % length * specialize(layout->strides[axis]);
        position /= length;
    }
    return place;
}

static node *fold_if_small(trace *tracer, node *view) {
    if (!should_fold(tracer, view))
        return view;

    const node *x = view->operands[0];
    int64_t count = folded_count(view);
    buffer_layout layout = row_major_layout(&x->shape);
    layout_of_view(view, &layout);
    if (!is_fixed(layout.offset) && tracer->folding != FOLD_ALWAYS)
        return view;

    specialize(layout.offset);
    if (view->kind == BITCAST)
        specialize_elements(x);
    copy_now(tracer, x, &layout, view, mark_folded(tracer, view), NULL);
    if (!has_symbolic_elements(x))
        return view;

    dim *elements = NEW(tracer->memory, dim, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = x->elements[place_of(view, &layout, i)];
    set_elements(view, elements);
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
    return a->rank >= 2 && b->rank >= 2 && dims_equal(a->axes + a->rank - 2, b->axes + b->rank - 2, 2);
}

node *reshaped(trace *tracer, node *x, shape to) {
    shape_check(&to);
    if (!dim_equal(numel(&to), node_numel(x)))
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&to));

    if (same_shape(&to, &x->shape))
        return x;
    if (x->kind == RANGE && tracer->folding == FOLD_ALWAYS)
        return range_of_shape(tracer, x->dtype, &to, x->range.start, x->range.step);
    if (x->kind == FOLDED && (tracer->folding == FOLD_ALWAYS || is_fixed_shape(&to))) {
        node *same_elements = folded(tracer, x->dtype, &to, x->data);
        same_elements->elements = x->elements;
        return same_elements;
    }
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

node *sliced(trace *tracer, node *x, shape to, const dim *starts, const int64_t *steps) {
    bool is_forwards = true;
    for (int32_t axis = 0; axis < to.rank; axis++)
        is_forwards &= steps[axis] > 0;
    if (is_forwards && same_shape(&to, &x->shape))
        return x;

    if (x->kind == RANGE && to.rank == 1 && tn_dtype_is_integer(x->dtype)) {
        dim step = x->range.step;
        return range(tracer, x->dtype, specialize_0_and_1(to.axes[0]),
                     dim_add(x->range.start, dim_mul(starts[0], step)), dim_mul(step, fixed(steps[0])));
    }

    node *view = add_node(tracer, SLICE, x->dtype, &to, NODES(x));
    view->slice.starts = copy_into(tracer->memory, starts, (size_t)to.rank * sizeof *starts);
    view->slice.steps = copy_axes(tracer, steps, to.rank);
    return fold_if_small(tracer, view);
}

node *narrowed(trace *tracer, node *x, int32_t axis, dim start, dim length) {
    static const int64_t ones[TN_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    dim starts[TN_MAX_RANK] = {0};
    shape to = x->shape;
    starts[axis] = start;
    to.axes[axis] = length;
    return sliced(tracer, x, to, starts, ones);
}

static const int64_t heads_before_sequence[] = {0, 2, 1, 3};

node *heads_parted(trace *tracer, node *x, dim heads) {
    const dim *axes = x->shape.axes;
    if (x->shape.rank != 3 || dim_less(heads, fixed(1)) || !dim_divides(heads, axes[2]))
        invalid("%s is not [batch, sequence, width] of %" PRId64 " heads", SHAPE_TEXT(&x->shape),
                heads.traced);
    node *parted = reshaped(tracer, x, SHAPE(axes[0], axes[1], heads, dim_div(axes[2], heads)));
    return transposed(tracer, parted, heads_before_sequence);
}

node *heads_merged(trace *tracer, node *x) {
    const dim *axes = x->shape.axes;
    return reshaped(tracer, transposed(tracer, x, heads_before_sequence),
                    SHAPE(axes[0], axes[2], dim_mul(axes[1], axes[3])));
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
    shape_append(&to, fixed(2));
    return fold_if_small(tracer, add_node(tracer, BITCAST, tn_dtype_real(x->dtype), &to, NODES(x)));
}

dim offset_after(const node *part, int32_t axis, const buffer_layout *layout) {
    dim elements = dim_mul(part->shape.axes[axis], layout->strides[axis]);
    return dim_add(layout->offset, dim_mul(elements, fixed(tn_dtype_size(part->dtype))));
}

static shape concat_shape(node_list parts, int32_t axis) {
    shape whole = parts.items[0]->shape;
    for (int32_t i = 1; i < parts.count; i++) {
        shape part = parts.items[i]->shape;
        dim length = part.axes[axis];
        part.axes[axis] = whole.axes[axis];
        if (!same_shape(&part, &whole))
            invalid("cannot join %s and %s along axis %d", SHAPE_TEXT(&parts.items[0]->shape),
                    SHAPE_TEXT(&parts.items[i]->shape), axis);

        whole.axes[axis] = dim_add(whole.axes[axis], length);
        shape_check(&whole);
    }
    return whole;
}

static void fold_concat(trace *tracer, node *whole, node_list parts, int32_t axis) {
    void *data = mark_folded(tracer, whole);
    buffer_layout layout = row_major_layout(&whole->shape);
    bool is_symbolic = false;
    for (int32_t i = 0; i < parts.count; i++)
        is_symbolic |= has_symbolic_elements(parts.items[i]);
    dim *elements = is_symbolic ? NEW(tracer->memory, dim, folded_count(whole)) : NULL;

    for (int32_t i = 0; i < parts.count; i++) {
        const node *part = parts.items[i];
        copy_now(tracer, part, NULL, part, data, &layout);
        const dim *given = elements ? elements_of(tracer, part) : NULL;
        for (int64_t position = 0; given && position < folded_count(part); position++)
            elements[place_of(part, &layout, position)] = given[position];
        layout.offset = offset_after(part, axis, &layout);
    }
    set_elements(whole, elements);
}

/* Whether `part` is the slice of x that starts there along the axis, and has all of the other axes. */
static bool is_slice_at(const node *part, const node *x, int32_t axis, dim start) {
    bool is_slice =
        part->kind == SLICE && part->operands[0] == x && dim_equal(part->slice.starts[axis], start);
    for (int32_t other = 0; is_slice && other < x->shape.rank; other++)
        is_slice = part->slice.steps[other] == 1 &&
                   (other == axis || dim_equal(part->shape.axes[other], x->shape.axes[other]));
    return is_slice;
}

/* Where two neighbours are the two pieces of a split, puts back what was split. */
static node_list with_splits_undone(trace *tracer, node_list parts, int32_t axis) {
    node **kept = NEW(tracer->memory, node *, parts.count);
    int32_t count = 0;
    for (int32_t i = 0; i < parts.count; i++) {
        node *part = kept[count++] = parts.items[i];
        if (part->kind != SLICE || i + 1 == parts.count)
            continue;
        node *x = part->operands[0], *next = parts.items[i + 1];
        dim cut = part->shape.axes[axis];
        if (is_slice_at(next, x, axis, cut) && is_slice_at(part, x, axis, fixed(0)) &&
            dim_equal(dim_add(cut, next->shape.axes[axis]), x->shape.axes[axis])) {
            kept[count - 1] = x;
            i++;
        }
    }
    return (node_list){kept, count};
}

node *concatenated(trace *tracer, node_list parts, int64_t axis) {
    int32_t along = checked_axis(axis, parts.items[0]->shape.rank);
    shape to = concat_shape(parts, along);
    parts = with_splits_undone(tracer, parts, along);
    node *first = parts.items[0];
    if (parts.count == 1)
        return first;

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

node *skip_aliases(node *view) {
    while (view->kind == RESHAPE && same_shape(&view->shape, &view->operands[0]->shape))
        view = view->operands[0];
    return view;
}

#include "strides.h"

/* From the innermost axis out, each axis of the view must fit in a run of the operand's elements that has a
 * single stride. */
static bool reshape_strides(const shape *from, const dim *old, const shape *to, dim *strides) {
    int32_t unread = from->rank;
    dim run = fixed(1); /* The elements of the current run that no axis of the view has taken yet. */
    dim stride = fixed(1);

    for (int32_t axis = to->rank - 1; axis >= 0; axis--) {
        /* Merge axes of the operand into the run until this axis divides the run. */
        while (!dim_divides(to->axes[axis], run)) {
            dim length = from->axes[--unread];
            if (dim_is(run, 1))
                stride = old[unread];
            else if (!dim_is(length, 1) && !dim_equal(old[unread], dim_mul(run, stride)))
                return false;
            run = dim_mul(run, length);
        }

        strides[axis] = stride;
        stride = dim_mul(stride, to->axes[axis]);
        run = dim_div(run, to->axes[axis]);
    }
    return true;
}

static void slice_layout(const node *view, const buffer_layout *old, buffer_layout *layout) {
    dim size = fixed(tn_dtype_size(view->dtype));
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        dim skipped = dim_mul(view->slice.starts[axis], old->strides[axis]);
        layout->offset = dim_add(layout->offset, dim_mul(skipped, size));
        if (view->slice.steps[axis] != 1 && !dim_is(view->shape.axes[axis], 1))
            layout->strides[axis] = dim_mul(old->strides[axis], fixed(view->slice.steps[axis]));
    }
}

static void expand_strides(const shape *from, const dim *old, const shape *to, dim *strides) {
    for (int32_t back = 0; back < to->rank; back++) {
        bool is_broadcast = dim_is(length_from_end(from, back), 1);
        strides[to->rank - 1 - back] = is_broadcast ? fixed(0) : old[from->rank - 1 - back];
    }
}

bool layout_of_view(const node *view, buffer_layout *layout) {
    const shape *from = &view->operands[0]->shape;
    const shape *to = &view->shape;
    const buffer_layout old = *layout;
    if (is_empty(to)) {
        *layout = row_major_layout(to);
        return true;
    }

    switch (view->kind) {
    case TRANSPOSE:
        for (int32_t axis = 0; axis < to->rank; axis++)
            layout->strides[axis] = old.strides[view->order[axis]];
        return true;
    case SLICE:
        slice_layout(view, &old, layout);
        return true;
    case EXPAND:
        expand_strides(from, old.strides, to, layout->strides);
        return true;
    default:
        break;
    }

    /* A row-major operand can take any shape, whichever lengths divide each other. */
    *layout = row_major_layout(to);
    layout->offset = old.offset;
    if (is_row_major(from, &old))
        return true;
    return view->kind == RESHAPE && reshape_strides(from, old.strides, to, layout->strides);
}

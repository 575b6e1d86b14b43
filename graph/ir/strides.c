#include "strides.h"

/* From the innermost axis out, each axis of the view must fit in a run of the operand's elements that has a
 * single stride. */
static bool reshape_strides(const shape *from, const int64_t *old, const shape *to, int64_t *strides) {
    int32_t unread = from->rank;
    int64_t run = 1; /* The elements of the current run that no axis of the view has taken yet. */
    int64_t stride = 1;

    for (int32_t axis = to->rank - 1; axis >= 0; axis--) {
        /* Merge axes of the operand into the run until this axis divides the run. */
        while (run % to->axes[axis] != 0) {
            int64_t length = from->axes[--unread];
            if (run == 1)
                stride = old[unread];
            else if (length > 1 && old[unread] != run * stride)
                return false;
            run *= length;
        }

        strides[axis] = stride;
        stride *= to->axes[axis];
        run /= to->axes[axis];
    }
    return true;
}

static void slice_layout(const node *view, const buffer_layout *old, buffer_layout *layout) {
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        layout->offset += view->slice.starts[axis] * old->strides[axis] * tn_dtype_size(view->dtype);
        layout->strides[axis] = old->strides[axis];
        if (view->shape.axes[axis] > 1)
            layout->strides[axis] *= view->slice.steps[axis];
    }
}

static void expand_strides(const shape *from, const int64_t *old, const shape *to, int64_t *strides) {
    for (int32_t back = 0; back < to->rank; back++) {
        bool is_broadcast = length_from_end(from, back) == 1;
        strides[to->rank - 1 - back] = is_broadcast ? 0 : old[from->rank - 1 - back];
    }
}

bool layout_of_view(const node *view, buffer_layout *layout) {
    const shape *from = &view->operands[0]->shape;
    const shape *to = &view->shape;
    const buffer_layout old = *layout;
    if (numel(to) == 0) {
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
    case BITCAST:
        *layout = row_major_layout(to);
        layout->offset = old.offset;
        return is_row_major(from, &old);
    default:
        return reshape_strides(from, old.strides, to, layout->strides);
    }
}

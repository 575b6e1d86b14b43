#include "strides.h"

/* From the inside out, each axis of the view must fit in a run of the operand's elements that has one stride.
 */
static bool reshape_strides(const shape *from, const int64_t *old, const shape *to, int64_t *strides) {
    int32_t unread = from->rank;
    int64_t run = 1, stride = 1;
    for (int32_t axis = to->rank - 1; axis >= 0; axis--) {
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

static void slice_layout(const term *view, const layout *old, layout *placed) {
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        placed->offset += view->slice.starts[axis] * old->strides[axis] * tn_dtype_size(view->dtype);
        placed->strides[axis] = old->strides[axis];
        if (view->shape.axes[axis] > 1)
            placed->strides[axis] *= view->slice.steps[axis];
    }
}

static void expand_strides(const shape *from, const int64_t *old, const shape *to, int64_t *strides) {
    for (int32_t back = 0; back < to->rank; back++) {
        bool is_repeated = length_from_end(from, back) == 1;
        strides[to->rank - 1 - back] = is_repeated ? 0 : old[from->rank - 1 - back];
    }
}

bool layout_of_view(const term *view, layout *placed) {
    const shape *from = &view->operands[0]->shape, *to = &view->shape;
    const layout old = *placed;
    if (count_of(to) == 0) {
        *placed = row_major_layout(to);
        return true;
    }
    switch (view->kind) {
    case TRANSPOSE:
        for (int32_t axis = 0; axis < to->rank; axis++)
            placed->strides[axis] = old.strides[view->order[axis]];
        return true;
    case SLICE:
        slice_layout(view, &old, placed);
        return true;
    case EXPAND:
        expand_strides(from, old.strides, to, placed->strides);
        return true;
    case RETYPE:
        *placed = row_major_layout(to);
        placed->offset = old.offset;
        return is_row_major(from, &old);
    default:
        return reshape_strides(from, old.strides, to, placed->strides);
    }
}

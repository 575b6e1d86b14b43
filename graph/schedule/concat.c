#include "concat.h"

#include "graph/ir/views.h"
#include "layouts.h"

void find_wholes(trace *tracer) {
    for (node *whole = tracer->last; whole; whole = whole->previous) {
        if (whole->kind != CONCAT || whole->use_count == 0 || whole->buffer_view)
            continue;
        for (int32_t i = 0; i < whole->operand_count; i++) {
            node *part = skip_aliases(whole->operands[i]);
            if (part->kind == CALL && !part->whole && !part->buffer_view && !is_empty(&part->shape))
                part->whole = whole;
        }
    }
}

buffer_view *place_in_whole(scheduler *self, const node *part, const buffer_layout *wanted) {
    node *whole = part->whole;
    const buffer_view own = {.shape = part->shape, .layout = *wanted};
    buffer_layout layout = layout_like(&own, &whole->shape);
    if (!whole->buffer_view)
        whole->buffer_view =
            new_buffer(self, (buffer){.kind = IN_WORKSPACE}, whole->dtype, &whole->shape, layout);
    if (!same_strides(&whole->shape, &layout, &whole->buffer_view->layout))
        return NULL;

    for (node *const *earlier = whole->operands; skip_aliases(*earlier) != part; earlier++)
        layout.offset = offset_after(*earlier, whole->axis, &layout);
    return view_in(self, whole->buffer_view->storage, part->dtype, &part->shape, layout);
}

bool lies_at(const buffer_view *view, const buffer *storage, const buffer_layout *layout) {
    return view->storage == storage && dim_equal(view->layout.offset, layout->offset) &&
           same_strides(&view->shape, &view->layout, layout);
}

buffer_view *view_of_neighbours(scheduler *self, const node *whole) {
    const node *first = skip_aliases(whole->operands[0]);
    if (!first->whole || first->whole->axis != whole->axis || !first->whole->buffer_view)
        return NULL;

    buffer_layout layout = first->whole->buffer_view->layout;
    layout.offset = first->buffer_view->layout.offset;
    buffer *storage = first->whole->buffer_view->storage;
    buffer_view *joined = view_in(self, storage, whole->dtype, &whole->shape, layout);
    for (int32_t i = 0; i < whole->operand_count; i++) {
        if (!lies_at(whole->operands[i]->buffer_view, storage, &layout))
            return NULL;
        layout.offset = offset_after(whole->operands[i], whole->axis, &layout);
    }
    return joined;
}

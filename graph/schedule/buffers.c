#include "buffers.h"

#include "graph/ir/call_forms.h"
#include "graph/ir/weights.h"

void add_call(scheduler *self, scheduled_call added) {
    added.origin = self->origin;
    *self->end = copy_into(self->memory, &added, sizeof added);
    self->end = &(*self->end)->next;
}

static operand_form form_of_view(const buffer_view *view) {
    const tn_tensor *constant = view->storage->kind == IN_WEIGHT ? view->storage->weight->constant : NULL;
    return (operand_form){
        .dtype = view->dtype, .shape = &view->shape, .layout = &view->layout, .constant = constant};
}

sourced_call form_of_scheduled(trace *tracer, const scheduled_call *call) {
    call_form form = {.op = call->op, .input_count = call->input_count, .output_count = call->output_count};
    if (call->source)
        form = form_of_call(tracer, call->source).form;

    for (int32_t i = 0; i < call->input_count; i++)
        if (call->inputs[i])
            form.inputs[i] = form_of_view(call->inputs[i]);
    for (int32_t i = 0; i < call->output_count; i++)
        form.outputs[i] = form_of_view(call->outputs[i]);
    return (sourced_call){form, call->origin};
}

buffer_view *view_in(scheduler *self, buffer *storage, tn_dtype dtype, const shape *dims,
                     buffer_layout layout) {
    buffer_view created = {.storage = storage, .dtype = dtype, .shape = *dims, .layout = layout};
    return copy_into(self->memory, &created, sizeof created);
}

buffer_view *new_buffer(scheduler *self, buffer storage, tn_dtype dtype, const shape *dims,
                        buffer_layout layout) {
    storage.bytes = dense_bytes(dtype, dims);
    return view_in(self, copy_into(self->memory, &storage, sizeof storage), dtype, dims, layout);
}

buffer_view *argument_view(scheduler *self, buffer_kind kind, int32_t index, const node *x,
                           const buffer_layout *layout) {
    const graph_argument *given =
        kind == IN_INPUT ? &self->tracer->inputs[index] : &self->tracer->outputs[index];
    byte_range span = range_of(x->dtype, &x->shape, layout);
    buffer *storage = NEW(self->memory, buffer, 1);
    *storage = (buffer){
        .kind = kind, .device = given->device, .index = index, .bytes = span.count, .start = span.first};

    buffer_view *view = view_in(self, storage, x->dtype, &x->shape, *layout);
    view->layout.offset = dim_sub(fixed(0), span.first);
    return view;
}

bool is_immutable(const buffer *storage) {
    return storage->kind == IN_WEIGHT || storage->kind == IN_FOLDED;
}

buffer_view *as_plain_tensor(scheduler *self, const buffer_view *view) {
    buffer *storage = NEW(self->memory, buffer, 1);
    *storage = (buffer){.kind = IN_FOLDED, .weight = view->storage->weight, .bytes = view->storage->bytes};
    return view_in(self, storage, view->dtype, &view->shape, view->layout);
}

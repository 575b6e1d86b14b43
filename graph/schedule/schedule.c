#include "schedule.h"

#include "concat.h"
#include "copies.h"
#include "graph/ir/calls.h"
#include "graph/ir/folding.h"
#include "graph/ir/strides.h"
#include "graph/ir/views.h"
#include "in_place.h"
#include "layouts.h"
#include "transfers.h"

static buffer_view *place_row_major(scheduler *self, buffer storage, const node *x) {
    return new_buffer(self, storage, x->dtype, &x->shape, row_major_layout(&x->shape));
}

/* A constant keeps the packed form of each of its views for good. Slices and broadcasts often change with the
 * sequence length, so they must not be views of a constant. Without devices the view is copied in each run,
 * which takes less memory than keeping a plain copy of the whole weight. */
static buffer_view *detach_from_constant(scheduler *self, buffer_view *source) {
    if (source->storage->kind != IN_WEIGHT)
        return source;
    if (self->tracer->tenon->uses_devices)
        return as_plain_tensor(self, source);

    buffer_layout row_major = row_major_layout(&source->shape);
    return copy_to_workspace(self, source, &row_major);
}

static buffer_view *place_view(scheduler *self, const node *view) {
    buffer_view *source = view->operands[0]->buffer_view;
    if (view->kind == RESHAPE && same_shape(&view->shape, &source->shape))
        return source;
    if (view->kind == EXPAND)
        source = detach_from_constant(self, source);
    if (source->storage->kind == IN_WEIGHT && view->kind != SLICE)
        specialize_shape(&view->shape);

    buffer_layout layout = source->layout;
    if (!layout_of_view(view, &layout)) {
        /* Strides cannot express the view, so copy the operand first. */
        buffer_layout row_major = row_major_layout(&source->shape);
        source = in_layout(self, source, &row_major);
        layout = source->layout;
        layout_of_view(view, &layout);
    }

    buffer_view *viewed = view_in(self, source->storage, view->dtype, &view->shape, layout);
    return view->kind == SLICE ? detach_from_constant(self, viewed) : viewed;
}

/* A result that has been given an output's buffer keeps it, if it is computed there and in that layout. */
static buffer_view *place_result(scheduler *self, node *result, buffer_layout wanted, int32_t device) {
    const buffer_view *given = result->buffer_view;
    if (given && given->storage->device == device && same_strides(&result->shape, &given->layout, &wanted))
        return result->buffer_view;
    buffer storage = {.kind = IN_WORKSPACE, .device = device};
    result->buffer_view = new_buffer(self, storage, result->dtype, &result->shape, wanted);
    return result->buffer_view;
}

static void schedule_call(scheduler *self, node *call_node) {
    call_layouts layouts;
    choose_layouts(self, call_node, &layouts);
    if (call_node->whole && !call_node->buffer_view) {
        call_node->buffer_view = place_in_whole(self, call_node, &layouts.outputs[0]);
        choose_layouts(self, call_node, &layouts);
    }

    /* An output's strides may have gaps, so they suit no other buffer. */
    const buffer_view *given = call_node->buffer_view;
    if (given && given->storage->device != layouts.device && !is_row_major(&given->shape, &given->layout)) {
        call_node->buffer_view = NULL;
        choose_layouts(self, call_node, &layouts);
    }

    scheduled_call added = {.op = call_node->call.op,
                            .device = layouts.device,
                            .input_count = call_node->operand_count,
                            .output_count = call_node->call.output_count,
                            .source = call_node};

    /* Bring each input to the chosen layout, and then to the device that reads it. */
    self->reader = added.device;
    for (int32_t i = 0; i < added.input_count; i++) {
        if (!call_node->operands[i] || is_host_input(added.op, i))
            continue;
        buffer_view *input = in_layout(self, call_node->operands[i]->buffer_view, &layouts.inputs[i]);
        added.inputs[i] = on_device(self, input, added.device);
    }
    self->reader = HOST;

    for (int32_t i = 0; i < added.output_count; i++)
        added.outputs[i] = place_result(self, call_node->call.outputs[i], layouts.outputs[i], added.device);
    add_call(self, added);
}

static bool can_copy_parts_on(const scheduler *self, const node *whole, const buffer_layout *wanted,
                              int32_t device) {
    for (int32_t i = 0; i < whole->operand_count; i++)
        if (!copier_on(self, whole->operands[i]->buffer_view, wanted, only_device(device)))
            return false;
    return true;
}

/* The first device that would copy a part, has room, and can copy all the parts. Otherwise the host. An
 * output that is updated in place is joined where it is. */
static int32_t device_for_concat(const scheduler *self, const node *whole, const buffer_layout *wanted) {
    const buffer *output = whole->buffer_view ? whole->buffer_view->storage : NULL;
    if (output && self->tracer->outputs[output->index].alias != NO_ALIAS)
        return can_copy_parts_on(self, whole, wanted, output->device) ? output->device : HOST;

    for (int32_t i = 0; i < whole->operand_count; i++) {
        int32_t device = device_for_copy(self, whole->operands[i]->buffer_view, wanted);
        bool has_room = devices_with_room(self->tracer, self->origin) & only_device(device);
        if (device != HOST && has_room && can_copy_parts_on(self, whole, wanted, device))
            return device;
    }
    return HOST;
}

static buffer_layout layout_for_concat(const scheduler *self, const node *whole) {
    /* A part may have placed the result already. One that has an output's buffer is row-major. */
    if (whole->buffer_view && whole->buffer_view->storage->kind == IN_WORKSPACE)
        return whole->buffer_view->layout;
    if (whole->buffer_view || self->keeps_row_major)
        return row_major_layout(&whole->shape);
    return layout_like_operands(whole);
}

/* Each part is copied into its slice of the result, unless it is there. */
static void schedule_concat(scheduler *self, node *whole) {
    if (!whole->buffer_view) {
        whole->buffer_view = view_of_neighbours(self, whole);
        if (whole->buffer_view)
            return;
    }

    buffer_layout part_layout = layout_for_concat(self, whole);
    const buffer_view *target =
        place_result(self, whole, part_layout, device_for_concat(self, whole, &part_layout));

    for (int32_t i = 0; i < whole->operand_count; i++) {
        const node *part = whole->operands[i];
        if (!lies_at(part->buffer_view, target->storage, &part_layout))
            add_copy(self, part->buffer_view,
                     view_in(self, target->storage, part->dtype, &part->shape, part_layout));
        part_layout.offset = offset_after(part, whole->axis, &part_layout);
    }
}

static void set_origin(scheduler *self, source_record *origin) {
    self->origin = origin;
    set_failure_subject(origin->subject);
}

static void schedule_input(scheduler *self, node *input) {
    const graph_argument *given = &self->tracer->inputs[input->input_index];
    input->buffer_view = argument_view(self, IN_INPUT, input->input_index, input, &given->layout);
    if (needs_snapshot(self->tracer, given))
        input->buffer_view = transfer_span(self, input->buffer_view, given->device);
}

static void schedule_fill(scheduler *self, node *filled) {
    buffer_view *target = place_result(self, filled, row_major_layout(&filled->shape), HOST);
    add_call(
        self,
        (scheduled_call){
            .kind = FILL, .op = {.name = "fill"}, .output_count = 1, .outputs = {target}, .source = filled});
}

static void schedule_node(scheduler *self, node *next) {
    switch (next->kind) {
    case INPUT:
        schedule_input(self, next);
        break;
    case WEIGHT:
        next->buffer_view = place_row_major(self, (buffer){.kind = IN_WEIGHT, .weight = next->weight}, next);
        break;
    case FOLDED:
        if (has_symbolic_elements(next))
            schedule_fill(self, next);
        else
            next->buffer_view = place_row_major(self, (buffer){.kind = IN_FOLDED, .data = next->data}, next);
        break;
    case RANGE:
        schedule_fill(self, next);
        break;
    case CALL:
        schedule_call(self, next);
        break;
    case EXTRA_OUTPUT: /* schedule_call has placed it. */
        break;
    case CONCAT:
        schedule_concat(self, next);
        break;
    default:
        next->buffer_view = place_view(self, next);
    }
}

/* Lets the node that computes an output write straight to the caller's buffer. */
static void assign_output_buffer(scheduler *self, int32_t index) {
    const graph_argument *output = &self->tracer->outputs[index];
    node *writer = writer_of(output);
    if (!writer || writer->buffer_view)
        return;

    bool is_strided = !is_row_major(&output->value->shape, &output->layout);
    buffer_layout layout = is_strided ? output->layout : row_major_layout(&writer->shape);
    writer->buffer_view = argument_view(self, IN_OUTPUT, index, writer, &layout);

    /* A cache that grows is joined in the output too, and its new rows are then written in place. */
    node *cache = is_call(writer, "tensor_scatter") ? writer->operands[0] : NULL;
    if (cache && cache->kind == CONCAT && cache->use_count == 1 && !is_strided && output->alias == NO_ALIAS)
        cache->buffer_view = writer->buffer_view;
}

static void finish_output(scheduler *self, int32_t index) {
    const graph_argument *output = &self->tracer->outputs[index];
    const node *writer = writer_of(output);
    const buffer *storage = writer ? writer->buffer_view->storage : NULL;
    bool is_written = storage && storage->kind == IN_OUTPUT && storage->index == index;
    if (is_written || is_unchanged_input(self->tracer, output))
        return;

    set_origin(self, output->value->origin);
    copy_to_output(self, output->value->buffer_view,
                   argument_view(self, IN_OUTPUT, index, output->value, &output->layout));
}

scheduled_call *schedule(trace *tracer, pass_set disabled) {
    scheduled_call *first = NULL;
    scheduler self = {.tracer = tracer,
                      .memory = tracer->memory,
                      .keeps_row_major = has_pass(disabled, PASS_LAYOUT),
                      .end = &first};

    for (int32_t i = 0; i < tracer->output_count; i++)
        assign_output_buffer(&self, i);
    if (!tracer->tenon->uses_devices && !self.keeps_row_major && !has_pass(disabled, PASS_CONCAT_IN_PLACE))
        find_wholes(tracer);

    for (node *next = tracer->first; next; next = next->next) {
        if (next->use_count == 0)
            continue;
        /* An input has no node in the source model, so the report charges its calls to the first output. */
        set_origin(&self, next->origin ? next->origin : tracer->outputs[0].value->origin);
        schedule_node(&self, next);
    }

    for (int32_t i = 0; i < tracer->output_count; i++)
        finish_output(&self, i);
    return first;
}

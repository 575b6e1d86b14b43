#include "schedule.h"

#include "graph/ir/records.h"
#include "graph/ir/strides.h"
#include "layouts.h"

static buffer_view *place_row_major(scheduler *self, buffer storage, const node *x) {
    return new_buffer(self, storage, x->dtype, &x->shape, row_major_layout(&x->shape));
}

/* A constant keeps the packed form of each of its views for good. Slices and broadcasts often change with the
 * sequence length, so they must not be views of a constant. Without devices the view is copied in each run,
 * which takes less memory than keeping a plain copy of the whole weight. */
static buffer_view *detach_from_constant(scheduler *self, buffer_view *source) {
    if (source->storage->kind != IN_WEIGHT)
        return source;
    if (self->tenon->device_count > 1)
        return as_plain_tensor(self, source);

    buffer_layout row_major = row_major_layout(&source->shape);
    return copy_to_workspace(self, source, &row_major);
}

static buffer_view *place_view(scheduler *self, const node *view) {
    buffer_view *source = view->operands[0]->buffer_view;
    if (view->kind == EXPAND)
        source = detach_from_constant(self, source);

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

/* A result that assign_output_buffer has placed keeps that buffer, unless a device computes the result. */
static buffer_view *place_result(scheduler *self, node *result, buffer_layout wanted, int32_t device) {
    if (result->buffer_view && device == HOST)
        return result->buffer_view;
    buffer storage = {.kind = IN_WORKSPACE, .device = device};
    result->buffer_view = new_buffer(self, storage, result->dtype, &result->shape, wanted);
    return result->buffer_view;
}

static void schedule_call(scheduler *self, node *call_node) {
    call_layouts layouts;
    choose_layouts(self, call_node, &layouts);
    scheduled_call added = {.op = call_node->call.op,
                            .device = layouts.device,
                            .input_count = call_node->operand_count,
                            .output_count = call_node->call.output_count};

    /* Bring each input to the chosen layout, and then to the device that reads it. */
    for (int32_t i = 0; i < added.input_count; i++) {
        if (!call_node->operands[i])
            continue;
        bool stays_on_host = added.device == HOST || is_host_input(added.op.name, i);
        buffer_view *input = in_layout(self, call_node->operands[i]->buffer_view, &layouts.inputs[i]);
        added.inputs[i] = on_device(self, input, stays_on_host ? HOST : added.device);
    }

    for (int32_t i = 0; i < added.output_count; i++)
        added.outputs[i] = place_result(self, call_node->call.outputs[i], layouts.outputs[i], added.device);
    add_call(self, added);
}

/* The device that would copy the first part, if that device can copy all the parts. Otherwise the host. */
static int32_t device_for_concat(const scheduler *self, const node *whole, const buffer_layout *wanted) {
    int32_t device = device_for_copy(self, whole->operands[0]->buffer_view, wanted);
    for (int32_t i = 1; device != HOST && i < whole->operand_count; i++)
        if (!can_copy_on(self, whole->operands[i]->buffer_view, wanted, device))
            return HOST;
    return device;
}

static buffer_layout layout_for_concat(const scheduler *self, const node *whole) {
    /* A result that already has an output's buffer must be row-major. */
    if (whole->buffer_view || self->keeps_row_major)
        return row_major_layout(&whole->shape);
    return layout_like_operands(whole);
}

/* Each part is copied into its slice of the result. */
static void schedule_concat(scheduler *self, node *whole) {
    buffer_layout part_layout = layout_for_concat(self, whole);
    const buffer_view *target =
        place_result(self, whole, part_layout, device_for_concat(self, whole, &part_layout));

    for (int32_t i = 0; i < whole->operand_count; i++) {
        const node *part = whole->operands[i];
        add_copy(self, part->buffer_view,
                 view_in(self, target->storage, part->dtype, &part->shape, part_layout));
        part_layout.offset +=
            part->shape.axes[whole->axis] * part_layout.strides[whole->axis] * tn_dtype_size(whole->dtype);
    }
}

static void schedule_node(scheduler *self, node *next) {
    switch (next->kind) {
    case INPUT:
        next->buffer_view =
            place_row_major(self, (buffer){.kind = IN_INPUT, .index = next->input_index}, next);
        break;
    case WEIGHT:
        next->buffer_view = place_row_major(self, (buffer){.kind = IN_WEIGHT, .weight = next->weight}, next);
        break;
    case FOLDED:
        next->buffer_view = place_row_major(self, (buffer){.kind = IN_FOLDED, .data = next->data}, next);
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

/* Lets the call or concat that computes an output write straight to the caller's buffer. */
static void assign_output_buffer(scheduler *self, node *output, int32_t index) {
    while (output->kind == RESHAPE || output->kind == BITCAST)
        output = output->operands[0];

    bool is_written = output->kind == CALL || output->kind == EXTRA_OUTPUT || output->kind == CONCAT;
    if (is_written && !output->buffer_view)
        output->buffer_view = place_row_major(self, (buffer){.kind = IN_OUTPUT, .index = index}, output);
}

static void set_origin(scheduler *self, source_record *origin) {
    self->origin = origin;
    set_failure_subject(origin ? origin->subject : NULL);
}

scheduled_call *schedule(const trace *tracer, node_list outputs, pass_set disabled) {
    scheduled_call *first = NULL;
    scheduler self = {.tenon = tracer->tenon,
                      .memory = tracer->memory,
                      .keeps_row_major = has_pass(disabled, PASS_LAYOUT),
                      .end = &first};

    for (int32_t i = 0; i < outputs.count; i++)
        assign_output_buffer(&self, outputs.items[i], i);

    for (node *next = tracer->first; next; next = next->next) {
        set_origin(&self, next->origin);
        if (next->use_count > 0)
            schedule_node(&self, next);
    }

    /* Copy each output that was not written in place. */
    for (int32_t i = 0; i < outputs.count; i++) {
        const node *output = outputs.items[i];
        const buffer *storage = output->buffer_view->storage;
        set_origin(&self, output->origin);
        if (storage->kind != IN_OUTPUT || storage->index != i)
            copy_to_host_output(&self, output->buffer_view,
                                place_row_major(&self, (buffer){.kind = IN_OUTPUT, .index = i}, output));
    }
    return first;
}

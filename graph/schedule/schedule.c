#include "schedule.h"

#include "graph/ir/records.h"
#include "graph/ir/strides.h"
#include "layouts.h"

static placement *place_row_major(scheduler *self, buffer home, const term *placed) {
    return place(self, home, placed->dtype, &placed->shape, row_major_layout(&placed->shape));
}

/* A constant keeps a packed form of each of its views for good. Slices and broadcasts often follow the
 * sequence length, so they must not be views of one. On the host alone, a copy in each run saves memory. */
static placement *apart_from_weights(scheduler *self, placement *source) {
    if (source->home->kind != IN_WEIGHT)
        return source;
    if (self->tenon->device_count > 1)
        return outside_its_constant(self, source);
    layout row_major = row_major_layout(&source->shape);
    return copy_to_workspace(self, source, &row_major);
}

static placement *place_view(scheduler *self, const term *view) {
    placement *source = view->operands[0]->placement;
    if (view->kind == EXPAND)
        source = apart_from_weights(self, source);
    layout placed = source->layout;
    if (!layout_of_view(view, &placed)) {
        layout row_major = row_major_layout(&source->shape);
        source = in_layout(self, source, &row_major);
        placed = source->layout;
        layout_of_view(view, &placed);
    }
    placement *viewed = view_in(self, source->home, view->dtype, &view->shape, placed);
    return view->kind == SLICE ? apart_from_weights(self, viewed) : viewed;
}

/* One that is written straight to an output has its place already, unless it is made on a device. */
static placement *place_result(scheduler *self, term *result, layout wanted, int32_t device) {
    if (result->placement && device == HOST)
        return result->placement;
    buffer home = {.kind = IN_WORKSPACE, .device = device};
    return result->placement = place(self, home, result->dtype, &result->shape, wanted);
}

static void schedule_call(scheduler *self, term *called) {
    call_layouts layouts;
    choose_layouts(self->tenon, called, &layouts);
    scheduled_call added = {.op = called->call.op,
                            .device = layouts.device,
                            .input_count = called->operand_count,
                            .output_count = called->call.output_count};
    for (int32_t i = 0; i < added.input_count; i++) {
        if (!called->operands[i])
            continue;
        bool stays_on_host = added.device == HOST || is_host_input(added.op.name, i);
        placement *input = in_layout(self, called->operands[i]->placement, &layouts.inputs[i]);
        added.inputs[i] = on_device(self, input, stays_on_host ? HOST : added.device);
    }
    for (int32_t i = 0; i < added.output_count; i++)
        added.outputs[i] = place_result(self, called->call.outputs[i], layouts.outputs[i], added.device);
    add_call(self, added);
}

/* One device must copy all the parts. */
static int32_t device_for_join(const scheduler *self, const term *whole, const layout *wanted) {
    int32_t device = device_for_copy(self, whole->operands[0]->placement, wanted);
    for (int32_t i = 1; device != HOST && i < whole->operand_count; i++)
        if (!can_copy_on(self, whole->operands[i]->placement, wanted, device))
            return HOST;
    return device;
}

static void schedule_join(scheduler *self, term *whole) {
    layout part_layout = whole->placement ? whole->placement->layout : layout_like_operands(whole);
    const placement *target =
        place_result(self, whole, part_layout, device_for_join(self, whole, &part_layout));
    for (int32_t i = 0; i < whole->operand_count; i++) {
        const term *part = whole->operands[i];
        add_copy(self, part->placement, view_in(self, target->home, part->dtype, &part->shape, part_layout));
        part_layout.offset +=
            part->shape.axes[whole->axis] * part_layout.strides[whole->axis] * tn_dtype_size(whole->dtype);
    }
}

static void schedule_term(scheduler *self, term *next) {
    switch (next->kind) {
    case INPUT:
        next->placement = place_row_major(self, (buffer){.kind = IN_INPUT, .index = next->input_index}, next);
        break;
    case WEIGHT:
        next->placement = place_row_major(self, (buffer){.kind = IN_WEIGHT, .weight = next->weight}, next);
        break;
    case KNOWN:
        next->placement = place_row_major(self, (buffer){.kind = IN_KNOWN, .data = next->data}, next);
        break;
    case CALL:
        schedule_call(self, next);
        break;
    case LATER_OUTPUT:
        break;
    case JOIN:
        schedule_join(self, next);
        break;
    default:
        next->placement = place_view(self, next);
    }
}

static void write_straight_to_output(scheduler *self, term *output, int32_t index) {
    while (output->kind == RESHAPE || output->kind == RETYPE)
        output = output->operands[0];
    bool is_written = output->kind == CALL || output->kind == LATER_OUTPUT || output->kind == JOIN;
    if (is_written && !output->placement)
        output->placement = place_row_major(self, (buffer){.kind = IN_OUTPUT, .index = index}, output);
}

static void start_node(scheduler *self, node_record *origin) {
    self->origin = origin;
    set_failure_subject(origin ? origin->subject : NULL);
}

scheduled_call *schedule(const trace *tracer, term_list outputs) {
    scheduled_call *first = NULL;
    scheduler self = {.tenon = tracer->tenon, .memory = tracer->memory, .end = &first};
    for (int32_t i = 0; i < outputs.count; i++)
        write_straight_to_output(&self, outputs.items[i], i);
    for (term *next = tracer->first; next; next = next->next) {
        start_node(&self, next->origin);
        if (next->uses > 0)
            schedule_term(&self, next);
    }
    for (int32_t i = 0; i < outputs.count; i++) {
        const term *output = outputs.items[i];
        const buffer *home = output->placement->home;
        start_node(&self, output->origin);
        if (home->kind != IN_OUTPUT || home->index != i)
            deliver(&self, output->placement,
                    place_row_major(&self, (buffer){.kind = IN_OUTPUT, .index = i}, output));
    }
    return first;
}

#include "schedule.h"

#include "../model/records.h"
#include "../model/weights.h"
#include "../trace/strides.h"
#include "layouts.h"

typedef struct scheduler {
    const engine *tenon;
    region *memory;
    const node *origin;
    scheduled_call **end;
} scheduler;

static placement *place(scheduler *self, buffer home, tn_dtype dtype, const shape *of, layout placed) {
    placement *created = NEW(self->memory, placement, 1);
    home.bytes = count_of(of) * tn_dtype_size(dtype);
    *created = (placement){region_copy(self->memory, &home, sizeof home), dtype, *of, placed, NULL};
    return created;
}

static placement *place_row_major(scheduler *self, buffer home, const term *placed) {
    return place(self, home, placed->dtype, &placed->shape, row_major_layout(&placed->shape));
}

static placement *view_in(scheduler *self, buffer *home, const term *view, layout placed) {
    placement created = {home, view->dtype, view->shape, placed, NULL};
    return region_copy(self->memory, &created, sizeof created);
}

static void add_call(scheduler *self, scheduled_call added) {
    added.origin = self->origin;
    *self->end = region_copy(self->memory, &added, sizeof added);
    self->end = &(*self->end)->next;
}

/* A constant serves only its own context. */
static placement *outside_its_constant(scheduler *self, const placement *view) {
    const weight *source = view->home->weight;
    int64_t bytes = weight_bytes(source);
    void *values = region_allocate(self->memory, (size_t)bytes);
    weight_read(self->tenon, source, values);
    placement *copy =
        place(self, (buffer){.kind = IN_KNOWN, .data = values}, view->dtype, &view->shape, view->layout);
    copy->home->bytes = bytes;
    return copy;
}

static void add_copy(scheduler *self, placement *from, placement *to) {
    if (count_of(&to->shape) == 0)
        return;
    scheduled_call copy = {
        .op = {.name = "copy"}, .input_count = 1, .output_count = 1, .inputs = {from}, .outputs = {to}};
    call_request described;
    request_start(&described, copy.op);
    request_add_input(&described, tensor_at(NULL, from->dtype, &from->shape, &from->layout));
    request_add_output(&described, tensor_at(NULL, to->dtype, &to->shape, &to->layout));
    copy.is_housekeeping = !winner_of(self->tenon, &described.request);
    if (copy.is_housekeeping && from->home->kind == IN_WEIGHT)
        copy.inputs[0] = outside_its_constant(self, from);
    add_call(self, copy);
}

static placement *copy_to_arena(scheduler *self, placement *source, const layout *wanted) {
    placement *copy = place(self, (buffer){.kind = IN_ARENA}, source->dtype, &source->shape, *wanted);
    add_copy(self, source, copy);
    return copy;
}

static placement *in_layout(scheduler *self, placement *source, const layout *wanted) {
    const shape *of = &source->shape;
    if (same_strides(of, &source->layout, wanted))
        return source;
    if (source->other_copy && same_strides(of, &source->other_copy->layout, wanted))
        return source->other_copy;
    if (source->home->kind == IN_WEIGHT && is_row_major(of, wanted)) {
        weight *copy =
            row_major_weight(self->tenon, source->home->weight, source->dtype, of, &source->layout);
        return place(self, (buffer){.kind = IN_WEIGHT, .weight = copy}, source->dtype, of, *wanted);
    }
    return source->other_copy = copy_to_arena(self, source, wanted);
}

/* A constant keeps a packed form of each of its views for good. Slices and broadcasts often follow the
 * sequence length, so they must not be views of one. */
static placement *apart_from_weights(scheduler *self, placement *source) {
    if (source->home->kind != IN_WEIGHT)
        return source;
    layout row_major = row_major_layout(&source->shape);
    return copy_to_arena(self, source, &row_major);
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
    placement *viewed = view_in(self, source->home, view, placed);
    return view->kind == SLICE ? apart_from_weights(self, viewed) : viewed;
}

/* One that is written straight to an output has its place already. */
static placement *place_result(scheduler *self, term *result, layout wanted) {
    if (!result->placement)
        result->placement = place(self, (buffer){.kind = IN_ARENA}, result->dtype, &result->shape, wanted);
    return result->placement;
}

static void schedule_call(scheduler *self, term *called) {
    call_layouts layouts;
    choose_layouts(self->tenon, called, &layouts);
    scheduled_call added = {.op = called->call.op,
                            .input_count = called->operand_count,
                            .output_count = called->call.output_count};
    for (int32_t i = 0; i < added.input_count; i++)
        if (called->operands[i])
            added.inputs[i] = in_layout(self, called->operands[i]->placement, &layouts.inputs[i]);
    for (int32_t i = 0; i < added.output_count; i++)
        added.outputs[i] = place_result(self, called->call.outputs[i], layouts.outputs[i]);
    add_call(self, added);
}

static void schedule_join(scheduler *self, term *whole) {
    const placement *target = place_result(self, whole, layout_like_operands(whole));
    layout part_layout = target->layout;
    for (int32_t i = 0; i < whole->operand_count; i++) {
        const term *part = whole->operands[i];
        add_copy(self, part->placement, view_in(self, target->home, part, part_layout));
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

static void start_node(scheduler *self, const node *origin) {
    self->origin = origin;
    set_failure_subject(origin ? origin->record->subject : NULL);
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
            add_copy(&self, output->placement,
                     place_row_major(&self, (buffer){.kind = IN_OUTPUT, .index = i}, output));
    }
    return first;
}

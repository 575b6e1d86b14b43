#include "placement.h"

#include "../model/weights.h"

void add_call(scheduler *self, scheduled_call added) {
    added.origin = self->origin;
    *self->end = region_copy(self->memory, &added, sizeof added);
    self->end = &(*self->end)->next;
}

placement *view_in(scheduler *self, buffer *home, tn_dtype dtype, const shape *of, layout placed) {
    placement created = {home, dtype, *of, placed, NULL};
    return region_copy(self->memory, &created, sizeof created);
}

placement *place(scheduler *self, buffer home, tn_dtype dtype, const shape *of, layout placed) {
    home.bytes = count_of(of) * tn_dtype_size(dtype);
    return view_in(self, region_copy(self->memory, &home, sizeof home), dtype, of, placed);
}

/* ---- From one device to another ---- */

static void add_transfer(scheduler *self, placement *source, placement *target) {
    if (count_of(&target->shape) == 0)
        return;
    bool is_upload = source->home->device == HOST;
    add_call(self, (scheduled_call){.kind = TRANSFER,
                                    .op = {.name = is_upload ? "upload" : "download"},
                                    .device = is_upload ? target->home->device : source->home->device,
                                    .input_count = 1,
                                    .output_count = 1,
                                    .inputs = {source},
                                    .outputs = {target}});
}

static placement *bytes_of(scheduler *self, buffer *whole) {
    return view_in(self, whole, TN_U8, &SHAPE(whole->bytes), (layout){.strides = {1}});
}

/* Between the host and a device. What never changes is moved before any run. */
static buffer *make_twin(scheduler *self, buffer *source, int32_t device) {
    buffer *twin = NEW(self->memory, buffer, 1);
    *twin = (buffer){.kind = source->kind, .device = device, .bytes = source->bytes, .data = source->data};
    if (source->kind == IN_WEIGHT) {
        twin->weight = weight_on(self->tenon, source->weight, device);
    } else if (source->kind != IN_KNOWN) {
        twin->kind = IN_ARENA;
        add_transfer(self, bytes_of(self, source), bytes_of(self, twin));
    }
    twin->twins[source->device] = source;
    return source->twins[device] = twin;
}

/* A whole buffer moves, so that all its views share one transfer. Two devices meet on the host. */
static buffer *twin_on(scheduler *self, buffer *source, int32_t device) {
    if (source->device == device)
        return source;
    if (source->device != HOST)
        source = source->twins[HOST] ? source->twins[HOST] : make_twin(self, source, HOST);
    if (device == HOST)
        return source;
    return source->twins[device] ? source->twins[device] : make_twin(self, source, device);
}

placement *on_device(scheduler *self, placement *source, int32_t device) {
    if (source->home->device == device)
        return source;
    return view_in(self, twin_on(self, source->home, device), source->dtype, &source->shape, source->layout);
}

/* ---- From one layout to another ---- */

static void describe_copy(const placement *source, const layout *wanted, call_request *described) {
    request_start(described, (operation){.name = "copy"});
    request_add_input(described, tensor_at(NULL, source->dtype, &source->shape, &source->layout));
    request_add_output(described, tensor_at(NULL, source->dtype, &source->shape, wanted));
}

bool can_copy_on(const scheduler *self, const placement *source, const layout *wanted, int32_t device) {
    call_request described;
    describe_copy(source, wanted, &described);
    return winner_on(self->tenon, &described.request, device) != NULL;
}

int32_t device_for_copy(const scheduler *self, const placement *source, const layout *wanted) {
    call_request described;
    describe_copy(source, wanted, &described);
    if (self->tenon->device_count == 1 || !winner_of(self->tenon, &described.request))
        return HOST;
    return device_for(self->tenon, &described.request);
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

void add_copy(scheduler *self, placement *source, placement *target) {
    if (count_of(&target->shape) == 0)
        return;
    int32_t device = target->home->device;
    scheduled_call copy = {.op = {.name = "copy"},
                           .device = device,
                           .input_count = 1,
                           .output_count = 1,
                           .inputs = {on_device(self, source, device)},
                           .outputs = {target}};
    if (device == HOST && !can_copy_on(self, source, &target->layout, HOST))
        copy.kind = HOUSEKEEPING_CALL;
    if (copy.kind == HOUSEKEEPING_CALL && source->home->kind == IN_WEIGHT)
        copy.inputs[0] = outside_its_constant(self, source);
    add_call(self, copy);
}

/* A change of layout is no node of the model, so it does not move what a run has computed if it can help it.
 */
static int32_t device_for_layout(const scheduler *self, const placement *source, const layout *wanted) {
    const buffer *home = source->home;
    bool is_fixed = home->kind == IN_WEIGHT || home->kind == IN_KNOWN;
    if (self->tenon->device_count > 1 && !is_fixed && can_copy_on(self, source, wanted, home->device))
        return home->device;
    return device_for_copy(self, source, wanted);
}

placement *copy_to_arena(scheduler *self, placement *source, const layout *wanted) {
    buffer home = {.kind = IN_ARENA, .device = device_for_layout(self, source, wanted)};
    placement *copy = place(self, home, source->dtype, &source->shape, *wanted);
    add_copy(self, source, copy);
    return copy;
}

placement *in_layout(scheduler *self, placement *source, const layout *wanted) {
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

void deliver(scheduler *self, placement *source, placement *target) {
    int32_t device = source->home->device;
    bool is_in_order = is_row_major(&source->shape, &source->layout);
    bool stays_on_device = device != HOST && !source->home->twins[HOST];
    if (stays_on_device && (is_in_order || can_copy_on(self, source, &target->layout, device)))
        add_transfer(self, in_layout(self, source, &target->layout), target);
    else
        add_copy(self, source, target);
}

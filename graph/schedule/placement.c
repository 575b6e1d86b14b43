#include "placement.h"

#include <stdlib.h>

#include "graph/ir/weights.h"

void add_call(scheduler *self, scheduled_call added) {
    added.origin = self->origin;
    *self->end = copy_into(self->memory, &added, sizeof added);
    self->end = &(*self->end)->next;
}

placement *view_in(scheduler *self, buffer *home, tn_dtype dtype, const shape *of, layout placed) {
    placement created = {.home = home, .dtype = dtype, .shape = *of, .layout = placed};
    return copy_into(self->memory, &created, sizeof created);
}

placement *place(scheduler *self, buffer home, tn_dtype dtype, const shape *of, layout placed) {
    home.bytes = count_of(of) * tn_dtype_size(dtype);
    return view_in(self, copy_into(self->memory, &home, sizeof home), dtype, of, placed);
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

typedef struct byte_range {
    int64_t first, count;
} byte_range;

static placement *view_of_bytes(scheduler *self, buffer *home, byte_range range) {
    return view_in(self, home, TN_U8, &SHAPE(range.count), (layout){.offset = range.first, .strides = {1}});
}

static placement *bytes_of(scheduler *self, buffer *whole) {
    return view_of_bytes(self, whole, (byte_range){0, whole->bytes});
}

static bool is_fixed(const buffer *home) {
    return home->kind == IN_WEIGHT || home->kind == IN_KNOWN;
}

/* Between the host and a device. What never changes is moved before any run. */
static buffer *make_twin(scheduler *self, buffer *source, int32_t device) {
    buffer *twin = NEW(self->memory, buffer, 1);
    *twin = (buffer){.kind = source->kind,
                     .device = device,
                     .weight = source->weight,
                     .bytes = source->bytes,
                     .data = source->data};
    if (source->kind == IN_WEIGHT) {
        twin->weight = weight_on(self->tenon, source->weight, device);
    } else if (source->kind != IN_KNOWN) {
        twin->kind = IN_WORKSPACE;
        add_transfer(self, bytes_of(self, source), bytes_of(self, twin));
    }
    twin->twins[source->device] = source;
    return source->twins[device] = twin;
}

/* Usually a whole buffer moves, so that all its views share one transfer. */
static buffer *twin_on(scheduler *self, buffer *source, int32_t device) {
    return source->twins[device] ? source->twins[device] : make_twin(self, source, device);
}

static byte_range range_of(const placement *view) {
    if (count_of(&view->shape) == 0)
        return (byte_range){0, 0};
    int64_t size = tn_dtype_size(view->dtype);
    byte_range range = {view->layout.offset, size};
    for (int32_t axis = 0; axis < view->shape.rank; axis++) {
        int64_t reach = (view->shape.axes[axis] - 1) * view->layout.strides[axis] * size;
        range.first += reach < 0 ? reach : 0;
        range.count += llabs(reach);
    }
    return range;
}

/* Each transfer has a fixed cost, so the saving must be large. */
static bool should_move_alone(const placement *view, int32_t device) {
    enum { MIN_BUFFER_BYTES = 1 << 20, MIN_RATIO = 8 };
    const buffer *home = view->home;
    if (is_fixed(home) || home->twins[device] || home->bytes < MIN_BUFFER_BYTES)
        return false;
    return range_of(view).count <= home->bytes / MIN_RATIO;
}

/* Between the host and a device. */
static placement *move_alone(scheduler *self, const placement *view, int32_t device) {
    byte_range range = range_of(view);
    buffer *part = NEW(self->memory, buffer, 1);
    *part = (buffer){.kind = IN_WORKSPACE, .device = device, .bytes = range.count};
    add_transfer(self, view_of_bytes(self, view->home, range), bytes_of(self, part));
    layout placed = view->layout;
    placed.offset = range.count > 0 ? placed.offset - range.first : 0;
    return view_in(self, part, view->dtype, &view->shape, placed);
}

placement *on_device(scheduler *self, placement *source, int32_t device) {
    if (source->home->device == device)
        return source;
    if (source->home->device != HOST && device != HOST)
        return on_device(self, on_device(self, source, HOST), device); /* Two devices meet on the host. */
    if (!source->moved[device] && should_move_alone(source, device))
        source->moved[device] = move_alone(self, source, device);
    if (source->moved[device])
        return source->moved[device];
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

placement *outside_its_constant(scheduler *self, const placement *view) {
    buffer *home = NEW(self->memory, buffer, 1);
    *home = (buffer){.kind = IN_KNOWN, .weight = view->home->weight, .bytes = view->home->bytes};
    return view_in(self, home, view->dtype, &view->shape, view->layout);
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
        copy.inputs[0] = outside_its_constant(self, source); /* It serves only its own context. */
    add_call(self, copy);
}

/* A change of layout is no node of the model, so it does not move what a run has computed if it can help it.
 */
static int32_t device_for_layout(const scheduler *self, const placement *source, const layout *wanted) {
    const buffer *home = source->home;
    if (self->tenon->device_count > 1 && !is_fixed(home) && can_copy_on(self, source, wanted, home->device))
        return home->device;
    return device_for_copy(self, source, wanted);
}

placement *copy_to_workspace(scheduler *self, placement *source, const layout *wanted) {
    buffer home = {.kind = IN_WORKSPACE, .device = device_for_layout(self, source, wanted)};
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
    return source->other_copy = copy_to_workspace(self, source, wanted);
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

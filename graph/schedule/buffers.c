#include "buffers.h"

#include <stdlib.h>

#include "graph/ir/weights.h"

void add_call(scheduler *self, scheduled_call added) {
    added.origin = self->origin;
    *self->end = copy_into(self->memory, &added, sizeof added);
    self->end = &(*self->end)->next;
}

buffer_view *view_in(scheduler *self, buffer *storage, tn_dtype dtype, const shape *dims,
                     buffer_layout layout) {
    buffer_view created = {.storage = storage, .dtype = dtype, .shape = *dims, .layout = layout};
    return copy_into(self->memory, &created, sizeof created);
}

buffer_view *new_buffer(scheduler *self, buffer storage, tn_dtype dtype, const shape *dims,
                        buffer_layout layout) {
    storage.bytes = numel(dims) * tn_dtype_size(dtype);
    return view_in(self, copy_into(self->memory, &storage, sizeof storage), dtype, dims, layout);
}

/* ---- From one device to another ---- */

static void add_transfer(scheduler *self, buffer_view *source, buffer_view *target) {
    if (numel(&target->shape) == 0)
        return;

    bool is_upload = source->storage->device == HOST;
    add_call(self, (scheduled_call){.kind = TRANSFER,
                                    .op = {.name = is_upload ? "upload" : "download"},
                                    .device = is_upload ? target->storage->device : source->storage->device,
                                    .input_count = 1,
                                    .output_count = 1,
                                    .inputs = {source},
                                    .outputs = {target}});
}

typedef struct byte_range {
    int64_t first, count;
} byte_range;

static buffer_view *view_of_bytes(scheduler *self, buffer *storage, byte_range range) {
    return view_in(self, storage, TN_U8, &SHAPE(range.count),
                   (buffer_layout){.offset = range.first, .strides = {1}});
}

static buffer_view *bytes_of(scheduler *self, buffer *whole) {
    return view_of_bytes(self, whole, (byte_range){0, whole->bytes});
}

static bool is_immutable(const buffer *storage) {
    return storage->kind == IN_WEIGHT || storage->kind == IN_FOLDED;
}

/* Either `source` or `device` is on the host. An immutable buffer is uploaded before any run, and any other
 * buffer needs a transfer in each run. */
static buffer *make_device_copy(scheduler *self, buffer *source, int32_t device) {
    buffer *copy = NEW(self->memory, buffer, 1);
    *copy = (buffer){.kind = source->kind,
                     .device = device,
                     .weight = source->weight,
                     .bytes = source->bytes,
                     .data = source->data};

    if (source->kind == IN_WEIGHT) {
        copy->weight = weight_on(self->tenon, source->weight, device);
    } else if (source->kind != IN_FOLDED) {
        copy->kind = IN_WORKSPACE;
        add_transfer(self, bytes_of(self, source), bytes_of(self, copy));
    }

    copy->device_copies[source->device] = source;
    source->device_copies[device] = copy;
    return copy;
}

/* Usually a whole buffer moves, so that all its views share one transfer. */
static buffer *device_copy_on(scheduler *self, buffer *source, int32_t device) {
    if (source->device_copies[device])
        return source->device_copies[device];
    return make_device_copy(self, source, device);
}

/* The bytes from a view's lowest element to its highest. */
static byte_range range_of(const buffer_view *view) {
    if (numel(&view->shape) == 0)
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

/* Whether to transfer only the view's range of its buffer. Each transfer has a fixed cost, so the saving must
 * be large. */
static bool should_transfer_range(const buffer_view *view, int32_t device) {
    enum { MIN_BUFFER_BYTES = 1 << 20, MIN_RATIO = 8 };
    const buffer *storage = view->storage;
    if (is_immutable(storage) || storage->device_copies[device] || storage->bytes < MIN_BUFFER_BYTES)
        return false;
    return range_of(view).count <= storage->bytes / MIN_RATIO;
}

/* Either `view` or `device` is on the host. */
static buffer_view *transfer_range(scheduler *self, const buffer_view *view, int32_t device) {
    byte_range range = range_of(view);
    buffer *part = NEW(self->memory, buffer, 1);
    *part = (buffer){.kind = IN_WORKSPACE, .device = device, .bytes = range.count};
    add_transfer(self, view_of_bytes(self, view->storage, range), bytes_of(self, part));

    buffer_layout layout = view->layout;
    layout.offset = range.count > 0 ? layout.offset - range.first : 0;
    return view_in(self, part, view->dtype, &view->shape, layout);
}

buffer_view *on_device(scheduler *self, buffer_view *source, int32_t device) {
    if (source->storage->device == device)
        return source;

    /* A transfer between two devices goes through the host. */
    if (source->storage->device != HOST && device != HOST)
        return on_device(self, on_device(self, source, HOST), device);

    if (!source->partial_copies[device] && should_transfer_range(source, device))
        source->partial_copies[device] = transfer_range(self, source, device);
    if (source->partial_copies[device])
        return source->partial_copies[device];
    return view_in(self, device_copy_on(self, source->storage, device), source->dtype, &source->shape,
                   source->layout);
}

/* ---- From one layout to another ---- */

static void describe_copy(const buffer_view *source, const buffer_layout *wanted, request_builder *builder) {
    request_start(builder, (operation){.name = "copy"});
    request_add_input(builder, tensor_at(NULL, source->dtype, &source->shape, &source->layout));
    request_add_output(builder, tensor_at(NULL, source->dtype, &source->shape, wanted));
}

bool can_copy_on(const scheduler *self, const buffer_view *source, const buffer_layout *wanted,
                 int32_t device) {
    request_builder builder;
    describe_copy(source, wanted, &builder);
    return backend_on(self->tenon, &builder.request, device) != NULL;
}

int32_t device_for_copy(const scheduler *self, const buffer_view *source, const buffer_layout *wanted) {
    request_builder builder;
    describe_copy(source, wanted, &builder);
    if (self->tenon->device_count == 1 || !backend_for(self->tenon, &builder.request))
        return HOST;
    return device_for(self->tenon, &builder.request);
}

buffer_view *as_plain_tensor(scheduler *self, const buffer_view *view) {
    buffer *storage = NEW(self->memory, buffer, 1);
    *storage = (buffer){.kind = IN_FOLDED, .weight = view->storage->weight, .bytes = view->storage->bytes};
    return view_in(self, storage, view->dtype, &view->shape, view->layout);
}

void add_copy(scheduler *self, buffer_view *source, buffer_view *target) {
    if (numel(&target->shape) == 0)
        return;

    int32_t device = target->storage->device;
    scheduled_call copy = {.op = {.name = "copy"},
                           .device = device,
                           .input_count = 1,
                           .output_count = 1,
                           .inputs = {on_device(self, source, device)},
                           .outputs = {target}};

    /* If no listed backend can copy, the internal context does. */
    if (device == HOST && !can_copy_on(self, source, &target->layout, HOST))
        copy.kind = INTERNAL_CALL;

    /* A constant is valid only in the context that created it. */
    if (copy.kind == INTERNAL_CALL && source->storage->kind == IN_WEIGHT)
        copy.inputs[0] = as_plain_tensor(self, source);
    add_call(self, copy);
}

/* A change of layout is not a node of the model, so the ranking does not place it: a run's value is copied on
 * its current device if that device can copy. */
static int32_t device_for_layout(const scheduler *self, const buffer_view *source,
                                 const buffer_layout *wanted) {
    const buffer *storage = source->storage;
    if (self->tenon->device_count > 1 && !is_immutable(storage) &&
        can_copy_on(self, source, wanted, storage->device))
        return storage->device;
    return device_for_copy(self, source, wanted);
}

buffer_view *copy_to_workspace(scheduler *self, buffer_view *source, const buffer_layout *wanted) {
    buffer storage = {.kind = IN_WORKSPACE, .device = device_for_layout(self, source, wanted)};
    buffer_view *copy = new_buffer(self, storage, source->dtype, &source->shape, *wanted);
    add_copy(self, source, copy);
    return copy;
}

buffer_view *in_layout(scheduler *self, buffer_view *source, const buffer_layout *wanted) {
    const shape *dims = &source->shape;
    if (same_strides(dims, &source->layout, wanted))
        return source;
    if (source->other_layout_copy && same_strides(dims, &source->other_layout_copy->layout, wanted))
        return source->other_layout_copy;

    /* A weight is copied once, and not in each run. */
    if (source->storage->kind == IN_WEIGHT && is_row_major(dims, wanted)) {
        weight *copy =
            row_major_weight(self->tenon, source->storage->weight, source->dtype, dims, &source->layout);
        return new_buffer(self, (buffer){.kind = IN_WEIGHT, .weight = copy}, source->dtype, dims, *wanted);
    }

    source->other_layout_copy = copy_to_workspace(self, source, wanted);
    return source->other_layout_copy;
}

void copy_to_host_output(scheduler *self, buffer_view *source, buffer_view *target) {
    int32_t device = source->storage->device;
    bool is_contiguous = is_row_major(&source->shape, &source->layout);
    bool stays_on_device = device != HOST && !source->storage->device_copies[HOST];
    if (stays_on_device && (is_contiguous || can_copy_on(self, source, &target->layout, device)))
        add_transfer(self, in_layout(self, source, &target->layout), target);
    else
        add_copy(self, source, target);
}

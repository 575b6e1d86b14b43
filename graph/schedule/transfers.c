#include "transfers.h"

void add_transfer(scheduler *self, buffer_view *source, buffer_view *target) {
    if (is_empty(&target->shape))
        return;

    int32_t from = source->storage->device, to = target->storage->device;
    const char *name = from == HOST ? "upload" : "download";
    add_call(self, (scheduled_call){.kind = TRANSFER,
                                    .op = {.name = from == to ? "move" : name},
                                    .device = from == HOST ? to : from,
                                    .input_count = 1,
                                    .output_count = 1,
                                    .inputs = {source},
                                    .outputs = {target}});
}

static buffer_view *view_of_bytes(scheduler *self, buffer *storage, byte_range range) {
    return view_in(self, storage, TN_U8, &SHAPE(range.count),
                   (buffer_layout){.offset = range.first, .strides = {fixed(1)}});
}

static buffer_view *bytes_of(scheduler *self, buffer *whole) {
    return view_of_bytes(self, whole, (byte_range){fixed(0), whole->bytes});
}

buffer_view *span_of(scheduler *self, const buffer_view *view) {
    return view_of_bytes(self, view->storage, range_of(view->dtype, &view->shape, &view->layout));
}

buffer_view *transfer_span(scheduler *self, const buffer_view *view, int32_t device) {
    buffer_view *span = span_of(self, view);
    buffer *part = NEW(self->memory, buffer, 1);
    *part = (buffer){.kind = IN_WORKSPACE, .device = device, .bytes = span->shape.axes[0]};
    add_transfer(self, span, bytes_of(self, part));

    buffer_layout layout = view->layout;
    layout.offset = is_empty(&view->shape) ? fixed(0) : dim_sub(layout.offset, span->layout.offset);
    return view_in(self, part, view->dtype, &view->shape, layout);
}

/* Usually a whole buffer moves, so that all its views share one transfer. Either `source` or `device` is on
 * the host. An immutable buffer is uploaded before any run, and any other buffer needs a transfer in each
 * run. */
static buffer *device_copy_on(scheduler *self, buffer *source, int32_t device) {
    if (source->device_copies[device])
        return source->device_copies[device];

    buffer *copy = NEW(self->memory, buffer, 1);
    *copy = (buffer){.kind = is_immutable(source) ? source->kind : IN_WORKSPACE,
                     .device = device,
                     .weight = source->weight,
                     .bytes = source->bytes,
                     .data = source->data};
    if (!is_immutable(source))
        add_transfer(self, bytes_of(self, source), bytes_of(self, copy));

    copy->device_copies[source->device] = source;
    source->device_copies[device] = copy;
    return copy;
}

/* Whether to transfer only the view's span of its buffer. Each transfer has a fixed cost, so the saving must
 * be large. */
static bool should_transfer_span(const buffer_view *view, int32_t device) {
    enum { MIN_BUFFER_BYTES = 1 << 20, MIN_RATIO = 8 };
    const buffer *storage = view->storage;
    if (is_immutable(storage) || storage->device_copies[device])
        return false;

    dim span_bytes = range_of(view->dtype, &view->shape, &view->layout).count;
    bool is_small_part = !dim_less(dim_div(storage->bytes, fixed(MIN_RATIO)), span_bytes);
    return is_small_part && !dim_less(storage->bytes, fixed(MIN_BUFFER_BYTES));
}

buffer_view *on_device(scheduler *self, buffer_view *source, int32_t device) {
    if (source->storage->device == device)
        return source;

    /* A transfer between two devices goes through the host. */
    if (source->storage->device != HOST && device != HOST)
        return on_device(self, on_device(self, source, HOST), device);

    if (!source->partial_copies[device] && should_transfer_span(source, device))
        source->partial_copies[device] = transfer_span(self, source, device);
    if (source->partial_copies[device])
        return source->partial_copies[device];
    return view_in(self, device_copy_on(self, source->storage, device), source->dtype, &source->shape,
                   source->layout);
}

#include "copies.h"

#include "graph/ir/weights.h"
#include "transfers.h"

const ranked *copier_on(const scheduler *self, const buffer_view *source, const buffer_layout *wanted,
                        device_set devices) {
    buffer_view target = {
        .storage = &(buffer){0}, .dtype = source->dtype, .shape = source->shape, .layout = *wanted};
    scheduled_call copy = {.op = {.name = "copy"},
                           .origin = self->origin,
                           .input_count = 1,
                           .output_count = 1,
                           .inputs = {(buffer_view *)source},
                           .outputs = {&target}};
    sourced_call call = form_of_scheduled(self->tracer, &copy);
    return dispatch(self->tracer->backends, &call, devices, NULL);
}

/* A copy is no node of the model, so it causes no transfer that it can avoid. A value that never changes is
 * at hand on the device that will read it. */
int32_t device_for_copy(const scheduler *self, const buffer_view *source, const buffer_layout *wanted) {
    if (!self->tracer->tenon->uses_devices)
        return HOST;

    int32_t nearest = is_immutable(source->storage) ? self->reader : source->storage->device;
    const device_set choices[] = {only_device(nearest), only_device(HOST),
                                  devices_with_room(self->tracer, self->origin)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const ranked *copier = copier_on(self, source, wanted, choices[i]);
        if (copier)
            return copier->device;
    }
    return HOST;
}

void add_copy(scheduler *self, buffer_view *source, buffer_view *target) {
    if (is_empty(&target->shape))
        return;

    int32_t device = target->storage->device;
    scheduled_call copy = {.op = {.name = "copy"},
                           .device = device,
                           .input_count = 1,
                           .output_count = 1,
                           .inputs = {on_device(self, source, device)},
                           .outputs = {target}};

    /* If no listed backend can copy, the internal context does. */
    if (device == HOST && !copier_on(self, source, &target->layout, only_device(HOST)))
        copy.kind = INTERNAL_CALL;

    /* A constant is valid only in the context that created it. */
    if (copy.kind == INTERNAL_CALL && source->storage->kind == IN_WEIGHT)
        copy.inputs[0] = as_plain_tensor(self, source);
    add_call(self, copy);
}

buffer_view *copy_to_workspace(scheduler *self, buffer_view *source, const buffer_layout *wanted) {
    buffer storage = {.kind = IN_WORKSPACE, .device = device_for_copy(self, source, wanted)};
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
        weight *copy = row_major_weight(self->tracer->tenon, source->storage->weight, source->dtype, dims,
                                        &source->layout);
        return new_buffer(self, (buffer){.kind = IN_WEIGHT, .weight = copy}, source->dtype, dims, *wanted);
    }

    source->other_layout_copy = copy_to_workspace(self, source, wanted);
    return source->other_layout_copy;
}

static bool can_copy_on(const scheduler *self, const buffer_view *source, const buffer_view *target,
                        int32_t device) {
    return device == HOST || copier_on(self, source, &target->layout, only_device(device));
}

/* Whether a transfer straight into a row-major target is better than a copy on the target's device. */
static bool should_transfer(const scheduler *self, const buffer_view *source, const buffer_view *target) {
    const buffer *storage = source->storage;
    int32_t device = target->storage->device;
    if (!can_copy_on(self, source, target, device))
        return true;
    if (storage->device == device || storage->device_copies[device] || is_immutable(storage))
        return false;
    return is_row_major(&source->shape, &source->layout) ||
           can_copy_on(self, source, target, storage->device);
}

static void transfer_to_output(scheduler *self, buffer_view *source, buffer_view *target) {
    buffer_layout row_major = row_major_layout(&source->shape);
    buffer_view *dense = in_layout(self, source, &row_major);
    if (dense->storage->kind == IN_WEIGHT)
        dense = as_plain_tensor(self, dense);
    if (dense->storage->device != target->storage->device && target->storage->device != HOST)
        dense = on_device(self, dense, HOST);
    add_transfer(self, dense, target);
}

void copy_to_output(scheduler *self, buffer_view *source, buffer_view *target) {
    if (is_row_major(&target->shape, &target->layout) && should_transfer(self, source, target)) {
        transfer_to_output(self, source, target);
    } else if (can_copy_on(self, source, target, target->storage->device)) {
        add_copy(self, source, target);
    } else {
        /* The device cannot write strides, and the bytes between the elements must stay as they are. */
        buffer_view *on_host = transfer_span(self, target, HOST);
        add_copy(self, source, on_host);
        add_transfer(self, span_of(self, on_host), span_of(self, target));
    }
}

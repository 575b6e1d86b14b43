/* Tensors that Tenon allocates, and copies between devices. */
#include <stdlib.h>

#include "context.h"
#include "request.h"
#include "validate.h"

typedef struct owned_tensor {
    checked_tensor described; /* First, so that the caller's tn_tensor pointer is also this struct's. */
    tn_context *context;
    device_ref device;
    void *allocation; /* Kept apart, since the caller may point `data` elsewhere. */
    constant *source;
} owned_tensor;

static tn_status create_like(tn_context *context, const tn_tensor *like, bool with_data, tn_tensor **tensor) {
    owned_tensor *created = calloc(1, sizeof *created);
    if (!created)
        return out_of_memory();

    tn_status status = tensor_check(&created->described, like, "the tensor");
    if (status == TN_OK)
        status = device_open(&context->runtime.registry, like->device, &created->device);
    if (status == TN_OK && with_data)
        status = device_allocate(&created->device, (uint64_t)created->described.high, &created->allocation);
    if (status != TN_OK) {
        free(created);
        return status;
    }

    context_retain(context);
    created->context = context;
    created->described.tensor.data = created->allocation;
    *tensor = &created->described.tensor;
    return TN_OK;
}

tn_status tn_tensor_create(tn_context *context, tn_device device, tn_dtype dtype, int32_t rank,
                           const int64_t *shape, tn_tensor **tensor) {
    TRY(not_null(context));
    TRY(not_null(tensor));
    *tensor = NULL;

    tn_tensor like = tn_tensor_of(NULL, dtype, rank, shape);
    like.device = device;
    return create_like(context, &like, true, tensor);
}

tn_status tn_output_describe(tn_context *context, const tn_request *request, uint32_t index,
                             tn_tensor **tensor) {
    TRY(not_null(context));
    TRY(not_null(tensor));
    *tensor = NULL;

    op_call call;
    checked_call checked;
    TRY(request_read_without_outputs(&context->runtime.registry, request, &call));
    TRY(blame(call.op->schema.name, validate_inputs(&context->runtime, &call, &checked)));

    uint32_t outputs = field_count(call.op->schema.outputs);
    if (index >= outputs)
        return invalid("%s: it has %u output%s, not %u", call.op->schema.name, outputs, plural(outputs),
                       index + 1);

    const tn_output_shape *output = &checked.resolved.outputs[index];
    tn_tensor like = tn_tensor_of(NULL, output->dtype, output->rank, output->shape);
    return create_like(context, &like, false, tensor);
}

tn_status tn_constant_create(tn_context *context, const tn_tensor *values, void (*release)(void *user),
                             void *user, tn_tensor **tensor) {
    TRY(not_null(context));
    TRY(not_null(values));
    TRY(not_null(tensor));
    *tensor = NULL;

    tn_tensor *handle;
    TRY(blame(__func__, create_like(context, values, false, &handle)));
    owned_tensor *owned = (owned_tensor *)handle;
    handle->data = values->data;
    tn_status status = constant_create(&context->runtime, &owned->described, release, user, &owned->source);
    if (status != TN_OK) {
        tn_tensor_destroy(handle);
        return blame(__func__, status);
    }

    /* From here on `data` is the constant, and byte_offset counts from the constant's lowest byte. */
    handle->flags = TN_TENSOR_CONSTANT | TN_TENSOR_READ_ONLY;
    handle->data = owned->source;
    handle->byte_offset = (uint64_t)-owned->described.low;
    *tensor = handle;
    return TN_OK;
}

void tn_tensor_destroy(tn_tensor *tensor) {
    if (!tensor)
        return;

    owned_tensor *owned = (owned_tensor *)tensor;
    if (owned->source) {
        cache_forget(&owned->context->cache, owned->source);
        constant_close(owned->source);
    }
    device_free(&owned->device, owned->allocation);
    tn_context_destroy(owned->context);
    free(owned);
}

static tn_status read_copy_operand(checked_tensor *checked, const tn_tensor *tensor, const char *name) {
    TRY(tensor_check(checked, tensor, name));
    if (!tensor_is_row_major(checked))
        return invalid("%s has shape %s and strides %s; a copy takes only row-major tensors", name,
                       SHAPE_OF(&checked->tensor), shape_text(tensor->rank, checked->strides).chars);
    if (checked->count && !tensor->data)
        return invalid("the data of %s is NULL", name);
    return TN_OK;
}

static uint32_t copy_direction(bool from_host, bool to_host) {
    if (from_host)
        return TN_COPY_TO_DEVICE;
    return to_host ? TN_COPY_TO_HOST : TN_COPY_ON_DEVICE;
}

static tn_status copy_from_constant(const runtime *shared, checked_tensor *view, const device_ref *device,
                                    tn_copy_request copy) {
    constant *source;
    location original;
    TRY(constant_of_view(shared, view, "the source", &source));
    TRY(constant_start_reading(source, &original));

    copy.from = original.data;
    copy.from_offset += original.offset;
    tn_status status = device_copy(device, &copy);
    constant_stop_reading(source);
    return status;
}

tn_status tn_tensor_copy(tn_context *context, const tn_tensor *from, const tn_tensor *to, void *stream) {
    TRY(not_null(context));
    TRY(not_null(from));
    TRY(not_null(to));

    checked_tensor source, target;
    TRY(read_copy_operand(&source, from, "the source"));
    TRY(read_copy_operand(&target, to, "the target"));
    TRY(tensor_check_writable(&target, "of the copy"));
    if (!same_layout(&source, &target))
        return invalid("cannot copy %s %s to %s %s", tn_dtype_name(from->dtype), SHAPE_OF(&source.tensor),
                       tn_dtype_name(to->dtype), SHAPE_OF(&target.tensor));

    tn_device from_device = source.tensor.device;
    tn_device to_device = target.tensor.device;
    bool from_host = from_device.type == TN_DEVICE_CPU;
    bool to_host = to_device.type == TN_DEVICE_CPU;
    if (!from_host && !to_host && !same_device(from_device, to_device))
        return fail(TN_UNSUPPORTED, "cannot copy from %s to %s; copy through the host",
                    device_text(&context->runtime.registry, from_device).chars,
                    device_text(&context->runtime.registry, to_device).chars);

    device_ref device;
    TRY(device_open(&context->runtime.registry, from_host ? to_device : from_device, &device));

    tn_copy_request copy = {
        .size = sizeof copy,
        .direction = copy_direction(from_host, to_host),
        .to = to->data,
        .to_offset = to->byte_offset,
        .from = from->data,
        .from_offset = from->byte_offset,
        .bytes = (uint64_t)source.high,
        .stream = stream,
    };

    if (copy.bytes == 0)
        return TN_OK;
    if (source.tensor.flags & TN_TENSOR_CONSTANT)
        return copy_from_constant(&context->runtime, &source, &device, copy);
    return device_copy(&device, &copy);
}

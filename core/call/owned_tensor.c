/* Tensors that Tenon allocates, and copies between devices. */
#include <stdlib.h>

#include "backend/device.h"
#include "context.h"
#include "validate.h"

typedef struct owned_tensor {
    layout described; /* First, and its tensor first in it, so that the caller's pointer is ours. */
    tn_context *context;
    device_ref on;
    void *allocation; /* Kept apart, since the caller may point `data` elsewhere. */
} owned_tensor;

static tn_status make(tn_context *context, const tn_tensor *like, bool with_data, tn_tensor **tensor) {
    owned_tensor *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory();
    tn_status status = layout_read(&made->described, like, "the tensor");
    if (status == TN_OK)
        status = device_open(context, like->device, &made->on);
    if (status == TN_OK && with_data)
        status = device_allocate(&made->on, (uint64_t)made->described.high, &made->allocation);
    if (status != TN_OK) {
        free(made);
        return status;
    }
    context_retain(context);
    made->context = context;
    made->described.tensor.data = made->allocation;
    *tensor = &made->described.tensor;
    return TN_OK;
}

tn_status tn_tensor_create(tn_context *context, tn_device device, tn_dtype dtype, int32_t rank,
                           const int64_t *shape, tn_tensor **tensor) {
    if (!context || !tensor)
        return null_argument(context ? "tensor" : "context");
    *tensor = NULL;
    tn_tensor like = tn_tensor_of(NULL, dtype, rank, shape);
    like.device = device;
    return make(context, &like, true, tensor);
}

tn_status tn_output_describe(tn_context *context, const tn_request *request, uint32_t index,
                             tn_tensor **tensor) {
    if (!context || !tensor)
        return null_argument(context ? "tensor" : "context");
    *tensor = NULL;
    op_call call;
    checked_call checked;
    TRY(request_read(request, NULL, &call));
    TRY(blame(call.op, validate_inputs(context, &call, &checked)));
    uint32_t outputs = field_count(call.op->schema.outputs);
    if (index >= outputs)
        return invalid("%s: it has %u output%s, not %u", call.op->schema.name, outputs,
                       outputs == 1 ? "" : "s", index + 1);
    const output_shape *output = &checked.resolved.outputs[index];
    tn_tensor like = tn_tensor_of(NULL, output->dtype, output->rank, output->shape);
    return make(context, &like, false, tensor);
}

void tn_tensor_destroy(tn_tensor *tensor) {
    if (!tensor)
        return;
    owned_tensor *owned = (owned_tensor *)tensor;
    device_free(&owned->on, owned->allocation);
    tn_context_destroy(owned->context);
    free(owned);
}

static tn_status read_copy_operand(layout *to, const tn_tensor *from, const char *name) {
    TRY(layout_read(to, from, name));
    if (!layout_is_row_major(to))
        return invalid("%s has shape %s and strides %s; a copy takes only row-major tensors", name,
                       SHAPE_OF(&to->tensor), shape_text(from->rank, to->strides).chars);
    return to->count && !from->data ? invalid("the data of %s is NULL", name) : TN_OK;
}

tn_status tn_tensor_copy(tn_context *context, const tn_tensor *from, const tn_tensor *to, void *stream) {
    if (!context || !from || !to)
        return null_argument(context ? "a tensor" : "context");
    layout source, target;
    TRY(read_copy_operand(&source, from, "the source"));
    TRY(read_copy_operand(&target, to, "the target"));
    TRY(layout_check_writable(&target, "of the copy"));
    if (!layout_same(&source, &target))
        return invalid("cannot copy %s %s to %s %s", tn_dtype_name(from->dtype), SHAPE_OF(&source.tensor),
                       tn_dtype_name(to->dtype), SHAPE_OF(&target.tensor));
    tn_device a = source.tensor.device, b = target.tensor.device;
    bool from_host = a.type == TN_DEVICE_CPU, to_host = b.type == TN_DEVICE_CPU;
    if (!from_host && !to_host && !same_device(a, b))
        return fail(TN_UNSUPPORTED, "cannot copy from %s to %s; copy through the host",
                    device_text(context, a).chars, device_text(context, b).chars);
    device_ref on;
    TRY(device_open(context, from_host ? b : a, &on));
    tn_copy_request copy = {
        .size = sizeof copy,
        .direction = from_host ? TN_COPY_TO_DEVICE
                     : to_host ? TN_COPY_TO_HOST
                               : TN_COPY_ON_DEVICE,
        .to = to->data,
        .to_offset = to->byte_offset,
        .from = from->data,
        .from_offset = from->byte_offset,
        .bytes = (uint64_t)source.high,
        .stream = stream,
    };
    return copy.bytes ? device_copy(&on, &copy) : TN_OK;
}

#include "validate.h"

#include <string.h>

#include "backend/device.h"
#include "base/float_mode.h"
#include "context.h"
#include "ops/attrs.h"

enum { REQUEST_SIZE_V1 = 48, OPTIONS_SIZE_V1 = 56 };

uint32_t field_count(const tn_field *const *fields) {
    uint32_t count = 0;
    while (fields[count])
        count++;
    return count;
}

const tn_field *input_field(const op_type *of, uint32_t index) {
    uint32_t count = field_count(of->schema.inputs);
    return of->schema.inputs[index < count ? index : count - 1];
}

tn_status options_read(const tn_options *theirs, tn_options *ours) {
    *ours = (tn_options){0};
    return theirs ? read_struct(ours, sizeof *ours, theirs, OPTIONS_SIZE_V1, "tn_options") : TN_OK;
}

static tn_status check_counts(const tn_request *request, const op_type *of) {
    bool variadic = input_field(of, MAX_INPUTS)->flags & TN_FIELD_VARIADIC;
    uint32_t inputs = variadic ? MAX_INPUTS : field_count(of->schema.inputs),
             outputs = field_count(of->schema.outputs);
    if (request->input_count > inputs)
        return invalid("it takes at most %u input%s, not %u", inputs, inputs == 1 ? "" : "s",
                       request->input_count);
    if (request->output_count > outputs)
        return invalid("it has %u output%s, not %u", outputs, outputs == 1 ? "" : "s", request->output_count);
    if ((request->input_count && !request->inputs) || (request->output_count && !request->outputs))
        return invalid("the request has a count of inputs or outputs, but their array is NULL");
    return TN_OK;
}

tn_status request_read(const tn_request *request, const tn_options *options, op_call *call) {
    if (!request)
        return invalid("the request is NULL");
    tn_request ours;
    const op_type *of;
    TRY(read_struct(&ours, sizeof ours, request, REQUEST_SIZE_V1, "tn_request"));
    TRY(op_require(ours.op, &of));
    *call = (op_call){.op = of,
                      .input_count = ours.input_count,
                      .output_count = ours.output_count,
                      .inputs = ours.inputs,
                      .outputs = ours.outputs};
    tn_status status = check_counts(&ours, of);
    if (status == TN_OK)
        status = attrs_place(of, ours.attrs, ours.attr_count, false, call->attrs);
    if (status == TN_OK && options)
        status = attrs_place(of, options->attrs, options->attr_count, false, call->attrs);
    return status == TN_OK ? TN_OK : blame(of, status);
}

tn_status check_host_input(const layout *host, const char *name) {
    const tn_tensor *tensor = &host->tensor;
    if (tensor->device.type != TN_DEVICE_CPU)
        return invalid("%s decides a shape, so it must be in host memory", name);
    if (host->count && !tensor->data)
        return invalid("%s decides a shape, so it needs its data, which is NULL", name);
    if (host->count && ((uintptr_t)tensor->data + tensor->byte_offset) & alignment_mask(tensor->dtype))
        return invalid("%s is not aligned to its element size", name);
    return TN_OK;
}

static tn_status read_inputs(const op_call *call, checked_call *checked) {
    resolution *resolved = &checked->resolved;
    uint32_t declared = field_count(call->op->schema.inputs);
    resolved->input_count = call->input_count > declared ? call->input_count : declared;
    for (uint32_t i = 0; i < resolved->input_count; i++) {
        const tn_field *field = input_field(call->op, i);
        const tn_tensor *tensor = i < call->input_count ? call->inputs[i] : NULL;
        if (!tensor && !(field->flags & TN_FIELD_OPTIONAL))
            return invalid("input %s is required", field->name);
        if (!tensor)
            continue;
        TRY(layout_read(&checked->inputs[i], tensor, field->name));
        if (field->flags & TN_FIELD_HOST)
            TRY(check_host_input(&checked->inputs[i], field->name));
        resolved->inputs[i] = &checked->inputs[i];
    }
    return TN_OK;
}

static tn_status resolve_call(tn_context *context, const op_call *call, checked_call *checked) {
    const tn_schema *schema = &call->op->schema;
    resolution *resolved = &checked->resolved;
    checked->op = call->op;
    *resolved = (resolution){.default_dtype = tn_default_dtype(context), .version = 1};
    TRY(read_inputs(call, checked));
    if (!(schema->inputs[0]->flags & TN_FIELD_HOST)) {
        resolved->dtype = checked->inputs[0].tensor.dtype;
        if (!dtype_in(resolved->dtype, schema->dtypes))
            return invalid("%s is %s; it must be one of %s", schema->inputs[0]->name,
                           tn_dtype_name(resolved->dtype), dtypes_text(schema->dtypes).chars);
    }
    TRY(attrs_convert(call->op, 0, call->attrs, resolved->attrs));
    TRY(call->op->resolve(resolved));
    for (uint32_t i = 0; schema->outputs[i]; i++) {
        const output_shape *output = &resolved->outputs[i];
        TRY(shape_check(output->dtype, output->rank, output->shape, schema->outputs[i]->name));
    }
    if (!call->op->bind)
        return TN_OK;
    tn_value scratch[MAX_PARAMS];
    memcpy(scratch, resolved->params, sizeof scratch);
    tn_tensor output =
        tn_tensor_of(NULL, resolved->outputs[0].dtype, resolved->outputs[0].rank, resolved->outputs[0].shape);
    return call->op->bind(NULL, resolved->attrs, &output, scratch);
}

/* What is rounded here goes into a plan, which outlasts the caller's floating-point mode. */
tn_status validate_inputs(tn_context *context, const op_call *call, checked_call *checked) {
    femode_t callers_mode = float_mode_set_default();
    tn_status status = resolve_call(context, call, checked);
    float_mode_restore(callers_mode);
    return status;
}

static tn_status read_outputs(const op_call *call, checked_call *checked) {
    const tn_field *const *fields = call->op->schema.outputs;
    memset(checked->has_output, 0, sizeof checked->has_output);
    checked->empty = true;
    for (uint32_t i = 0; fields[i]; i++) {
        checked->has_output[i] = i < call->output_count && call->outputs[i];
        if (!checked->has_output[i] && !(fields[i]->flags & TN_FIELD_OPTIONAL))
            return invalid("output %s is required", fields[i]->name);
        if (!checked->has_output[i])
            continue;
        TRY(layout_read(&checked->outputs[i], call->outputs[i], fields[i]->name));
        TRY(layout_check_writable(&checked->outputs[i], fields[i]->name));
        checked->empty &= checked->outputs[i].count == 0;
    }
    return TN_OK;
}

static tn_status place(const tn_context *context, layout *operand, const char *name, const tn_device *on,
                       const checked_call *checked) {
    if (on)
        operand->tensor.device = *on;
    if (same_device(operand->tensor.device, checked->device))
        return TN_OK;
    return invalid("%s is on device %s, but output %s is on %s; Tenon never moves data by itself", name,
                   device_text(context, operand->tensor.device).chars, checked->op->schema.outputs[0]->name,
                   device_text(context, checked->device).chars);
}

tn_status validate(tn_context *context, const op_call *call, const tn_device *on, checked_call *checked) {
    TRY(read_outputs(call, checked));
    TRY(validate_inputs(context, call, checked));
    checked->device = on ? *on : checked->outputs[0].tensor.device;
    for (uint32_t i = 0; i < MAX_OUTPUTS; i++) {
        if (!checked->has_output[i])
            continue;
        const char *name = call->op->schema.outputs[i]->name;
        const output_shape *wanted = &checked->resolved.outputs[i];
        const tn_tensor *tensor = &checked->outputs[i].tensor;
        if (tensor->dtype != wanted->dtype || !same_shape(tensor, wanted->rank, wanted->shape))
            return invalid("output %s is %s %s, but the result is %s %s", name, tn_dtype_name(tensor->dtype),
                           SHAPE_OF(tensor), tn_dtype_name(wanted->dtype), SHAPE_OF(wanted));
        TRY(place(context, &checked->outputs[i], name, on, checked));
    }
    for (uint32_t i = 0; i < checked->resolved.input_count; i++) {
        const tn_field *field = input_field(call->op, i);
        if (checked->resolved.inputs[i] && !(field->flags & TN_FIELD_HOST))
            TRY(place(context, &checked->inputs[i], field->name, on, checked));
    }
    return TN_OK;
}

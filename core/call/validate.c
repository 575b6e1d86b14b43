#include "validate.h"

#include <string.h>

#include "base/float_mode.h"
#include "ops/attrs.h"
#include "ops/resolve.h"
#include "ops/vendor/vendor_op.h"

tn_status check_host_input(const checked_tensor *host, const char *name) {
    const tn_tensor *tensor = &host->tensor;
    if (tensor->device.type != TN_DEVICE_CPU)
        return invalid("%s decides a shape, so it must be in host memory", name);
    if (host->count && !tensor->data)
        return invalid("%s decides a shape, so it needs its data, which is NULL", name);
    if (host->count && ((uintptr_t)tensor->data + tensor->byte_offset) & alignment_mask(tensor->dtype))
        return invalid("%s is not aligned to its element size", name);
    return TN_OK;
}

/* For a constant host input. The values become part of the plan, so the plan need not hold the constant. */
static tn_status read_constant_values(checked_tensor *view, constant **source) {
    location original;
    TRY(constant_keep_original(*source, &original));
    view->tensor.data = (void *)((uintptr_t)original.data + original.offset);
    *source = NULL;
    return TN_OK;
}

static tn_status read_input(const runtime *shared, const tn_field *field, const tn_tensor *tensor,
                            checked_tensor *checked, constant **source) {
    TRY(tensor_check(checked, tensor, field->name));
    if (checked->tensor.flags & TN_TENSOR_CONSTANT)
        TRY(constant_of_view(shared, checked, field->name, source));

    if (!(field->flags & TN_FIELD_HOST)) {
        checked->tensor.data = NULL; /* A plan serves any data, so resolve must not see the data. */
        return TN_OK;
    }

    if (*source)
        TRY(read_constant_values(checked, source));
    return check_host_input(checked, field->name);
}

static tn_status read_inputs(const runtime *shared, const op_call *call, checked_call *checked) {
    for (uint32_t i = 0; i < checked->resolved.resolution.input_count; i++) {
        const tn_field *field = input_field(call->op, i);
        checked->constants[i] = NULL;
        if (i < call->input_count && call->inputs[i]) {
            TRY(read_input(shared, field, call->inputs[i], &checked->inputs[i], &checked->constants[i]));
            checked->resolved.inputs[i] = &checked->inputs[i].tensor;
        } else if (!(field->flags & TN_FIELD_OPTIONAL)) {
            return invalid("input %s is required", field->name);
        }
    }
    return TN_OK;
}

static void note_warning(tn_resolution *resolution, const char *message) {
    resolved_call *resolved = (resolved_call *)resolution;
    text_append_item(&resolved->warning, message ? message : "");
}

static void start_resolution(resolved_call *resolved, const op_call *call, tn_dtype default_dtype) {
    uint32_t declared = field_count(call->op->schema.inputs);
    memset(resolved, 0, sizeof *resolved);
    resolved->resolution = (tn_resolution){
        .size = sizeof(tn_resolution),
        .input_count = call->input_count > declared ? call->input_count : declared,
        .inputs = resolved->inputs,
        .attrs = resolved->attrs,
        .outputs = resolved->outputs,
        .params = resolved->params,
        .list = resolved->list,
        .list_capacity = COUNT_OF(resolved->list),
        .default_dtype = default_dtype,
        .version = 1,
        .warn = note_warning,
    };
}

static tn_status read_ranked_dtype(const op_type *op, tn_resolution *resolution) {
    const tn_field *field = op->schema.inputs[op->schema.ranked_input];
    if (field->flags & TN_FIELD_HOST)
        return TN_OK;
    resolution->dtype = resolution->inputs[op->schema.ranked_input]->dtype;
    if (!dtype_in(resolution->dtype, op->schema.dtypes))
        return invalid("%s is %s; it must be one of %s", field->name, tn_dtype_name(resolution->dtype),
                       dtypes_text(op->schema.dtypes).chars);
    return TN_OK;
}

static tn_status check_run_time_attrs(const op_type *op, resolved_call *resolved) {
    tn_value scratch[MAX_PARAMS];
    memcpy(scratch, resolved->params, sizeof scratch);
    const tn_output_shape *first = &resolved->outputs[0];
    tn_tensor output = tn_tensor_of(NULL, first->dtype, first->rank, first->shape);
    return op->bind(NULL, resolved->attrs, &output, scratch);
}

static tn_status resolve_call(const runtime *shared, const op_call *call, checked_call *checked) {
    const op_type *op = checked->op = call->op;
    resolved_call *resolved = &checked->resolved;
    start_resolution(resolved, call, shared->default_dtype);

    TRY(read_inputs(shared, call, checked));
    TRY(read_ranked_dtype(op, &resolved->resolution));
    TRY(attrs_convert(op, 0, call->attrs, resolved->attrs));

    if (op->definer)
        TRY(vendor_resolve(op, &resolved->resolution));
    else
        TRY(op->resolve(&resolved->resolution));

    for (uint32_t i = 0; op->schema.outputs[i]; i++) {
        const tn_output_shape *output = &resolved->outputs[i];
        TRY(shape_check(output->dtype, output->rank, output->shape, op->schema.outputs[i]->name));
    }
    return op->bind ? check_run_time_attrs(op, resolved) : TN_OK;
}

/* Params are rounded here and kept in a plan, so they must not depend on the caller's floating-point mode. */
tn_status validate_inputs(const runtime *shared, const op_call *call, checked_call *checked) {
    femode_t callers_mode = float_mode_set_default();
    tn_status status = resolve_call(shared, call, checked);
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

        TRY(tensor_check(&checked->outputs[i], call->outputs[i], fields[i]->name));
        TRY(tensor_check_writable(&checked->outputs[i], fields[i]->name));
        checked->empty &= checked->outputs[i].count == 0;
    }
    return TN_OK;
}

static tn_status check_device(const registry *all, const checked_call *checked, const checked_tensor *operand,
                              const char *name) {
    if (same_device(operand->tensor.device, checked->device))
        return TN_OK;
    return invalid("%s is on device %s, but output %s is on %s; Tenon never moves data by itself", name,
                   device_text(all, operand->tensor.device).chars, checked->op->schema.outputs[0]->name,
                   device_text(all, checked->device).chars);
}

static tn_status check_output(const checked_call *checked, uint32_t index) {
    const tn_output_shape *wanted = &checked->resolved.outputs[index];
    const tn_tensor *tensor = &checked->outputs[index].tensor;
    if (tensor->dtype == wanted->dtype && same_shape(tensor, wanted->rank, wanted->shape))
        return TN_OK;
    return invalid("output %s is %s %s, but the result is %s %s", checked->op->schema.outputs[index]->name,
                   tn_dtype_name(tensor->dtype), SHAPE_OF(tensor), tn_dtype_name(wanted->dtype),
                   SHAPE_OF(wanted));
}

/* A resolve function does not see which outputs a call has. */
static void require_version_with_output(checked_call *checked, uint32_t index) {
    const call_counts *older = checked->op->in_older_version;
    for (uint32_t version = 1; version <= COUNT_OF(checked->op->in_older_version); version++)
        if (older[version - 1].outputs > 0 && index >= older[version - 1].outputs)
            require_version(&checked->resolved.resolution, version + 1);
}

tn_status validate(const runtime *shared, const op_call *call, const tn_device *assumed,
                   checked_call *checked) {
    const tn_schema *schema = &call->op->schema;
    TRY(read_outputs(call, checked));
    TRY(validate_inputs(shared, call, checked));
    checked->device = assumed ? *assumed : checked->outputs[0].tensor.device;

    for (uint32_t i = 0; schema->outputs[i]; i++) {
        if (!checked->has_output[i])
            continue;
        if (assumed)
            checked->outputs[i].tensor.device = *assumed;
        TRY(check_output(checked, i));
        require_version_with_output(checked, i);
        TRY(check_device(&shared->registry, checked, &checked->outputs[i], schema->outputs[i]->name));
    }

    for (uint32_t i = 0; schema->inputs[i]; i++) {
        if (!checked->resolved.inputs[i] || schema->inputs[i]->flags & TN_FIELD_HOST)
            continue;
        if (assumed)
            checked->inputs[i].tensor.device = *assumed;
        TRY(check_device(&shared->registry, checked, &checked->inputs[i], schema->inputs[i]->name));
    }
    return TN_OK;
}

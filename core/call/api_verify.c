/* tn_verify, which hands a result to the check library. */
#include "base/overlap.h"
#include "check_library.h"
#include "context.h"
#include "precision.h"
#include "request.h"
#include "validate.h"

/* A checked call as a request. The struct points into itself, and into the checked call. */
typedef struct plain_request {
    tn_request request;
    const tn_tensor *outputs[TN_MAX_OUTPUTS];
    tn_attr attrs[TN_MAX_ATTRS];
} plain_request;

static uintptr_t start_of(const checked_tensor *operand) {
    return (uintptr_t)operand->tensor.data + operand->tensor.byte_offset;
}

static tn_status check_data(const checked_tensor *operand, const char *name) {
    if (operand->count && !operand->tensor.data)
        return invalid("the data of %s is NULL", name);
    return TN_OK;
}

static bool overlap(const checked_tensor *a, const checked_tensor *b) {
    return a->count && b->count &&
           tensors_may_share_bytes(&a->tensor, &b->tensor, (int64_t)(start_of(b) - start_of(a)));
}

static tn_status read_constant(checked_call *checked, uint32_t input, uint32_t *being_read) {
    location original;
    TRY(constant_start_reading(checked->constants[input], &original));
    *being_read |= 1U << input;
    checked->inputs[input].tensor.data = (void *)((uintptr_t)original.data + original.offset);
    return TN_OK;
}

/* Puts back the inputs' data, which validation has hidden from resolve. `being_read` gets a bit for each
 * constant on which constant_stop_reading is due. */
static tn_status restore_inputs(const op_call *call, checked_call *checked, uint32_t *being_read) {
    for (uint32_t i = 0; i < call->input_count; i++) {
        if (!call->inputs[i])
            continue;

        const char *name = input_field(call->op, i)->name;
        if (checked->constants[i])
            TRY(read_constant(checked, i, being_read));
        else if (!(input_field(call->op, i)->flags & TN_FIELD_HOST))
            checked->inputs[i].tensor.data = call->inputs[i]->data;
        TRY(check_data(&checked->inputs[i], name));

        for (uint32_t output = 0; output < TN_MAX_OUTPUTS; output++)
            if (checked->has_output[output] && overlap(&checked->inputs[i], &checked->outputs[output]))
                return invalid("an output overlaps %s, so the input is lost; give a copy of it", name);
    }
    return TN_OK;
}

static tn_status make_plain(const op_call *call, const checked_call *checked, plain_request *plain) {
    const tn_schema *schema = &call->op->schema;
    tn_request *request = &plain->request;
    *request = (tn_request){.size = sizeof(tn_request),
                            .op = schema->name,
                            .inputs = checked->resolved.inputs,
                            .input_count = call->input_count,
                            .outputs = plain->outputs,
                            .attrs = plain->attrs};

    for (uint32_t i = 0; schema->outputs[i]; i++) {
        if (!checked->has_output[i])
            continue;
        TRY(check_data(&checked->outputs[i], schema->outputs[i]->name));
        plain->outputs[i] = &checked->outputs[i].tensor;
        request->output_count = i + 1;
    }

    for (uint32_t i = 0; schema->attrs[i]; i++)
        if (given(call->attrs[i]))
            plain->attrs[request->attr_count++] =
                (tn_attr){.name = schema->attrs[i]->name, .value = checked->resolved.attrs[i]};
    return TN_OK;
}

static tn_status verify(tn_context *context, const op_call *call, const tn_precision *declared) {
    checked_call checked;
    TRY(validate(&context->runtime, call, NULL, &checked));
    if (checked.device.type != TN_DEVICE_CPU)
        return fail(TN_UNSUPPORTED, "only tensors in host memory can be verified");

    uint32_t being_read = 0;
    plain_request plain = {0};
    tn_status status = restore_inputs(call, &checked, &being_read);
    if (status == TN_OK)
        status = make_plain(call, &checked, &plain);
    if (status == TN_OK)
        status = check_library_compare(context, &plain.request, checked.resolved.resolution.dtype, declared);

    for (uint32_t i = 0; i < TN_MAX_INPUTS; i++)
        if (being_read >> i & 1)
            constant_stop_reading(checked.constants[i]);
    return status;
}

tn_status tn_verify_declared(tn_context *context, const tn_request *request, const tn_precision *precision) {
    TRY(not_null(context));
    op_call call;
    tn_precision declared;
    TRY(request_read(&context->runtime.registry, request, NULL, &call));
    TRY(precision_read(precision, &declared));
    return blame(call.op->schema.name, verify(context, &call, &declared));
}

tn_status tn_verify(tn_context *context, const tn_request *request) {
    TRY(not_null(context));
    return tn_verify_declared(context, request, NULL);
}

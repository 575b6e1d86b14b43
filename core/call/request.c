#include "request.h"

#include "ops/attrs.h"
#include "ops/catalog.h"

enum { REQUEST_SIZE_V1 = 48, OPTIONS_SIZE_V1 = 56 };

tn_status options_read(const tn_options *theirs, tn_options *ours) {
    *ours = (tn_options){0};
    return theirs ? read_struct(ours, sizeof *ours, theirs, OPTIONS_SIZE_V1, "tn_options") : TN_OK;
}

static tn_status check_counts(const op_call *call) {
    uint32_t inputs = field_count(call->op->schema.inputs);
    uint32_t outputs = field_count(call->op->schema.outputs);
    if (input_field(call->op, inputs - 1)->flags & TN_FIELD_VARIADIC)
        inputs = TN_MAX_INPUTS;

    if (call->input_count > inputs)
        return invalid("it takes at most %u input%s, not %u", inputs, plural(inputs), call->input_count);
    if (call->output_count > outputs)
        return invalid("it has %u output%s, not %u", outputs, plural(outputs), call->output_count);
    if ((call->input_count && !call->inputs) || (call->output_count && !call->outputs))
        return invalid("the request has a count of inputs or outputs, but their array is NULL");
    return TN_OK;
}

static void take_shape_from_output(op_call *call) {
    if (!given(call->attrs[0]) && call->output_count > 0)
        call->attrs[0] = shape_of(call->outputs[0]);
}

static tn_status fill_call(const tn_request *request, const tn_options *options, op_call *call) {
    TRY(check_counts(call));
    TRY(attrs_place(call->op, request->attrs, request->attr_count, false, call->attrs));
    if (options)
        TRY(attrs_place(call->op, options->attrs, options->attr_count, false, call->attrs));
    if (call->op->takes_shape_from_output)
        take_shape_from_output(call);
    return TN_OK;
}

static tn_status read_call(registry *all, const tn_request *request, const tn_options *options,
                           bool with_outputs, op_call *call) {
    if (!request)
        return invalid("the request is NULL");

    tn_request ours;
    const op_type *op;
    TRY(read_struct(&ours, sizeof ours, request, REQUEST_SIZE_V1, "tn_request"));
    TRY(catalog_find(all, ours.op, &op));

    *call = (op_call){.op = op,
                      .input_count = ours.input_count,
                      .output_count = with_outputs ? ours.output_count : 0,
                      .inputs = ours.inputs,
                      .outputs = ours.outputs};
    return blame(op->schema.name, fill_call(&ours, options, call));
}

tn_status request_read(registry *all, const tn_request *request, const tn_options *options, op_call *call) {
    return read_call(all, request, options, true, call);
}

tn_status request_read_without_outputs(registry *all, const tn_request *request, op_call *call) {
    return read_call(all, request, NULL, false, call);
}

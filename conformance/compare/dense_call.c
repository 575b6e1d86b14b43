#include "dense_call.h"

/* The operands where the backend wants them. On the CPU they are the dense tensors themselves. */
typedef struct staged_call {
    tn_request request;
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
} staged_call;

static tn_status stage(const backend_ref *backend, tn_tensor *host, bool with_data, tn_tensor **staged) {
    if (backend->device.type == TN_DEVICE_CPU) {
        *staged = host;
        return TN_OK;
    }

    tn_status status =
        tn_tensor_create(backend->context, backend->device, host->dtype, host->rank, host->shape, staged);
    if (status != TN_OK || !with_data)
        return status;
    return tn_tensor_copy(backend->context, host, *staged, NULL);
}

static tn_status stage_inputs(const backend_ref *backend, const dense_call *call, staged_call *staged) {
    tn_status status = TN_OK;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS && status == TN_OK; i++) {
        if (!call->inputs[i])
            continue;
        staged->request.input_count = i + 1;
        if (is_host_input(call->schema, i))
            staged->inputs[i] = call->inputs[i];
        else
            status = stage(backend, call->inputs[i], true, &staged->inputs[i]);
    }
    return status;
}

static tn_status stage_output(const backend_ref *backend, staged_call *staged, uint32_t index,
                              tn_tensor **output) {
    tn_tensor *described;
    tn_status status = tn_output_describe(backend->context, &staged->request, index, &described);
    if (status != TN_OK)
        return status;

    /* The descriptor is freed before dense_make, which does not return if memory runs out. */
    tn_output_shape like;
    tn_output_like(&like, described);
    tn_tensor_destroy(described);
    *output = dense_make(like.dtype, like.rank, like.shape);
    return stage(backend, *output, false, &staged->outputs[index]);
}

tn_status call_dense(const backend_ref *backend, const dense_call *call, tn_tensor **outputs) {
    staged_call staged = {.request = {.size = sizeof(tn_request),
                                      .op = call->schema->name,
                                      .inputs = (const tn_tensor *const *)staged.inputs,
                                      .attrs = call->attrs,
                                      .attr_count = call->attr_count,
                                      .outputs = (const tn_tensor *const *)staged.outputs,
                                      .output_count = call->output_count}};

    tn_status status = stage_inputs(backend, call, &staged);
    for (uint32_t i = 0; i < call->output_count && status == TN_OK; i++)
        if (!(call->skipped_outputs >> i & 1))
            status = stage_output(backend, &staged, i, &outputs[i]);

    if (status == TN_OK)
        status = tn_run(backend->context, &staged.request,
                        &(tn_options){.size = sizeof(tn_options), .backends = backend->backend});
    if (backend->device.type == TN_DEVICE_CPU)
        return status;

    /* Bring the outputs back, and free the device copies. */
    for (uint32_t i = 0; i < call->output_count; i++) {
        if (status == TN_OK && outputs[i])
            status = tn_tensor_copy(backend->context, staged.outputs[i], outputs[i], NULL);
        tn_tensor_destroy(staged.outputs[i]);
    }
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (staged.inputs[i] != call->inputs[i])
            tn_tensor_destroy(staged.inputs[i]);
    return status;
}

dense_call call_of_case(const tn_schema *schema, const test_case *test,
                        tn_tensor *const inputs[TN_MAX_INPUT_FIELDS], tn_attr attrs[TN_MAX_ATTRS]) {
    return (dense_call){.schema = schema,
                        .inputs = inputs,
                        .attrs = attrs,
                        .attr_count = case_attrs(test, attrs),
                        .output_count = 1 + test->extra_outputs,
                        .skipped_outputs = test->skipped_outputs};
}

const tn_schema *shipped_schema(const char *op) {
    const tn_schema *schema = NULL;
    tn_schema_find(op, &schema);
    return schema;
}

tn_tensor *call_like_case(const case_result *result, const backend_ref *backend, const tn_schema *schema,
                          tn_tensor *const inputs[TN_MAX_INPUT_FIELDS]) {
    tn_attr attrs[TN_MAX_ATTRS];
    dense_call call = call_of_case(schema, result->test, inputs, attrs);
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    tn_status status = call_dense(backend, &call, outputs);

    for (int i = 1; i < TN_MAX_OUTPUTS; i++)
        release(outputs[i]);
    if (status == TN_OK)
        return outputs[0];
    release(outputs[0]);
    reject(result, "a call for an identity failed: %s", tn_last_error());
    return NULL;
}

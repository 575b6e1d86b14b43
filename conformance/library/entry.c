/* The library's entry point, which compares a result that an application already has with the reference's. */
#include "core/base/check_entry.h"

#include "checks.h"

typedef struct verification {
    tn_context *context;
    const tn_request *request;
    tn_dtype dtype;
    const tn_precision *declared;
    tn_status status;
    verdict verdict; /* The message explains any status but TN_OK. */
} verification;

/* A dense copy of an operand. NULL for an absent operand. */
static tn_tensor *dense_from(const tn_tensor *strided) {
    if (!strided)
        return NULL;
    tn_tensor *dense = dense_make(strided->dtype, strided->rank, strided->shape);

    size_t size = (size_t)tn_dtype_size(dense->dtype);
    for (int64_t i = 0, count = tn_tensor_count(dense); i < count; i++)
        memcpy((char *)dense->data + (size_t)i * size, tn_element_at(strided, i), size);
    return dense;
}

static tn_status check_limits(const checked_op *op, const case_result *result, const tn_request *request) {
    const char *seed = op->check->seed_attr;
    if (seed && get_attr(result->test, seed).type == TN_VALUE_NONE) {
        reject(result, "a call without the attribute %s cannot be repeated, so it cannot be verified", seed);
        return TN_UNSUPPORTED;
    }
    if (request->input_count > TN_MAX_INPUT_FIELDS) {
        reject(result, "a call with more than %d inputs cannot be verified", TN_MAX_INPUT_FIELDS);
        return TN_UNSUPPORTED;
    }
    return TN_OK;
}

static tn_status run_and_compare(const checked_op *op, case_result *result, const tn_request *request) {
    for (uint32_t i = 0; i < request->input_count; i++)
        result->inputs[i] = dense_from(request->inputs[i]);
    for (uint32_t i = 0; i < request->output_count; i++)
        result->actual[i] = dense_from(request->outputs[i]);

    dense_call call = {.schema = op->schema,
                       .inputs = result->inputs,
                       .attrs = request->attrs,
                       .attr_count = request->attr_count,
                       .output_count = request->output_count,
                       .skipped_outputs = result->test->skipped_outputs};
    tn_status status = call_dense(&result->reference, &call, result->expected);
    if (status != TN_OK) {
        reject(result, "the reference did not run: %s", tn_last_error());
        return status == TN_FAILED ? TN_UNSUPPORTED : status; /* TN_FAILED is kept for a wrong result. */
    }

    return compare_result(op, result) ? TN_OK : TN_FAILED;
}

static void verify(void *argument) {
    verification *job = argument;
    const tn_request *request = job->request;
    checked_op op;
    find_checked_op(job->context, request->op, &op);

    test_case test = {.dtype = job->dtype, .extra_outputs = request->output_count - 1};
    for (uint32_t i = 0; i < request->output_count; i++)
        if (!request->outputs[i])
            test.skipped_outputs |= 1U << i;
    for (uint32_t i = 0; i < request->attr_count; i++)
        set_attr(&test, request->attrs[i].name, request->attrs[i].value);

    backend_ref reference = {
        .context = job->context, .backend = REFERENCE, .device = {.type = TN_DEVICE_CPU}};
    case_result result = {.schema = op.schema,
                          .definition = op.definition,
                          .test = &test,
                          .reference = reference,
                          .subject = reference,
                          .declared = *job->declared,
                          .verdict = &job->verdict};

    job->status = check_limits(&op, &result, request);
    if (job->status == TN_OK)
        job->status = run_and_compare(&op, &result, request);

    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        release(result.inputs[i]);
    for (int i = 0; i < TN_MAX_OUTPUTS; i++) {
        release(result.actual[i]);
        release(result.expected[i]);
    }
}

tn_status tn_check_result(tn_context *context, const tn_request *request, tn_dtype dtype,
                          const tn_precision *declared, char *message, size_t message_size) {
    verification job = {.context = context, .request = request, .dtype = dtype, .declared = declared};
    if (!with_memory_guard(verify, &job)) {
        append(message, message_size, "out of memory");
        return TN_OUT_OF_MEMORY;
    }

    const verdict *found = &job.verdict;
    append(message, message_size, "%s", found->message);
    if (found->element[0])
        append(message, message_size, ": %s is %s, and should be %s, with the bound %s", found->element,
               found->actual, found->expected, found->bound);
    return job.status;
}

#include "check_values.h"

#include <stdlib.h>

#include "backend/staging.h"

/* A rule gives its reason through the backend's host, as a kernel would. */
static tn_status apply_rule(const tn_plan *plan, const tn_call *run, const tn_tensor *values) {
    tn_status status = plan->op->value_check->check(run, values);
    return status == TN_OK ? TN_OK : backend_failure(status);
}

static tn_status download_and_check(const tn_plan *plan, const tn_call *run, const tn_tensor *input) {
    staging staged;
    staging_plan(&staged, input, false);
    char *memory = malloc((size_t)staged.bytes);
    if (!memory)
        return out_of_memory();

    tn_tensor copy = tn_tensor_of(memory + staged.first_element, input->dtype, input->rank, input->shape);
    copy.strides = staged.strides;
    tn_status status = staging_copy(&staged, &plan->device, input, memory, TN_COPY_TO_HOST, run->stream);
    if (status == TN_OK)
        status = apply_rule(plan, run, &copy);
    free(memory);
    return status;
}

tn_status check_values(const tn_plan *plan, const tn_call *run) {
    uint32_t index = plan->op->value_check->input;
    tn_tensor input = *run->inputs[index];
    const plan_constant *held = plan_constant_at(plan->constants, index);
    if (held)
        point_at_original(held, plan->handles, &input);

    tn_status status =
        plan->device.provider ? download_and_check(plan, run, &input) : apply_rule(plan, run, &input);
    return blame(plan->op->schema.name, status);
}

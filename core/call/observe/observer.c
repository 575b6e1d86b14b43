#include "observer.h"

#include <stdlib.h>
#include <string.h>

#include "call/check_library.h"
#include "call_line.h"

void record_run(const tn_plan *plan, const tn_call *run) {
    runtime *shared = plan->runtime;
    if (!shared->config.record || check_library_is_running())
        return;

    recorded_call *_Atomic *slot = &plan->saved->recorded[1 + in_place_input(run)];
    if (!*slot) {
        char *line = call_line(plan->saved, run, plan->saved->attrs);
        if (line)
            *slot = recorder_find(&shared->recorder, line, &shared->log);
        free(line);
    }
    if (*slot)
        recorder_count(&shared->recorder, *slot, &shared->log);
}

bool should_verify(const tn_plan *plan) {
    bool is_reference = plan->backend->table.flags & TN_PLUGIN_REFERENCE;
    return plan->runtime->config.verify != VERIFY_OFF && !is_reference && !check_library_is_running();
}

/* A run as a request on copies in host memory. The struct points into itself. */
typedef struct verification {
    const tn_plan *plan;
    const tn_call *run;
    arena memory;
    const tn_tensor *inputs[TN_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    tn_value values[TN_MAX_ATTRS];
    tn_attr attrs[TN_MAX_ATTRS];
    tn_request request;
} verification;

/* Copies a tensor's whole span to the host, in the order of the run's stream. */
static tn_status download(verification *job, const plan_operand *described, const tn_tensor *tensor,
                          const tn_tensor **copy) {
    tn_tensor *view = arena_allocate(&job->memory, sizeof *view);
    char *bytes = arena_allocate(&job->memory, described->span);
    if (!view || !bytes)
        return out_of_memory();

    *view = *tensor;
    view->data = bytes;
    view->byte_offset = -described->low;
    view->device = (tn_device){.type = TN_DEVICE_CPU};
    *copy = view;

    tensor_bytes span = {
        .tensor = tensor, .first = (int64_t)described->low, .count = described->span, .on_host = bytes};
    return device_copy_bytes(&job->plan->device, span, TN_COPY_TO_HOST, job->run->stream);
}

/* For a constant, of which the kernel may have got a form. On the host the original needs no copy, since it
 * never changes. */
static tn_status find_original(verification *job, const plan_operand *described, const plan_constant *held,
                               const tn_tensor **copy) {
    tn_tensor *view = arena_allocate(&job->memory, sizeof *view);
    if (!view)
        return out_of_memory();

    *view = described->tensor;
    point_at_original(held, job->plan->handles, view);
    *copy = view;
    return job->plan->device.provider ? download(job, described, view, copy) : TN_OK;
}

static tn_status copy_inputs(verification *job) {
    const tn_plan *plan = job->plan;
    memcpy(job->inputs, plan->saved->host_inputs, sizeof job->inputs);

    for (const plan_operand *each = plan->operands; each < plan->operands + plan->input_operands; each++) {
        const tn_tensor *input = job->run->inputs[each->slot];
        const tn_tensor **copy = &job->inputs[each->slot];
        bool has_gaps = each->span > (uintptr_t)(tn_tensor_count(input) * tn_dtype_size(input->dtype));
        const plan_constant *held = plan_constant_at(plan->constants, each->slot);

        if (held)
            TRY(find_original(job, each, held, copy));
        else if (plan->device.provider || !has_gaps)
            TRY(download(job, each, input, copy));
        else
            *copy = row_major_copy(&job->memory, input);
        if (!*copy)
            return out_of_memory();
    }
    return TN_OK;
}

static tn_status compare_outputs(verification *job) {
    const tn_plan *plan = job->plan;
    for (const plan_operand *each = plan->operands + plan->input_operands;
         each < plan->operands + plan->operand_count; each++) {
        job->outputs[each->slot] = job->run->outputs[each->slot];
        job->request.output_count = (uint32_t)each->slot + 1;
        if (plan->device.provider)
            TRY(download(job, each, job->run->outputs[each->slot], &job->outputs[each->slot]));
    }
    return check_library_compare(plan->runtime->context, &job->request, plan->dtype, &plan->precision);
}

static void start_request(verification *job, const tn_value *run_time_attrs) {
    const saved_call *saved = job->plan->saved;
    const tn_schema *schema = &saved->op->schema;
    job->request = (tn_request){.size = sizeof(tn_request),
                                .op = schema->name,
                                .inputs = job->inputs,
                                .input_count = saved->input_count,
                                .outputs = job->outputs,
                                .attrs = job->attrs};

    for (uint32_t i = 0; schema->attrs[i]; i++) {
        job->values[i] = schema->attrs[i]->flags & TN_FIELD_RUN_TIME ? run_time_attrs[i] : saved->attrs[i];
        if (given(job->values[i]))
            job->attrs[job->request.attr_count++] =
                (tn_attr){.name = schema->attrs[i]->name, .value = job->values[i]};
    }
}

/* Reports a wrong result. A call that could not be checked is reported too, since silence would mean that it
 * passed. */
static tn_status report(const verification *job, tn_status status) {
    const tn_plan *plan = job->plan;
    char *line = call_line(plan->saved, job->run, job->values);
    set_error("%s: the result of backend %s %s: %s; the call is: %s", plan->op->schema.name,
              backend_name(plan->backend), status == TN_FAILED ? "is wrong" : "could not be verified",
              tn_last_error(), line ? line : plan->op->schema.name);
    free(line);

    if (plan->runtime->config.verify == VERIFY_FAIL)
        return status == TN_OUT_OF_MEMORY ? status : TN_FAILED;
    log_message(&plan->runtime->log, TN_LOG_WARN, "%s", tn_last_error());
    return TN_OK;
}

static tn_status verify(verification *job, run_fn perform) {
    tn_status copied = copy_inputs(job);
    if (copied != TN_OK)
        TRY(report(job, copied));

    TRY(perform(job->plan, job->run));
    tn_status compared = copied == TN_OK ? compare_outputs(job) : TN_OK;
    return compared == TN_OK ? TN_OK : report(job, compared);
}

tn_status run_and_verify(const tn_plan *plan, const tn_call *run, const tn_value *run_time_attrs,
                         run_fn perform) {
    verification job = {.plan = plan, .run = run};
    start_request(&job, run_time_attrs);
    tn_status status = verify(&job, perform);
    arena_free(&job.memory);
    return status;
}

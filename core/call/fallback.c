#include "fallback.h"

#include <stdlib.h>
#include <string.h>

#include "backend/staging.h"
#include "realign.h"

typedef struct staged_operand {
    staging pieces;
    uint64_t
        start; /* In bytes, within the host's memory. That memory begins with the host plan's workspace. */
} staged_operand;

typedef struct fallback_plan {
    tn_plan *on_host;
    device_ref device;
    uint64_t host_bytes;
    text refusals;
    staged_operand operands[]; /* In the order of the operands of either plan. */
} fallback_plan;

static tn_status move_to_host(checked_tensor *moved, bool is_written) {
    staging staged;
    staging_plan(&staged, &moved->tensor, is_written);

    int64_t shape[TN_MAX_RANK];
    memcpy(shape, moved->shape, sizeof shape);
    tn_tensor copy = tn_tensor_of(NULL, moved->tensor.dtype, moved->tensor.rank, shape);
    copy.strides = staged.strides;
    return tensor_check(moved, &copy, "the host's copy");
}

tn_status fallback_draft(runtime *shared, checked_call *checked, tn_plan **on_host) {
    const tn_schema *schema = &checked->op->schema;
    for (uint32_t i = 0; schema->inputs[i]; i++) {
        checked->constants[i] = NULL;
        if (checked->resolved.inputs[i] && !(schema->inputs[i]->flags & TN_FIELD_HOST))
            TRY(move_to_host(&checked->inputs[i], false));
    }
    for (uint32_t i = 0; schema->outputs[i]; i++)
        if (checked->has_output[i])
            TRY(move_to_host(&checked->outputs[i], true));

    checked->device = (tn_device){.type = TN_DEVICE_CPU};
    return plan_draft(shared, checked, on_host);
}

static void warn_once(const fallback_plan *self) {
    const tn_plan *plan = self->on_host;
    runtime *shared = plan->runtime;
    if (pointer_set_add(&shared->warned, plan->op))
        log_message(&shared->log, TN_LOG_WARN,
                    "%s.%s falls back from %s to %s on the host, with copies and a wait%s",
                    plan->op->schema.name, tn_dtype_name(plan->dtype),
                    device_text(&shared->registry, self->device.id).chars, backend_name(plan->backend),
                    self->refusals.chars);
}

/* Copies the inputs to the host, or the outputs to the device. */
static tn_status copy_operands(const tn_call *call, char *memory, uint32_t direction) {
    const fallback_plan *self = call->plan;
    const tn_plan *plan = self->on_host;
    for (uint32_t i = 0; i < plan->operand_count; i++) {
        bool is_input = i < plan->input_operands;
        if (is_input != (direction == TN_COPY_TO_HOST))
            continue;

        const tn_tensor *const *tensors = is_input ? call->inputs : call->outputs;
        const staged_operand *staged = &self->operands[i];
        TRY(staging_copy(&staged->pieces, &self->device, tensors[plan->operands[i].slot],
                         memory + staged->start, direction, call->stream));
    }
    return TN_OK;
}

static tn_status run_on_copies(const tn_call *call, char *memory) {
    const fallback_plan *self = call->plan;
    const tn_plan *plan = self->on_host;

    tn_tensor copies[MAX_OPERANDS];
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0}, *outputs[TN_MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < plan->operand_count; i++) {
        copies[i] = plan->operands[i].tensor;
        copies[i].data = memory + self->operands[i].start + self->operands[i].pieces.first_element;
        const tn_tensor **tensors = i < plan->input_operands ? inputs : outputs;
        tensors[plan->operands[i].slot] = &copies[i];
    }

    tn_call host_call = plan->call;
    host_call.inputs = inputs;
    host_call.outputs = outputs;
    host_call.params = call->params; /* These include the run-time params. */
    host_call.workspace = plan->workspace_size ? memory : NULL;

    TRY(as_kernel_status(call, copy_operands(call, memory, TN_COPY_TO_HOST)));
    TRY(run_aligned(plan, &host_call));
    return as_kernel_status(call, copy_operands(call, memory, TN_COPY_TO_DEVICE));
}

/* The copies may be as large as any tensor, so they do not stay among the context's workspaces. */
static tn_status run(const tn_call *call) {
    const fallback_plan *self = call->plan;
    const device_ref *host = &self->on_host->device;
    warn_once(self);

    void *memory;
    TRY(as_kernel_status(call, device_allocate(host, self->host_bytes, &memory)));
    tn_status status = run_on_copies(call, memory);
    device_free(host, memory);
    return status;
}

static void release(const tn_host *host, void *instance, void *plan) {
    (void)host, (void)instance;
    plan_release(((fallback_plan *)plan)->on_host);
}

/* The next aligned offset after an operand. Each operand may span up to 2^63 bytes, so the sum saturates at a
 * size that is too large to allocate. */
static uint64_t place_after(uint64_t start, uint64_t bytes) {
    const uint64_t too_large = 1ULL << 62;
    if (start >= too_large || bytes >= too_large)
        return too_large;
    return (start + bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

tn_status fallback_adopt(tn_plan *on_device, tn_plan *on_host, const char *refusals) {
    static const tn_kernel kernel = {.flags = TN_KERNEL_WAITS, .run = run, .release = release};
    fallback_plan *self = calloc(1, sizeof *self + on_device->operand_count * sizeof *self->operands);
    if (!self)
        return out_of_memory();

    atomic_fetch_add(&on_host->references, 1);
    self->on_host = on_host;
    self->device = on_device->device;
    text_append(&self->refusals, "%s", refusals);

    self->host_bytes = place_after(0, on_host->workspace_size);
    for (uint32_t i = 0; i < on_device->operand_count; i++) {
        staged_operand *staged = &self->operands[i];
        staging_plan(&staged->pieces, &on_device->operands[i].tensor, i >= on_device->input_operands);
        staged->start = self->host_bytes;
        self->host_bytes = place_after(staged->start, (uint64_t)staged->pieces.bytes);
    }

    plan_fall_back(on_device, on_host, &kernel, self);
    return TN_OK;
}

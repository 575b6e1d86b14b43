#include "realign.h"

#include "backend/staging.h"

/* The operands of one run, in the plan's order. */
typedef struct realignment {
    const tn_plan *plan;
    const tn_call *call;
    uint32_t misaligned; /* A bit for each operand. */
    uint64_t
        offsets[MAX_OPERANDS]; /* Of each copy's first element, from an aligned place in the workspace. */
    uint64_t bytes;
    tn_tensor copies[MAX_OPERANDS];
} realignment;

static bool is_output(const tn_plan *plan, uint32_t index) {
    return index >= plan->input_operands;
}

static const tn_tensor *original_of(const realignment *self, uint32_t index) {
    const tn_tensor *const *tensors = is_output(self->plan, index) ? self->call->outputs : self->call->inputs;
    return tensors[self->plan->operands[index].slot];
}

static bool is_misaligned(const realignment *self, uint32_t index) {
    const tn_plan *plan = self->plan;
    const plan_constant *input =
        is_output(plan, index) ? NULL : plan_constant_at(plan->constants, plan->operands[index].slot);
    if (plan->operands[index].span == 0 || (input && input->wanted.form.size))
        return false;

    const tn_tensor *operand = original_of(self, index);
    return (plan->handles ? operand->byte_offset : (uintptr_t)operand->data) % plan->alignment != 0;
}

/* The bytes from an offset or an address to the next aligned one. */
static uint64_t padding_after(uint64_t place, const tn_plan *plan) {
    return -place % plan->alignment;
}

/* With a negative stride, a copy has elements below its first. The size saturates where it is too large to
 * allocate. */
static void place_copy(realignment *self, uint32_t index) {
    const uint64_t too_large = 1ULL << 62;
    const plan_operand *operand = &self->plan->operands[index];
    uint64_t first = self->bytes - operand->low;
    self->offsets[index] = first + padding_after(first, self->plan);
    self->misaligned |= 1U << index;

    uint64_t end = self->offsets[index] + operand->low + operand->span;
    self->bytes = end < too_large ? end : too_large;
}

static void locate_copies(realignment *self, void *memory) {
    for (uint32_t i = 0; i < self->plan->operand_count; i++) {
        tn_tensor *copy = &self->copies[i];
        *copy = *original_of(self, i);
        if (!(self->misaligned >> i & 1))
            continue;

        if (self->plan->handles) {
            copy->data = memory;
            copy->byte_offset = self->offsets[i];
        } else {
            copy->data = (char *)memory + padding_after((uintptr_t)memory, self->plan) + self->offsets[i];
        }
    }
}

/* Outputs are copied too, so that a kernel that fails leaves in them what it would have left. */
static tn_status fill_copies(const realignment *self) {
    for (uint32_t i = 0; i < self->plan->operand_count; i++)
        if (self->misaligned >> i & 1)
            TRY(staging_copy_on_device(&self->plan->device, original_of(self, i), &self->copies[i], false,
                                       self->call->stream));
    return TN_OK;
}

static tn_status write_back(const realignment *self) {
    for (uint32_t i = self->plan->input_operands; i < self->plan->operand_count; i++)
        if (self->misaligned >> i & 1)
            TRY(staging_copy_on_device(&self->plan->device, &self->copies[i], original_of(self, i), true,
                                       self->call->stream));
    return TN_OK;
}

static tn_status run_on_copies(const realignment *self) {
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0}, *outputs[TN_MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < self->plan->operand_count; i++)
        (is_output(self->plan, i) ? outputs : inputs)[self->plan->operands[i].slot] = &self->copies[i];
    tn_call call = *self->call;
    call.inputs = inputs;
    call.outputs = outputs;

    TRY(as_kernel_status(&call, fill_copies(self)));
    tn_status status = self->plan->run(&call);
    TRY(as_kernel_status(&call, write_back(self)));
    return status;
}

tn_status run_aligned(const tn_plan *plan, const tn_call *call) {
    realignment self = {.plan = plan, .call = call};
    for (uint32_t i = 0; plan->alignment && i < plan->operand_count; i++)
        if (is_misaligned(&self, i))
            place_copy(&self, i);
    if (!self.misaligned)
        return plan->run(call);

    workspace borrowed;
    TRY(as_kernel_status(call, workspace_borrow(&plan->runtime->workspaces, &plan->device, call->stream,
                                                self.bytes + plan->alignment, &borrowed)));
    locate_copies(&self, borrowed.data);
    tn_status status = run_on_copies(&self);
    workspace_return(&plan->runtime->workspaces, &borrowed);
    return status;
}

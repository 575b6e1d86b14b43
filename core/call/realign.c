#include "realign.h"

#include "backend/staging.h"
#include "capturing.h"

/* The operands of one run, in the plan's order. */
typedef struct realignment {
    const tn_plan *plan;
    const tn_call *call;
    uint32_t misaligned;            /* A bit for each operand. */
    uint64_t offsets[MAX_OPERANDS]; /* Of each copy's first element, from an aligned place in their memory. */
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

static bool has_form(const tn_plan *plan, uint32_t index) {
    const plan_constant *input =
        is_output(plan, index) ? NULL : plan_constant_at(plan->constants, plan->operands[index].slot);
    return input && input->wanted.form.size;
}

static bool is_misaligned(const tn_plan *plan, uint32_t index, const tn_tensor *operand) {
    if (plan->operands[index].span == 0 || has_form(plan, index))
        return false;
    uintptr_t start = (plan->handles ? 0 : (uintptr_t)operand->data) + operand->byte_offset;
    return start % plan->alignment != 0;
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

/* `memory` has room for `bytes` and for the alignment. */
static tn_tensor copy_in(void *memory, const realignment *self, uint32_t index) {
    tn_tensor copy = self->plan->operands[index].tensor;
    if (self->plan->handles) {
        copy.data = memory;
        copy.byte_offset = self->offsets[index];
    } else {
        copy.data = (char *)memory + padding_after((uintptr_t)memory, self->plan) + self->offsets[index];
    }
    return copy;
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

static tn_status run_on_copies(realignment *self, void *memory) {
    for (uint32_t i = 0; i < self->plan->operand_count; i++)
        self->copies[i] = self->misaligned >> i & 1 ? copy_in(memory, self, i) : *original_of(self, i);

    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0}, *outputs[TN_MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < self->plan->operand_count; i++)
        (is_output(self->plan, i) ? outputs : inputs)[self->plan->operands[i].slot] = &self->copies[i];
    tn_call call = *self->call;
    call.inputs = inputs;
    call.outputs = outputs;

    TRY(as_kernel_status(&call, fill_copies(self)));
    tn_status status = self->plan->run(&call);
    TRY(as_kernel_status(&call, write_back(self)));
    if (self->plan->waits)
        TRY(as_kernel_status(&call, device_synchronize(&self->plan->device, call.stream)));
    return status;
}

tn_status run_aligned(const tn_plan *plan, const tn_call *call) {
    if (!plan->alignment)
        return plan->run(call);

    realignment self = {.plan = plan, .call = call};
    for (uint32_t i = 0; i < plan->operand_count; i++)
        if (is_misaligned(plan, i, original_of(&self, i)))
            place_copy(&self, i);
    if (!self.misaligned)
        return plan->run(call);
    if (is_capturing)
        return as_kernel_status(
            call, invalid("a captured run needs operands that are aligned to %u bytes", plan->alignment));

    /* The copies may be as large as any tensor, so they do not stay among the context's workspaces. */
    void *memory;
    TRY(as_kernel_status(call, device_allocate(&plan->device, self.bytes + plan->alignment, &memory)));
    tn_status status = run_on_copies(&self, memory);
    device_free(&plan->device, memory);
    return status;
}

/* ---- Constants ---- */

static tn_status align_constant(tn_plan *plan, uint32_t index, plan_constant *input) {
    tn_tensor original = plan->operands[index].tensor;
    original.data = input->bound.data;
    original.byte_offset = input->bound.offset;
    if (!is_misaligned(plan, index, &original))
        return TN_OK;

    realignment alone = {.plan = plan};
    place_copy(&alone, index);
    TRY(device_allocate(&plan->device, alone.bytes + plan->alignment, &input->aligned_copy));
    tn_tensor copy = copy_in(input->aligned_copy, &alone, index);
    input->bound = (location){.data = copy.data, .offset = copy.byte_offset};

    TRY(staging_copy_on_device(&plan->device, &original, &copy, false, NULL));
    return device_synchronize(&plan->device, NULL);
}

tn_status bind_aligned_constants(tn_plan *plan) {
    TRY(plan_bind_constants(plan));
    for (uint32_t i = 0; plan->alignment && plan->constants && i < plan->input_operands; i++) {
        plan_constant *input = &plan->constants->inputs[plan->operands[i].slot];
        if (input->source)
            TRY(align_constant(plan, i, input));
    }
    return TN_OK;
}

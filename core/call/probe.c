#include "probe.h"

#include <stdlib.h>
#include <string.h>

#include "realign.h"

void plan_become_probe(tn_plan *accepted) {
    accepted->is_probe = true;
    plan_constants_let_go(accepted->constants);
}

static tn_status add_constant(tn_plan *plan, const plan_operand *expected, const tn_tensor *given) {
    if (!given || !(given->flags & TN_TENSOR_CONSTANT))
        return invalid("the probe has a constant as %s, so the plan needs one too", expected->name);

    checked_tensor view, probed;
    constant *source;
    TRY(tensor_check(&view, given, expected->name));
    TRY(tensor_check(&probed, &expected->tensor, expected->name));
    TRY(constant_of_view(plan->runtime, &view, expected->name, &source));
    if (!same_layout(&view, &probed) || !same_device(view.tensor.device, plan->device.id))
        return invalid("%s differs from the probe's in its dtype, shape, strides or device", expected->name);
    return plan_constants_add(&plan->constants, (uint32_t)expected->slot, source, view.tensor.byte_offset);
}

static tn_status add_constants(tn_plan *plan, const tn_plan *probe, const tn_tensor *const *inputs) {
    for (const plan_operand *input = plan->operands; input < plan->operands + plan->input_operands; input++)
        if (probe->constants && probe->constants->mask >> input->slot & 1)
            TRY(add_constant(plan, input, inputs[input->slot]));
    return TN_OK;
}

/* A kernel is told that a constant never changes, and so may keep in its plan what it has worked out from the
 * values. Such a preparation can serve only one set of constants. */
static bool serves_any_constants(const tn_plan *probe) {
    return !probe->call.plan || probe->backend->table.flags & TN_PLUGIN_SHARES_PLANS;
}

static bool claim_preparation(tn_plan *probe) {
    return !probe->constants || serves_any_constants(probe) || !atomic_exchange(&probe->is_claimed, true);
}

/* The shapes, strides and lists stay in the probe. */
static void copy_probe(const tn_plan *probe, tn_plan *copy) {
    memcpy(copy, probe, offsetof(tn_plan, operands) + probe->operand_count * sizeof(plan_operand));
    memcpy(&copy->elaborate, &probe->elaborate, offsetof(tn_plan, references) - offsetof(tn_plan, elaborate));
    copy->is_probe = false;
}

static tn_status complete(tn_plan *plan, tn_plan *probe, const tn_tensor *const *inputs) {
    TRY(add_constants(plan, probe, inputs));
    if (claim_preparation(probe))
        plan_constants_copy_wants(plan->constants, probe->constants);
    else
        TRY(plan_prepare_again(plan));
    return bind_aligned_constants(plan);
}

tn_status plan_from_probe(tn_plan *probe, const tn_tensor *const *inputs, tn_plan **plan) {
    if (!probe->is_probe)
        return invalid("only a plan from tn_plan_probe can be bound");
    tn_plan *copy = malloc(sizeof *copy);
    if (!copy)
        return out_of_memory();

    copy_probe(probe, copy);
    atomic_init(&copy->references, 1);
    atomic_fetch_add(&probe->references, 1);
    copy->probe = probe;
    copy->constants = NULL;
    copy->plan_memory = NULL;
    copy->kernel = NULL;

    tn_status status = complete(copy, probe, inputs);
    if (status == TN_OK)
        *plan = copy;
    else
        plan_release(copy);
    return status;
}

static const tn_tensor *input_at(const tn_plan *plan, uint64_t slot) {
    const plan_operand *input = plan->operands;
    while (input->slot != slot)
        input++;
    return &input->tensor;
}

static bool same_view(const tn_tensor *a, const tn_tensor *b) {
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && memcmp(a->shape, b->shape, bytes) == 0 &&
           memcmp(a->strides, b->strides, bytes) == 0;
}

static bool same_form(const form_request *a, const form_request *b) {
    if (!a->form.size || !b->form.size)
        return a->form.size == b->form.size;
    return a->form.bytes == b->form.bytes && strcmp(a->name, b->name) == 0;
}

bool plan_can_lend(const tn_plan *lender, const tn_plan *probe) {
    /* A lender that shares its probe's preparation has the probe's forms. */
    const tn_plan *own = lender->probe ? lender->probe : lender;
    if (!own->is_probe || !probe->is_probe || !own->constants || !probe->constants)
        return false;
    if (own->backend != probe->backend || !same_device(own->device.id, probe->device.id) ||
        !serves_any_constants(own) || !serves_any_constants(probe))
        return false;
    if (own->constants->mask != probe->constants->mask || own->checks_values != probe->checks_values)
        return false;

    for (uint32_t slot = 0; slot < TN_MAX_INPUT_FIELDS; slot++)
        if (probe->constants->mask >> slot & 1 &&
            !(same_view(input_at(own, slot), input_at(probe, slot)) &&
              same_form(&own->constants->inputs[slot].wanted, &probe->constants->inputs[slot].wanted)))
            return false;
    return true;
}

void plan_borrow_constants(const tn_plan *probe, const tn_plan *lender, tn_plan *view) {
    copy_probe(probe, view);
    view->constants = lender->constants;
}

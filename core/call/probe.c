#include "probe.h"

#include <stdlib.h>
#include <string.h>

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
static bool claim_preparation(tn_plan *probe) {
    bool keeps_nothing = !probe->call.plan || probe->backend->table.flags & TN_PLUGIN_SHARES_PLANS;
    return !probe->constants || keeps_nothing || !atomic_exchange(&probe->is_claimed, true);
}

static tn_status complete(tn_plan *plan, tn_plan *probe, const tn_tensor *const *inputs) {
    TRY(add_constants(plan, probe, inputs));
    if (claim_preparation(probe))
        plan_constants_copy_wants(plan->constants, probe->constants);
    else
        TRY(plan_prepare_again(plan));
    return plan_bind_constants(plan);
}

tn_status plan_from_probe(tn_plan *probe, const tn_tensor *const *inputs, tn_plan **plan) {
    if (!probe->is_probe)
        return invalid("only a plan from tn_plan_probe can be bound");
    tn_plan *copy = malloc(sizeof *copy);
    if (!copy)
        return out_of_memory();

    /* The shapes, strides and lists stay in the probe. */
    memcpy(copy, probe, offsetof(tn_plan, references));
    memcpy(copy->run_time_attrs, probe->run_time_attrs, sizeof copy->run_time_attrs);
    memcpy(copy->params, probe->params, sizeof copy->params);
    atomic_init(&copy->references, 1);
    atomic_fetch_add(&probe->references, 1);
    copy->probe = probe;
    copy->is_probe = false;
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

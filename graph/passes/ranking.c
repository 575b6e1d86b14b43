#include "ranking.h"

#include "graph/ir/call_forms.h"

device_set allowed_devices(const trace *tracer, const node *call_node) {
    return devices_with_room(tracer, call_node->origin) & ~(call_node->barred | call_node->ruled_out);
}

const ranked *runner_of(trace *tracer, const node *call_node) {
    sourced_call call = form_of_call(tracer, call_node);
    const ranked *allowed = dispatch(tracer->backends, &call, allowed_devices(tracer, call_node), NULL);
    return allowed ? allowed : dispatch(tracer->backends, &call, ~allowed_devices(tracer, call_node), NULL);
}

bool runs_above(trace *tracer, const node *call_node, const ranked *other) {
    sourced_call call = form_of_call(tracer, call_node);
    return dispatch(tracer->backends, &call, allowed_devices(tracer, call_node), other) != NULL;
}

static bool has_higher_backend(trace *tracer, const node *replaced, const ranked *other) {
    if (replaced->kind == CALL && runs_above(tracer, replaced, other))
        return true;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_dead(replaced->operands[i]) && has_higher_backend(tracer, replaced->operands[i], other))
            return true;
    return false;
}

static device_set ruled_out_for(const node *replaced) {
    device_set devices = replaced->ruled_out;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_dead(replaced->operands[i]))
            devices |= ruled_out_for(replaced->operands[i]);
    return devices;
}

bool suits_ranking(trace *tracer, const node *root, node *fused) {
    fused->ruled_out = ruled_out_for(root);
    for (;;) {
        const ranked *runner = runner_of(tracer, fused);
        if (!runner || fused->ruled_out & only_device(runner->device))
            return false;
        if (!has_higher_backend(tracer, root, runner))
            return true;
        fused->ruled_out |= only_device(runner->device);
    }
}

/* Both calls are of one operator and dtype, and so have one ranking. */
bool have_same_backend(trace *tracer, const node *a, const node *b) {
    return runner_of(tracer, a) == runner_of(tracer, b);
}

bool rounds_factors(trace *tracer, const node *call_node) {
    const ranked *runner = runner_of(tracer, call_node);
    if (!runner)
        return false;

    sourced_call call = form_of_call(tracer, call_node);
    const probed_call *asked = probe_call(tracer->backends, &call, runner->device);
    const tn_precision *declared = tn_plan_precision(probe_at(tracer->backends->prober, asked, NULL)->plan);
    return declared && declared->operand_bits > 0;
}

#include "ranking.h"

#include "graph/ir/call_forms.h"

device_set allowed_devices(const trace *tracer, const node *call_node) {
    return devices_with_room(tracer, call_node->origin) & ~call_node->barred;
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

bool suits_ranking(trace *tracer, const node *root, const node *fused) {
    const ranked *runner = runner_of(tracer, fused);
    return runner && !has_higher_backend(tracer, root, runner);
}

/* Both calls are of one operator and dtype, and so have one ranking. */
bool have_same_backend(trace *tracer, const node *a, const node *b) {
    return runner_of(tracer, a) == runner_of(tracer, b);
}

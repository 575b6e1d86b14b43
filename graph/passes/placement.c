#include "placement.h"

#include "graph/ir/call_forms.h"
#include "graph/ir/calls.h"
#include "graph/ir/views.h"
#include "ranking.h"

/* A tree of a union-find forest. `stays` counts only in a root. A node on the host has no group. */
typedef struct group {
    struct group *parent;
    int32_t device;
    bool stays;
} group;

static group *root_of(group *member) {
    while (member->parent != member) {
        member->parent = member->parent->parent;
        member = member->parent;
    }
    return member;
}

static group *new_group(trace *tracer, int32_t device, bool stays) {
    if (device == HOST)
        return NULL;
    group *added = NEW(tracer->memory, group, 1);
    *added = (group){added, device, stays};
    return added;
}

static bool is_heavy(const node *call_node) {
    uint32_t rule = schema_of(call_node->call.op)->shape_rule;
    return rule == TN_SHAPE_MATMUL || rule == TN_SHAPE_LINEAR || rule == TN_SHAPE_LINEAR_BLOCKED ||
           rule == TN_SHAPE_ATTENTION || is_call(call_node, "conv") || is_call(call_node, "conv_integer");
}

static bool can_run_elsewhere(trace *tracer, const node *call_node, int32_t device) {
    sourced_call call = form_of_call(tracer, call_node);
    return dispatch(tracer->backends, &call, allowed_devices(tracer, call_node) & ~only_device(device),
                    NULL) != NULL;
}

static group *group_of_call(trace *tracer, const node *call_node) {
    const ranked *runner = runner_of(tracer, call_node);
    if (!runner || runner->device == HOST)
        return NULL;
    bool stays = is_heavy(call_node) || runner->preference > 0 ||
                 !can_run_elsewhere(tracer, call_node, runner->device);
    return new_group(tracer, runner->device, stays);
}

/* Views and concats connect the calls on both sides of them. */
static group *first_group_of(trace *tracer, const node *next) {
    if (next->kind == CALL)
        return group_of_call(tracer, next);
    if (next->kind == INPUT)
        return new_group(tracer, tracer->inputs[next->input_index].device, true);

    for (int32_t i = 0; i < next->operand_count; i++)
        if (next->operands[i]->group)
            return next->operands[i]->group;
    return NULL;
}

static void join_to_operands(const node *next) {
    for (int32_t i = 0; i < next->operand_count; i++) {
        group *other = next->operands[i] ? next->operands[i]->group : NULL;
        if (!other || other->device != next->group->device)
            continue;
        group *kept = root_of(next->group), *joined = root_of(other);
        kept->stays |= joined->stays;
        joined->parent = kept;
    }
}

/* Returns the devices, the host included, of the calls that depend on the inputs. */
static device_set form_groups(trace *tracer) {
    device_set used = 0;
    for (node *next = tracer->first; next; next = next->next) {
        next->group = next->use_count > 0 ? first_group_of(tracer, next) : NULL;
        if (next->group)
            join_to_operands(next);
        if (next->use_count > 0 && next->kind == CALL && next->depends_on_inputs)
            used |= only_device(next->group ? next->group->device : HOST);
    }

    for (const graph_argument *output = tracer->outputs; output < tracer->outputs + tracer->output_count;
         output++)
        if (output->value->group && output->value->group->device == output->device)
            root_of(output->value->group)->stays = true;
    return used;
}

/* Returns whether any call was barred. */
static bool bar_light_groups(trace *tracer) {
    device_set used = form_groups(tracer);
    bool has_barred = false;
    for (node *next = tracer->first; next; next = next->next) {
        if (next->kind != CALL || !next->group || root_of(next->group)->stays)
            continue;
        device_set own = only_device(next->group->device);
        bool is_whole_graph = (used & ~own) == 0;
        if (!is_whole_graph && !(next->barred & own)) {
            next->barred |= own;
            has_barred = true;
        }
    }
    return has_barred;
}

void place_calls(trace *tracer) {
    if (!tracer->tenon->uses_devices)
        return;
    for (node *next = tracer->first; next; next = next->next)
        next->barred = 0;
    for (const graph_argument *output = tracer->outputs; output < tracer->outputs + tracer->output_count;
         output++)
        if (output->alias != NO_ALIAS)
            skip_reshapes(output->value)->barred = ~only_device(output->device);

    /* A barred group may move on to a second device, and be too light for that one too. */
    while (bar_light_groups(tracer))
        continue;
}

#include "node.h"

static void link_node(trace *tracer, node *added) {
    node **before = tracer->insert_before ? &tracer->insert_before->previous : &tracer->last;
    added->previous = *before;
    added->next = tracer->insert_before;
    *before = added;

    if (added->previous)
        added->previous->next = added;
    else
        tracer->first = added;
}

node *add_node(trace *tracer, node_kind kind, tn_dtype dtype, const shape *dims, node_list operands) {
    shape_check(dims);

    node *added = NEW(tracer->memory, node, 1);
    added->kind = kind;
    added->dtype = dtype;
    added->shape = *dims;
    added->operand_count = operands.count;
    added->operands = copy_into(tracer->memory, operands.items, (size_t)operands.count * sizeof(node *));
    added->origin = tracer->origin;

    added->depends_on_inputs = kind == INPUT;
    for (int32_t i = 0; i < operands.count; i++)
        added->depends_on_inputs |= operands.items[i] && operands.items[i]->depends_on_inputs;

    link_node(tracer, added);
    return added;
}

node *add_result(trace *tracer, node *value) {
    node *alias = add_node(tracer, RESHAPE, value->dtype, &value->shape, NODES(value));
    alias->use_count = 1;
    return alias;
}

dim node_numel(const node *x) {
    return numel(&x->shape);
}

void add_use(node *x) {
    if (!x || x->use_count++ > 0)
        return;
    for (int32_t i = 0; i < x->operand_count; i++)
        add_use(x->operands[i]);
}

void drop_use(node *x) {
    if (!x || --x->use_count > 0)
        return;
    for (int32_t i = 0; i < x->operand_count; i++)
        drop_use(x->operands[i]);
}

bool is_dead(const node *x) {
    return x && x->use_count == 0;
}

/* One backward sweep, since add_use would recurse as deep as the model is. */
void count_uses(trace *tracer) {
    for (const node *user = tracer->last; user; user = user->previous)
        for (int32_t i = 0; user->use_count > 0 && i < user->operand_count; i++)
            if (user->operands[i])
                user->operands[i]->use_count++;
}

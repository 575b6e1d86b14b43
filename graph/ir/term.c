#include "term.h"

static void link_term(trace *tracer, term *added) {
    term **before = tracer->insert_before ? &tracer->insert_before->previous : &tracer->last;
    added->previous = *before;
    added->next = tracer->insert_before;
    *before = added;
    if (added->previous)
        added->previous->next = added;
    else
        tracer->first = added;
}

term *add_term(trace *tracer, term_kind kind, tn_dtype dtype, const shape *of, term_list operands) {
    shape_check(of);
    term *added = NEW(tracer->memory, term, 1);
    added->kind = kind;
    added->dtype = dtype;
    added->shape = *of;
    added->operand_count = operands.count;
    added->operands = copy_into(tracer->memory, operands.items, (size_t)operands.count * sizeof(term *));
    added->origin = tracer->origin;
    added->follows_inputs = kind == INPUT;
    for (int32_t i = 0; i < operands.count; i++)
        added->follows_inputs |= operands.items[i] && operands.items[i]->follows_inputs;
    link_term(tracer, added);
    return added;
}

int64_t elements_in(const term *counted) {
    return count_of(&counted->shape);
}

int64_t bytes_in(const term *counted) {
    return elements_in(counted) * tn_dtype_size(counted->dtype);
}

void retain(term *used) {
    if (!used || used->uses++ > 0)
        return;
    for (int32_t i = 0; i < used->operand_count; i++)
        retain(used->operands[i]);
}

void release(term *unused) {
    if (!unused || --unused->uses > 0)
        return;
    for (int32_t i = 0; i < unused->operand_count; i++)
        release(unused->operands[i]);
}

bool is_unused(const term *tested) {
    return tested && tested->uses == 0;
}

/* A loop, since `retain` would recurse as deep as the model is. */
void count_uses(trace *tracer) {
    for (const term *user = tracer->last; user; user = user->previous)
        for (int32_t i = 0; user->uses > 0 && i < user->operand_count; i++)
            if (user->operands[i])
                user->operands[i]->uses++;
}

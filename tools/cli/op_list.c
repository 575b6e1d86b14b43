#include "op_list.h"

#include <stdlib.h>

static int add_op(op_list *chosen, backend_list *all, const char *name) {
    checked_op op;
    CHECK(lookup(find_checked_op(all->context, name, &op)));
    for (uint32_t i = 0; i < chosen->count; i++)
        if (chosen->ops[i].schema == op.schema)
            return SUCCESS;
    checked_op *longer = reallocarray(chosen->ops, chosen->count + 1, sizeof op);
    if (!longer)
        return failure("out of memory");
    chosen->ops = longer;
    chosen->ops[chosen->count++] = op;
    return SUCCESS;
}

static int add_all(op_list *chosen, backend_list *all) {
    for (uint32_t i = 0; tn_schema_at(i); i++)
        CHECK(add_op(chosen, all, tn_schema_at(i)->name));
    return SUCCESS;
}

int op_list_choose(op_list *chosen, backend_list *all, char **names, int name_count) {
    *chosen = (op_list){0};
    if (name_count == 0)
        return add_all(chosen, all);
    for (int i = 0; i < name_count; i++)
        CHECK(add_op(chosen, all, names[i]));
    return SUCCESS;
}

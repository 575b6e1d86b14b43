#include "op_list.h"

#include <stdlib.h>
#include <string.h>

const listed_backend *unavailable_definer(backend_list *all, const char *name) {
    const char *dot = strchr(name, '.');
    const listed_backend *definer = dot ? find_backend(all, name, (size_t)(dot - name)) : NULL;
    return definer && !definer->info ? definer : NULL;
}

static int add_op(op_list *chosen, backend_list *all, const char *name) {
    const listed_backend *definer = unavailable_definer(all, name);
    if (definer)
        return failure("operator '%s' needs backend %s, which is unavailable: %s", name,
                       definer->config->name, definer->problem);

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

/* The library has already warned of any definition that it refused. */
static int add_defined_by(op_list *chosen, backend_list *all, const char *backend) {
    for (uint32_t i = 0;; i++) {
        const tn_schema *schema;
        if (tn_backend_operator(all->context, backend, i, &schema) != TN_OK)
            continue;
        if (!schema)
            return SUCCESS;
        CHECK(add_op(chosen, all, schema->name));
    }
}

static int add_all(op_list *chosen, backend_list *all) {
    for (uint32_t i = 0; tn_schema_at(i); i++)
        CHECK(add_op(chosen, all, tn_schema_at(i)->name));
    for (const listed_backend *each = all->backends; each < all->backends + all->count; each++)
        if (each->info)
            CHECK(add_defined_by(chosen, all, each->config->name));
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

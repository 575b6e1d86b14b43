#include "shipped.h"

#include <stdlib.h>
#include <string.h>

/* In alphabetical order. */
static const op_type *const ops[] = {
#define ENTRY(name) &op_##name,
#include "operators.h"
#undef ENTRY
};

static int compare_name(const void *name, const void *entry) {
    const op_type *const *op = entry;
    return strcmp(name, (*op)->schema.name);
}

const op_type *shipped_op(const char *name) {
    const op_type *const *found = bsearch(name, ops, COUNT_OF(ops), sizeof(const op_type *), compare_name);
    return found ? *found : NULL;
}

tn_status require_shipped_op(const char *name, const op_type **found) {
    if (!name)
        name = "(NULL)";
    *found = shipped_op(name);
    if (*found)
        return TN_OK;
    text known = {""};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        text_append_item(&known, ops[i]->schema.name);
    return invalid("unknown operator '%.64s'; the operators are %s", name, known.chars);
}

const tn_schema *tn_schema_at(uint32_t index) {
    return index < COUNT_OF(ops) ? &ops[index]->schema : NULL;
}

tn_status tn_schema_find(const char *op, const tn_schema **schema) {
    REQUIRE(schema);
    if (op && strchr(op, '.'))
        return invalid("unknown operator '%.100s'; a vendor's needs a context, and tn_schema_lookup", op);
    const op_type *found;
    TRY(require_shipped_op(op, &found));
    *schema = &found->schema;
    return TN_OK;
}

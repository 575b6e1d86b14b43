#include "shipped.h"

#include <string.h>

#include "base/hash.h"

/* In alphabetical order. */
static const op_type *const ops[] = {
#define ENTRY(name) &op_##name,
#include "operators.h"
#undef ENTRY
};

/* An open-addressing table, since every tn_run looks its operator up. */
enum { SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };
static const op_type *by_name[SLOTS];
_Static_assert(2 * COUNT_OF(ops) <= SLOTS, "the table must stay half empty");

/* The slot that has the name, or else the empty slot where the name would go. */
static const op_type **slot_for(const char *name) {
    uint64_t slot = hash_string(name) >> (64 - SLOT_BITS);
    while (by_name[slot] && strcmp(by_name[slot]->schema.name, name) != 0)
        slot = (slot + 1) % SLOTS;
    return &by_name[slot];
}

__attribute__((constructor)) static void index_operators(void) {
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        *slot_for(ops[i]->schema.name) = ops[i];
}

const op_type *shipped_op(const char *name) {
    return *slot_for(name);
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
    TRY(not_null(schema));
    if (op && strchr(op, '.'))
        return invalid("unknown operator '%.100s'; a vendor's needs a context, and tn_schema_lookup", op);

    const op_type *found;
    TRY(require_shipped_op(op, &found));
    *schema = &found->schema;
    return TN_OK;
}

/* Tenon's own operators. */
#ifndef CORE_OPS_SHIPPED_H
#define CORE_OPS_SHIPPED_H

#include "op.h"

#define ENTRY(name) extern const op_type op_##name;
#include "operators.h"
#undef ENTRY

/* NULL if no operator has the name. */
const op_type *shipped_op(const char *name);

/* As shipped_op, with an error that lists the operators. `name` may be NULL. */
tn_status require_shipped_op(const char *name, const op_type **found);

#endif

/* The operators that a command works on. */
#ifndef CLI_OP_LIST_H
#define CLI_OP_LIST_H

#include "conformance/io/backend_list.h"
#include "conformance/library/checks.h"

typedef struct op_list {
    checked_op *ops;
    uint32_t count;
} op_list;

/* The backend that would define an operator, if that backend is unavailable, or else NULL. Ask this before
 * looking up a vendor's operator, since the lookup loads the backend, which may crash. */
const listed_backend *unavailable_definer(backend_list *all, const char *name);

/* Lists the operators that are named, each once. With no names, it lists Tenon's own operators and then those
 * of the available backends. Free `ops` afterwards, whatever the result. */
int op_list_choose(op_list *chosen, backend_list *all, char **names, int name_count);

#endif

/* The operators that a command works on. */
#ifndef CLI_OP_LIST_H
#define CLI_OP_LIST_H

#include "conformance/io/backend_list.h"
#include "conformance/library/checks.h"

typedef struct op_list {
    checked_op *ops;
    uint32_t count;
} op_list;

/* Looking up a vendor's operator loads its backend, which may be one that crashes. Ask this first: it is NULL
 * if all is well. */
const listed_backend *unavailable_definer(backend_list *all, const char *name);

/* Those that are named, each once, or with no names Tenon's own and then those of the available backends.
 * Free `ops` afterwards, whatever the result.
 */
int op_list_choose(op_list *chosen, backend_list *all, char **names, int name_count);

#endif

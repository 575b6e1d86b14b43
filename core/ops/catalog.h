/* The operators that a context knows, and which backend has a kernel for which. */
#ifndef CORE_OPS_CATALOG_H
#define CORE_OPS_CATALOG_H

#include "backend/registry.h"
#include "op.h"

/* For a vendor's operator, this loads the backend that the name's prefix names. `name` may be NULL. */
tn_status catalog_find(registry *all, const char *name, const op_type **found);

/* The next of a loaded backend's kernels for an operator and dtype, or NULL. `*cursor` starts as 0. */
const tn_kernel *catalog_next_kernel(const backend *loaded, const op_type *op, tn_dtype dtype,
                                     uint32_t *cursor);

/* For backend_services.on_load. */
tn_status catalog_admit_backend(backend *loaded);

/* Warns of the preference rules that name no operator. A rule with a backend's prefix is checked when that
 * backend loads. */
void catalog_check_rules(const config *loaded, const logger *log);

#endif

/* The operators that a context knows, and which backend has a kernel for which. */
#ifndef CORE_OPS_CATALOG_H
#define CORE_OPS_CATALOG_H

#include "backend/registry.h"
#include "op.h"

/* For a vendor's operator, it loads the backend that the prefix names. `name` may be NULL. */
tn_status catalog_find(registry *all, const char *name, const op_type **found);

/* The next of a loaded backend's kernels for an operator and dtype, or NULL. `*cursor` starts as 0. */
const tn_kernel *catalog_next_kernel(const backend *loaded, const op_type *op, tn_dtype dtype,
                                     uint32_t *cursor);

/* For backend_services.on_load. */
tn_status catalog_admit_backend(backend *loaded);

/* Warns of the preference rules that name no operator. Those with a backend's prefix wait until it loads. */
void catalog_check_rules(const config *loaded, const logger *log);

#endif

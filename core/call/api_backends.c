/* The API's questions about backends. */
#include "context.h"
#include "ops/catalog.h"

const tn_backend_config *tn_backend_at(const tn_context *context, uint32_t index) {
    if (!context || index >= context->runtime.config.backend_count)
        return NULL;
    return &context->runtime.config.backends[index].keys;
}

tn_status tn_backend_load(tn_context *context, const char *name, const tn_backend_info **info) {
    REQUIRE(context);
    REQUIRE(name);
    backend *found;
    TRY(registry_require(&context->runtime.registry, name, "", &found));
    if (info)
        *info = &found->info;
    return TN_OK;
}

int32_t tn_backend_claims(tn_context *context, const char *name, const char *op, tn_dtype dtype) {
    if (!context || !name || !op)
        return 0;
    registry *all = &context->runtime.registry;
    backend *found;
    const op_type *type;
    if (registry_require(all, name, "", &found) != TN_OK || catalog_find(all, op, &type) != TN_OK)
        return 0;
    uint32_t cursor = 0;
    return dtype_in(dtype, type->schema.dtypes) && catalog_next_kernel(found, type, dtype, &cursor);
}

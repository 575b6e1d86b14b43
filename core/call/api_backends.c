/* The API's questions about backends. */
#include "backend/ranking.h"
#include "context.h"
#include "ops/catalog.h"
#include "request.h"

const tn_backend_config *tn_backend_at(const tn_context *context, uint32_t index) {
    if (!context || index >= context->runtime.config.backend_count)
        return NULL;
    return &context->runtime.config.backends[index].keys;
}

const tn_backend_option *tn_backend_option_at(const tn_backend_config *backend_config, uint32_t index) {
    const option *found = backend_config ? ((const backend_section *)backend_config)->options : NULL;
    for (; found && index > 0; index--)
        found = found->next;
    return found ? &found->key : NULL;
}

tn_status tn_backend_load(tn_context *context, const char *name, const tn_backend_info **info) {
    TRY(not_null(context));
    TRY(not_null(name));

    named_backend found;
    TRY(require_named(&context->runtime.registry, name, "", &found));
    if (info)
        *info = named_info(found);
    return TN_OK;
}

int32_t tn_backend_claims(tn_context *context, const char *name, const char *op, tn_dtype dtype) {
    if (!context || !name || !op)
        return 0;

    registry *all = &context->runtime.registry;
    named_backend found;
    const op_type *type;
    if (require_named(all, name, "", &found) != TN_OK || catalog_find(all, op, &type) != TN_OK)
        return 0;

    uint32_t cursor = 0;
    return dtype_in(dtype, type->schema.dtypes) && catalog_next_kernel(found.backend, type, dtype, &cursor);
}

tn_status tn_ranking_at(tn_context *context, const char *op, tn_dtype dtype, const tn_options *options,
                        uint32_t place, tn_ranked *entry) {
    TRY(not_null(context));
    TRY(not_null(op));
    TRY(not_null(entry));
    *entry = (tn_ranked){0};

    registry *all = &context->runtime.registry;
    const op_type *type;
    tn_options ours;
    ranking ranked;
    TRY(catalog_find(all, op, &type));
    TRY(options_read(options, &ours));
    TRY(rank_backends(all, op, dtype, ours.backends, &ranked));

    const ranked_backend *placed = &ranked.order[place < ranked.count ? place : 0];
    if (place < ranked.count && placed->cause != NOT_LISTED)
        *entry = (tn_ranked){.backend = &placed->named.backend->section->keys,
                             .device_index = placed->named.device_index,
                             .preference = placed->cause == BY_RULE ? rule_weight(ranked.rule) : 0,
                             .standing = placed->standing};
    return TN_OK;
}

tn_status tn_backend_ranked(tn_context *context, const char *op, tn_dtype dtype, const tn_options *options,
                            uint32_t place, const tn_backend_config **backend_config) {
    TRY(not_null(backend_config));
    tn_ranked entry = {0};
    tn_status status = tn_ranking_at(context, op, dtype, options, place, &entry);
    *backend_config = entry.backend;
    return status;
}

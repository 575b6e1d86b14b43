/* The API's questions about operators that need a context. */
#include "context.h"
#include "ops/catalog.h"
#include "ops/vendor/vendor_op.h"

tn_status tn_schema_lookup(tn_context *context, const char *op, const tn_schema **schema) {
    TRY(not_null(context));
    TRY(not_null(schema));

    const op_type *found;
    TRY(catalog_find(&context->runtime.registry, op, &found));
    *schema = &found->schema;
    return TN_OK;
}

tn_status tn_operator_lookup(tn_context *context, const char *op, const tn_operator **definition) {
    TRY(not_null(context));
    TRY(not_null(definition));

    const op_type *found;
    TRY(catalog_find(&context->runtime.registry, op, &found));
    *definition = found->definer ? &as_vendor_op(found)->definition : NULL;
    return TN_OK;
}

tn_status tn_backend_operator(tn_context *context, const char *name, uint32_t index,
                              const tn_schema **schema) {
    TRY(not_null(context));
    TRY(not_null(name));
    TRY(not_null(schema));
    *schema = NULL;

    backend *definer = registry_find(&context->runtime.registry, name);
    if (!definer || backend_load(definer) != TN_OK || index >= definer->operator_count)
        return TN_OK;

    const vendor_op *op = &definer->operators[index];
    if (op->problem)
        return fail(TN_UNAVAILABLE, "%s", op->problem);
    *schema = &op->type.schema;
    return TN_OK;
}

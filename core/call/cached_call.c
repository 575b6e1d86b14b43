#include "cached_call.h"

#include "choose.h"
#include "context.h"
#include "ops/attrs.h"
#include "request.h"
#include "run.h"

/* `options` is this release's struct, or NULL. */
static tn_status run_cached(tn_context *context, const op_call *call, const tn_options *options) {
    const char *backends = options ? options->backends : NULL;
    tn_dtype default_dtype = context->runtime.default_dtype;
    cache_key key;
    bool has_key = cache_key_build(&key, call, default_dtype, backends);
    tn_plan *plan = has_key ? cache_find(&context->cache, &key) : NULL;

    tn_status status = TN_OK;
    if (!plan) {
        TRY(choose_plan(&context->runtime, call, backends, &plan));
        /* Another thread may have changed the default since the key was built. */
        if (has_key && plan->default_dtype == default_dtype)
            status = cache_insert(&context->cache, &key, plan);
    }

    if (status == TN_OK)
        status = plan_run_tensors(plan, call, options);
    plan_release(plan);
    return status;
}

tn_status run_call(tn_context *context, op_call *call, const tn_options *options) {
    const op_type *op = call->op;
    if (!context)
        return invalid("%s: the context is NULL", op->schema.name);
    if (!options)
        return run_cached(context, call, NULL);

    tn_options ours;
    TRY(options_read(options, &ours));
    if (ours.attr_count)
        TRY(blame(op->schema.name, attrs_place(op, ours.attrs, ours.attr_count, false, call->attrs)));
    return run_cached(context, call, &ours);
}

tn_status tn_run(tn_context *context, const tn_request *request, const tn_options *options) {
    if (!context)
        return invalid("tn_run: the context is NULL");
    op_call call;
    TRY(request_read(&context->runtime.registry, request, NULL, &call));
    return run_call(context, &call, options);
}

/* The API's plans, and its questions about a call that do not run it. run.c has tn_plan_run. */
#include "choose.h"
#include "context.h"
#include "request.h"

static tn_status read_call(tn_context *context, const tn_request *request, const tn_options *theirs,
                           tn_options *ours, op_call *call) {
    TRY(options_read(theirs, ours));
    return request_read(&context->runtime.registry, request, ours, call);
}

tn_status tn_prepare(tn_context *context, const tn_request *request, const tn_options *options,
                     tn_plan **plan) {
    TRY(not_null(context));
    TRY(not_null(plan));
    *plan = NULL;

    tn_options ours;
    op_call call;
    TRY(read_call(context, request, options, &ours, &call));
    TRY(choose_plan(&context->runtime, &call, ours.backends, plan));

    context_retain(context);
    (*plan)->retained = context;
    if (ours.chosen)
        *ours.chosen = tn_plan_backend(*plan);
    return TN_OK;
}

tn_status tn_explain(tn_context *context, const tn_request *request, const tn_options *options,
                     void (*visit)(void *user, const tn_candidate *candidate), void *user) {
    TRY(not_null(context));
    TRY(not_null(visit));

    tn_options ours;
    op_call call;
    TRY(read_call(context, request, options, &ours, &call));
    return explain_choice(&context->runtime, &call, ours.backends,
                          (candidate_visitor){.visit = visit, .user = user});
}

tn_status tn_choose_device(tn_context *context, const tn_request *request, const tn_options *options,
                           tn_device *device) {
    TRY(not_null(context));
    TRY(not_null(device));

    tn_options ours;
    op_call call;
    TRY(read_call(context, request, options, &ours, &call));
    return choose_device(&context->runtime, &call, ours.backends, device);
}

tn_status tn_choose_backend(tn_context *context, const tn_request *request, const tn_options *options,
                            tn_device device, const char **name) {
    TRY(not_null(context));
    TRY(not_null(name));
    *name = NULL;

    tn_options ours;
    op_call call;
    TRY(read_call(context, request, options, &ours, &call));
    return choose_backend(&context->runtime, &call, ours.backends, device, name);
}

const char *tn_plan_backend(const tn_plan *plan) {
    return plan ? backend_name(plan->backend) : NULL;
}

uint64_t tn_plan_workspace_size(const tn_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

int32_t tn_plan_waits(const tn_plan *plan) {
    return plan && plan->waits;
}

void tn_plan_destroy(tn_plan *plan) {
    if (!plan)
        return;
    tn_context *context = plan->retained;
    plan_release(plan);
    tn_context_destroy(context);
}

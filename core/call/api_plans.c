/* The API's plans, and its questions about a call that do not run it. run.c has the functions that run a
 * plan. */
#include "choose.h"
#include "context.h"
#include "probe.h"
#include "request.h"

static tn_status read_call(tn_context *context, const tn_request *request, const tn_options *theirs,
                           tn_options *ours, op_call *call) {
    TRY(options_read(theirs, ours));
    return request_read(&context->runtime.registry, request, ours, call);
}

static void retain_context(tn_plan *given_out, tn_context *context) {
    context_retain(context);
    given_out->retained = context;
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

    retain_context(*plan, context);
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

tn_status tn_plan_probe(tn_context *context, const tn_request *request, const tn_options *options,
                        tn_device device, tn_plan **probe) {
    TRY(not_null(context));
    TRY(not_null(probe));
    *probe = NULL;

    tn_options ours;
    op_call call;
    TRY(read_call(context, request, options, &ours, &call));
    TRY(probe_plan(&context->runtime, &call, ours.backends, device, probe));
    if (*probe)
        retain_context(*probe, context);
    return TN_OK;
}

tn_status tn_plan_bind(const tn_plan *probe, const tn_tensor *const *inputs, tn_plan **plan) {
    TRY(not_null(probe));
    TRY(not_null(inputs));
    TRY(not_null(plan));
    *plan = NULL;

    TRY(blame(probe->op->schema.name, plan_from_probe((tn_plan *)probe, inputs, plan)));
    retain_context(*plan, probe->retained);
    return TN_OK;
}

int32_t tn_plan_can_lend(const tn_plan *lender, const tn_plan *probe) {
    return lender && probe && plan_can_lend(lender, probe);
}

tn_status tn_choose_backend(tn_context *context, const tn_request *request, const tn_options *options,
                            tn_device device, const char **name) {
    TRY(not_null(name));
    tn_plan *probe = NULL;
    tn_status status = tn_plan_probe(context, request, options, device, &probe);
    *name = tn_plan_backend(probe);
    tn_plan_destroy(probe);
    return status;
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

const tn_precision *tn_plan_precision(const tn_plan *plan) {
    return plan ? &plan->precision : NULL;
}

int32_t tn_plan_depends_on_precision(const tn_plan *plan) {
    return plan && plan->depends_on_precision;
}

void tn_plan_destroy(tn_plan *plan) {
    if (!plan)
        return;
    tn_context *context = plan->retained;
    plan_release(plan);
    tn_context_destroy(context);
}

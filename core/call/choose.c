/* Walking the ranking: to prepare a call, to explain the choice, or to find its device. */
#include "context.h"
#include "plan.h"

static tn_status none_accepts(tn_dtype dtype, const text *reasons) {
    return fail(TN_UNSUPPORTED, "no backend accepts this %s call%s", tn_dtype_name(dtype),
                reasons->chars[0] ? reasons->chars : "; the configuration has none");
}

static void add_reason(text *reasons, const backend *from) {
    text_append(reasons, "; %s: %s", backend_name(from), tn_last_error());
}

static tn_status take_first(tn_plan *plan, const ranking *ranked) {
    const logger *log = &plan->context->log;
    const char *op_name = plan->op->schema.name, *dtype = tn_dtype_name(plan->dtype);
    text reasons = {""};
    for (uint32_t place = 0; place < ranked->count && ranked->cause[place] != NOT_LISTED; place++) {
        backend *each = ranked->order[place];
        uint32_t verdict;
        TRY(plan_offer(plan, each, &verdict));
        if (verdict == TN_VERDICT_CHOSEN) {
            if (log->level >= TN_LOG_INFO)
                log_message(log, TN_LOG_INFO, "%s.%s goes to %s, by %s (%s)", op_name, dtype,
                            backend_name(each), ranking_rule(ranked, place).chars,
                            ranking_origin(ranked, place));
            return TN_OK;
        }
        add_reason(&reasons, each);
        log_message(log, TN_LOG_INFO, "%s.%s passes over %s: %s", op_name, dtype, backend_name(each),
                    tn_last_error());
    }
    return none_accepts(plan->dtype, &reasons);
}

static tn_status start(tn_context *context, const op_call *call, const char *list, checked_call *checked,
                       ranking *ranked, tn_plan **draft) {
    TRY(validate(context, call, NULL, checked));
    TRY(rank_backends(context, call->op->schema.name, checked->resolved.dtype, list, ranked));
    if (checked->resolved.warning.chars[0])
        log_message(&context->log, TN_LOG_WARN, "%s: %s", call->op->schema.name,
                    checked->resolved.warning.chars);
    return plan_draft(context, checked, draft);
}

tn_status plan_prepare(tn_context *context, const op_call *call, const char *list, tn_plan **plan) {
    checked_call checked;
    ranking ranked;
    tn_plan *draft;
    TRY(blame(call->op, start(context, call, list, &checked, &ranked, &draft)));
    tn_status status = take_first(draft, &ranked);
    if (status == TN_OK) {
        *plan = draft;
        return TN_OK;
    }
    plan_release(draft);
    return blame(call->op, status);
}

tn_status tn_prepare(tn_context *context, const tn_request *request, const tn_options *options,
                     tn_plan **plan) {
    if (!context || !plan)
        return null_argument(context ? "plan" : "context");
    *plan = NULL;
    tn_options ours;
    op_call call;
    TRY(options_read(options, &ours));
    TRY(request_read(request, &ours, &call));
    TRY(plan_prepare(context, &call, ours.backends, plan));
    context_retain(context);
    if (ours.chosen)
        *ours.chosen = tn_plan_backend(*plan);
    return TN_OK;
}

/* Unlike take_first, it asks every backend. */
static tn_status visit_all(tn_plan *draft, const ranking *ranked, void (*visit)(void *, const tn_candidate *),
                           void *user) {
    const char *winner = NULL;
    text reasons = {""}, fatal = {""};
    tn_status outcome = TN_OK;
    for (uint32_t place = 0; place < ranked->count; place++) {
        backend *each = ranked->order[place];
        const char *name = backend_name(each);
        uint32_t verdict = TN_VERDICT_NOT_LISTED;
        tn_status status = ranked->cause[place] == NOT_LISTED ? TN_OK : plan_offer(draft, each, &verdict);
        text reason = {""}, rule = ranking_rule(ranked, place);
        if (verdict == TN_VERDICT_NOT_LISTED) {
            text_append(&reason, "the list leaves it out");
        } else if (verdict != TN_VERDICT_CHOSEN) {
            text_append(&reason, "%s", tn_last_error());
            add_reason(&reasons, each);
        } else if (winner) {
            verdict = TN_VERDICT_OUTRANKED;
            text_append(&reason, "it accepts the call, but %s comes first", winner);
        } else {
            winner = name;
            text_append(&reason, "it is the first that accepts the call");
        }
        if (status != TN_OK && !winner) {
            winner = name;
            outcome = status;
            fatal = reason;
        }
        plan_withdraw(draft);
        visit(user, &(tn_candidate){.size = sizeof(tn_candidate),
                                    .verdict = verdict,
                                    .backend = name,
                                    .reason = reason.chars,
                                    .rule = rule.chars,
                                    .origin = ranking_origin(ranked, place)});
    }
    if (outcome != TN_OK)
        return fail(outcome, "%s", fatal.chars);
    return winner ? TN_OK : none_accepts(draft->dtype, &reasons);
}

tn_status tn_explain(tn_context *context, const tn_request *request, const tn_options *options,
                     void (*visit)(void *user, const tn_candidate *candidate), void *user) {
    if (!context || !visit)
        return null_argument(context ? "visit" : "context");
    tn_options ours;
    op_call call;
    checked_call checked;
    ranking ranked;
    tn_plan *draft;
    TRY(options_read(options, &ours));
    TRY(request_read(request, &ours, &call));
    TRY(blame(call.op, start(context, &call, ours.backends, &checked, &ranked, &draft)));
    tn_status status = visit_all(draft, &ranked, visit, user);
    plan_release(draft);
    return blame(call.op, status);
}

static tn_status find_device(tn_context *context, const op_call *call, const char *list, tn_device *device) {
    checked_call checked;
    ranking ranked;
    tn_device found = {.type = TN_DEVICE_CPU};
    TRY(validate(context, call, &found, &checked));
    TRY(rank_backends(context, call->op->schema.name, checked.resolved.dtype, list, &ranked));
    text reasons = {""};
    uint32_t verdict = ranked.list ? TN_VERDICT_REFUSED : TN_VERDICT_CHOSEN;
    for (uint32_t place = 0; verdict != TN_VERDICT_CHOSEN; place++) {
        if (place == ranked.count || ranked.cause[place] != BY_LIST)
            return none_accepts(checked.resolved.dtype, &reasons);
        tn_plan *draft;
        found = ranked.order[place]->info.device;
        TRY(validate(context, call, &found, &checked));
        TRY(plan_draft(context, &checked, &draft));
        tn_status status = plan_offer(draft, ranked.order[place], &verdict);
        plan_release(draft);
        TRY(status);
        add_reason(&reasons, ranked.order[place]);
    }
    *device = found;
    return TN_OK;
}

tn_status tn_choose_device(tn_context *context, const tn_request *request, const tn_options *options,
                           tn_device *device) {
    if (!context || !device)
        return null_argument(context ? "device" : "context");
    tn_options ours;
    op_call call;
    TRY(options_read(options, &ours));
    TRY(request_read(request, &ours, &call));
    return blame(call.op, find_device(context, &call, ours.backends, device));
}

#include "choose.h"

#include "backend/ranking.h"

static tn_status none_accepts(tn_dtype dtype, const text *reasons) {
    return fail(TN_UNSUPPORTED, "no backend accepts this %s call%s", tn_dtype_name(dtype),
                reasons->chars[0] ? reasons->chars : "; the configuration has none");
}

static void add_reason(text *reasons, const backend *candidate) {
    text_append(reasons, "; %s: %s", backend_name(candidate), tn_last_error());
}

static tn_status take_first(tn_plan *plan, const ranking *ranked) {
    const logger *log = &plan->runtime->log;
    const char *op_name = plan->op->schema.name, *dtype = tn_dtype_name(plan->dtype);
    text reasons = {""};
    for (uint32_t place = 0; place < ranked->count && ranked->cause[place] != NOT_LISTED; place++) {
        backend *candidate = ranked->order[place];
        uint32_t verdict;
        TRY(plan_offer(plan, candidate, &verdict));
        if (verdict == TN_VERDICT_CHOSEN) {
            if (log->level >= TN_LOG_INFO)
                log_message(log, TN_LOG_INFO, "%s.%s goes to %s, by %s (%s)", op_name, dtype,
                            backend_name(candidate), ranking_rule(ranked, place).chars,
                            ranking_origin(ranked, place));
            return plan_bind_constants(plan);
        }
        add_reason(&reasons, candidate);
        log_message(log, TN_LOG_INFO, "%s.%s passes over %s: %s", op_name, dtype, backend_name(candidate),
                    tn_last_error());
    }
    return none_accepts(plan->dtype, &reasons);
}

static tn_status draft_and_rank(runtime *shared, const op_call *call, const char *list, ranking *ranked,
                                tn_plan **draft) {
    const char *name = call->op->schema.name;
    checked_call checked;
    TRY(validate(shared, call, NULL, &checked));
    TRY(rank_backends(&shared->registry, name, checked.resolved.resolution.dtype, list, ranked));
    if (checked.resolved.warning.chars[0])
        log_message(&shared->log, TN_LOG_WARN, "%s: %s", name, checked.resolved.warning.chars);
    return plan_draft(shared, &checked, draft);
}

tn_status choose_plan(runtime *shared, const op_call *call, const char *list, tn_plan **plan) {
    ranking ranked;
    tn_plan *draft;
    TRY(blame(call->op->schema.name, draft_and_rank(shared, call, list, &ranked, &draft)));
    tn_status status = take_first(draft, &ranked);
    if (status == TN_OK)
        *plan = draft;
    else
        plan_release(draft);
    return blame(call->op->schema.name, status);
}

/* What choose_plan would have found by now. It stops at the first backend that accepts the call or fails. */
typedef struct search {
    const char *stopped_at;
    tn_status status;
    text failure, refusals;
} search;

/* Returns the verdict on one backend, and gives its reason. */
static uint32_t try_candidate(tn_plan *draft, backend *candidate, search *progress, text *reason) {
    uint32_t verdict;
    tn_status status = plan_offer(draft, candidate, &verdict);
    bool is_first = !progress->stopped_at;
    if (verdict != TN_VERDICT_CHOSEN) {
        text_append(reason, "%s", tn_last_error());
        add_reason(&progress->refusals, candidate);
    } else if (is_first) {
        text_append(reason, "it is the first that accepts the call");
    } else {
        verdict = TN_VERDICT_OUTRANKED;
        text_append(reason, "it accepts the call, but %s comes first", progress->stopped_at);
    }
    if (is_first && (status != TN_OK || verdict == TN_VERDICT_CHOSEN)) {
        progress->stopped_at = backend_name(candidate);
        progress->status = status;
        progress->failure = *reason;
    }
    plan_withdraw(draft);
    return verdict;
}

static tn_status visit_all(tn_plan *draft, const ranking *ranked, candidate_visitor visitor) {
    search progress = {0};
    for (uint32_t place = 0; place < ranked->count; place++) {
        text reason = {""}, rule = ranking_rule(ranked, place);
        uint32_t verdict = TN_VERDICT_NOT_LISTED;
        if (ranked->cause[place] == NOT_LISTED)
            text_append(&reason, "the list leaves it out");
        else
            verdict = try_candidate(draft, ranked->order[place], &progress, &reason);
        visitor.visit(visitor.user, &(tn_candidate){.size = sizeof(tn_candidate),
                                                    .verdict = verdict,
                                                    .backend = backend_name(ranked->order[place]),
                                                    .reason = reason.chars,
                                                    .rule = rule.chars,
                                                    .origin = ranking_origin(ranked, place)});
    }
    if (!progress.stopped_at)
        return none_accepts(draft->dtype, &progress.refusals);
    if (progress.status != TN_OK)
        return fail(progress.status, "%s", progress.failure.chars);
    return TN_OK;
}

tn_status explain_choice(runtime *shared, const op_call *call, const char *list, candidate_visitor visitor) {
    ranking ranked;
    tn_plan *draft;
    TRY(blame(call->op->schema.name, draft_and_rank(shared, call, list, &ranked, &draft)));
    tn_status status = visit_all(draft, &ranked, visitor);
    plan_release(draft);
    return blame(call->op->schema.name, status);
}

/* Offers the call to a loaded backend as if the operands were on its device. */
static tn_status offer_on_own_device(runtime *shared, const op_call *call, backend *candidate,
                                     uint32_t *verdict) {
    checked_call checked;
    tn_plan *draft;
    TRY(validate(shared, call, &candidate->info.device, &checked));
    TRY(plan_draft(shared, &checked, &draft));
    tn_status status = plan_offer(draft, candidate, verdict);
    plan_release(draft);
    return status;
}

static tn_status find_device(runtime *shared, const op_call *call, const char *list, tn_device *device) {
    const tn_device cpu = {.type = TN_DEVICE_CPU};
    checked_call checked;
    ranking ranked;
    TRY(validate(shared, call, &cpu, &checked));
    tn_dtype dtype = checked.resolved.resolution.dtype;
    TRY(rank_backends(&shared->registry, call->op->schema.name, dtype, list, &ranked));
    if (!ranked.list) {
        *device = cpu;
        return TN_OK;
    }
    text reasons = {""};
    for (uint32_t place = 0; place < ranked.count && ranked.cause[place] == BY_LIST; place++) {
        uint32_t verdict;
        TRY(offer_on_own_device(shared, call, ranked.order[place], &verdict));
        if (verdict == TN_VERDICT_CHOSEN) {
            *device = ranked.order[place]->info.device;
            return TN_OK;
        }
        add_reason(&reasons, ranked.order[place]);
    }
    return none_accepts(dtype, &reasons);
}

tn_status choose_device(runtime *shared, const op_call *call, const char *list, tn_device *device) {
    return blame(call->op->schema.name, find_device(shared, call, list, device));
}

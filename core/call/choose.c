#include "choose.h"

#include "backend/ranking.h"
#include "fallback.h"
#include "precision.h"
#include "probe.h"
#include "realign.h"

/* A call on its way to a backend. The struct points into itself. */
typedef struct choice {
    checked_call checked;
    const char *list;
    ranking ranked;
    tn_plan *draft;
} choice;

/* Why backends have passed a call over. Each reason starts with "; ". */
typedef struct refusals {
    text all;
    text on_its_device; /* Without the backends that are for another device. */
} refusals;

static void add_refusal(refusals *reasons, const backend *candidate, uint32_t verdict) {
    text_append(&reasons->all, "; %s: %s", backend_name(candidate), tn_last_error());
    if (verdict != TN_VERDICT_OTHER_DEVICE)
        text_append(&reasons->on_its_device, "; %s: %s", backend_name(candidate), tn_last_error());
}

static tn_status none_accepts(tn_dtype dtype, bool could_fall_back, const refusals *reasons) {
    const char *hint = could_fall_back ? " on the device (TENON_FALLBACK=host would run it on the host)" : "";
    const char *why = reasons->all.chars[0] ? reasons->all.chars : "; the configuration has none";
    return fail(TN_UNSUPPORTED, "no backend accepts this %s call%s%s", tn_dtype_name(dtype), hint, why);
}

/* `assumed` is as for validate. */
static tn_status validate_and_rank(runtime *shared, const op_call *call, const char *list,
                                   const tn_device *assumed, choice *made) {
    made->list = list;
    TRY(validate(shared, call, assumed, &made->checked));
    tn_dtype dtype = made->checked.resolved.resolution.dtype;
    return rank_backends(&shared->registry, call->op->schema.name, dtype, list, &made->ranked);
}

static tn_status start_choice(runtime *shared, const op_call *call, const char *list,
                              const tn_device *assumed, choice *made) {
    TRY(validate_and_rank(shared, call, list, assumed, made));
    const char *warning = made->checked.resolved.warning.chars;
    if (warning[0])
        log_message(&shared->log, TN_LOG_WARN, "%s: %s", call->op->schema.name, warning);
    return plan_draft(shared, &made->checked, &made->draft);
}

/* As plan_offer, for a place in the ranking. */
static tn_status offer_at(tn_plan *plan, const ranking *ranked, uint32_t place, uint32_t *verdict) {
    named_backend named = ranked->order[place].named;
    tn_device device = plan->device.id;
    bool names_another = named.device_index != ANY_INDEX && named.device_index != device.index;
    if (!names_another || !backend_serves(named.backend, device.type))
        return plan_offer(plan, named.backend, verdict);

    *verdict = TN_VERDICT_OTHER_DEVICE;
    set_error("it is named for its device %d, and the tensors are on %s", named.device_index,
              device_text(&plan->runtime->registry, device).chars);
    return TN_OK;
}

/* Offers a draft to the ranked backends until one accepts. If none does, `plan->backend` stays NULL. */
static tn_status offer_in_turn(tn_plan *plan, const ranking *ranked, refusals *reasons) {
    const logger *log = &plan->runtime->log;
    const char *op_name = plan->op->schema.name;
    const char *dtype = tn_dtype_name(plan->dtype);

    for (uint32_t place = 0; place < ranked->count && ranked->order[place].cause != NOT_LISTED; place++) {
        const backend *candidate = ranked->order[place].named.backend;
        uint32_t verdict;
        TRY(offer_at(plan, ranked, place, &verdict));
        if (verdict == TN_VERDICT_CHOSEN) {
            if (log->level >= TN_LOG_INFO)
                log_message(log, TN_LOG_INFO, "%s.%s goes to %s, by %s (%s)", op_name, dtype,
                            backend_name(candidate), ranking_rule(ranked, place).chars,
                            ranking_origin(ranked, place));
            return TN_OK;
        }

        add_refusal(reasons, candidate, verdict);
        log_message(log, TN_LOG_INFO, "%s.%s passes over %s: %s", op_name, dtype, backend_name(candidate),
                    tn_last_error());
    }
    return TN_OK;
}

/* For a call that no backend has accepted. */
static tn_status fall_back_or_fail(choice *made, const refusals *reasons) {
    tn_plan *draft = made->draft;
    tn_plan *on_host;
    runtime *shared = draft->runtime;
    bool is_on_device = draft->device.provider != NULL;
    if (!is_on_device || !shared->config.fallback)
        return none_accepts(draft->dtype, is_on_device, reasons);

    TRY(rank_for_host(&shared->registry, draft->op->schema.name, draft->dtype, made->list, &made->ranked));
    TRY(fallback_draft(shared, &made->checked, &on_host));

    refusals of_host = {0};
    tn_status status = offer_in_turn(on_host, &made->ranked, &of_host);
    if (status == TN_OK && on_host->backend)
        status = fallback_adopt(draft, on_host, reasons->on_its_device.chars);
    else if (status == TN_OK)
        status = fail(TN_UNSUPPORTED, "no backend accepts this %s call, on the device or on the host%s%s",
                      tn_dtype_name(draft->dtype), reasons->on_its_device.chars, of_host.on_its_device.chars);

    plan_release(on_host);
    return status;
}

static tn_status take_first(choice *made) {
    refusals reasons = {0};
    TRY(offer_in_turn(made->draft, &made->ranked, &reasons));
    if (!made->draft->backend)
        TRY(fall_back_or_fail(made, &reasons));
    return bind_aligned_constants(made->draft);
}

tn_status choose_plan(runtime *shared, const op_call *call, const char *list, tn_plan **plan) {
    choice made;
    TRY(blame(call->op->schema.name, start_choice(shared, call, list, NULL, &made)));

    tn_status status = take_first(&made);
    if (status == TN_OK)
        *plan = made.draft;
    else
        plan_release(made.draft);
    return blame(call->op->schema.name, status);
}

/* What choose_plan would have found so far. choose_plan stops at the first backend that accepts the call or
 * fails. */
typedef struct search {
    const char *stopped_at;
    tn_status status;
    text failure;
    refusals reasons;
} search;

/* Returns the verdict on one backend, and gives its reason. */
static uint32_t try_candidate(const choice *made, uint32_t place, search *progress, text *reason) {
    tn_plan *draft = made->draft;
    const backend *candidate = made->ranked.order[place].named.backend;
    uint32_t verdict;
    tn_status status = offer_at(draft, &made->ranked, place, &verdict);

    bool is_first = !progress->stopped_at;
    if (verdict != TN_VERDICT_CHOSEN) {
        text_append(reason, "%s", tn_last_error());
        add_refusal(&progress->reasons, candidate, verdict);
    } else if (is_first) {
        text_append(reason, "it is the first that accepts the call");
    } else {
        verdict = TN_VERDICT_OUTRANKED;
        text_append(reason, "it accepts the call, but %s comes first", progress->stopped_at);
    }

    text declared = precision_text(&draft->precision);
    if (declared.chars[0])
        text_append(reason, "; its plan declares %s", declared.chars);

    if (is_first && (status != TN_OK || verdict == TN_VERDICT_CHOSEN)) {
        progress->stopped_at = backend_name(candidate);
        progress->status = status;
        progress->failure = *reason;
    }
    plan_withdraw(draft);
    return verdict;
}

static tn_status visit_fallback(choice *made, const refusals *reasons, candidate_visitor visitor) {
    TRY(fall_back_or_fail(made, reasons));
    const runtime *shared = made->draft->runtime;

    text reason = {""};
    text_append(&reason, "no backend on %s accepts the call, so it is copied to the host and back",
                device_text(&shared->registry, made->draft->device.id).chars);
    visitor.visit(visitor.user, &(tn_candidate){.size = sizeof(tn_candidate),
                                                .verdict = TN_VERDICT_CHOSEN,
                                                .backend = backend_name(made->draft->backend),
                                                .reason = reason.chars,
                                                .rule = "fallback = host",
                                                .origin = shared->config.fallback});
    return TN_OK;
}

static tn_status visit_all(choice *made, candidate_visitor visitor) {
    const ranking *ranked = &made->ranked;
    search progress = {0};
    for (uint32_t place = 0; place < ranked->count; place++) {
        text reason = {""};
        text rule = ranking_rule(ranked, place);
        uint32_t verdict = TN_VERDICT_NOT_LISTED;
        if (ranked->order[place].cause == NOT_LISTED)
            text_append(&reason, "the list leaves it out");
        else
            verdict = try_candidate(made, place, &progress, &reason);

        visitor.visit(visitor.user,
                      &(tn_candidate){.size = sizeof(tn_candidate),
                                      .verdict = verdict,
                                      .backend = backend_name(ranked->order[place].named.backend),
                                      .reason = reason.chars,
                                      .rule = rule.chars,
                                      .origin = ranking_origin(ranked, place)});
    }

    if (!progress.stopped_at)
        return visit_fallback(made, &progress.reasons, visitor);
    if (progress.status != TN_OK)
        return fail(progress.status, "%s", progress.failure.chars);
    return TN_OK;
}

tn_status explain_choice(runtime *shared, const op_call *call, const char *list, candidate_visitor visitor) {
    choice made;
    TRY(blame(call->op->schema.name, start_choice(shared, call, list, NULL, &made)));
    tn_status status = visit_all(&made, visitor);
    plan_release(made.draft);
    return blame(call->op->schema.name, status);
}

/* Offers the call to a loaded backend as if the operands were on its device. */
static tn_status offer_on_own_device(runtime *shared, const op_call *call, named_backend candidate,
                                     uint32_t *verdict) {
    checked_call checked;
    tn_plan *draft;
    TRY(validate(shared, call, &named_info(candidate)->device, &checked));
    TRY(plan_draft(shared, &checked, &draft));

    tn_status status = plan_offer(draft, candidate.backend, verdict);
    plan_release(draft);
    return status;
}

static tn_status find_device(runtime *shared, const op_call *call, const char *list, tn_device *device) {
    const tn_device cpu = {.type = TN_DEVICE_CPU};
    choice made;
    TRY(validate_and_rank(shared, call, list, &cpu, &made));
    const ranking *ranked = &made.ranked;
    if (!ranked->list) {
        *device = cpu;
        return TN_OK;
    }

    refusals reasons = {0};
    for (uint32_t place = 0; place < ranked->count && ranked->order[place].cause != NOT_LISTED; place++) {
        named_backend candidate = ranked->order[place].named;
        uint32_t verdict;
        TRY(offer_on_own_device(shared, call, candidate, &verdict));
        if (verdict == TN_VERDICT_CHOSEN) {
            *device = named_info(candidate)->device;
            return TN_OK;
        }
        add_refusal(&reasons, candidate.backend, verdict);
    }

    /* No listed backend accepts the call. With the host fallback on, the data still goes to the first
     * device. */
    bool could_fall_back = lists_only_devices(ranked);
    if (!could_fall_back || !shared->config.fallback)
        return none_accepts(made.checked.resolved.resolution.dtype, could_fall_back, &reasons);
    *device = named_info(ranked->order[0].named)->device;
    return TN_OK;
}

tn_status choose_device(runtime *shared, const op_call *call, const char *list, tn_device *device) {
    return blame(call->op->schema.name, find_device(shared, call, list, device));
}

tn_status probe_plan(runtime *shared, const op_call *call, const char *list, tn_device device,
                     tn_plan **probe) {
    choice made;
    TRY(blame(call->op->schema.name, start_choice(shared, call, list, &device, &made)));

    refusals reasons = {0};
    tn_status status = offer_in_turn(made.draft, &made.ranked, &reasons);
    if (status == TN_OK && made.draft->backend) {
        plan_become_probe(made.draft);
        *probe = made.draft;
    } else {
        plan_release(made.draft);
    }
    return blame(call->op->schema.name, status);
}

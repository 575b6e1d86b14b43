#include "ranking.h"

#include <inttypes.h>
#include <string.h>

#include "device.h"

/* Whether two names can mean one backend on one device. */
static bool names_meet(named_backend a, named_backend b) {
    bool either_is_open = a.device_index == ANY_INDEX || b.device_index == ANY_INDEX;
    return a.backend == b.backend && (either_is_open || a.device_index == b.device_index);
}

/* Does nothing if an earlier place covers the name. */
static tn_status append(ranking *ranked, named_backend next, ranking_cause cause, ptrdiff_t standing) {
    for (const ranked_backend *earlier = ranked->order; earlier < ranked->order + ranked->count; earlier++) {
        bool is_wider = next.device_index == ANY_INDEX && earlier->named.device_index != ANY_INDEX;
        if (names_meet(earlier->named, next) && (!is_wider || cause == NOT_LISTED))
            return TN_OK;
    }

    if (ranked->count == MAX_RANKED)
        return invalid("the ranking has more than %d backends and devices", MAX_RANKED);
    ranked->order[ranked->count++] = (ranked_backend){next, cause, (int32_t)standing};
    return TN_OK;
}

int32_t rule_weight(const prefer_rule *rule) {
    enum { NAMES_DTYPE = 1, NAMES_OP = 2, FROM_ENVIRONMENT = 4 };
    return 1 + FROM_ENVIRONMENT * rule->from_environment + NAMES_OP * (rule->op != NULL) +
           NAMES_DTYPE * (rule->dtype != 0);
}

/* Of two rules with the same weight, the newer wins. */
static const prefer_rule *best_rule(const config *loaded, const char *op, tn_dtype dtype) {
    const prefer_rule *best = NULL;
    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next) {
        bool matches = (!rule->op || strcmp(rule->op, op) == 0) && (!rule->dtype || rule->dtype == dtype);
        if (matches && (!best || rule_weight(rule) > rule_weight(best)))
            best = rule;
    }
    return best;
}

tn_status require_named(registry *all, const char *name, const char *named_in, named_backend *found) {
    text bare = {""};
    text_append(&bare, "%s", name);
    found->device_index = cut_device_index(&bare);
    TRY(registry_require(all, bare.chars, named_in, &found->backend));
    if (found->device_index == ANY_INDEX)
        return TN_OK;

    device_ref device;
    tn_status status =
        device_open(all, (tn_device){found->backend->infos->device.type, found->device_index}, &device);
    if (status != TN_OK)
        return fail(status, "backend %s%s is unavailable: %s", name, named_in, tn_last_error());
    if (found->device_index > MAX_DEVICE_INDEX)
        return invalid("backend %s%s: a list can name devices only up to %d", name, named_in,
                       MAX_DEVICE_INDEX);
    return TN_OK;
}

const tn_backend_info *named_info(named_backend named) {
    return &named.backend->infos[named.device_index == ANY_INDEX ? 0 : named.device_index];
}

static void start_ranking(ranking *ranked, const prefer_rule *rule, const char *list,
                          const char *list_origin) {
    ranked->rule = rule;
    ranked->list = list;
    ranked->list_origin = list_origin;
    ranked->count = 0;
}

static tn_status read_list(registry *all, const char *list, const char *named_in, ranking *listed) {
    start_ranking(listed, NULL, list, NULL);
    text name;
    for (const char *rest = list; next_name(&rest, &name);) {
        named_backend named;
        TRY(require_named(all, name.chars, named_in, &named));
        TRY(append(listed, named, BY_LIST, listed->count));
    }
    return listed->count ? TN_OK : invalid("the list '%s'%s names no backend", list, named_in);
}

/* Appends each listed device of a backend that a rule names. */
static tn_status append_if_listed(registry *all, ranking *ranked, const char *name, named_backend preferred,
                                  const ranking *listed) {
    for (const ranked_backend *each = listed->order; each < listed->order + listed->count; each++) {
        if (!names_meet(each->named, preferred))
            continue;
        named_backend narrower = each->named;
        if (narrower.device_index != preferred.device_index && narrower.device_index == ANY_INDEX)
            TRY(require_named(all, name, " in a rule", &narrower));
        TRY(append(ranked, narrower, BY_RULE, 0));
    }
    return TN_OK;
}

/* `listed` is NULL without a list. */
static tn_status append_preferred(registry *all, ranking *ranked, const ranking *listed) {
    text name;
    for (const char *rest = ranked->rule ? ranked->rule->backends : ""; next_name(&rest, &name);) {
        text bare = name;
        named_backend preferred = {.device_index = cut_device_index(&bare)};
        preferred.backend = registry_find(all, bare.chars);
        if (preferred.backend && listed)
            TRY(append_if_listed(all, ranked, name.chars, preferred, listed));
        else if (preferred.backend)
            TRY(append(ranked, preferred, BY_RULE, 0));
    }
    return TN_OK;
}

static tn_status append_others(registry *all, const char *op, tn_dtype dtype, ranking *ranked) {
    for (backend *next = all->backends; next < all->backends + all->count; next++)
        if (section_takes(next->section, op, dtype))
            TRY(append(ranked, (named_backend){next, ANY_INDEX}, ranked->list ? NOT_LISTED : BY_PRIORITY,
                       next - all->backends));
    return TN_OK;
}

static tn_status rank_by_files(registry *all, const char *op, tn_dtype dtype, ranking *ranked) {
    start_ranking(ranked, best_rule(all->services.config, op, dtype), NULL, NULL);
    TRY(append_preferred(all, ranked, NULL));
    return append_others(all, op, dtype, ranked);
}

static tn_status rank_in_list(registry *all, const char *op, tn_dtype dtype, const ranking *listed,
                              ranking *ranked) {
    const ranked_backend *end = listed->order + listed->count;
    TRY(append_preferred(all, ranked, listed));
    for (const ranked_backend *each = listed->order; each < end; each++)
        if (section_takes(each->named.backend->section, op, dtype))
            TRY(append(ranked, each->named, BY_LIST, each->standing));

    /* A backend whose `only` excludes the call was still asked for by name, so it comes last. */
    for (const ranked_backend *each = listed->order; each < end; each++)
        TRY(append(ranked, each->named, BY_LIST, listed->count + each->standing));
    return append_others(all, op, dtype, ranked);
}

tn_status rank_backends(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked) {
    const config *loaded = all->services.config;
    if (!list && !loaded->only)
        return rank_by_files(all, op, dtype, ranked);

    ranking listed;
    TRY(read_list(all, list ? list : loaded->only, list ? "" : " in TENON_BACKEND", &listed));
    start_ranking(ranked, best_rule(loaded, op, dtype), listed.list, list ? "the caller" : "TENON_BACKEND");
    return rank_in_list(all, op, dtype, &listed, ranked);
}

bool lists_only_devices(const ranking *ranked) {
    if (!ranked->list)
        return false;
    for (const ranked_backend *each = ranked->order; each < ranked->order + ranked->count; each++)
        if (each->cause != NOT_LISTED && backend_serves(each->named.backend, TN_DEVICE_CPU))
            return false;
    return true;
}

tn_status rank_for_host(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked) {
    TRY(rank_backends(all, op, dtype, list, ranked));
    return lists_only_devices(ranked) ? rank_by_files(all, op, dtype, ranked) : TN_OK;
}

text ranking_rule(const ranking *ranked, uint32_t place) {
    const ranked_backend *placed = &ranked->order[place];
    text rule = {""};
    if (placed->cause == BY_PRIORITY)
        text_append(&rule, "priority = %" PRId64, placed->named.backend->section->keys.priority);
    else if (placed->cause == BY_RULE)
        text_append(&rule, "[prefer] %s", ranked->rule->text);
    else
        text_append(&rule, "only %s", ranked->list);
    return rule;
}

const char *ranking_origin(const ranking *ranked, uint32_t place) {
    const ranked_backend *placed = &ranked->order[place];
    if (placed->cause == BY_PRIORITY)
        return placed->named.backend->section->priority_origin;
    return placed->cause == BY_RULE ? ranked->rule->origin : ranked->list_origin;
}

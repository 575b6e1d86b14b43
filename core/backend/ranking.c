#include "ranking.h"

#include <inttypes.h>
#include <string.h>

static void append(ranking *ranked, backend *next, ranking_cause cause) {
    for (uint32_t place = 0; place < ranked->count; place++)
        if (ranked->order[place] == next)
            return;
    ranked->order[ranked->count] = next;
    ranked->cause[ranked->count++] = cause;
}

/* The environment beats the files, then op.dtype beats op beats *.dtype, then the newest wins. */
static const prefer_rule *best_rule(const config *loaded, const char *op, tn_dtype dtype) {
    enum { NAMES_DTYPE = 1, NAMES_OP = 2, FROM_ENVIRONMENT = 4 };
    const prefer_rule *best = NULL;
    int best_weight = -1;
    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next) {
        bool matches = (!rule->op || strcmp(rule->op, op) == 0) && (!rule->dtype || rule->dtype == dtype);
        int weight = FROM_ENVIRONMENT * rule->from_environment + NAMES_OP * (rule->op != NULL) +
                     NAMES_DTYPE * (rule->dtype != 0);
        if (matches && weight > best_weight) {
            best = rule;
            best_weight = weight;
        }
    }
    return best;
}

static tn_status append_list(registry *all, ranking *ranked, const char *named_in) {
    text name;
    for (const char *rest = ranked->list; next_name(&rest, &name);) {
        backend *named;
        TRY(registry_require(all, name.chars, named_in, &named));
        append(ranked, named, BY_LIST);
    }
    return ranked->count ? TN_OK : invalid("the list '%s'%s names no backend", ranked->list, named_in);
}

static void append_preferred(registry *all, ranking *ranked) {
    text name;
    for (const char *rest = ranked->rule->backends; next_name(&rest, &name);) {
        backend *named = registry_find(all, name.chars);
        if (named)
            append(ranked, named, BY_RULE);
    }
}

static void append_others(registry *all, const char *op, tn_dtype dtype, ranking *ranked) {
    for (backend *next = all->backends; next < all->backends + all->count; next++)
        if (section_takes(next->section, op, dtype))
            append(ranked, next, ranked->list ? NOT_LISTED : BY_PRIORITY);
}

static void rank_by_files(registry *all, const char *op, tn_dtype dtype, ranking *ranked) {
    *ranked = (ranking){.rule = best_rule(all->services.config, op, dtype)};
    if (ranked->rule)
        append_preferred(all, ranked);
    append_others(all, op, dtype, ranked);
}

tn_status rank_backends(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked) {
    const char *only = all->services.config->only;
    if (list) {
        *ranked = (ranking){.list = list, .list_origin = "the caller"};
        TRY(append_list(all, ranked, ""));
    } else if (only) {
        *ranked = (ranking){.list = only, .list_origin = "TENON_BACKEND"};
        TRY(append_list(all, ranked, " in TENON_BACKEND"));
    } else {
        rank_by_files(all, op, dtype, ranked);
        return TN_OK;
    }
    append_others(all, op, dtype, ranked);
    return TN_OK;
}

bool lists_only_devices(const ranking *ranked) {
    for (uint32_t place = 0; place < ranked->count; place++)
        if (ranked->cause[place] == BY_LIST && backend_serves(ranked->order[place], TN_DEVICE_CPU))
            return false;
    return ranked->list != NULL;
}

tn_status rank_for_host(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked) {
    TRY(rank_backends(all, op, dtype, list, ranked));
    if (lists_only_devices(ranked))
        rank_by_files(all, op, dtype, ranked);
    return TN_OK;
}

text ranking_rule(const ranking *ranked, uint32_t place) {
    text rule = {""};
    if (ranked->cause[place] == BY_PRIORITY)
        text_append(&rule, "priority = %" PRId64, ranked->order[place]->section->keys.priority);
    else if (ranked->cause[place] == BY_RULE)
        text_append(&rule, "[prefer] %s", ranked->rule->text);
    else
        text_append(&rule, "only %s", ranked->list);
    return rule;
}

const char *ranking_origin(const ranking *ranked, uint32_t place) {
    if (ranked->cause[place] == BY_PRIORITY)
        return ranked->order[place]->section->priority_origin;
    return ranked->cause[place] == BY_RULE ? ranked->rule->origin : ranked->list_origin;
}

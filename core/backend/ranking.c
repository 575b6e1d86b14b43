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
    const prefer_rule *best = NULL;
    int best_weight = -1;
    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next) {
        bool matches = (!rule->op || strcmp(rule->op, op) == 0) && (!rule->dtype || rule->dtype == dtype);
        int weight = 4 * rule->from_environment + 2 * (rule->op != NULL) + (rule->dtype != 0);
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

tn_status rank_backends(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked) {
    const config *loaded = all->services.config;
    if (list) {
        *ranked = (ranking){.list = list, .list_origin = "the caller"};
        TRY(append_list(all, ranked, ""));
    } else if (loaded->only) {
        *ranked = (ranking){.list = loaded->only, .list_origin = "TENON_BACKEND"};
        TRY(append_list(all, ranked, " in TENON_BACKEND"));
    } else {
        *ranked = (ranking){.rule = best_rule(loaded, op, dtype)};
        if (ranked->rule)
            append_preferred(all, ranked);
    }
    for (backend *next = all->backends; next < all->backends + all->count; next++)
        if (section_takes(next->section, op, dtype))
            append(ranked, next, ranked->list ? NOT_LISTED : BY_PRIORITY);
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

#include "ranking.h"

#include <inttypes.h>
#include <string.h>

#include "call/context.h"

static void append(ranking *ranked, backend *next, placed_by cause) {
    for (uint32_t place = 0; place < ranked->count; place++)
        if (ranked->order[place] == next)
            return;
    ranked->order[ranked->count] = next;
    ranked->cause[ranked->count++] = cause;
}

/* The environment beats the files, then op.dtype beats op beats *.dtype, then the newest wins. */
static const prefer_rule *best_rule(const config *from, const char *op, tn_dtype dtype) {
    const prefer_rule *best = NULL;
    int best_weight = -1;
    for (const prefer_rule *rule = from->rules; rule; rule = rule->next) {
        bool matches = (!rule->op || strcmp(rule->op, op) == 0) && (!rule->dtype || rule->dtype == dtype);
        int weight = 4 * rule->from_environment + 2 * (rule->op != NULL) + (rule->dtype != 0);
        if (matches && weight > best_weight) {
            best = rule;
            best_weight = weight;
        }
    }
    return best;
}

static tn_status append_list(tn_context *context, ranking *ranked, const char *source) {
    text name;
    for (const char *rest = ranked->list; next_name(&rest, &name);) {
        backend *named;
        TRY(backend_require(context, name.chars, source, &named));
        append(ranked, named, BY_LIST);
    }
    return ranked->count ? TN_OK : invalid("the list '%s'%s names no backend", ranked->list, source);
}

tn_status rank_backends(tn_context *context, const char *op, tn_dtype dtype, const char *list,
                        ranking *ranked) {
    const config *from = &context->config;
    *ranked =
        (ranking){.list = list ? list : from->only, .list_origin = list ? "the caller" : "TENON_BACKEND"};
    if (ranked->list)
        TRY(append_list(context, ranked, list ? "" : " in TENON_BACKEND"));
    else
        ranked->rule = best_rule(from, op, dtype);
    text name;
    for (const char *rest = ranked->rule ? ranked->rule->backends : ""; next_name(&rest, &name);) {
        int index = config_find(from, name.chars);
        if (index >= 0)
            append(ranked, &context->backends[index], BY_RULE);
    }
    for (uint32_t i = 0; i < from->backend_count; i++)
        append(ranked, &context->backends[i], ranked->list ? NOT_LISTED : BY_PRIORITY);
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

/* The order in which backends are asked to run a call. */
#ifndef CORE_RANKING_H
#define CORE_RANKING_H

#include "registry.h"

typedef enum ranking_cause { BY_PRIORITY, BY_RULE, BY_LIST, NOT_LISTED } ranking_cause;

typedef struct ranking {
    uint32_t
        count; /* No backend appears twice. A backend whose `only` excludes the call appears only if named. */
    backend *order[TN_MAX_BACKENDS];
    ranking_cause cause[TN_MAX_BACKENDS];
    const prefer_rule *rule;
    const char *list, *list_origin; /* The explicit list or TENON_BACKEND, if there is one. */
} ranking;

/* Loads the backends that a list names, and fails if any is unavailable. Loads no other backend. */
tn_status rank_backends(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked);

/* For a call that falls back to the host. A list counts only if it names a backend on the host. */
tn_status rank_for_host(registry *all, const char *op, tn_dtype dtype, const char *list, ranking *ranked);

/* Whether there is a list, and it names only backends on devices. */
bool lists_only_devices(const ranking *ranked);

/* Why a backend has its place, and where that is written. */
text ranking_rule(const ranking *ranked, uint32_t place);
const char *ranking_origin(const ranking *ranked, uint32_t place);

#endif

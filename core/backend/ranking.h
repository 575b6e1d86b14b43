/* The order in which backends are asked to run a call. */
#ifndef CORE_RANKING_H
#define CORE_RANKING_H

#include "registry.h"

typedef enum ranking_cause { BY_PRIORITY, BY_RULE, BY_LIST, NOT_LISTED } ranking_cause;

/* A backend, and the device that its name gave, as in "acme:1". */
typedef struct named_backend {
    backend *backend;
    int32_t device_index; /* Or ANY_INDEX. */
} named_backend;

typedef struct ranked_backend {
    named_backend named;
    ranking_cause cause;
    int32_t standing; /* See tn_ranked. */
} ranked_backend;

enum { MAX_RANKED = 2 * TN_MAX_BACKENDS };

typedef struct ranking {
    const prefer_rule *rule;
    const char *list, *list_origin; /* The explicit list or TENON_BACKEND, if there is one. */

    /* A backend appears twice only for two devices. If its `only` excludes the call, it appears only where it
     * is named. */
    uint32_t count;
    ranked_backend order[MAX_RANKED];
} ranking;

/* Finds and loads the backend of a name such as "acme" or "acme:1", and checks that the device is there.
 * `named_in` is as for registry_require. */
tn_status require_named(registry *all, const char *name, const char *named_in, named_backend *found);

/* The info of a loaded backend, with the device that was named, or else with its first. */
const tn_backend_info *named_info(named_backend named);

/* At least 1. The environment beats the files, and then op.dtype beats op beats *.dtype. */
int32_t rule_weight(const prefer_rule *rule);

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

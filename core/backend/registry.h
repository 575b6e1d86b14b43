/* A context's backends. */
#ifndef CORE_BACKEND_REGISTRY_H
#define CORE_BACKEND_REGISTRY_H

#include "backend.h"

/* The struct points into itself, so it must not be moved. */
typedef struct registry {
    backend_services services;
    uint32_t count;
    backend backends[TN_MAX_BACKENDS]; /* In the order of the configuration's sections. */
} registry;

/* Loads nothing. */
void registry_init(registry *all, backend_services services);
void registry_destroy(registry *all);

/* NULL if no section has the name, in any letter case. */
backend *registry_find(registry *all, const char *name);

/* Finds and loads a backend. For messages, `named_in` says who named it, as in " in TENON_BACKEND", or is
 * empty. */
tn_status registry_require(registry *all, const char *name, const char *named_in, backend **found);

#endif

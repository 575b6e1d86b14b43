/* A context's backends. */
#ifndef CORE_BACKEND_REGISTRY_H
#define CORE_BACKEND_REGISTRY_H

#include "backend.h"

/* It points into itself. */
typedef struct registry {
    backend_services services;
    uint32_t count;
    backend backends[TN_MAX_BACKENDS]; /* One for each section of the configuration, in its order. */
} registry;

/* Loads nothing. */
void registry_init(registry *all, backend_services services);
void registry_destroy(registry *all);

/* NULL if no section has the name, in any letter case. */
backend *registry_find(registry *all, const char *name);

/* Finds and loads. `named_in` is empty, or says who named it, as in " in TENON_BACKEND". */
tn_status registry_require(registry *all, const char *name, const char *named_in, backend **found);

#endif

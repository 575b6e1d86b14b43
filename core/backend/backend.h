/* A backend: one ini section, and the plugin instance behind it once the ranking has reached it. */
#ifndef CORE_BACKEND_H
#define CORE_BACKEND_H

#include <stdatomic.h>

#include <tenon/plugin.h>

#include "config/config.h"
#include "load_gate.h"

typedef struct backend {
    tn_host host; /* First, so that a service finds its backend by a cast. */
    tn_context *context;
    const backend_section *section;
    load_gate gate;

    /* The rest is constant once `tried` is set. */
    atomic_bool tried;
    tn_status status;
    text problem;
    tn_plugin table;
    void *instance;
    tn_kernel *kernels;
    uint32_t kernel_count;
    tn_device_extension device; /* Its size is 0 if the plugin has none. */
    tn_backend_info info;
} backend;

void backend_init(backend *to, tn_context *context, const backend_section *section);
void backend_destroy(backend *which);

/* Loads at most once. Only running out of memory is tried again. */
tn_status backend_load(backend *which);

/* For a backend that nobody named: one that cannot load gives TN_UNAVAILABLE and a warning. */
tn_status backend_load_or_warn(backend *which);

/* Finds and loads. `source` says who named it. */
tn_status backend_require(tn_context *context, const char *name, const char *source, backend **found);

/* Whether it serves a device type. It is loaded only if its section says `device = auto`. */
bool backend_serves(backend *which, int32_t device_type);

/* Turns what a plugin returned into our status and message. */
tn_status backend_failure(tn_status returned);

static inline const char *backend_name(const backend *which) {
    return which->section->keys.name;
}

#endif

/* A backend: an ini section and, once loaded, the plugin instance behind that section. */
#ifndef CORE_BACKEND_BACKEND_H
#define CORE_BACKEND_BACKEND_H

#include <stdatomic.h>

#include <tenon/plugin.h>

#include "base/threads.h"
#include "config/config.h"
#include "load_gate.h"

typedef struct backend backend;

/* What all the backends of a context share. */
typedef struct backend_services {
    const logger *log;
    const config *config;
    const threading *threads;

    /* Called as the last step of loading, before any other thread sees the backend. */
    tn_status (*on_load)(backend *loaded);
} backend_services;

struct backend {
    tn_host host; /* First, so that a service finds its backend by a cast. */
    const backend_services *services;
    const backend_section *section;
    load_gate gate;

    /* The rest is constant once `tried` is set. */
    atomic_bool tried;
    tn_status status;
    text problem;
    arena memory;
    tn_plugin table;
    void *instance;
    tn_kernel *kernels; /* Some may be for operators or versions that this core does not have. */
    uint32_t kernel_count;
    struct vendor_op *operators; /* The operators that the plugin defines, refused ones included. */
    uint32_t operator_count;
    tn_device_extension device; /* `device.size` is 0 if the plugin has no device extension. */
    tn_backend_info *infos;     /* For each index of a device. On the host there is only the first. */
};

void backend_init(backend *self, const backend_services *services, const backend_section *section);
void backend_destroy(backend *self);

/* Loads at most once, and remembers the outcome. Only a load that ran out of memory is tried again. */
tn_status backend_load(backend *self);

/* For a backend that the caller did not name. A failure to load gives TN_UNAVAILABLE and a warning. */
tn_status backend_load_or_warn(backend *self);

/* Whether the backend runs on a device type. Loads the backend only if its section says `device = auto`. */
bool backend_serves(backend *self, int32_t device_type);

/* The device that the plugin names once it has loaded, and until then the device that the section names. */
const char *backend_device_name(const backend *self);

/* Turns a plugin's failure into a known status, and makes the plugin's message the last error. */
tn_status backend_failure(tn_status returned);

/* As log_message, but also safe while the backend loads. */
#define backend_log(self, ...) gate_log(&(self)->gate, (self)->services->log, __VA_ARGS__)

static inline const char *backend_name(const backend *self) {
    return self->section->keys.name;
}

#endif

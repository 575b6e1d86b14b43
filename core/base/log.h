/* A context's log. */
#ifndef CORE_LOG_H
#define CORE_LOG_H

#include "error.h"

typedef struct logger {
    int32_t level;    /* The highest level that is written. 0 is off. */
    bool is_callback; /* `write` is the application's. */
    void (*write)(void *user, int32_t level, const char *message);
    void *user;
} logger;

/* Takes the level from TENON_LOG. */
tn_status logger_init(logger *log, const tn_context_options *options);

/* The caller must hold no lock. The last error survives, whatever the callback does. */
TN_PRINTF(3) void log_message(const logger *log, int32_t level, const char *format, ...);

/* A variable's value, or NULL if it is unset or empty, or if the process is privileged. */
const char *environment(const char *name);

#endif

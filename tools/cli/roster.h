/* The configured backends, and which of them can be used. */
#ifndef TOOL_ROSTER_H
#define TOOL_ROSTER_H

#include "cli.h"

enum { LOAD_SECONDS = 10 };

typedef struct member {
    const tn_backend_config *config;
    const tn_backend_info *info; /* NULL if it is unavailable. */
    char problem[1024];
} member;

typedef struct roster {
    tn_context *context;
    uint32_t count;
    member members[MAX_BACKENDS];
} roster;

/* Makes a context and loads every backend, but only after a child process has survived loading it. */
int roster_open(roster *all, const tn_context_options *options, double seconds);

/* The error of tn_backend_load, without the words that name the backend. */
const char *unavailable_reason(void);

/* Describes how a child process ended, given its wait status: "crashed with SIGSEGV". */
void describe_exit(char *to, size_t size, int wait_status);

#endif

/* The configuration: what the ini files, the environment and the context's options say, merged. */
#ifndef CORE_CONFIG_H
#define CORE_CONFIG_H

#include "base/log.h"
#include "ini_reader.h"

typedef struct option {
    struct option *next; /* In the order in which the names first came. */
    tn_backend_option key;
} option;

/* One entry of a list such as "matmul.bf16, exp". */
typedef struct call_name {
    struct call_name *next;
    const char *op;
    tn_dtype dtype; /* 0 for any. */
} call_name;

/* The key `precision`, of [tenon] or of a backend's section. */
typedef struct precision_key {
    bool is_reduced;
    const char *origin; /* NULL if the key is not given. */
} precision_key;

typedef struct backend_section {
    tn_backend_config keys; /* First, so that tn_backend_option_at finds the rest by a cast. */
    const char *priority_origin, *enabled_origin, *device_origin, *only_origin;
    call_name *only; /* The only calls that the ranking offers this backend. NULL for all calls. */
    option *options;
    precision_key precision;
} backend_section;

typedef struct prefer_rule {
    struct prefer_rule *next; /* Newest first. */
    const char *op;           /* NULL for any. The name has not been checked. */
    tn_dtype dtype;           /* 0 for any. */
    bool from_environment;
    const char *backends; /* "a, b". */
    const char *text, *origin;
} prefer_rule;

typedef enum verify_mode { VERIFY_OFF, VERIFY_WARN, VERIFY_FAIL } verify_mode;

/* Constant once loaded. */
typedef struct config {
    arena memory;
    int32_t threads;    /* The thread budget. While loading, 0 stands for the default. */
    const char *isa;    /* The ceiling for all backends, or NULL. */
    const char *only;   /* TENON_BACKEND, or NULL. */
    const char *record; /* The absolute path of the call list to write, or NULL. */
    verify_mode verify;
    const char *fallback; /* Where the host fallback was turned on, or NULL if it is off. */
    precision_key precision;
    prefer_rule *rules;
    uint32_t backend_count;
    backend_section backends[TN_MAX_BACKENDS]; /* By priority, then name. */
} config;

/* Fills a zeroed config from every source. Free `loaded->memory` afterwards, whatever the status. */
tn_status config_load(config *loaded, const tn_context_options *options, const logger *log);

/* A file that Tenon found by searching loses only its bad lines. Any source that the user named fails as a
 * whole. */
typedef enum bad_line_policy { FAIL_ON_BAD_LINES, SKIP_BAD_LINES } bad_line_policy;

/* Applies one source's entries. A bad entry changes no key. `folder` is where relative paths start, or NULL
 * if relative paths are not allowed. */
tn_status config_apply(config *loaded, ini_entry *entries, const char *folder, bad_line_policy policy,
                       const logger *log);

/* Sorts the backends. Warns of a backend without a library, and of a rule that names an unknown backend. */
void config_finish(config *loaded, const logger *log);

/* An empty path turns recording off. A relative path starts at `folder`, or at the current folder if that is
 * NULL. */
tn_status set_record(config *loaded, const char *path, const char *folder);

/* `what` names the key or variable. */
tn_status set_fallback(config *loaded, const char *value, const char *what, const char *origin);
tn_status set_precision(precision_key *key, const char *value, const char *what, const char *origin);

tn_status parse_verify(const char *value, const char *what, verify_mode *mode);
tn_status parse_threads(const char *value, const char *what, int32_t *threads);

/* The index of a backend, in any letter case, or -1. */
int config_find(const config *loaded, const char *name);

/* Whether a section's `only` key admits a call. */
bool section_takes(const backend_section *section, const char *op, tn_dtype dtype);

/* Takes the next name from a list such as "a, b". Returns false at its end. */
bool next_name(const char **list, text *name);

enum { ANY_INDEX = -1, MAX_DEVICE_INDEX = 63 };

/* Cuts the index of a device off a name such as "acme:1". Returns ANY_INDEX, and cuts nothing, unless the
 * name ends in a colon and a number. */
int32_t cut_device_index(text *name);

#endif

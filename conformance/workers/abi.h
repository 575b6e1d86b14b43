/* Checking a plugin file itself: its exports, its entry point and its tables. */
#ifndef CONFORMANCE_WORKERS_ABI_H
#define CONFORMANCE_WORKERS_ABI_H

#include <tenon/plugin.h>

#include "conformance/compare/judge.h"

/* A plugin's table in today's struct. It is all zeros unless the core has opened the file, and found one. */
tn_plugin table_of_plugin(const char *path);

/* Whether an operator's name is one that only this backend may define. */
bool has_prefix_of(const char *backend, const char *op);

/* For a backend that has loaded from `path`. */
void check_abi(tn_context *context, const char *backend, const char *path, verdict *result);

#endif

/* Checking a plugin file itself: its exports, its entry point and its tables. */
#ifndef CONFORMANCE_WORKERS_ABI_H
#define CONFORMANCE_WORKERS_ABI_H

#include <tenon/plugin.h>

#include "conformance/compare/compare.h"

/* A plugin's table, copied into this release's struct. It is all zeros unless the core has opened the file
 * and found a table. */
tn_plugin table_of_plugin(const char *path);

/* Whether an operator's name starts with "BACKEND.", so that only this backend may define it. */
bool has_prefix_of(const char *backend, const char *op);

/* For a backend that has loaded from `path`. */
void check_abi(tn_context *context, const char *backend, const char *path, verdict *result);

#endif

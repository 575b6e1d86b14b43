#include "catalog.h"

#include <string.h>

#include "shipped.h"

tn_status catalog_find(registry *all, const char *name, const op_type **found) {
    (void)all;
    return require_shipped_op(name, found);
}

static bool is_kernel_for(const tn_kernel *kernel, const op_type *op, tn_dtype dtype) {
    return strcmp(kernel->op, op->schema.name) == 0 && kernel->version <= op->schema.version &&
           dtype_in(dtype, kernel->dtypes);
}

const tn_kernel *catalog_next_kernel(const backend *loaded, const op_type *op, tn_dtype dtype,
                                     uint32_t *cursor) {
    while (*cursor < loaded->kernel_count) {
        const tn_kernel *kernel = &loaded->kernels[(*cursor)++];
        if (is_kernel_for(kernel, op, dtype))
            return kernel;
    }
    return NULL;
}

static void note_later_kernels(backend *loaded) {
    for (uint32_t i = 0; i < loaded->kernel_count; i++) {
        const tn_kernel *kernel = &loaded->kernels[i];
        const op_type *op = shipped_op(kernel->op);
        if (!op || kernel->version > op->schema.version)
            backend_log(loaded, TN_LOG_INFO, "%s: skipping %s version %u, which this core does not know",
                        backend_name(loaded), kernel->op, kernel->version);
    }
}

tn_status catalog_admit_backend(backend *loaded) {
    note_later_kernels(loaded);
    return TN_OK;
}

/* What stands before the last dot. It is empty if there is none. */
static text prefix_of(const char *name) {
    text prefix = {""};
    const char *dot = strrchr(name, '.');
    if (dot)
        text_append(&prefix, "%.*s", (int)(dot - name), name);
    return prefix;
}

static void check_rule(const prefer_rule *rule, const logger *log) {
    if (!rule->op || shipped_op(rule->op))
        return;
    text prefix = prefix_of(rule->op);
    if (shipped_op(prefix.chars) || strcmp(prefix.chars, "*") == 0)
        log_message(log, TN_LOG_WARN, "%s: unknown dtype '%s'; the rule is ignored", rule->origin,
                    strrchr(rule->op, '.') + 1);
    else
        log_message(log, TN_LOG_WARN, "%s: unknown operator '%s'; the rule is ignored", rule->origin,
                    rule->op);
}

void catalog_check_rules(const config *loaded, const logger *log) {
    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next)
        check_rule(rule, log);
}

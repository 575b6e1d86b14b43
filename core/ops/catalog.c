#include "catalog.h"

#include <string.h>

#include "shipped.h"
#include "vendor/admit.h"

/* What stands before the first dot, or an empty text if the name has no dot. */
static text vendor_of(const char *name) {
    text vendor = {""};
    const char *dot = strchr(name, '.');
    if (dot)
        text_append(&vendor, "%.*s", (int)(dot - name), name);
    return vendor;
}

static tn_status not_defined_by(const backend *definer, const char *name) {
    text known = {""};
    const char *problem = NULL;
    for (const vendor_op *op = definer->operators; op < definer->operators + definer->operator_count; op++) {
        if (op->problem)
            problem = op->problem;
        else
            text_append_item(&known, op->type.schema.name);
    }

    if (known.chars[0])
        return invalid("unknown operator '%.100s'; backend %s defines %s", name, backend_name(definer),
                       known.chars);
    if (problem)
        return invalid("unknown operator '%.100s'; %s", name, problem);
    return invalid("unknown operator '%.100s'; backend %s defines none", name, backend_name(definer));
}

static tn_status find_vendor_op(registry *all, const char *name, const op_type **found) {
    text vendor = vendor_of(name);
    backend *definer = registry_find(all, vendor.chars);
    if (!definer && shipped_op(vendor.chars))
        return require_shipped_op(name, found);
    if (!definer)
        return invalid("unknown operator '%.100s'; it would be defined by a backend named '%.64s', and the "
                       "configuration has none",
                       name, vendor.chars);

    tn_status status = backend_load(definer);
    if (status != TN_OK)
        return fail(status, "operator '%.100s' needs backend %s, which is unavailable: %s", name,
                    backend_name(definer), tn_last_error());

    const vendor_op *op = find_definition(definer, name);
    if (!op)
        return not_defined_by(definer, name);
    if (op->problem)
        return fail(TN_UNAVAILABLE, "%s", op->problem);
    *found = &op->type;
    return TN_OK;
}

static bool is_vendors_name(const char *name) {
    return name && strchr(name, '.');
}

tn_status catalog_find(registry *all, const char *name, const op_type **found) {
    *found = name ? shipped_op(name) : NULL;
    if (*found)
        return TN_OK;
    if (is_vendors_name(name))
        return find_vendor_op(all, name, found);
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

    /* After its listed kernels, the reference backend offers a vendor's reference, once. */
    bool hosts_reference = op->definer && loaded->table.flags & TN_PLUGIN_REFERENCE;
    if (!hosts_reference || *cursor > loaded->kernel_count)
        return NULL;
    ++*cursor;
    return &as_vendor_op(op)->reference_kernel;
}

static void note_later_kernels(backend *loaded) {
    for (uint32_t i = 0; i < loaded->kernel_count; i++) {
        const tn_kernel *kernel = &loaded->kernels[i];
        const op_type *op = shipped_op(kernel->op);
        if (is_vendors_name(kernel->op))
            continue; /* To find a vendor's operator, another backend might have to load. */
        if (!op || kernel->version > op->schema.version)
            backend_log(loaded, TN_LOG_INFO, "%s: skipping %s version %u, which this core does not know",
                        backend_name(loaded), kernel->op, kernel->version);
    }
}

/* What stands before the last dot, or an empty text if the name has no dot. */
static text without_last_part(const char *name) {
    text start = {""};
    const char *dot = strrchr(name, '.');
    if (dot)
        text_append(&start, "%.*s", (int)(dot - name), name);
    return start;
}

static text ignored_rule(const prefer_rule *rule, bool starts_with_operator) {
    text warning = {""};
    if (starts_with_operator)
        text_append(&warning, "%s: unknown dtype '%s'; the rule is ignored", rule->origin,
                    strrchr(rule->op, '.') + 1);
    else
        text_append(&warning, "%s: unknown operator '%s'; the rule is ignored", rule->origin, rule->op);
    return warning;
}

static void check_rules_with_prefix(backend *loaded) {
    for (const prefer_rule *rule = loaded->services->config->rules; rule; rule = rule->next) {
        if (!rule->op || strcmp(vendor_of(rule->op).chars, backend_name(loaded)) != 0 ||
            find_definition(loaded, rule->op))
            continue;
        bool starts_with_operator = find_definition(loaded, without_last_part(rule->op).chars);
        backend_log(loaded, TN_LOG_WARN, "%s", ignored_rule(rule, starts_with_operator).chars);
    }
}

tn_status catalog_admit_backend(backend *loaded) {
    TRY(admit_operators(loaded));
    note_later_kernels(loaded);
    check_rules_with_prefix(loaded);
    return TN_OK;
}

static void check_only(const config *loaded, const backend_section *section, const logger *log) {
    for (const call_name *name = section->only; name; name = name->next) {
        bool may_be_a_vendors = config_find(loaded, vendor_of(name->op).chars) >= 0;
        if (strcmp(name->op, "*") != 0 && !shipped_op(name->op) && !may_be_a_vendors)
            log_message(log, TN_LOG_WARN, "%s: only has '%s', which is no operator, with or without a dtype",
                        section->only_origin, name->op);
    }
}

void catalog_check_rules(const config *loaded, const logger *log) {
    for (uint32_t i = 0; i < loaded->backend_count; i++)
        check_only(loaded, &loaded->backends[i], log);

    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next) {
        if (!rule->op || shipped_op(rule->op) || config_find(loaded, vendor_of(rule->op).chars) >= 0)
            continue;
        text start = without_last_part(rule->op);
        bool starts_with_operator = shipped_op(start.chars) || strcmp(start.chars, "*") == 0;
        log_message(log, TN_LOG_WARN, "%s", ignored_rule(rule, starts_with_operator).chars);
    }
}

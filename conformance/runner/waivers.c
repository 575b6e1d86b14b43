#include "waivers.h"

#include <strings.h>

void collect_waivers(known_failures *known, backend_results *tested) {
    for (known_failure *entry = known->entries; entry < known->entries + known->count; entry++) {
        if (entry->failed)
            add_line(&tested->waivers,
                     format("%s:%d: %s, for %" PRId64 " failure%s", known->path, entry->line, entry->pattern,
                            entry->failed, entry->failed == 1 ? "" : "s"));
        else if (entry->passed)
            add_line(&tested->unexpected_passes,
                     format("%s:%d: %s", known->path, entry->line, entry->pattern));
        entry->passed = entry->failed = 0;
    }
}

static bool is_for_op(const char *pattern, const char *op) {
    size_t length = strlen(op);
    return strncasecmp(pattern, op, length) == 0 && strchr("./", pattern[length]);
}

/* Finds a likely typing mistake: a pattern that spells out an operator of a tested vendor, where the vendor
 * has no such operator. */
static bool names_no_operator(const backend_results *tested, const char *pattern) {
    size_t vendor = strcspn(pattern, "."), spelt = strcspn(pattern, "*?[");
    if (!pattern[vendor] || spelt < vendor + 1 + strcspn(pattern + vendor + 1, "./"))
        return false;

    bool has_vendor = false;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (is_for_op(pattern, each->op))
            return false;
        has_vendor |= strncasecmp(pattern, each->op, vendor + 1) == 0;
    }
    return has_vendor;
}

void check_patterns(const known_failures *known, const backend_results *tested) {
    for (const known_failure *entry = known->entries; entry < known->entries + known->count; entry++)
        if (names_no_operator(tested, entry->pattern))
            complain("warning: %s:%d: %s names no operator that %s has", known->path, entry->line,
                     entry->pattern, tested->target);
}

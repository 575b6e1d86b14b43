#include "waivers.h"

void collect_waivers(known_failures *known, bool is_whole_run, backend_results *tested) {
    for (known_failure *entry = known->entries; entry < known->entries + known->count; entry++) {
        if (entry->failed)
            add_line(&tested->waivers,
                     format("%s:%d: %s, for %" PRId64 " failure%s", known->path, entry->line, entry->pattern,
                            entry->failed, entry->failed == 1 ? "" : "s"));
        else if (entry->passed)
            add_line(&tested->unexpected_passes,
                     format("%s:%d: %s", known->path, entry->line, entry->pattern));
        else if (is_whole_run)
            complain("warning: %s:%d: %s matches no case that %s has run", known->path, entry->line,
                     entry->pattern, tested->target);
        entry->passed = entry->failed = 0;
    }
}

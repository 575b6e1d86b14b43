#include "../cli/escape.h"
#include "results.h"

static void print_counts(FILE *to, counts of, double seconds) {
    fprintf(to,
            ", \"passed\": %" PRId64 ", \"failed\": %" PRId64 ", \"refused\": %" PRId64
            ", \"skipped\": %" PRId64 ", \"known_failures\": %" PRId64 ", \"seconds\": %.3f",
            of.passed, of.failed, of.refused, of.skipped, of.known, seconds);
}

static void print_member(FILE *to, const char *label, const char *text) {
    put_json_member(to, ", ", label, text);
}

static void print_group(FILE *to, const group *each) {
    put_json_member(to, "{", "op", each->op);
    print_member(to, "dtype", tn_dtype_name(each->dtype));
    print_counts(to, each->counts, each->seconds);
    fputs(", \"reasons\": [", to);
    for (const reason *why = each->reasons; why < each->reasons + MAX_REASONS && why->count; why++) {
        put_json_member(to, why == each->reasons ? "{" : ", {", "outcome",
                        why->outcome == REFUSED ? "refused" : "skipped");
        print_member(to, "reason", why->text);
        fprintf(to, ", \"count\": %" PRId64 "}", why->count);
    }
    fputs("], \"failures\": [", to);
    for (const finding *found = each->findings; found; found = found->next) {
        put_json_member(to, found == each->findings ? "{" : ", {", "name", found->name);
        finding_lines(to, found, print_member);
        fputc('}', to);
    }
    fputs("]}", to);
}

static void print_backend(FILE *to, const backend_results *one) {
    put_json_member(to, "{", "name", one->target);
    print_member(to, "status", backend_status(one));
    print_member(to, "unavailable", one->greeting.available ? NULL : one->greeting.problem);
    print_member(to, "version", one->greeting.version);
    print_member(to, "device", one->greeting.device);
    print_member(to, "isa", one->greeting.isa);
    print_member(to, "file", one->greeting.file);
    print_counts(to, backend_counts(one), one->seconds);
    fputs(", \"unexpected_passes\": [", to);
    for (int i = 0; i < one->unexpected_count; i++) {
        fputs(i ? ", " : "", to);
        put_json(to, one->unexpected_passes[i]);
    }
    fputs("], \"groups\": [", to);
    for (int i = 0; i < one->group_count; i++) {
        fputs(i ? ",\n    " : "\n    ", to);
        print_group(to, &one->groups[i]);
    }
    fputs("]}", to);
}

/* The seed is a string, since JSON readers lose the low bits of large numbers. */
void report_json(FILE *to, const results *all) {
    fprintf(to,
            "{\"ok\": %s, \"tenon\": \"%s\", \"tier\": \"%s\", \"seed\": \"%" PRIu64 "\", \"backends\": [",
            results_pass(all) ? "true" : "false", tn_version(), all->full ? "full" : "quick", all->seed);
    for (int i = 0; i < all->backend_count; i++) {
        fputs(i ? ",\n  " : "\n  ", to);
        print_backend(to, &all->backends[i]);
    }
    fputs("\n]}\n", to);
}

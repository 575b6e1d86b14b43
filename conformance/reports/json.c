/* The JSON report. */
#include "conformance/io/escape.h"
#include "conformance/runner/results.h"

static void print_counts(FILE *stream, counts tally, double seconds) {
    fprintf(stream,
            ", \"passed\": %" PRId64 ", \"failed\": %" PRId64 ", \"refused\": %" PRId64
            ", \"skipped\": %" PRId64 ", \"known_failures\": %" PRId64 ", \"seconds\": %.3f",
            tally.passed, tally.failed, tally.refused, tally.skipped, tally.known, seconds);
}

static void print_member(FILE *stream, const char *label, const char *text) {
    put_json_member(stream, ", ", label, text);
}

static void print_group(FILE *stream, const group *each) {
    put_json_member(stream, "{", "op", each->op);
    print_member(stream, "dtype", tn_dtype_name(each->dtype));
    fprintf(stream, ", \"on_reference\": %s", json_bool(each->on_reference));
    print_counts(stream, each->counts, each->seconds);

    fputs(", \"reasons\": [", stream);
    for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count; cause++) {
        put_json_member(stream, cause == each->reasons ? "{" : ", {", "outcome", reason_word(cause));
        print_member(stream, "reason", cause->text);
        fprintf(stream, ", \"count\": %" PRId64 "}", cause->count);
    }

    fputs("], \"failures\": [", stream);
    for (const finding *found = each->findings; found; found = found->next) {
        put_json_member(stream, found == each->findings ? "{" : ", {", "name", found->name);
        finding_lines(stream, found, print_member);
        fputc('}', stream);
    }
    fputs("]}", stream);
}

static void print_backend(FILE *stream, const backend_results *tested) {
    put_json_member(stream, "{", "name", tested->target);
    print_member(stream, "status", backend_status(tested));
    print_member(stream, "unavailable", tested->info.available ? NULL : tested->info.problem);
    print_member(stream, "version", tested->info.version);
    print_member(stream, "device", tested->info.device);
    print_member(stream, "isa", tested->info.isa);
    print_member(stream, "file", tested->info.file);
    print_counts(stream, backend_counts(tested), tested->seconds);

    fputs(", \"unexpected_passes\": [", stream);
    for (int i = 0; i < tested->unexpected_count; i++) {
        fputs(i ? ", " : "", stream);
        put_json(stream, tested->unexpected_passes[i]);
    }

    fputs("], \"groups\": [", stream);
    for (int i = 0; i < tested->group_count; i++) {
        fputs(i ? ",\n    " : "\n    ", stream);
        print_group(stream, &tested->groups[i]);
    }
    fputs("]}", stream);
}

/* The seed is a string, since JSON readers lose the low bits of large numbers. */
void report_json(FILE *stream, const results *all) {
    fprintf(stream,
            "{\"ok\": %s, \"tenon\": \"%s\", \"tier\": \"%s\", \"seed\": \"%" PRIu64 "\", \"backends\": [",
            results_pass(all) ? "true" : "false", tn_version(), all->full ? "full" : "quick", all->seed);
    for (int i = 0; i < all->backend_count; i++) {
        fputs(i ? ",\n  " : "\n  ", stream);
        print_backend(stream, &all->backends[i]);
    }
    fputs("\n]}\n", stream);
}

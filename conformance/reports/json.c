/* The JSON report. */
#include "conformance/io/escape.h"
#include "facts.h"

static void print_counts(FILE *stream, counts tally, double seconds) {
    fprintf(stream,
            ", \"passed\": %" PRId64 ", \"failed\": %" PRId64 ", \"refused\": %" PRId64
            ", \"skipped\": %" PRId64 ", \"known_failures\": %" PRId64 ", \"seconds\": %.3f",
            tally.passed, tally.failed, tally.refused, tally.skipped, tally.known, seconds);
}

static void print_member(FILE *stream, const char *label, const char *text) {
    put_json_member(stream, ", ", label, text);
}

static void print_list(FILE *stream, const char *label, const line_list *list) {
    fprintf(stream, ", \"%s\": [", label);
    for (int i = 0; i < list->count; i++) {
        fputs(i ? ", " : "", stream);
        put_json(stream, list->lines[i]);
    }
    fputc(']', stream);
}

/* JSON has no infinity, which is the share of a wrong value that must be exact. */
static void print_precision(FILE *stream, const group *each) {
    fprintf(stream, ", \"worst_error_share\": %.4g, \"reduced_only\": %" PRId64 ", \"precision\": {",
            fmin(each->worst_share, 1e300), each->reduced_only);
    for (size_t i = 0; i < COUNT_OF(precision_flags); i++)
        fprintf(stream, "\"%s\": %s, ", precision_flags[i].name,
                json_bool(each->declared.flags & precision_flags[i].flag));
    fprintf(stream, "\"operand_bits\": %d, \"function_error\": %s}", each->declared.operand_bits,
            value_words(tn_f64(each->declared.function_error)).text);
}

static void print_options(FILE *stream, const target_info *about) {
    fputs(", \"options\": [", stream);
    for (const char *option = about->options; *option; option += strlen(option) + 1) {
        fputs(option == about->options ? "" : ", ", stream);
        put_json(stream, option);
    }
    fputc(']', stream);
}

static void print_comparison(FILE *stream, const comparison *changes) {
    if (!changes->baseline)
        return;
    put_json_member(stream, ", \"baseline\": {", "name", changes->baseline);
    print_list(stream, "worse", &changes->worse);
    print_list(stream, "better", &changes->better);
    fputc('}', stream);
}

static void print_group(FILE *stream, const group *each) {
    put_json_member(stream, "{", "op", each->op);
    print_member(stream, "dtype", tn_dtype_name(each->dtype));
    fprintf(stream, ", \"on_reference\": %s", json_bool(each->on_reference));
    print_counts(stream, each->counts, each->seconds);
    fprintf(stream, ", \"depth\": %d", each->depth);
    print_precision(stream, each);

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

static void print_backend(FILE *stream, const results *all, const backend_results *tested) {
    put_json_member(stream, "{", "name", tested->target);
    print_member(stream, "status", status_words(backend_status(all, tested)));
    print_member(stream, "unavailable", tested->info.available ? NULL : tested->info.problem);
    print_member(stream, "version", tested->info.version);
    print_member(stream, "device", tested->info.device);
    print_member(stream, "isa", tested->info.isa);
    print_member(stream, "file", tested->info.file);
    print_member(stream, "sha256", tested->sha256);
    print_options(stream, &tested->info);
    print_counts(stream, backend_counts(tested), tested->seconds);
    print_list(stream, "waivers", &tested->waivers);
    print_list(stream, "unexpected_passes", &tested->unexpected_passes);
    print_comparison(stream, &tested->comparison);

    fputs(", \"groups\": [", stream);
    for (int i = 0; i < tested->group_count; i++) {
        fputs(i ? ",\n    " : "\n    ", stream);
        print_group(stream, &tested->groups[i]);
    }
    fputs("]}", stream);
}

/* The seed is a string, since JSON readers lose the low bits of large numbers. */
void report_json(FILE *stream, const results *all) {
    run_status status = overall_status(all);
    fprintf(stream,
            "{\"ok\": %s, \"status\": \"%s\", \"tenon\": \"%s\", \"tier\": \"%s\", \"seed\": \"%" PRIu64 "\"",
            json_bool(is_pass(status)), status_words(status), tn_version(),
            all->options->full ? "full" : "quick", all->options->seed);
    print_member(stream, "date", date_words(all->started).text);
    print_member(stream, "machine", machine_words().text);
    print_list(stream, "filters", &all->filters);

    fputs(", \"backends\": [", stream);
    for (int i = 0; i < all->backend_count; i++) {
        fputs(i ? ",\n  " : "\n  ", stream);
        print_backend(stream, all, &all->backends[i]);
    }
    fputs("\n]}\n", stream);
}

/* The JUnit report: a test suite for each backend, with a test case for each operator and dtype. */
#include "conformance/io/escape.h"
#include "conformance/io/whole_file.h"
#include "conformance/runner/results.h"

static void print_line(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "%s: ", label);
    put_markup(stream, text);
    fputc('\n', stream);
}

static void open_case(FILE *stream, const backend_results *tested, const char *name, double seconds) {
    fputs("  <testcase classname=\"", stream);
    put_markup(stream, tested->target);
    fprintf(stream, "\" name=\"%s\" time=\"%.3f\">", name, seconds);
}

static void open_outcome(FILE *stream, const char *tag, const char *message) {
    fprintf(stream, "<%s message=\"", tag);
    put_markup(stream, message);
    fputs("\">", stream);
}

static bool is_skipped(const group *each) {
    return !each->counts.failed && (!each->reached || each->counts.known);
}

static void print_group(FILE *stream, const backend_results *tested, const group *each) {
    open_case(stream, tested, name_of(each).text, each->seconds);
    if (each->findings) {
        open_outcome(stream, "failure", each->findings->verdict.message);
        for (const finding *found = each->findings; found; found = found->next)
            finding_lines(stream, found, print_line);
        fputs("</failure>", stream);
    } else if (is_skipped(each)) {
        open_outcome(stream, "skipped", each->counts.known ? "known failure" : each->reasons[0].text);
        fputs("</skipped>", stream);
    }

    fprintf(stream,
            "<system-out>%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped\n",
            each->counts.passed, each->counts.failed, each->counts.refused, each->counts.skipped);
    for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count; cause++)
        print_line(stream, reason_word(cause), cause->text);
    fputs("</system-out></testcase>\n", stream);
}

static void print_backend(FILE *stream, const backend_results *tested) {
    const char *status = backend_status(tested);

    /* A backend that ran nothing gets one test case that says so. */
    bool idle = !backend_counts(tested).failed && strcmp(status, "passed") != 0;
    bool idle_fails = idle && strcmp(status, "failed") == 0;
    int failures = idle_fails, skipped = idle && !idle_fails;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        failures += each->findings != NULL;
        skipped += is_skipped(each);
    }

    fputs(" <testsuite name=\"", stream);
    put_markup(stream, tested->target);
    fprintf(stream, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n",
            tested->group_count + idle, failures, skipped, tested->seconds);

    if (idle) {
        open_case(stream, tested, "available", 0);
        open_outcome(stream, idle_fails ? "failure" : "skipped",
                     tested->info.available ? "no case ran" : tested->info.problem);
        fprintf(stream, "</%s></testcase>\n", idle_fails ? "failure" : "skipped");
    }

    for (int i = 0; i < tested->group_count; i++)
        print_group(stream, tested, &tested->groups[i]);

    fputs("  <system-out>", stream);
    for (int i = 0; i < tested->unexpected_count; i++)
        print_line(stream, "unexpected pass", tested->unexpected_passes[i]);
    fputs("</system-out>\n </testsuite>\n", stream);
}

static const char head[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenon conform\">\n";

static bool is_junit_report(const char *content) {
    return strncmp(content, head, strlen(head)) == 0;
}

const file_kind junit_report = {.name = "a JUnit report of tenon conform", .recognises = is_junit_report};

void report_junit(FILE *stream, const results *all) {
    fputs(head, stream);
    for (int i = 0; i < all->backend_count; i++)
        print_backend(stream, &all->backends[i]);
    fputs("</testsuites>\n", stream);
}

/* The JUnit report: a test suite for each backend, with a test case for each operator and dtype. */
#include "conformance/io/escape.h"
#include "conformance/io/whole_file.h"
#include "facts.h"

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
    fputs("worst error: ", stream);
    put_markup(stream, share_words(each->worst_share).text);
    fprintf(stream, " of its bound\ndeclares: %s\n", precision_words(&each->declared).text);
    for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count; cause++)
        print_line(stream, reason_word(cause), cause->text);
    fputs("</system-out></testcase>\n", stream);
}

static void print_property(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "   <property name=\"%s\" value=\"", label);
    put_markup(stream, text);
    fputs("\"/>\n", stream);
}

/* A test case that stands for the run as a whole. */
typedef struct caveat {
    const char *name, *tag, *message;
    const line_list *lines; /* Optional. */
} caveat;

enum { MAX_CAVEATS = 3 };

/* A backend that ran nothing, ran only a part of the suite, or has regressed, gets a test case that says so.
 */
static int list_caveats(const results *all, const backend_results *tested, caveat caveats[MAX_CAVEATS]) {
    run_status status = backend_status(all, tested);
    int count = 0;
    if (status == NOTHING_RAN || (status == RUN_FAILED && !backend_counts(tested).failed))
        caveats[count++] = (caveat){"available", status == RUN_FAILED ? "failure" : "skipped",
                                    tested->info.available ? "no case ran" : tested->info.problem, NULL};
    if (all->filters.count > 0 && tested->info.available)
        caveats[count++] = (caveat){"whole suite", "skipped", "filters leave cases out", &all->filters};
    else if (has_unchecked_cases(tested) && status != RUN_FAILED)
        caveats[count++] = (caveat){"whole suite", "skipped", "some cases were skipped", NULL};
    if (tested->comparison.worse.count > 0)
        caveats[count++] =
            (caveat){"baseline", "failure", "worse than the baseline", &tested->comparison.worse};
    return count;
}

static void print_caveat(FILE *stream, const backend_results *tested, const caveat *shown) {
    open_case(stream, tested, shown->name, 0);
    open_outcome(stream, shown->tag, shown->message);
    for (int i = 0; shown->lines && i < shown->lines->count; i++)
        print_line(stream, shown->name, shown->lines->lines[i]);
    fprintf(stream, "</%s></testcase>\n", shown->tag);
}

static void print_backend(FILE *stream, const results *all, const backend_results *tested) {
    caveat caveats[MAX_CAVEATS];
    int caveat_count = list_caveats(all, tested, caveats), failures = 0;
    for (int i = 0; i < caveat_count; i++)
        failures += strcmp(caveats[i].tag, "failure") == 0;
    int skipped = caveat_count - failures;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        failures += each->findings != NULL;
        skipped += is_skipped(each);
    }

    fputs(" <testsuite name=\"", stream);
    put_markup(stream, tested->target);
    fprintf(stream,
            "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n  <properties>\n",
            tested->group_count + caveat_count, failures, skipped, tested->seconds);
    print_property(stream, "status", status_words(backend_status(all, tested)));
    fact_lines(stream, all, tested, print_property);
    fputs("  </properties>\n", stream);

    for (int i = 0; i < caveat_count; i++)
        print_caveat(stream, tested, &caveats[i]);
    for (int i = 0; i < tested->group_count; i++)
        print_group(stream, tested, &tested->groups[i]);

    fputs("  <system-out>", stream);
    for (int i = 0; i < tested->unexpected_passes.count; i++)
        print_line(stream, "unexpected pass", tested->unexpected_passes.lines[i]);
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
        print_backend(stream, all, &all->backends[i]);
    fputs("</testsuites>\n", stream);
}

/* A test suite for each backend, with a test case for each operator and dtype. */
#include "../cli/escape.h"
#include "results.h"

static void print_line(FILE *to, const char *label, const char *text) {
    fprintf(to, "%s: ", label);
    put_markup(to, text);
    fputc('\n', to);
}

static void open_case(FILE *to, const backend_results *one, const char *name, double seconds) {
    fputs("  <testcase classname=\"", to);
    put_markup(to, one->target);
    fprintf(to, "\" name=\"%s\" time=\"%.3f\">", name, seconds);
}

static void open_outcome(FILE *to, const char *tag, const char *message) {
    fprintf(to, "<%s message=\"", tag);
    put_markup(to, message);
    fputs("\">", to);
}

static bool is_skipped(const group *each) {
    return !each->counts.failed && (!each->reached || each->counts.known);
}

static void print_group(FILE *to, const backend_results *one, const group *each) {
    open_case(to, one, name_of(each).text, each->seconds);
    if (each->findings) {
        open_outcome(to, "failure", each->findings->verdict.message);
        for (const finding *found = each->findings; found; found = found->next)
            finding_lines(to, found, print_line);
        fputs("</failure>", to);
    } else if (is_skipped(each)) {
        open_outcome(to, "skipped", each->counts.known ? "known failure" : each->reasons[0].text);
        fputs("</skipped>", to);
    }
    fprintf(to,
            "<system-out>%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped\n",
            each->counts.passed, each->counts.failed, each->counts.refused, each->counts.skipped);
    for (const reason *why = each->reasons; why < each->reasons + MAX_REASONS && why->count; why++)
        print_line(to, why->outcome == REFUSED ? "refused" : "skipped", why->text);
    fputs("</system-out></testcase>\n", to);
}

static void print_backend(FILE *to, const backend_results *one) {
    const char *status = backend_status(one);
    bool idle = !backend_counts(one).failed && strcmp(status, "passed") != 0,
         idle_fails = idle && strcmp(status, "failed") == 0;
    int failures = idle_fails, skipped = idle && !idle_fails;
    for (const group *each = one->groups; each < one->groups + one->group_count; each++) {
        failures += each->findings != NULL;
        skipped += is_skipped(each);
    }
    fputs(" <testsuite name=\"", to);
    put_markup(to, one->target);
    fprintf(to, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n",
            one->group_count + idle, failures, skipped, one->seconds);
    if (idle) {
        open_case(to, one, "available", 0);
        open_outcome(to, idle_fails ? "failure" : "skipped",
                     one->greeting.available ? "no case ran" : one->greeting.problem);
        fprintf(to, "</%s></testcase>\n", idle_fails ? "failure" : "skipped");
    }
    for (int i = 0; i < one->group_count; i++)
        print_group(to, one, &one->groups[i]);
    fputs("  <system-out>", to);
    for (int i = 0; i < one->unexpected_count; i++)
        print_line(to, "unexpected pass", one->unexpected_passes[i]);
    fputs("</system-out>\n </testsuite>\n", to);
}

void report_junit(FILE *to, const results *all) {
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenon conform\">\n", to);
    for (int i = 0; i < all->backend_count; i++)
        print_backend(to, &all->backends[i]);
    fputs("</testsuites>\n", to);
}

/* The text report: a table of operators and dtypes, and then each failure. */
#include "conformance/io/escape.h"
#include "conformance/runner/results.h"

static void print_cell(FILE *stream, const group *cell) {
    char text[32] = ".";
    if (cell && cell->counts.failed)
        snprintf(text, sizeof text, "FAIL");
    else if (cell && cell->on_reference)
        snprintf(text, sizeof text, "(%" PRId64 ")", cell->counts.passed);
    else if (cell)
        snprintf(text, sizeof text, "%" PRId64 "%s%s", cell->counts.passed, cell->counts.refused ? "r" : "",
                 cell->counts.known ? "k" : "");
    fprintf(stream, "%7s", text);
}

static int op_column_width(const backend_results *tested) {
    size_t width = 18;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (strlen(each->op) > width)
            width = strlen(each->op);
    return (int)width;
}

static bool any_on_reference(const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->on_reference)
            return true;
    return false;
}

static void print_table(FILE *stream, const backend_results *tested) {
    int width = op_column_width(tested);
    fprintf(stream, "%*s", width, "");
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        fprintf(stream, "%7s", tn_dtype_name(*dtype));

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        fprintf(stream, "\n%-*s", width, each->op);
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            print_cell(stream, find_group(tested, each->op, *dtype));
    }

    fputs("\nCases passed. r: some were refused. k: some are known failures. '.': not claimed, or filtered "
          "out.\n",
          stream);
    if (any_on_reference(tested))
        fputs("(N): it has no kernel, so the cases ran on the reference in its definition.\n", stream);
    if (tested->info.note[0])
        fprintf(stream, "%s\n", tested->info.note);
}

static void print_line(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "  %-10s", label);
    put_plain(stream, text);
    fputc('\n', stream);
}

static void print_details(FILE *stream, const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count;
             cause++) {
            fprintf(stream, "%s %s, %" PRId64 ": ", reason_word(cause), name_of(each).text, cause->count);
            put_plain(stream, cause->text);
            fputc('\n', stream);
        }

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const finding *found = each->findings; found; found = found->next) {
            fprintf(stream, "\nFAIL %s\n", found->name);
            finding_lines(stream, found, print_line);
        }

    for (int i = 0; i < tested->unexpected_count; i++) {
        fputs("UNEXPECTED PASS ", stream);
        put_plain(stream, tested->unexpected_passes[i]);
        fputc('\n', stream);
    }
}

void report_text(FILE *stream, const backend_results *tested) {
    const target_info *about = &tested->info;
    char heading[PATH_MAX + 2048] = "";
    APPEND(heading, "%s", tested->target);
    if (about->available)
        APPEND(heading, " (version %s, device %s%s%s)", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa);
    else
        APPEND(heading, ": %s, unavailable: %s", backend_status(tested), about->problem);

    put_plain(stream, heading);
    fputs("\n", stream);

    if (about->available) {
        counts sum = backend_counts(tested);
        print_table(stream, tested);
        print_details(stream, tested);
        fputc('\n', stream);
        put_plain(stream, tested->target);
        fprintf(stream,
                ": %" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped, %" PRId64
                " known failures in %.1f s%s\n",
                sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, tested->seconds,
                !sum.failed && strcmp(backend_status(tested), "passed") != 0 ? "; no case ran" : "");
    }

    fputc('\n', stream);
    fflush(stream);
}

/* The text report: what was run, a table of operators and dtypes, the worst errors, and then each failure. */
#include "conformance/io/escape.h"
#include "facts.h"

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
    if (tested->info.note[0]) {
        put_plain(stream, tested->info.note);
        fputc('\n', stream);
    }
}

static void print_line(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "  %-10s", label);
    put_plain(stream, text);
    fputc('\n', stream);
}

/* An operator without any error or declaration is left out. */
static void print_errors(FILE *stream, const backend_results *tested) {
    int rows = 0;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        op_summary op = summarise_op(tested, each);
        words declared = declaration_words(&op);
        if (op.worst->worst_share == 0 && !declared.text[0])
            continue;

        if (rows++ == 0)
            fputs("Worst error as a share of its bound, and declared precision. Other operators have "
                  "neither.\n",
                  stream);
        fprintf(stream, "%-*s%7s", op_column_width(tested), each->op,
                share_words(op.worst->worst_share).text);
        const char *dtype = op.worst->worst_share > 0 ? tn_dtype_name(op.worst->dtype) : "";
        fprintf(stream, " %-*s%s\n", declared.text[0] ? 6 : 0, dtype, declared.text);
    }
}

static void print_list(FILE *stream, const char *word, const line_list *list) {
    for (int i = 0; i < list->count; i++) {
        fprintf(stream, "%s ", word);
        put_plain(stream, list->lines[i]);
        fputc('\n', stream);
    }
}

static void print_comparison(FILE *stream, const comparison *changes) {
    if (!changes->baseline)
        return;
    fputs("\nSince ", stream);
    put_plain(stream, changes->baseline);
    fprintf(stream, ": %s\n", comparison_words(changes).text);
    print_list(stream, "WORSE ", &changes->worse);
    print_list(stream, "better", &changes->better);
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

    print_list(stream, "UNEXPECTED PASS", &tested->unexpected_passes);
}

static void print_totals(FILE *stream, const results *all, const backend_results *tested) {
    counts sum = backend_counts(tested);
    put_plain(stream, tested->target);
    fprintf(stream,
            ": %" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped, %" PRId64
            " known failures in %.1f s",
            sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, tested->seconds);

    run_status status = backend_status(all, tested);
    if (status == NOTHING_RAN || (status == RUN_FAILED && !sum.failed))
        fputs("; no case ran", stream);
    else if (status != PLAIN_PASS && status != RUN_FAILED)
        fprintf(stream, "; %s", status_words(status));
    fputc('\n', stream);
}

void report_text(FILE *stream, const results *all, const backend_results *tested) {
    const target_info *about = &tested->info;
    char heading[PATH_MAX + 2048] = "";
    APPEND(heading, "%s", tested->target);
    if (about->available)
        APPEND(heading, " (version %s, device %s%s%s)", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa);
    else
        APPEND(heading, ": %s, unavailable: %s", status_words(backend_status(all, tested)), about->problem);

    put_plain(stream, heading);
    fputs("\n", stream);

    if (about->available) {
        fact_lines(stream, all, tested, print_line);
        print_table(stream, tested);
        print_errors(stream, tested);
        print_details(stream, tested);
    }
    print_comparison(stream, &tested->comparison);
    if (about->available) {
        fputc('\n', stream);
        print_totals(stream, all, tested);
    }

    fputc('\n', stream);
    fflush(stream);
}

#include "../cli/escape.h"
#include "results.h"

static void print_cell(FILE *to, const group *cell) {
    char text[32] = ".";
    if (cell && cell->counts.failed)
        snprintf(text, sizeof text, "FAIL");
    else if (cell)
        snprintf(text, sizeof text, "%" PRId64 "%s%s", cell->counts.passed, cell->counts.refused ? "r" : "",
                 cell->counts.known ? "k" : "");
    fprintf(to, "%7s", text);
}

static void print_table(FILE *to, const backend_results *one) {
    fprintf(to, "%-18s", "");
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        fprintf(to, "%7s", tn_dtype_name(*dtype));
    for (uint32_t op = 0; tn_schema_at(op); op++) {
        const char *name = tn_schema_at(op)->name;
        if (!find_group(one, name, 0))
            continue;
        fprintf(to, "\n%-18s", name);
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            print_cell(to, find_group(one, name, *dtype));
    }
    fputs("\nCases passed. r: some were refused. k: some are known failures. '.': not claimed, or filtered "
          "out.\n",
          to);
}

static void print_line(FILE *to, const char *label, const char *text) {
    fprintf(to, "  %-10s", label);
    put_plain(to, text);
    fputc('\n', to);
}

static void print_details(FILE *to, const backend_results *one) {
    for (const group *each = one->groups; each < one->groups + one->group_count; each++)
        for (const reason *why = each->reasons; why < each->reasons + MAX_REASONS && why->count; why++) {
            fprintf(to, "%s %s, %" PRId64 ": ", why->outcome == REFUSED ? "refused" : "skipped",
                    name_of(each).text, why->count);
            put_plain(to, why->text);
            fputc('\n', to);
        }
    for (const group *each = one->groups; each < one->groups + one->group_count; each++)
        for (const finding *found = each->findings; found; found = found->next) {
            fprintf(to, "\nFAIL %s\n", found->name);
            finding_lines(to, found, print_line);
        }
    for (int i = 0; i < one->unexpected_count; i++) {
        fputs("UNEXPECTED PASS ", to);
        put_plain(to, one->unexpected_passes[i]);
        fputc('\n', to);
    }
}

void report_text(FILE *to, const backend_results *one) {
    const greeting *about = &one->greeting;
    char heading[PATH_MAX + 2048] = "";
    APPEND(heading, "%s", one->target);
    if (about->available)
        APPEND(heading, " (version %s, device %s%s%s)", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa);
    else
        APPEND(heading, ": %s, unavailable: %s", backend_status(one), about->problem);
    put_plain(to, heading);
    fputs("\n", to);
    if (about->available) {
        counts sum = backend_counts(one);
        print_table(to, one);
        print_details(to, one);
        fputc('\n', to);
        put_plain(to, one->target);
        fprintf(to,
                ": %" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped, %" PRId64
                " known failures in %.1f s%s\n",
                sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, one->seconds,
                !sum.failed && strcmp(backend_status(one), "passed") != 0 ? "; no case ran" : "");
    }
    fputc('\n', to);
    fflush(to);
}

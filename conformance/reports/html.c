/* The HTML report: one page that needs no other file and no script. */
#include "conformance/io/escape.h"
#include "conformance/io/whole_file.h"
#include "conformance/runner/results.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Tenon "
    "conformance</title>\n<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 64rem; "
    "margin: 2rem auto; padding: 0 1rem }\n"
    "h2 { margin: 2rem 0 .25rem; padding-top: 1rem; border-top: 1px solid #d0d7de; overflow-wrap: anywhere "
    "}\n"
    "h3 { font-size: 1rem; margin: 0 0 .5rem } p { margin: .4rem 0; overflow-wrap: anywhere } .quiet, dt { "
    "color: #57606a }\n"
    ".scroll { overflow-x: auto } table { border-collapse: collapse; margin: .75rem 0; font-variant-numeric: "
    "tabular-nums }\n"
    "th, td { border: 1px solid #d0d7de; padding: .2rem .55rem; text-align: right; white-space: nowrap } "
    "th[scope=row] { text-align: left }\n"
    ".passed { background: #dafbe1 } .failed { background: #ffd8d3 } .skipped { background: #fff1b8 } td a { "
    "color: #a40e26; font-weight: 600 }\n"
    ".badge { font-size: .85rem; padding: .15rem .6rem; border-radius: 1rem; vertical-align: middle }\n"
    "article { border: 1px solid #d0d7de; border-left: 4px solid #cf222e; padding: .75rem 1rem; margin: 1rem "
    "0 }\n"
    "dl { display: grid; grid-template-columns: 5.5rem 1fr; gap: .15rem; margin: 0 }\n"
    "dd { margin: 0; font: 13px/1.65 ui-monospace, monospace; overflow-wrap: anywhere "
    "}\n</style></head><body>\n";

static void print_line(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "<dt>%s</dt><dd>", label);
    put_markup(stream, text);
    fputs("</dd>\n", stream);
}

static void print_cell(FILE *stream, int backend, const group *cell) {
    if (!cell) {
        fputs("<td></td>", stream);
        return;
    }

    counts tally = cell->counts;
    if (tally.failed) {
        fprintf(stream, "<td class=\"failed\"><a href=\"#b%d-%s\">%" PRId64 " failed</a></td>", backend,
                name_of(cell).text, tally.failed);
        return;
    }

    fprintf(stream, "<td class=\"%s\">%" PRId64,
            tally.refused || tally.known || tally.skipped ? "skipped" : "passed", tally.passed);
    if (tally.refused || tally.known || tally.skipped)
        fprintf(stream, " of %" PRId64, tally.passed + tally.refused + tally.known + tally.skipped);
    fputs(cell->on_reference ? " on its reference</td>" : "</td>", stream);
}

static void print_table(FILE *stream, int backend, const backend_results *tested) {
    fputs("<div class=\"scroll\"><table>\n<tr><th scope=\"row\">Cases passed</th>", stream);
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        fprintf(stream, "<th scope=\"col\">%s</th>", tn_dtype_name(*dtype));

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        fprintf(stream, "</tr>\n<tr><th scope=\"row\">%s</th>", each->op);
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            print_cell(stream, backend, find_group(tested, each->op, *dtype));
    }
    fputs("</tr>\n</table></div>\n", stream);
}

static void print_details(FILE *stream, int backend, const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const finding *found = each->findings; found; found = found->next) {
            if (found == each->findings)
                fprintf(stream, "<a id=\"b%d-%s\"></a>", backend, name_of(each).text);
            fprintf(stream, "<article><h3>%s</h3><dl>\n", found->name);
            finding_lines(stream, found, print_line);
            fputs("</dl></article>\n", stream);
        }

    for (int i = 0; i < tested->unexpected_count; i++) {
        fputs("<p><span class=\"badge skipped\">unexpected pass</span> ", stream);
        put_markup(stream, tested->unexpected_passes[i]);
        fputs("</p>\n", stream);
    }

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count;
             cause++) {
            fprintf(stream, "<p class=\"quiet\">%s, %" PRId64 " %s: ", name_of(each).text, cause->count,
                    reason_word(cause));
            put_markup(stream, cause->text);
            fputs("</p>\n", stream);
        }
}

static void print_backend(FILE *stream, int backend, const backend_results *tested) {
    const target_info *about = &tested->info;
    char line[PATH_MAX + 2048] = "";
    if (about->available)
        APPEND(line, "Version %s, device %s%s%s.", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa);
    else
        APPEND(line, "Unavailable: %s", about->problem);

    fputs("<h2>", stream);
    put_markup(stream, tested->target);
    fprintf(stream, " <span class=\"badge %s\">%s</span></h2>\n<p class=\"quiet\">", backend_status(tested),
            backend_status(tested));
    put_markup(stream, line);
    fputs("</p>\n", stream);

    if (!about->available)
        return;
    counts sum = backend_counts(tested);
    fprintf(stream,
            "<p>%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped and %" PRId64
            " known failures, in %.1f s.</p>\n",
            sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, tested->seconds);
    print_table(stream, backend, tested);
    print_details(stream, backend, tested);
}

/* The head is the same in every release, up to its style. */
static bool is_html_report(const char *content) {
    return strncmp(content, head, (size_t)(strstr(head, "<style>") - head)) == 0;
}

const file_kind html_report = {.name = "an HTML report of tenon conform", .recognises = is_html_report};

void report_html(FILE *stream, const results *all) {
    const char *status = results_pass(all) ? "passed" : "failed";
    fprintf(stream,
            "%s<h1>Tenon conformance <span class=\"badge %s\">%s</span></h1>\n<p class=\"quiet\">Tenon %s, "
            "%s tier, seed %" PRIu64 ".</p>\n",
            head, status, status, tn_version(), all->full ? "full" : "quick", all->seed);
    for (int i = 0; i < all->backend_count; i++)
        print_backend(stream, i, &all->backends[i]);
    fputs("</body></html>\n", stream);
}

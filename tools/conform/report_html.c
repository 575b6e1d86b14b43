/* One page that needs no other file and no script. */
#include "../cli/escape.h"
#include "results.h"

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

static void print_line(FILE *to, const char *label, const char *text) {
    fprintf(to, "<dt>%s</dt><dd>", label);
    put_markup(to, text);
    fputs("</dd>\n", to);
}

static void print_cell(FILE *to, int backend, const group *cell) {
    if (!cell) {
        fputs("<td></td>", to);
        return;
    }
    counts of = cell->counts;
    if (of.failed) {
        fprintf(to, "<td class=\"failed\"><a href=\"#b%d-%s\">%" PRId64 " failed</a></td>", backend,
                name_of(cell).text, of.failed);
        return;
    }
    fprintf(to, "<td class=\"%s\">%" PRId64, of.refused || of.known || of.skipped ? "skipped" : "passed",
            of.passed);
    if (of.refused || of.known || of.skipped)
        fprintf(to, " of %" PRId64, of.passed + of.refused + of.known + of.skipped);
    fputs("</td>", to);
}

static void print_table(FILE *to, int backend, const backend_results *one) {
    fputs("<div class=\"scroll\"><table>\n<tr><th scope=\"row\">Cases passed</th>", to);
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        fprintf(to, "<th scope=\"col\">%s</th>", tn_dtype_name(*dtype));
    for (uint32_t op = 0; tn_schema_at(op); op++) {
        const char *name = tn_schema_at(op)->name;
        if (!find_group(one, name, 0))
            continue;
        fprintf(to, "</tr>\n<tr><th scope=\"row\">%s</th>", name);
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            print_cell(to, backend, find_group(one, name, *dtype));
    }
    fputs("</tr>\n</table></div>\n", to);
}

static void print_details(FILE *to, int backend, const backend_results *one) {
    for (const group *each = one->groups; each < one->groups + one->group_count; each++)
        for (const finding *found = each->findings; found; found = found->next) {
            if (found == each->findings)
                fprintf(to, "<a id=\"b%d-%s\"></a>", backend, name_of(each).text);
            fprintf(to, "<article><h3>%s</h3><dl>\n", found->name);
            finding_lines(to, found, print_line);
            fputs("</dl></article>\n", to);
        }
    for (int i = 0; i < one->unexpected_count; i++) {
        fputs("<p><span class=\"badge skipped\">unexpected pass</span> ", to);
        put_markup(to, one->unexpected_passes[i]);
        fputs("</p>\n", to);
    }
    for (const group *each = one->groups; each < one->groups + one->group_count; each++)
        for (const reason *why = each->reasons; why < each->reasons + MAX_REASONS && why->count; why++) {
            fprintf(to, "<p class=\"quiet\">%s, %" PRId64 " %s: ", name_of(each).text, why->count,
                    why->outcome == REFUSED ? "refused" : "skipped");
            put_markup(to, why->text);
            fputs("</p>\n", to);
        }
}

static void print_backend(FILE *to, int backend, const backend_results *one) {
    const greeting *about = &one->greeting;
    char line[PATH_MAX + 2048] = "";
    if (about->available)
        APPEND(line, "Version %s, device %s%s%s.", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa);
    else
        APPEND(line, "Unavailable: %s", about->problem);
    fputs("<h2>", to);
    put_markup(to, one->target);
    fprintf(to, " <span class=\"badge %s\">%s</span></h2>\n<p class=\"quiet\">", backend_status(one),
            backend_status(one));
    put_markup(to, line);
    fputs("</p>\n", to);
    if (!about->available)
        return;
    counts sum = backend_counts(one);
    fprintf(to,
            "<p>%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped and %" PRId64
            " known failures, in %.1f s.</p>\n",
            sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, one->seconds);
    print_table(to, backend, one);
    print_details(to, backend, one);
}

void report_html(FILE *to, const results *all) {
    const char *status = results_pass(all) ? "passed" : "failed";
    fprintf(to,
            "%s<h1>Tenon conformance <span class=\"badge %s\">%s</span></h1>\n<p class=\"quiet\">Tenon %s, "
            "%s tier, seed %" PRIu64 ".</p>\n",
            head, status, status, tn_version(), all->full ? "full" : "quick", all->seed);
    for (int i = 0; i < all->backend_count; i++)
        print_backend(to, i, &all->backends[i]);
    fputs("</body></html>\n", to);
}

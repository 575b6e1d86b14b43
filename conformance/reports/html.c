/* The HTML report: one page that needs no other file and no script. */
#include "conformance/io/escape.h"
#include "conformance/io/whole_file.h"
#include "facts.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>Tenon conformance</title>\n<style>\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff }\n"
    "body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; print-color-adjust: exact }\n"
    "h2 { margin: 2rem 0 .25rem; padding-top: 1rem; border-top: 1px solid #d0d7de }\n"
    "h3 { font-size: 1.05rem; margin: 1.5rem 0 .4rem } h4 { margin: 0 0 .5rem }\n"
    "h2, p, li, dd { overflow-wrap: anywhere } p, ul { margin: .4rem 0 } .quiet, dt { color: #57606a }\n"
    ".scroll { overflow-x: auto }\n"
    "table { border-collapse: collapse; margin: .75rem 0; font-variant-numeric: tabular-nums }\n"
    "th, td { border: 1px solid #d0d7de; padding: .2rem .55rem; text-align: right; white-space: nowrap }\n"
    "th[scope=row] { text-align: left } td a { color: #a40e26; font-weight: 600 }\n"
    ".passed { background: #dafbe1 } .failed { background: #ffd8d3 } .skipped { background: #fff1b8 }\n"
    ".badge { font-size: .85rem; padding: .15rem .6rem; border-radius: 1rem; vertical-align: middle }\n"
    ".badge { white-space: nowrap }\n"
    "article { border: 1px solid #d0d7de; border-left: 4px solid #cf222e; padding: .75rem 1rem; margin: 1rem "
    "0 }\n"
    "dl { display: grid; grid-template-columns: 5.5rem 1fr; gap: .15rem; margin: .5rem 0 }\n"
    "dd { margin: 0; font: 13px/1.65 ui-monospace, monospace }\n"
    ".chart { width: 100%; min-width: 40rem } .chart th, .chart td { border: 0; text-align: left }\n"
    ".chart td.share { text-align: right } .chart td.quiet { white-space: normal; font-size: .85rem }\n"
    ".chart .track { width: 35%; padding: 0; border-left: 1px solid #8c959f; border-right: 2px solid #cf222e "
    "}\n"
    ".chart td.track { background: linear-gradient(#d0d7de, #d0d7de) 50% 0 / 1px 100% no-repeat }\n"
    ".axis { display: flex; justify-content: space-between; font-weight: 400; font-size: .8rem }\n"
    ".axis span { flex: 1; padding: 0 .25rem } .axis span + span { text-align: center }\n"
    ".axis span:last-child { text-align: right }\n"
    ".bar { height: .8rem; min-width: 1px; background: #2f6fba } .bar.over { background: #cf222e }\n"
    "</style></head><body>\n";

static void print_line(FILE *stream, const char *label, const char *text) {
    fprintf(stream, "<dt>%s</dt><dd>", label);
    put_markup(stream, text);
    fputs("</dd>\n", stream);
}

static void print_badge(FILE *stream, run_status status) {
    const char *style = is_pass(status) || status == NOTHING_RAN ? "skipped" : "failed";
    fprintf(stream, "<span class=\"badge %s\">%s</span>", status == PLAIN_PASS ? "passed" : style,
            status_words(status));
}

/* ---- The table of cases ---- */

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

    int64_t others = tally.refused + tally.known + tally.skipped;
    fprintf(stream, "<td class=\"%s\">%" PRId64, others > 0 || tally.passed == 0 ? "skipped" : "passed",
            tally.passed);
    if (others > 0)
        fprintf(stream, " of %" PRId64, tally.passed + others);
    if (tally.known > 0)
        fprintf(stream, ", %" PRId64 " waived", tally.known);
    fputs(cell->on_reference ? " on its reference</td>" : "</td>", stream);
}

static bool has_dtype_column(const backend_results *tested, tn_dtype dtype) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->dtype == dtype)
            return true;
    return false;
}

static void print_table(FILE *stream, int backend, const backend_results *tested) {
    fputs("<h3>Cases passed</h3>\n<div class=\"scroll\"><table>\n<tr><th scope=\"row\">Operator</th>",
          stream);
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        if (has_dtype_column(tested, *dtype))
            fprintf(stream, "<th scope=\"col\">%s</th>", tn_dtype_name(*dtype));

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        fprintf(stream, "</tr>\n<tr><th scope=\"row\">%s</th>", each->op);
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            if (has_dtype_column(tested, *dtype))
                print_cell(stream, backend, find_group(tested, each->op, *dtype));
    }
    fputs("</tr>\n</table></div>\n", stream);
}

/* ---- The chart of errors ---- */

static void print_bar(FILE *stream, const op_summary *op) {
    double share = op->worst->worst_share;
    fprintf(stream,
            "<tr><th scope=\"row\">%s</th><td class=\"track\"><div class=\"bar%s\" style=\"width: "
            "%.1f%%\"></div></td>"
            "<td class=\"share\">",
            op->first->op, share > 1 ? " over" : "", 100 * fmin(share, 1));
    put_markup(stream, share_words(share).text);
    fputs("</td><td class=\"quiet\">", stream);

    const char *separator = "";
    for (const group *each = op->first; each < op->end; each++)
        if (each->worst_share > 0) {
            fprintf(stream, "%s%s&nbsp;", separator, tn_dtype_name(each->dtype));
            put_markup(stream, share_words(each->worst_share).text);
            separator = ", ";
        }

    words declared = declaration_words(op);
    if (declared.text[0])
        fprintf(stream, "%sDeclares %s", separator[0] ? "<br>" : "", declared.text);
    fputs("</td></tr>\n", stream);
}

static bool has_bar(const op_summary *op) {
    return op->worst->worst_share > 0 || !declares_nothing(&op->declared);
}

static void print_chart(FILE *stream, const backend_results *tested) {
    int bars = 0;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        op_summary op = summarise_op(tested, each);
        if (has_bar(&op) && bars++ == 0)
            fputs("<p class=\"quiet\">Each bar is the largest error of any element in any case, as a share "
                  "of the error that "
                  "is allowed there. In f16 and bf16 one last place is often the whole bound.</p>\n"
                  "<div class=\"scroll\"><table class=\"chart\">\n<tr><th></th><th class=\"track\"><div "
                  "class=\"axis\">"
                  "<span>0</span><span>50%</span><span>the bound</span></div></th><th></th><th></th></tr>\n",
                  stream);
        if (has_bar(&op))
            print_bar(stream, &op);
    }
    if (bars > 0)
        fputs("</table></div>\n", stream);
}

static void print_ops_without_error(FILE *stream, const backend_results *tested) {
    int listed = 0;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (!starts_op(tested, each))
            continue;
        op_summary op = summarise_op(tested, each);
        if (op.has_run && !has_bar(&op))
            fprintf(stream, "%s%s",
                    listed++ ? ", " : "<p>No error in any value, and no declared precision: ", each->op);
    }
    if (listed > 0)
        fputs(".</p>\n", stream);
}

/* ---- The rest ---- */

static void print_list(FILE *stream, const char *style, const char *word, const line_list *list) {
    for (int i = 0; i < list->count; i++) {
        fprintf(stream, "<p><span class=\"badge %s\">%s</span> ", style, word);
        put_markup(stream, list->lines[i]);
        fputs("</p>\n", stream);
    }
}

static void print_comparison(FILE *stream, const comparison *changes) {
    if (!changes->baseline)
        return;
    fputs("<h3>Since the baseline</h3>\n<p class=\"quiet\">", stream);
    put_markup(stream, changes->baseline);
    fprintf(stream, ": %s</p>\n", comparison_words(changes).text);
    print_list(stream, "failed", "worse", &changes->worse);
    print_list(stream, "passed", "better", &changes->better);
}

static void print_details(FILE *stream, int backend, const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const finding *found = each->findings; found; found = found->next) {
            if (found == each->findings)
                fprintf(stream, "<a id=\"b%d-%s\"></a>", backend, name_of(each).text);
            fprintf(stream, "<article><h4>%s</h4><dl>\n", found->name);
            finding_lines(stream, found, print_line);
            fputs("</dl></article>\n", stream);
        }

    print_list(stream, "skipped", "unexpected pass", &tested->unexpected_passes);

    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        for (const reason *cause = each->reasons; cause < each->reasons + MAX_REASONS && cause->count;
             cause++) {
            fprintf(stream, "<p class=\"quiet\">%s, %" PRId64 " %s: ", name_of(each).text, cause->count,
                    reason_word(cause));
            put_markup(stream, cause->text);
            fputs("</p>\n", stream);
        }
}

static void print_backend(FILE *stream, const results *all, int backend) {
    const backend_results *tested = &all->backends[backend];
    const target_info *about = &tested->info;
    char line[PATH_MAX + 2048] = "";
    if (about->available)
        APPEND(line, "Version %s, device %s%s%s. %s", about->version[0] ? about->version : "unknown",
               about->device, about->isa[0] ? ", " : "", about->isa, about->note);
    else
        APPEND(line, "Unavailable: %s", about->problem);

    fputs("<h2>", stream);
    put_markup(stream, tested->target);
    fputc(' ', stream);
    print_badge(stream, backend_status(all, tested));
    fputs("</h2>\n<p class=\"quiet\">", stream);
    put_markup(stream, line);
    fputs("</p>\n", stream);

    if (!about->available) {
        print_comparison(stream, &tested->comparison);
        return;
    }

    counts sum = backend_counts(tested);
    fprintf(stream,
            "<p>%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " refused, %" PRId64 " skipped and %" PRId64
            " known failures, in %.1f s.</p>\n<dl>\n",
            sum.passed, sum.failed, sum.refused, sum.skipped, sum.known, tested->seconds);
    fact_lines(stream, all, tested, print_line);
    fputs("</dl>\n", stream);

    print_comparison(stream, &tested->comparison);
    fputs("<h3>Worst errors</h3>\n", stream);
    print_chart(stream, tested);
    print_ops_without_error(stream, tested);
    print_table(stream, backend, tested);
    print_details(stream, backend, tested);
}

/* The head is the same in every release, up to its style. */
static bool is_html_report(const char *content) {
    return strncmp(content, head, (size_t)(strstr(head, "<style>") - head)) == 0;
}

const file_kind html_report = {.name = "an HTML report of tenon conform", .recognises = is_html_report};

void report_html(FILE *stream, const results *all) {
    fprintf(stream, "%s<h1>Tenon conformance ", head);
    print_badge(stream, overall_status(all));
    fputs("</h1>\n", stream);
    for (int i = 0; i < all->backend_count; i++)
        print_backend(stream, all, i);
    fputs("</body></html>\n", stream);
}

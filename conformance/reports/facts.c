#include "facts.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

words date_words(time_t when) {
    words date = {""};
    struct tm parts;
    strftime(date.text, sizeof date.text, "%FT%TZ", gmtime_r(&when, &parts));
    return date;
}

/* Empty where the kernel names no model, as on some Arm machines. */
static words processor_name(void) {
    words name = {""};
    char line[sizeof name.text];
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !name.text[0] && fgets(line, sizeof line, file))
        sscanf(line, "model name : %200[^\n]", name.text);
    if (file)
        fclose(file);
    return name;
}

words machine_words(void) {
    words machine = processor_name();
    struct utsname system;
    uname(&system);
    APPEND(machine.text, "%s%ld CPUs, %s %s %s", machine.text[0] ? ", " : "", sysconf(_SC_NPROCESSORS_ONLN),
           system.sysname, system.release, system.machine);
    return machine;
}

static words run_words(const results *all, const backend_results *tested) {
    depth least = EXHAUSTIVE, most = 0;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->depth) {
            least = each->depth < least ? each->depth : least;
            most = each->depth > most ? each->depth : most;
        }

    words run = {""};
    APPEND(run.text, "%s, Tenon %s, %s tier, seed %" PRIu64, date_words(all->started).text, tn_version(),
           all->options->full ? "full" : "quick", all->options->seed);
    if (most > 0)
        APPEND(run.text, ", depth %d", least);
    if (most > least)
        APPEND(run.text, " to %d", most);
    return run;
}

void fact_lines(FILE *stream, const results *all, const backend_results *tested, labelled_line line) {
    line(stream, "file", tested->info.file);
    line(stream, "sha256", tested->sha256);
    for (const char *option = tested->info.options; *option; option += strlen(option) + 1)
        line(stream, "option", option);
    line(stream, "machine", machine_words().text);
    line(stream, "run", run_words(all, tested).text);

    for (int i = 0; i < all->filters.count; i++)
        line(stream, "filter", all->filters.lines[i]);
    for (int i = 0; i < tested->waivers.count; i++)
        line(stream, "waiver", tested->waivers.lines[i]);
}

op_summary summarise_op(const backend_results *tested, const group *first) {
    op_summary op = {.first = first, .end = first, .worst = first};
    for (; op.end < tested->groups + tested->group_count && strcmp(op.end->op, first->op) == 0; op.end++) {
        if (op.end->worst_share > op.worst->worst_share)
            op.worst = op.end;
        op.declared = loosest_of(op.declared, &op.end->declared);
        op.needs_reduced |= op.end->reduced_only > 0;
        op.has_run |= op.end->reached > 0;
    }
    return op;
}

words declaration_words(const op_summary *op) {
    if (declares_nothing(&op->declared))
        return (words){""};
    words declared = precision_words(&op->declared);
    if (op->needs_reduced)
        APPEND(declared.text, "; needs precision = reduced");
    return declared;
}

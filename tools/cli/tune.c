/* tenon tune. */
#include <string.h>

#include "whole_file.h"
#include "workload.h"

#define FIRST_LINE "; Written by `tenon tune`. Running it again replaces this file.\n"

/* The ini reader's limit, less a margin for one more name. */
enum { LINE_ROOM = 150 };

/* With one backend there is nothing to choose. */
static void write_rule(FILE *to, const roster *all, const char *op, tn_dtype dtype,
                       timing results[MAX_BACKENDS]) {
    char rule[256] = "", times[512] = "";
    int count = 0;
    APPEND(rule, "%s.%s = ", op, tn_dtype_name(dtype));
    for (; strlen(rule) < LINE_ROOM; count++) {
        timing *best = NULL;
        for (timing *each = results; each < results + all->count; each++)
            best = each->seconds > 0 && (!best || each->seconds < best->seconds) ? each : best;
        if (!best)
            break;
        APPEND(rule, "%s%s", count ? ", " : "", all->members[best - results].config->name);
        APPEND(times, "%s%.3g", count ? ", " : "", best->seconds * 1e3);
        best->seconds = 0;
    }
    if (count > 1)
        fprintf(to, "%-56s ; %s ms\n", rule, times);
}

static int tune(FILE *to, const roster *all, char **ops, int op_count, double budget) {
    fprintf(to, FIRST_LINE "; Measured on %d threads, at one middling size for each operator.\n[prefer]\n",
            tn_context_threads(all->context));
    for (const workload *work = workloads; work->op; work++) {
        const tn_schema *schema;
        if (work->dtypes || !workload_is_named(work, ops, op_count))
            continue;
        CHECK(find_schema(work->op, &schema));
        for (const tn_dtype *dtype = schema->dtypes; *dtype; dtype++) {
            timing results[MAX_BACKENDS];
            CHECK(workload_time(all, work, *dtype, budget, results));
            write_rule(to, all, work->op, *dtype, results);
        }
    }
    return SUCCESS;
}

/* Someone's own settings must not be lost to a mistyped name. */
static int check_replaceable(const char *path) {
    char line[sizeof FIRST_LINE] = FIRST_LINE;
    FILE *file = whole_file_would_replace(path) ? fopen(path, "r") : NULL;
    if (!file)
        return SUCCESS;
    bool ours = fgets(line, sizeof line, file) && strncmp(line, FIRST_LINE, strlen(FIRST_LINE) - 1) == 0;
    fclose(file);
    return ours ? SUCCESS
                : failure("%s was not written by tenon tune; remove it, or choose another name", path);
}

static int tune_main(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"seconds", required_argument, NULL, 's'}, {0}};
    const char *path = NULL;
    double budget = 0.04;
    for (int found; (found = next_option(argc, argv, ":o:", options)) != -1;) {
        path = found == 'o' ? optarg : path;
        CHECK(found == '?'   ? BAD_USAGE
              : found == 's' ? parse_seconds(optarg, "--seconds", &budget)
                             : SUCCESS);
    }
    const tn_schema *schema;
    for (int i = optind; i < argc; i++)
        CHECK(find_schema(argv[i], &schema));
    if (!path)
        return bad_usage("name the file to write, with -o FILE.ini");
    CHECK(check_replaceable(path));
    roster all;
    whole_file file;
    CHECK(roster_open(&all, NULL, LOAD_SECONDS));
    int status = whole_file_open(&file, path);
    if (status == SUCCESS)
        status = whole_files_finish(&file, 1, tune(file.stream, &all, argv + optind, argc - optind, budget));
    tn_context_destroy(all.context);
    return status;
}

const command tune_command = {
    .name = "tune",
    .summary = "measure the backends, and write the ranking for this machine",
    .run = tune_main,
    .help = "Usage: tenon tune [OP]... -o FILE.ini [--seconds S]\n\n"
            "Times every available backend on each operator and dtype, for about S seconds each\n"
            "(default 0.04), and writes a [prefer] section with the fastest first. It replaces only a\n"
            "file that it wrote itself. Put the file in ~/.config/tenon/tenon.d/, or name it in\n"
            "TENON_CONFIG.\n\n"
            "Example:\n  tenon tune -o tuned.ini\n",
};

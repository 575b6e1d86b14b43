/* tenon bench. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "escape.h"
#include "workload.h"

#define REFERENCE "cpu_ref"

typedef struct bench {
    roster all;
    bool json;
    double budget;
    const char *backends;
    int rows;
} bench;

static void print_row(bench *run, const workload *work, tn_dtype dtype, const char *backend, timing took,
                      double reference) {
    char size[64] = "";
    const char *first = work->words + (strncmp(work->words, "shape=", 6) == 0 ? 6 : 0);
    APPEND(size, "%.*s", (int)strcspn(first, " "), first);
    if (run->json) {
        put_json_member(stdout, run->rows++ ? ",\n  {" : "\n  {", "op", work->op);
        put_json_member(stdout, ", ", "dtype", tn_dtype_name(dtype));
        put_json_member(stdout, ", ", "size", size);
        put_json_member(stdout, ", ", "backend", backend);
        printf(", \"threads\": %d, \"seconds\": %.4g, \"copy_seconds\": %.4g, \"reference_seconds\": ",
               tn_context_threads(run->all.context), took.seconds, took.copy_seconds);
        if (reference > 0)
            printf("%.4g}", reference);
        else
            fputs("null}", stdout);
        return;
    }
    char speed_up[32] = "-";
    if (reference > 0)
        snprintf(speed_up, sizeof speed_up, "%.1fx", reference / took.seconds);
    printf("%-18s%-6s%-13s%-12s%11.3f%12s%10.3f%11.2fx\n", work->op, tn_dtype_name(dtype), size, backend,
           took.seconds * 1e3, speed_up, took.copy_seconds * 1e3, took.seconds / took.copy_seconds);
    fflush(stdout);
}

static int bench_workload(bench *run, const workload *work) {
    char names[64] = "", *rest = names;
    APPEND(names, "%s", work->dtypes);
    while (rest) {
        tn_dtype dtype;
        timing results[MAX_BACKENDS];
        CHECK(library(tn_dtype_parse(strsep(&rest, " "), &dtype)));
        CHECK(workload_time(&run->all, work, dtype, run->budget, results));
        double reference = 0;
        for (uint32_t i = 0; i < run->all.count; i++)
            if (strcmp(run->all.members[i].config->name, REFERENCE) == 0)
                reference = results[i].seconds;
        for (uint32_t i = 0; i < run->all.count; i++)
            if (results[i].seconds > 0)
                print_row(run, work, dtype, run->all.members[i].config->name, results[i], reference);
    }
    return SUCCESS;
}

/* Makes the backends that --backend leaves out look unavailable. */
static int keep_listed(bench *run) {
    bool listed[MAX_BACKENDS] = {0};
    char *names = format("%s", run->backends), *rest = names;
    int status = SUCCESS;
    while (rest && status == SUCCESS) {
        const char *name = strsep(&rest, ",");
        uint32_t i = 0;
        while (i < run->all.count && strcasecmp(run->all.members[i].config->name, name) != 0)
            i++;
        if (i == run->all.count)
            status = failure("unknown backend '%s'; see tenon backends", name);
        else if (!run->all.members[i].info)
            status = failure("backend %s is unavailable: %s", name, run->all.members[i].problem);
        else
            listed[i] = true;
    }
    for (uint32_t i = 0; i < run->all.count; i++)
        if (!listed[i])
            run->all.members[i].info = NULL;
    free(names);
    return status;
}

static int bench_all(bench *run, char **ops, int op_count) {
    if (run->backends)
        CHECK(keep_listed(run));
    if (run->json)
        putchar('[');
    else
        printf("Medians on %d threads. The copy reads and writes as many bytes in all as the call does.\n\n"
               "%-18s%-6s%-13s%-12s%11s%12s%10s%12s\n",
               tn_context_threads(run->all.context), "OPERATOR", "DTYPE", "SIZE", "BACKEND", "TIME ms",
               "VS " REFERENCE, "COPY ms", "TIME/COPY");
    for (const workload *work = workloads; work->op; work++)
        if (work->dtypes && workload_is_named(work, ops, op_count))
            CHECK(bench_workload(run, work));
    fputs(run->json ? "\n]\n" : "", stdout);
    return SUCCESS;
}

static int bench_main(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"backend", required_argument, NULL, 'b'},
                                            {0}};
    bench run = {.budget = 0.3};
    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        run.json |= found == 'j';
        run.backends = found == 'b' ? optarg : run.backends;
        CHECK(found == '?'   ? BAD_USAGE
              : found == 's' ? parse_seconds(optarg, "--seconds", &run.budget)
                             : SUCCESS);
    }
    const tn_schema *schema;
    for (int i = optind; i < argc; i++)
        CHECK(find_schema(argv[i], &schema));
    CHECK(roster_open(&run.all, NULL, LOAD_SECONDS));
    int status = bench_all(&run, argv + optind, argc - optind);
    tn_context_destroy(run.all.context);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "time each backend beside the reference and a memory copy",
    .run = bench_main,
    .help = "Usage: tenon bench [OP]... [--backend A,B] [--seconds S] [--json]\n\n"
            "Times prepared plans of the operators (by default all) on every available backend, or on\n"
            "those listed. Each figure is a median over about S seconds (default 0.3).\n\n"
            "Example:\n  TENON_THREADS=1 tenon bench gaussian eigvals\n",
};

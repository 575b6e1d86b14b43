/* tenon bench. */
#include <stdlib.h>
#include <string.h>

#include "escape.h"
#include "workload.h"

typedef struct bench {
    backend_list all;
    bool json;
    double budget;
    const char *backends;
    int rows;
} bench;

typedef struct row {
    const workload *work;
    const char *backend;
    timing took;
    double reference_seconds; /* 0 if the reference was not timed. */
} row;

/* The call's first shape, as in "16x400". */
static words size_of(const char *call) {
    words size = {""};
    const char *start = call + strcspn(call, "[=");
    if (*start)
        APPEND(size.text, "%.*s", (int)strspn(start + 1, "0123456789,"), start + 1);
    for (char *comma; (comma = strchr(size.text, ','));)
        *comma = 'x';
    return size;
}

static void print_row_json(bench *run, const row *shown) {
    put_json_member(stdout, run->rows++ ? ",\n  {" : "\n  {", "op", shown->work->op->schema->name);
    put_json_member(stdout, ", ", "dtype", tn_dtype_name(shown->work->dtype));
    put_json_member(stdout, ", ", "size", size_of(shown->work->call).text);
    put_json_member(stdout, ", ", "backend", shown->backend);
    printf(", \"threads\": %d, \"seconds\": %.4g, \"copy_seconds\": %.4g, \"reference_seconds\": ",
           tn_context_threads(run->all.context), shown->took.seconds, shown->took.copy_seconds);
    if (shown->reference_seconds > 0)
        printf("%.4g}", shown->reference_seconds);
    else
        fputs("null}", stdout);
}

static void print_row(const row *shown) {
    timing took = shown->took;
    char speed_up[32] = "-";
    if (shown->reference_seconds > 0)
        snprintf(speed_up, sizeof speed_up, "%.1fx", shown->reference_seconds / took.seconds);
    printf("%-17s %-6s%-12s %-12s%11.3f%12s%10.3f%11.2fx\n", shown->work->op->schema->name,
           tn_dtype_name(shown->work->dtype), size_of(shown->work->call).text, shown->backend,
           took.seconds * 1e3, speed_up, took.copy_seconds * 1e3, took.seconds / took.copy_seconds);
    fflush(stdout);
}

static int bench_workload(bench *run, const workload *work) {
    timing results[MAX_BACKENDS];
    CHECK(workload_time(&run->all, work, run->budget, results));
    const listed_backend *reference = find_backend(&run->all, REFERENCE, strlen(REFERENCE));
    row shown = {.work = work};
    if (reference)
        shown.reference_seconds = results[reference - run->all.backends].seconds;
    for (uint32_t i = 0; i < run->all.count; i++) {
        if (results[i].seconds <= 0)
            continue;
        shown.backend = run->all.backends[i].config->name;
        shown.took = results[i];
        if (run->json)
            print_row_json(run, &shown);
        else
            print_row(&shown);
    }
    return SUCCESS;
}

static int bench_op(bench *run, const checked_op *op) {
    benchmark next;
    for (uint32_t i = 0; benchmark_at(op, i, &next); i++) {
        char names[64] = "";
        APPEND(names, "%s", next.dtypes);
        for (char *rest = names; rest;) {
            workload work = {.op = op, .call = next.call};
            CHECK(library(tn_dtype_parse(strsep(&rest, " "), &work.dtype)));
            CHECK(bench_workload(run, &work));
        }
    }
    return SUCCESS;
}

/* Makes the backends that --backend leaves out look unavailable. */
static int keep_listed(bench *run) {
    bool listed[MAX_BACKENDS] = {0};
    for (const char *name = run->backends;; name++) {
        int length = (int)strcspn(name, ",");
        const listed_backend *named = find_backend(&run->all, name, (size_t)length);
        if (!named)
            return failure("unknown backend '%.*s'; see tenon backends", length, name);
        if (!named->info)
            return failure("backend %.*s is unavailable: %s", length, name, named->problem);
        listed[named - run->all.backends] = true;
        name += length;
        if (!*name)
            break;
    }
    for (uint32_t i = 0; i < run->all.count; i++)
        if (!listed[i])
            run->all.backends[i].info = NULL;
    return SUCCESS;
}

/* One operator that cannot be timed does not stop the others. */
static int bench_all(bench *run, const op_list *chosen) {
    if (run->backends)
        CHECK(keep_listed(run));
    if (run->json)
        putchar('[');
    else
        printf("Medians on %d threads. The copy reads and writes as many bytes in all as the call does.\n\n"
               "%-18s%-6s%-13s%-12s%11s%12s%10s%12s\n",
               tn_context_threads(run->all.context), "OPERATOR", "DTYPE", "SIZE", "BACKEND", "TIME ms",
               "VS " REFERENCE, "COPY ms", "TIME/COPY");
    int status = SUCCESS;
    for (uint32_t i = 0; i < chosen->count; i++)
        if (bench_op(run, &chosen->ops[i]) != SUCCESS)
            status = FAILURE;
    if (run->json)
        puts("\n]");
    return status;
}

static int bench_main(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"backend", required_argument, NULL, 'b'},
                                            {0}};
    bench run = {.budget = 0.3};
    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        if (found == 'j')
            run.json = true;
        else if (found == 'b')
            run.backends = optarg;
        else if (found == 's')
            CHECK(parse_seconds(optarg, "--seconds", &run.budget));
        else
            return BAD_USAGE;
    }
    CHECK(backend_list_open(&run.all, NULL, LOAD_SECONDS));
    op_list chosen;
    int status = op_list_choose(&chosen, &run.all, argv + optind, argc - optind);
    if (status == SUCCESS)
        status = bench_all(&run, &chosen);
    free(chosen.ops);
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

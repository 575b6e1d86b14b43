/* tenon bench: times operators or the calls of a list, beside the reference and a memory copy. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "conformance/io/escape.h"
#include "timed_list.h"

/* The defaults of --seconds. */
static const double seconds_per_benchmark = 0.3;
static const double seconds_per_listed_call = 0.05;

typedef struct bench {
    backend_list all;
    bool json;
    double budget;
    const char *backends;
    text_file calls; /* Its path is NULL without --calls. */
    int rows;

    /* For a call list, by backend: how many calls the backend takes, and their total time, with each call
     * counted as often as it is made. */
    int call_count, calls_taken[TN_MAX_BACKENDS];
    double total_seconds[TN_MAX_BACKENDS];
} bench;

typedef struct row {
    const workload *work;
    const timed_line *listed; /* NULL for an operator's own benchmark. */
    const char *backend;
    timing took;
    double reference_seconds; /* 0 if the reference was not timed. */
} row;

/* The call's first shape, as in "16x400". */
static words size_of(const test_case *test) {
    const input_spec *first = &test->inputs[0];
    tn_value lengths = get_attr(test, "shape");
    if (lengths.type != TN_VALUE_LIST)
        lengths = tn_list(first->shape.lengths, (uint32_t)first->shape.rank);

    words size = lengths.count ? value_words(lengths) : (words){"1"};
    for (char *comma; (comma = strchr(size.text, ','));)
        *comma = 'x';
    return size;
}

static double billions_per_second(double count, timing took) {
    return count / took.seconds / 1e9;
}

/* 0 stands for a figure that is not known. */
static void put_figure(const char *name, double value) {
    if (value > 0)
        printf(", \"%s\": %.4g", name, value);
    else
        printf(", \"%s\": null", name);
}

static void print_row_json(bench *run, const row *shown) {
    put_json_member(stdout, run->rows++ ? ",\n  {" : "\n  {", "op", shown->work->op->schema->name);
    put_json_member(stdout, ", ", "dtype", tn_dtype_name(shown->work->test.dtype));
    put_json_member(stdout, ", ", "size", size_of(&shown->work->test).text);
    put_json_member(stdout, ", ", "backend", shown->backend);
    if (shown->listed) {
        put_json_member(stdout, ", ", "call", shown->listed->line.text);
        printf(", \"line\": %d, \"count\": %" PRIu64, shown->listed->line.number, shown->listed->count);
    }

    timing took = shown->took;
    printf(", \"threads\": %d", tn_context_threads(run->all.context));
    put_figure("seconds", took.seconds);
    put_figure("copy_seconds", took.copy_seconds);
    put_figure("reference_seconds", shown->reference_seconds);
    put_figure("gflop_per_second", billions_per_second(took.operations, took));
    put_figure("gigabytes_per_second", billions_per_second((double)took.bytes, took));
    putchar('}');
}

static words figure_or_dash(double value, const char *unit) {
    words shown = {"-"};
    if (value > 0)
        snprintf(shown.text, sizeof shown.text, "%.1f%s", value, unit);
    return shown;
}

static void print_row(const row *shown) {
    timing took = shown->took;
    printf("%-17s %-6s%-12s %-12s%11.3f%9s%8s%12s%10.3f%10.2fx\n", shown->work->op->schema->name,
           tn_dtype_name(shown->work->test.dtype), size_of(&shown->work->test).text, shown->backend,
           took.seconds * 1e3, figure_or_dash(billions_per_second(took.operations, took), "").text,
           figure_or_dash(billions_per_second((double)took.bytes, took), "").text,
           figure_or_dash(shown->reference_seconds / took.seconds, "x").text, took.copy_seconds * 1e3,
           took.seconds / took.copy_seconds);
    fflush(stdout);
}

static void print_rows(bench *run, row shown, const timing results[TN_MAX_BACKENDS]) {
    const listed_backend *reference = find_backend(&run->all, REFERENCE, strlen(REFERENCE));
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
}

/* A backend that the user has named does not lack a row without a word. */
static timing_rules rules_of(const bench *run) {
    return (timing_rules){.budget = run->budget, .tells_refusals = run->backends != NULL};
}

static void print_listed_call(void *user, const timed_line *timed) {
    bench *run = user;
    if (!run->json) {
        printf("# line %d: ", timed->line.number);
        put_plain(stdout, timed->line.text);
        putchar('\n');
    }
    print_rows(run, (row){.work = &timed->work, .listed = timed}, timed->results);

    run->call_count++;
    for (uint32_t i = 0; i < run->all.count; i++) {
        run->calls_taken[i] += timed->results[i].seconds > 0;
        run->total_seconds[i] += timed->results[i].seconds * (double)timed->count;
    }
}

static int bench_calls(bench *run, const op_list *chosen) {
    int status = timed_list_run(&run->calls, &run->all, chosen, rules_of(run), print_listed_call, run);
    if (run->json)
        return status;

    puts("\nIn all, with each call counted as often as it is made:");
    for (uint32_t i = 0; i < run->all.count; i++)
        if (run->all.backends[i].info)
            printf("%-12s %.3f ms for the %d of %d calls that it takes\n", run->all.backends[i].config->name,
                   run->total_seconds[i] * 1e3, run->calls_taken[i], run->call_count);
    return status;
}

static int bench_op(bench *run, const checked_op *op) {
    benchmark next;
    for (uint32_t i = 0; benchmark_at(op, i, &next); i++) {
        char names[64] = "";
        APPEND(names, "%s", next.dtypes);
        for (char *rest = names; rest;) {
            tn_dtype dtype;
            workload work;
            timing results[TN_MAX_BACKENDS];
            CHECK(library(tn_dtype_parse(strsep(&rest, " "), &dtype)));
            CHECK(workload_read(&work, op, next.call, dtype));
            CHECK(workload_time(&run->all, &work, rules_of(run), results));
            print_rows(run, (row){.work = &work}, results);
        }
    }
    return SUCCESS;
}

/* Makes the backends that --backend leaves out look unavailable. */
static int keep_listed(bench *run) {
    bool listed[TN_MAX_BACKENDS] = {0};
    for (const char *name = run->backends;; name++) {
        size_t length = strcspn(name, ",");
        const listed_backend *named;
        CHECK(require_backend(&run->all, name, length, &named));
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
               "%-18s%-6s%-13s%-12s%11s%9s%8s%12s%10s%11s\n",
               tn_context_threads(run->all.context), "OPERATOR", "DTYPE", "SIZE", "BACKEND", "TIME ms",
               "GFLOP/s", "GB/s", "VS " REFERENCE, "COPY ms", "TIME/COPY");

    int status = run->calls.path ? bench_calls(run, chosen) : SUCCESS;
    for (uint32_t i = 0; !run->calls.path && i < chosen->count; i++)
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
                                            {"calls", required_argument, NULL, 'c'},
                                            {0}};
    bench run = {0};
    const char *calls = NULL;

    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        if (found == 'j')
            run.json = true;
        else if (found == 'b')
            run.backends = optarg;
        else if (found == 'c')
            calls = optarg;
        else if (found == 's')
            CHECK(parse_seconds(optarg, "--seconds", &run.budget));
        else
            return BAD_USAGE;
    }
    if (run.budget == 0)
        run.budget = calls ? seconds_per_listed_call : seconds_per_benchmark;

    CHECK(backend_list_open(&run.all, LOAD_SECONDS));
    op_list chosen;
    int status = op_list_choose(&chosen, &run.all, argv + optind, argc - optind);
    if (status == SUCCESS && calls)
        status = timed_list_read(&run.calls, calls, &run.all);
    if (status == SUCCESS)
        status = bench_all(&run, &chosen);

    text_file_free(&run.calls);
    free(chosen.ops);
    tn_context_destroy(run.all.context);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "time each backend beside the reference and a memory copy",
    .run = bench_main,
    .help =
        "Usage: tenon bench [OP]... [--calls FILE] [--backend A,B] [--seconds S] [--json]\n\n"
        "Times prepared plans of the operators (by default all) on every available backend, or on\n"
        "those listed. Each figure is a median over about S seconds (default 0.3).\n"
        "GB/s counts each byte that is used once. GFLOP/s is given for products, conv, attention and the "
        "FFTs.\n\n"
        "  --calls FILE  time the calls of this list, for 0.05 seconds each by default, and add them up\n\n"
        "Example:\n  TENON_THREADS=1 tenon bench gaussian eigvals\n",
};

/* tenon tune: times the backends, and writes their ranking as a [prefer] section. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "timed_list.h"
#include "tuned_file.h"

/* The fastest entry that has a time, or NULL. */
static timing *fastest(timing *results, uint32_t count) {
    timing *best = NULL;
    for (timing *each = results; each < results + count; each++)
        if (each->seconds > 0 && (!best || each->seconds < best->seconds))
            best = each;
    return best;
}

/* Writes one rule, with the fastest backend first, and uses up `results`. With one backend there is nothing
 * to choose, unless it must come before another whose result is wrong. Fails if any result is wrong. */
static int write_rule(FILE *stream, const backend_list *all, const char *op, tn_dtype dtype,
                      timing results[TN_MAX_BACKENDS]) {
    bool any_is_wrong = false;
    for (uint32_t i = 0; i < all->count; i++) {
        any_is_wrong |= results[i].is_wrong;
        if (results[i].is_wrong)
            results[i].seconds = 0;
    }

    char rule[TN_MAX_BACKENDS * 64] = "", times[TN_MAX_BACKENDS * 16] = "";
    APPEND(rule, "%s.%s = ", op, tn_dtype_name(dtype));
    int count = 0;
    for (timing *best; (best = fastest(results, all->count)); count++) {
        const char *separator = count ? ", " : "";
        APPEND(rule, "%s%s", separator, all->backends[best - results].config->name);
        APPEND(times, "%s%.3g", separator, best->seconds * 1e3);
        best->seconds = 0;
    }

    if (count > 1 || (count == 1 && any_is_wrong))
        fprintf(stream, "%-56s ; %s ms\n", rule, times);
    return any_is_wrong ? FAILURE : SUCCESS;
}

/* What has come of a run so far. */
typedef struct progress {
    int ranked; /* The pairs of operator and dtype that have been timed. */
    int status;
} progress;

static int tune_op(FILE *stream, const backend_list *all, const checked_op *op, double budget,
                   progress *so_far) {
    for (const tn_dtype *dtype = op->schema->dtypes; *dtype; dtype++) {
        const char *call = tuning_call(op, *dtype);
        if (!call)
            continue;

        workload work;
        timing results[TN_MAX_BACKENDS];
        CHECK(workload_read(&work, op, call, *dtype));
        CHECK(workload_time(all, &work, (timing_rules){.budget = budget, .verifies = true}, results));

        so_far->ranked++;
        if (write_rule(stream, all, op->schema->name, *dtype, results) != SUCCESS)
            so_far->status = FAILURE;
    }
    return SUCCESS;
}

/* What the listed calls of one operator and dtype would take in all, with each backend ranked first. */
typedef struct total {
    const tn_schema *schema;
    tn_dtype dtype;
    timing times[TN_MAX_BACKENDS];
    bool takes_any[TN_MAX_BACKENDS];
} total;

typedef struct totals {
    const backend_list *all;
    total *entries;
    int count;
} totals;

static total *total_for(totals *sums, const workload *work) {
    for (total *each = sums->entries; each < sums->entries + sums->count; each++)
        if (each->schema == work->op->schema && each->dtype == work->test.dtype)
            return each;

    sums->entries = reallocarray(sums->entries, (size_t)sums->count + 1, sizeof(total));
    if (!sums->entries)
        exit(failure("out of memory"));
    sums->entries[sums->count] = (total){.schema = work->op->schema, .dtype = work->test.dtype};
    return &sums->entries[sums->count++];
}

/* The time of the fastest backend on a device, or 0. */
static double best_on_device(const backend_list *all, const timing *results, tn_device device) {
    double best = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        const tn_backend_info *info = all->backends[i].info;
        if (!info || info->device.type != device.type || results[i].seconds == 0)
            continue;
        if (best == 0 || results[i].seconds < best)
            best = results[i].seconds;
    }
    return best;
}

/* A call that a backend refuses goes on to another backend on the same device, so the refusing backend is
 * charged the best time there. */
static void add_to_totals(void *user, const timed_line *timed) {
    totals *sums = user;
    total *sum = total_for(sums, &timed->work);
    for (uint32_t i = 0; i < sums->all->count; i++) {
        const tn_backend_info *info = sums->all->backends[i].info;
        double seconds = timed->results[i].seconds;
        sum->takes_any[i] |= seconds > 0;
        sum->times[i].is_wrong |= timed->results[i].is_wrong;

        if (seconds == 0 && info)
            seconds = best_on_device(sums->all, timed->results, info->device);
        sum->times[i].seconds += seconds * (double)timed->count;
    }
}

static int write_rules_for_calls(tuned_file *file, const text_file *calls, const backend_list *all,
                                 const op_list *chosen, double budget) {
    fprintf(file->rules, "; Measured on %d threads, over the calls of a list.\n[prefer]\n",
            tn_context_threads(all->context));

    totals sums = {.all = all};
    int status = timed_list_run(calls, all, chosen, (timing_rules){.budget = budget, .verifies = true},
                                add_to_totals, &sums);

    for (total *each = sums.entries; each < sums.entries + sums.count; each++) {
        for (uint32_t i = 0; i < all->count; i++)
            if (!each->takes_any[i])
                each->times[i].seconds = 0;
        if (write_rule(file->rules, all, each->schema->name, each->dtype, each->times) != SUCCESS)
            status = FAILURE;
    }

    free(sums.entries);
    CHECK(tuned_file_finish(file, sums.count > 0 ? SUCCESS : FAILURE));
    return status;
}

static int tune_for_calls(const char *path, const char *calls_path, backend_list *all, const op_list *chosen,
                          double budget) {
    text_file calls;
    tuned_file file;
    int status = timed_list_read(&calls, calls_path, all);
    if (status == SUCCESS)
        status = tuned_file_open(&file, path);
    if (status == SUCCESS)
        status = write_rules_for_calls(&file, &calls, all, chosen, budget);
    text_file_free(&calls);
    return status;
}

/* An operator that cannot be timed does not cost the others their rules. */
static int tune(const char *path, const backend_list *all, const op_list *chosen, double budget) {
    tuned_file file;
    CHECK(tuned_file_open(&file, path));
    fprintf(file.rules, "; Measured on %d threads, at one middling size for each operator.\n[prefer]\n",
            tn_context_threads(all->context));

    progress so_far = {.status = SUCCESS};
    for (uint32_t i = 0; i < chosen->count; i++)
        if (tune_op(file.rules, all, &chosen->ops[i], budget, &so_far) != SUCCESS)
            so_far.status = FAILURE;

    CHECK(tuned_file_finish(&file, so_far.ranked > 0 ? SUCCESS : so_far.status));
    return so_far.status;
}

static int tune_main(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"calls", required_argument, NULL, 'c'},
                                            {0}};
    const char *path = NULL, *calls = NULL;
    double budget = 0.04;

    for (int found; (found = next_option(argc, argv, ":o:", options)) != -1;) {
        if (found == 'o')
            path = optarg;
        else if (found == 'c')
            calls = optarg;
        else if (found == 's')
            CHECK(parse_seconds(optarg, "--seconds", &budget));
        else
            return BAD_USAGE;
    }
    if (!path)
        return bad_usage("name the file to write, with -o FILE.ini");

    backend_list all;
    CHECK(backend_list_open(&all, LOAD_SECONDS));
    op_list chosen;
    int status = op_list_choose(&chosen, &all, argv + optind, argc - optind);
    if (status == SUCCESS && calls)
        status = tune_for_calls(path, calls, &all, &chosen, budget);
    else if (status == SUCCESS)
        status = tune(path, &all, &chosen, budget);

    free(chosen.ops);
    tn_context_destroy(all.context);
    return status;
}

const command tune_command = {
    .name = "tune",
    .summary = "measure the backends, and write the ranking for this machine",
    .run = tune_main,
    .help = "Usage: tenon tune [OP]... -o FILE.ini [--calls FILE] [--seconds S]\n\n"
            "Times every available backend on each operator and dtype, for about S seconds each\n"
            "(default 0.04), and writes a [prefer] section with the fastest first. A backend whose\n"
            "result is wrong is reported and not ranked, and the exit status is then 1. It replaces only\n"
            "a file that it wrote itself and that nobody has edited. Put the file in\n"
            "~/.config/tenon/tenon.d/, or name it in TENON_CONFIG.\n\n"
            "  --calls FILE  rank by the total time of the calls in this list\n\n"
            "Example:\n  tenon tune -o tuned.ini\n",
};

#include "runner.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conformance/io/escape.h"
#include "conformance/workers/shrink.h"
#include "core/base/check_entry.h"
#include "diagnosis.h"
#include "groups.h"
#include "label_filter.h"

enum { FAILURES_PER_GROUP = 3 };

/* What the jobs of one backend share. Each job has a worker, and takes one group at a time. */
typedef struct runner {
    run_options *options;
    backend_results *results;
    atomic_int next_group, groups_done, failures;
    pthread_mutex_t known_lock;
} runner;

static void note_reason(group *cases, outcome kind, const char *text, int64_t count) {
    reason *place = cases->reasons;
    while (place < cases->reasons + MAX_REASONS - 1 && place->count &&
           strncmp(place->text, text, sizeof place->text - 1) != 0)
        place++;

    if (!place->count) {
        APPEND(place->text, "%s", text);
        place->outcome = kind;
    }

    place->count += count;
    if (kind == REFUSED)
        cases->counts.refused += count;
    else
        cases->counts.skipped += count;
}

static char *replay_command(const runner *run, const group *cases, const case_path *path) {
    char *line;
    size_t size;
    FILE *stream = open_memstream(&line, &size);
    if (!stream)
        exit(failure("out of memory"));

    static const char *const variables[] = {"TENON_CONFIG", "TENON_ISA"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i])) {
            fprintf(stream, "%s=", variables[i]);
            put_shell(stream, getenv(variables[i]));
            fputc(' ', stream);
        }

    put_shell(stream, program_invocation_name);
    fputs(" conform ", stream);
    put_shell(stream, run->results->target);
    if (run->options->calls.path) {
        fputs(" --calls ", stream);
        put_shell(stream, run->options->calls.path);
    }

    if (cases->dtype)
        fprintf(stream, " --op %s --seed %" PRIu64 "%s", cases->op, run->options->seed,
                run->options->full ? " --full" : "");
    if (cases->dtype && run->options->depth)
        fprintf(stream, " --depth %d", (int)run->options->depth);
    if (path)
        fprintf(stream, " --dtype %s --case %u", tn_dtype_name(cases->dtype), path->number);
    else if (cases->dtype)
        fputs(" --jobs 1", stream);

    for (int i = 0; path && i < path->length; i++)
        fprintf(stream, ".%d", path->steps[i]);
    fclose(stream);
    return line;
}

static finding *add_finding(runner *run, group *cases, const char *name, const verdict *found,
                            const case_path *path) {
    finding **end = &cases->findings;
    while (*end)
        end = &(*end)->next;

    finding *added = *end = allocate(sizeof *added);
    APPEND(added->name, "%s", name);
    added->verdict = *found;
    added->replay = replay_command(run, cases, path);

    cases->counts.failed++;
    run->failures++;
    return added;
}

static char *save_case(const runner *run, worker *process, const group *cases, const test_case *test) {
    char *folder = format("%s/%s-%s-%u", run->options->save, basename(run->results->target),
                          name_of(cases).text, test->number);
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
        complain("cannot make %s: %s", folder, strerror(errno));
        free(folder);
        return NULL;
    }

    worker_check_case(process, test, (check_extras){.folder = folder});
    return folder;
}

/* Counts a result unless it is a new failure. Returns whether it was counted. */
static bool count_result(runner *run, group *cases, const char *name, const verdict *found) {
    if (found->outcome == REFUSED || found->outcome == SKIPPED) {
        note_reason(cases, found->outcome, found->message, 1);
        return true;
    }

    cases->reached += found->reached_backend;
    pthread_mutex_lock(&run->known_lock);
    bool is_known =
        found->reached_backend && known_note(&run->options->known, name, found->outcome != PASSED);
    pthread_mutex_unlock(&run->known_lock);

    cases->counts.passed += found->outcome == PASSED;
    cases->counts.known += found->outcome != PASSED && is_known;
    return found->outcome == PASSED || is_known;
}

static void report_failure(runner *run, worker *process, group *cases, const char *name, diagnosis *failed) {
    if (failed->verdict.outcome == FAILED)
        diagnose(process, !run->options->replays, failed);

    /* A failure that needs the earlier cases is replayed with them. */
    bool needs_history = failed->history && !failed->fails_alone && failed->had_history;
    finding *added = add_finding(run, cases, name, &failed->verdict, needs_history ? NULL : &failed->path);
    added->history = failed->history;

    verdict described = worker_describe(process, &failed->test);
    if (described.outcome == PASSED)
        APPEND(added->description, "%s", described.message);
    if (run->options->save)
        added->saved = save_case(run, process, cases, &failed->test);
}

/* Returns whether the case hung. */
static bool run_case(runner *run, worker *process, group *cases, const test_case *test, case_path path) {
    char name[CASE_NAME_SIZE] = "";
    APPEND(name, "%s/%s", name_of(cases).text, test->label);
    bool had_history = process->process && process->cases_run > 0;

    verdict found = worker_check_case(process, test, (check_extras){0});
    if (count_result(run, cases, name, &found))
        return false;
    report_failure(run, process, cases, name,
                   &(diagnosis){.test = *test, .path = path, .verdict = found, .had_history = had_history});
    return found.hung;
}

static void replay(runner *run, worker *process, group *cases, const worker_list *suite) {
    const case_path *path = &run->options->replayed;
    const test_case *first = suite->items;
    for (const test_case *each = first; each < first + suite->count; each++) {
        if (each->number != path->number)
            continue;
        test_case test = *each;
        for (int i = 0; i < path->length; i++)
            shrink_case(&test, path->steps[i]);
        run_case(run, process, cases, &test, *path);
    }
}

/* After a failure, the following cases with the same label would mostly say the same, so they are skipped. */
static void run_suite(runner *run, worker *process, group *cases, const worker_list *suite) {
    const char *failed_label = "";
    bool hung = false;
    const test_case *first = suite->items;
    for (const test_case *each = first; each < first + suite->count; each++) {
        int64_t failed = cases->counts.failed;

        if (!is_wanted_label(run->options, each->label))
            continue;

        if (hung || failed >= FAILURES_PER_GROUP || strcmp(each->label, failed_label) == 0 ||
            (run->options->fail_fast && run->failures))
            note_reason(cases, SKIPPED, "not run after earlier failures", 1);
        else
            hung = run_case(run, process, cases, each, (case_path){.number = each->number});
        if (cases->counts.failed > failed)
            failed_label = each->label;
    }
}

static void run_abi_checks(runner *run, worker *process, group *cases) {
    verdict found = worker_check_abi(process);
    if (!count_result(run, cases, "abi.any/file", &found))
        add_finding(run, cases, "abi", &found, NULL);
}

static void run_listed(runner *run, worker *process, group *cases, worker_list suite) {
    process->cases = suite.items;
    if (suite.verdict.outcome == REFUSED) {
        note_reason(cases, REFUSED, "it has no kernel for this operator and dtype", suite.count);
    } else if (suite.verdict.outcome != PASSED) {
        char name[CASE_NAME_SIZE] = "";
        APPEND(name, "%s/cases", name_of(cases).text);
        add_finding(run, cases, name, &suite.verdict, NULL);
    } else if (run->options->replays) {
        replay(run, process, cases, &suite);
    } else {
        run_suite(run, process, cases, &suite);
    }
    free(suite.items);
}

static void run_call(runner *run, worker *process, group *cases, text_line line) {
    run_listed(run, process, cases,
               worker_list_call_cases(process, line.text, line.number, run->options->seed));
    for (finding *found = cases->findings; found; found = found->next)
        if (!found->call)
            found->call = format("%s:%d: %s", run->options->calls.path, line.number, line.text);
}

static suite_choice choice_for(const run_options *options, tn_dtype dtype) {
    bool wants_combinations = is_wanted_label(options, "combinations") || is_wanted_label(options, "poison");
    return (suite_choice){.dtype = dtype,
                          .full = options->full,
                          .seed = options->seed,
                          .depth = options->depth,
                          .without_combinations = !wants_combinations};
}

static void run_cases(runner *run, worker *process, group *cases) {
    const run_options *options = run->options;
    for (int i = 0; i < cases->call_count; i++)
        run_call(run, process, cases, options->calls.lines[cases->calls[i]]);
    if (!options->calls.path)
        run_listed(run, process, cases,
                   worker_list_cases(process, cases->op, choice_for(options, cases->dtype)));

    counts sum = cases->counts;
    if (options->replays && sum.passed + sum.failed + sum.refused + sum.skipped + sum.known == 0)
        note_reason(cases, SKIPPED, "there is no case of that number with this seed and tier", 1);
}

static void run_group(runner *run, worker *process, group *cases) {
    double start = now_seconds();
    process->on_reference = cases->on_reference;
    if (cases->dtype)
        run_cases(run, process, cases);
    else
        run_abi_checks(run, process, cases);
    cases->seconds = now_seconds() - start;
}

static void *run_groups(void *argument) {
    runner *run = argument;
    worker process = {.target = run->results->target, .seconds = run->options->seconds};
    for (int index; (index = run->next_group++) < run->results->group_count; run->groups_done++) {
        group *next = &run->results->groups[index];
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r\033[K[%d/%d] %s, %d failed", run->groups_done + 1, run->results->group_count,
                    name_of(next).text, run->failures);
        run_group(run, &process, next);
    }
    worker_stop(&process);
    return NULL;
}

static bool was_refused_for_its_version(const group *cases) {
    for (size_t i = 0; i < COUNT_OF(cases->reasons); i++)
        if (strstr(cases->reasons[i].text, OLDER_KERNEL_REASON))
            return true;
    return false;
}

/* One dtype may be beyond a machine, but a claimed operator must run at least one case, unless its cases are
 * newer than its kernel. The first group is that of the ABI checks. */
static void check_claims(runner *run) {
    backend_results *tested = run->results;
    for (group *first = tested->groups + 1, *end = first; first < tested->groups + tested->group_count;
         first = end) {
        int64_t reached = 0;
        for (; end < tested->groups + tested->group_count && strcmp(end->op, first->op) == 0; end++)
            if (!end->on_reference)
                reached += end->reached + was_refused_for_its_version(end);

        char name[CASE_NAME_SIZE] = "";
        APPEND(name, "%s/claim", name_of(first).text);
        verdict found = {.outcome = FAILED, .reached_backend = true};
        APPEND(found.message, "it claims %s, but refused every case: %s", first->op, first->reasons[0].text);
        if (!reached && first->counts.refused && !known_note(&run->options->known, name, true))
            add_finding(run, first, name, &found, NULL);
    }
}

static void collect_unexpected_passes(known_failures *known, backend_results *tested) {
    tested->unexpected_passes = allocate((size_t)known->count * sizeof(char *));
    for (known_failure *entry = known->entries; entry < known->entries + known->count; entry++) {
        if (entry->passed && !entry->failed)
            tested->unexpected_passes[tested->unexpected_count++] =
                format("%s:%d: %s", known->path, entry->line, entry->pattern);
        entry->passed = entry->failed = 0;
    }
}

static bool is_for_op(const char *pattern, const char *op) {
    size_t length = strlen(op);
    return strncasecmp(pattern, op, length) == 0 && strchr("./", pattern[length]);
}

/* Finds a likely typing mistake: a pattern that spells out an operator of a tested vendor, where the vendor
 * has no such operator. */
static bool names_no_operator(const backend_results *tested, const char *pattern) {
    size_t vendor = strcspn(pattern, "."), spelt = strcspn(pattern, "*?[");
    if (!pattern[vendor] || spelt < vendor + 1 + strcspn(pattern + vendor + 1, "./"))
        return false;

    bool has_vendor = false;
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        if (is_for_op(pattern, each->op))
            return false;
        has_vendor |= strncasecmp(pattern, each->op, vendor + 1) == 0;
    }
    return has_vendor;
}

static void check_patterns(const known_failures *known, const backend_results *tested) {
    for (const known_failure *entry = known->entries; entry < known->entries + known->count; entry++)
        if (names_no_operator(tested, entry->pattern))
            complain("warning: %s:%d: %s names no operator that %s has", known->path, entry->line,
                     entry->pattern, tested->target);
}

int test_backend(run_options *options, backend_results *tested) {
    double start = now_seconds();
    CHECK(choose_groups(options, tested));
    if (!tested->info.available)
        return SUCCESS;

    if (options->op_count == 0 && !options->calls.path)
        check_patterns(&options->known, tested);

    /* This thread is one of the jobs. */
    runner run = {.options = options, .results = tested, .known_lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t *threads = allocate((size_t)options->jobs * sizeof *threads);
    int started = 0;
    while (started < options->jobs - 1 && pthread_create(&threads[started], NULL, run_groups, &run) == 0)
        started++;
    run_groups(&run);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);

    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);

    if (!options->dtypes[0] && !options->labels && !options->calls.path)
        check_claims(&run);
    collect_unexpected_passes(&options->known, tested);
    tested->seconds = now_seconds() - start;
    return SUCCESS;
}

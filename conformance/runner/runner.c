#include "runner.h"

#include <errno.h>
#include <pthread.h>
#include <sha2.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conformance/workers/shrink.h"
#include "core/base/check_entry.h"
#include "diagnosis.h"
#include "groups.h"
#include "hint.h"
#include "label_filter.h"
#include "replay.h"
#include "waivers.h"

enum { FAILURES_PER_GROUP = 3 };

/* What the jobs of one backend share. Each job has a worker, and takes one group at a time. */
typedef struct runner {
    run_options *options;
    backend_results *results;
    atomic_int next_group, groups_done, failures;
    pthread_mutex_t known_lock;
} runner;

typedef struct job {
    runner *run;
    worker process;
    case_history history;

    /* For the current group. */
    group *cases;
    const worker_list *suite;
    tn_precision hint; /* What has explained its last failure. */
} job;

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

static finding *add_finding(runner *run, group *cases, const char *name, const verdict *found) {
    finding **end = &cases->findings;
    while (*end)
        end = &(*end)->next;

    finding *added = *end = allocate(sizeof *added);
    APPEND(added->name, "%s", name);
    added->verdict = *found;
    added->replay = replay_command(run->options, run->results->target, cases, NULL, NULL);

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
        cases->meaningless += found->is_meaningless;
        return true;
    }

    cases->reached += found->reached_backend;
    cases->reduced_only += found->needs_reduced;
    cases->declared = loosest_of(cases->declared, &found->declared);
    cases->worst_share = fmax(cases->worst_share, found->worst_share);

    pthread_mutex_lock(&run->known_lock);
    bool is_known =
        found->reached_backend && known_note(&run->options->known, name, found->outcome != PASSED);
    pthread_mutex_unlock(&run->known_lock);

    cases->counts.passed += found->outcome == PASSED;
    cases->counts.known += found->outcome != PASSED && is_known;
    return found->outcome == PASSED || is_known;
}

/* Only a wrong value that the case brings about by itself can come from a lack of precision. */
static void add_hint(job *self, finding *added, const test_case *original, const diagnosis *failed) {
    if (!failed->fails_alone || !failed->verdict.element[0])
        return;
    find_hint(&self->process, self->suite, original, failed, &self->hint);

    tn_precision whole = loosest_of(failed->verdict.declared, &self->hint);
    if (!declares_nothing(&self->hint))
        APPEND(added->hint, "it passes if the plan declares %s", precision_words(&whole).text);
}

static void report_failure(job *self, const char *name, const test_case *original, diagnosis *failed) {
    const run_options *options = self->run->options;
    worker *process = &self->process;
    if (failed->verdict.outcome == FAILED && !options->after.op)
        diagnose(process, &self->history, !options->replays, failed);

    finding *added = add_finding(self->run, self->cases, name, &failed->verdict);
    APPEND(added->history, "%s", failed->history.text);
    APPEND(added->repeats, "%s", failed->repeats.text);
    add_hint(self, added, original, failed);

    /* A failure that needs many earlier cases is replayed with its whole operator. */
    if (!failed->needs_history || failed->cause.count == 1) {
        free(added->replay);
        added->replay = replay_command(options, self->run->results->target, self->cases, &failed->path,
                                       failed->cause.first);
    }

    verdict described = worker_describe(process, &failed->test);
    if (described.outcome == PASSED)
        APPEND(added->description, "%s", described.message);
    if (options->save)
        added->saved = save_case(self->run, process, self->cases, &failed->test);

    /* The next case starts with no history. */
    worker_stop(process);
}

/* Returns whether the case hung. */
static bool run_case(job *self, const test_case *test, case_path path) {
    char name[CASE_NAME_SIZE] = "";
    APPEND(name, "%s/%s", name_of(self->cases).text, test->label);
    if (!self->process.process)
        self->history.count = 0;

    verdict found = worker_check_case(&self->process, test, (check_extras){0});
    if (count_result(self->run, self->cases, name, &found)) {
        history_add(&self->history, &self->process, test);
        return false;
    }
    report_failure(self, name, test, &(diagnosis){.test = *test, .path = path, .verdict = found});
    return found.hung;
}

static void replay(job *self) {
    const case_path *path = &self->run->options->replayed;
    const test_case *first = self->suite->items;
    for (const test_case *each = first; each < first + self->suite->count; each++) {
        if (each->number != path->number)
            continue;
        test_case test = *each;
        for (int i = 0; i < path->length; i++)
            shrink_case(&test, path->steps[i]);

        if (run_case_of_after(self->run->options, &self->process))
            run_case(self, &test, *path);
        else
            note_reason(self->cases, SKIPPED, "there is no such case as --after names", 1);
    }
}

/* After a failure, the following cases with the same label would mostly say the same, so they are skipped. */
static void run_suite(job *self) {
    const runner *run = self->run;
    group *cases = self->cases;
    const char *failed_label = "";
    bool hung = false;
    const test_case *first = self->suite->items;
    for (const test_case *each = first; each < first + self->suite->count; each++) {
        int64_t failed = cases->counts.failed;

        if (!is_wanted_label(run->options, each->label))
            continue;

        if (hung || failed >= FAILURES_PER_GROUP || strcmp(each->label, failed_label) == 0 ||
            (run->options->fail_fast && run->failures))
            note_reason(cases, SKIPPED, "not run after earlier failures", 1);
        else
            hung = run_case(self, each, (case_path){.number = each->number});
        if (cases->counts.failed > failed)
            failed_label = each->label;
    }
}

static void run_abi_checks(job *self) {
    verdict found = worker_check_abi(&self->process);
    if (!count_result(self->run, self->cases, "abi.any/file", &found))
        add_finding(self->run, self->cases, "abi", &found);
}

static void run_listed(job *self, worker_list suite) {
    group *cases = self->cases;
    self->process.cases = suite.items;
    self->suite = &suite;
    cases->depth = suite.depth;

    if (suite.verdict.outcome == REFUSED) {
        note_reason(cases, REFUSED, "it has no kernel for this operator and dtype", suite.count);
    } else if (suite.verdict.outcome != PASSED) {
        char name[CASE_NAME_SIZE] = "";
        APPEND(name, "%s/cases", name_of(cases).text);
        add_finding(self->run, cases, name, &suite.verdict);
    } else if (self->run->options->replays) {
        replay(self);
    } else {
        run_suite(self);
    }

    self->suite = NULL;
    free(suite.items);
}

static void run_call(job *self, text_line line) {
    const run_options *options = self->run->options;
    run_listed(self, worker_list_call_cases(&self->process, line.text, line.number, options->seed));
    for (finding *found = self->cases->findings; found; found = found->next)
        if (!found->call)
            found->call = format("%s:%d: %s", options->calls.path, line.number, line.text);
}

static suite_choice choice_for(const run_options *options, tn_dtype dtype) {
    bool wants_combinations = is_wanted_label(options, "combinations") || is_wanted_label(options, "poison");
    return (suite_choice){.dtype = dtype,
                          .full = options->full,
                          .seed = options->seed,
                          .depth = options->depth,
                          .without_combinations = !wants_combinations};
}

static void run_cases(job *self) {
    const run_options *options = self->run->options;
    group *cases = self->cases;
    for (int i = 0; i < cases->call_count; i++)
        run_call(self, options->calls.lines[cases->calls[i]]);
    if (!options->calls.path)
        run_listed(self, worker_list_cases(&self->process, cases->op, choice_for(options, cases->dtype)));

    counts sum = cases->counts;
    if (options->replays && sum.passed + sum.failed + sum.refused + sum.skipped + sum.known == 0)
        note_reason(cases, SKIPPED, "there is no case of that number with this seed and tier", 1);
}

static void run_group(job *self, group *cases) {
    double start = now_seconds();
    self->cases = cases;
    self->hint = (tn_precision){0};
    self->process.on_reference = cases->on_reference;
    if (cases->dtype)
        run_cases(self);
    else
        run_abi_checks(self);
    cases->seconds = now_seconds() - start;
}

static void *run_groups(void *argument) {
    runner *run = argument;
    job self = {.run = run, .process = {.target = run->results->target, .seconds = run->options->seconds}};
    for (int index; (index = run->next_group++) < run->results->group_count; run->groups_done++) {
        group *next = &run->results->groups[index];
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r\033[K[%d/%d] %s, %d failed", run->groups_done + 1, run->results->group_count,
                    name_of(next).text, run->failures);
        run_group(&self, next);
    }
    worker_stop(&self.process);
    free(self.history.ring);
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
            add_finding(run, first, name, &found);
    }
}

int test_backend(run_options *options, backend_results *tested) {
    double start = now_seconds();
    CHECK(choose_groups(options, tested));
    if (!tested->info.available)
        return SUCCESS;
    SHA256File(tested->info.file, tested->sha256);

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

    bool has_whole_operators = !options->dtypes[0] && !options->labels && !options->calls.path;
    if (has_whole_operators)
        check_claims(&run);
    bool is_whole_run =
        has_whole_operators && !options->op_count && !options->unwanted_labels && !run.failures;
    collect_waivers(&options->known, is_whole_run, tested);
    tested->seconds = now_seconds() - start;
    return SUCCESS;
}

#include "campaign.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../cli/escape.h"
#include "suite.h"

enum { FAILURES_PER_GROUP = 3, SHRINK_SECONDS = 4 };

/* What the jobs of one backend share. Each job has a worker, and takes one group at a time. */
typedef struct shared {
    campaign *how;
    backend_results *results;
    atomic_int next_group, groups_done, failures;
    pthread_mutex_t known_lock;
} shared;

static void note_reason(group *in, outcome kind, const char *text, int64_t count) {
    reason *place = in->reasons;
    while (place < in->reasons + MAX_REASONS - 1 && place->count &&
           strncmp(place->text, text, sizeof place->text - 1) != 0)
        place++;
    if (!place->count)
        APPEND(place->text, "%s", text);
    place->outcome = place->count ? place->outcome : kind;
    place->count += count;
    *(kind == REFUSED ? &in->counts.refused : &in->counts.skipped) += count;
}

/* Takes any step after which the case still fails, until none is left or the time is up. */
static void shrink(worker *with, test_case *which, case_path *path, verdict *found) {
    double deadline = now_seconds() + SHRINK_SECONDS, limit = with->seconds;
    with->seconds = found->hung ? fmin(limit, 1) : limit;
    for (int step = 0, idle = 0;
         idle < SHRINK_STEPS && path->length < MAX_SHRINKS && now_seconds() < deadline;) {
        test_case smaller = *which;
        verdict again = {0};
        if (shrink_case(&smaller, step))
            again = worker_examine(with, &smaller, NULL);
        if (again.outcome == FAILED && again.hung == found->hung && !with->broke_loading) {
            *which = smaller;
            *found = again;
            path->steps[path->length++] = (uint8_t)step;
            idle = 0;
        } else {
            step = (step + 1) % SHRINK_STEPS;
            idle++;
        }
    }
    with->seconds = limit;
}

static char *replay_command(const shared *run, const group *in, const case_path *path) {
    char *line;
    size_t size;
    FILE *to = open_memstream(&line, &size);
    if (!to)
        exit(failure("out of memory"));
    static const char *const variables[] = {"TENON_CONFIG", "TENON_ISA"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i])) {
            fprintf(to, "%s=", variables[i]);
            put_shell(to, getenv(variables[i]));
            fputc(' ', to);
        }
    put_shell(to, program_invocation_name);
    fputs(" conform ", to);
    put_shell(to, run->results->target);
    if (in->dtype)
        fprintf(to, " --op %s --seed %" PRIu64 "%s", in->op, run->how->seed, run->how->full ? " --full" : "");
    if (path)
        fprintf(to, " --dtype %s --case %u", tn_dtype_name(in->dtype), path->number);
    for (int i = 0; path && i < path->length; i++)
        fprintf(to, ".%d", path->steps[i]);
    fclose(to);
    return line;
}

static finding *add_finding(shared *run, group *to, const char *name, const verdict *found,
                            const case_path *path) {
    finding **end = &to->findings;
    while (*end)
        end = &(*end)->next;
    finding *added = *end = allocate(sizeof *added);
    APPEND(added->name, "%s", name);
    added->verdict = *found;
    added->replay = replay_command(run, to, path);
    to->counts.failed++;
    run->failures++;
    return added;
}

static char *save_case(const shared *run, worker *with, const group *in, const test_case *which) {
    char *folder = format("%s/%s-%s-%u", run->how->save, basename(run->results->target), name_of(in).text,
                          which->number);
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
        complain("cannot make %s: %s", folder, strerror(errno));
        free(folder);
        return NULL;
    }
    worker_examine(with, which, folder);
    return folder;
}

/* Counts a result that is not a new failure, and says whether it was one. */
static bool count_result(shared *run, group *in, const char *name, const verdict *found) {
    if (found->outcome == REFUSED || found->outcome == SKIPPED) {
        note_reason(in, found->outcome, found->message, 1);
        return true;
    }
    in->reached += found->reached_backend;
    pthread_mutex_lock(&run->known_lock);
    bool is_known = found->reached_backend && known_note(&run->how->known, name, found->outcome != PASSED);
    pthread_mutex_unlock(&run->known_lock);
    in->counts.passed += found->outcome == PASSED;
    in->counts.known += found->outcome != PASSED && is_known;
    return found->outcome == PASSED || is_known;
}

/* Returns whether the case hung. */
static bool run_case(shared *run, worker *with, group *in, test_case which, case_path path) {
    char name[128] = "";
    APPEND(name, "%s/%s", name_of(in).text, which.label);
    verdict found = worker_examine(with, &which, NULL);
    if (count_result(run, in, name, &found))
        return false;
    if (!run->how->replays && found.outcome == FAILED)
        shrink(with, &which, &path, &found);
    finding *added = add_finding(run, in, name, &found, &path);
    describe_case(&which, added->description, sizeof added->description);
    added->saved = run->how->save ? save_case(run, with, in, &which) : NULL;
    return found.hung;
}

static void replay(shared *run, worker *with, group *in, const suite *cases) {
    const case_path *path = &run->how->replayed;
    if (path->number >= cases->count) {
        note_reason(in, SKIPPED, "there is no case of that number with this seed and tier", 1);
        return;
    }
    test_case which = cases->cases[path->number];
    for (int i = 0; i < path->length; i++)
        shrink_case(&which, path->steps[i]);
    run_case(run, with, in, which, *path);
}

static bool is_listed(const char *label, const char *list) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(label) && strncmp(list, label, length) == 0)
            return true;
    }
    return false;
}

/* After one failure, the other cases of its label would mostly say the same. */
static void run_suite(shared *run, worker *with, group *in, const suite *cases) {
    const char *failed_label = "";
    bool hung = false;
    for (const test_case *each = cases->cases; each < cases->cases + cases->count; each++) {
        int64_t failed = in->counts.failed;
        if (run->how->labels && !is_listed(each->label, run->how->labels))
            continue;
        if (hung || failed >= FAILURES_PER_GROUP || strcmp(each->label, failed_label) == 0 ||
            (run->how->fail_fast && run->failures))
            note_reason(in, SKIPPED, "not run after earlier failures", 1);
        else
            hung = run_case(run, with, in, *each, (case_path){.number = each->number});
        failed_label = in->counts.failed > failed ? each->label : failed_label;
    }
}

static void run_group(shared *run, worker *with, group *in) {
    double start = now_seconds();
    if (!in->dtype) {
        verdict found = worker_examine(with, NULL, NULL);
        if (!count_result(run, in, "abi.any/file", &found))
            add_finding(run, in, "abi", &found, NULL);
    } else if (!cases_for(in->op)) {
        note_reason(in, SKIPPED, "this version of the tool has no cases for the operator", 1);
    } else {
        suite cases = suite_generate(in->op, in->dtype, run->how->full, run->how->seed);
        (run->how->replays ? replay : run_suite)(run, with, in, &cases);
        free(cases.cases);
    }
    in->seconds = now_seconds() - start;
}

static void *run_groups(void *argument) {
    shared *run = argument;
    worker *own = allocate(sizeof *own);
    own->target = run->results->target;
    own->seconds = run->how->seconds;
    for (int index; (index = run->next_group++) < run->results->group_count; run->groups_done++) {
        group *next = &run->results->groups[index];
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r\033[K[%d/%d] %s, %d failed", run->groups_done + 1, run->results->group_count,
                    name_of(next).text, run->failures);
        run_group(run, own, next);
    }
    worker_stop(own);
    free(own);
    return NULL;
}

static void choose_groups(const campaign *how, backend_results *to) {
    to->groups = allocate((MAX_OPS * MAX_DTYPES + 1) * sizeof *to->groups);
    if (!how->replays)
        to->groups[to->group_count++].op = "abi";
    for (uint32_t op = 0; op < MAX_OPS; op++)
        for (int dtype = 0; dtype < MAX_DTYPES; dtype++)
            if (to->greeting.claims[op][dtype] && (!how->filters_ops || how->ops[op]) &&
                (!how->filters_dtypes || how->dtypes[dtype]))
                to->groups[to->group_count++] =
                    (group){.op = tn_schema_at(op)->name, .dtype = tn_dtype_list()[dtype]};
}

/* One dtype may be beyond a machine, but an operator that is claimed must run something. */
static void check_claims(shared *run) {
    backend_results *in = run->results;
    for (group *first = in->groups + 1, *end = first; first < in->groups + in->group_count; first = end) {
        int64_t reached = 0;
        for (; end < in->groups + in->group_count && end->op == first->op; end++)
            reached += end->reached;
        char name[128] = "";
        APPEND(name, "%s/claim", name_of(first).text);
        verdict found = {.outcome = FAILED, .reached_backend = true};
        APPEND(found.message, "it claims %s, but refused every case: %s", first->op, first->reasons[0].text);
        if (!reached && first->counts.refused && !known_note(&run->how->known, name, true))
            add_finding(run, first, name, &found, NULL);
    }
}

static void collect_unexpected_passes(known_failures *known, backend_results *to) {
    to->unexpected_passes = allocate((size_t)known->count * sizeof(char *));
    for (known_failure *entry = known->entries; entry < known->entries + known->count; entry++) {
        if (entry->passed && !entry->failed)
            to->unexpected_passes[to->unexpected_count++] =
                format("%s:%d: %s", known->path, entry->line, entry->pattern);
        entry->passed = entry->failed = 0;
    }
}

void campaign_run(campaign *how, backend_results *to) {
    double start = now_seconds();
    worker *scout = allocate(sizeof *scout);
    scout->target = to->target;
    scout->seconds = how->seconds;
    bool available = worker_start(scout);
    worker_stop(scout);
    to->greeting = scout->greeting;
    to->required |= scout->broke_loading;
    free(scout);
    if (!available)
        return;

    choose_groups(how, to);
    shared run = {.how = how, .results = to, .known_lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t *threads = allocate((size_t)how->jobs * sizeof *threads);
    int started = 0;
    while (started < how->jobs - 1 && pthread_create(&threads[started], NULL, run_groups, &run) == 0)
        started++;
    run_groups(&run);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (!how->filters_dtypes && !how->labels)
        check_claims(&run);
    collect_unexpected_passes(&how->known, to);
    to->seconds = now_seconds() - start;
}

#include "examine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "../cli/npy.h"
#include "../cli/whole_file.h"
#include "attempt.h"
#include "suite.h"

enum { LARGE_BYTES = 1 << 16, CALLERS = 2, ROUNDS = 12, NAN_POISON = 0xff, OTHER_POISON = 0x5b };

static const char *const isa_names[ISA_COUNT] = {"baseline", "avx2", "avx512"};
static const int32_t thread_counts[THREAD_SETTINGS] = {1, 2, 3, 7};

/* The last thread setting: tasks run backwards on the caller, as ever-changing workers. That finds a
 * dependence on their order without relying on a race. */
static void run_backwards(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    for (int64_t index = count - 1; index >= 0; index--)
        task(argument, index, workers - 1 - (int32_t)(index % workers));
}

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    (void)message;
}

tn_context *examiner_context(examiner *with, int isa, int threads) {
    tn_context_options options = {.size = sizeof options,
                                  .threads = thread_counts[threads],
                                  .isa = isa_names[isa],
                                  .settings = with->settings,
                                  .log = ignore_log,
                                  .parallel_for = threads == THREAD_SETTINGS - 1 ? run_backwards : NULL};
    if (!with->contexts[isa][threads])
        tn_context_create(&options, &with->contexts[isa][threads]);
    return with->contexts[isa][threads];
}

/* Where elements share memory, the values become those that the layout can hold. */
static void settle(const tn_tensor *input, layout how) {
    placed laid;
    placed_describe(&laid, input, how, &(placement){.device = {.type = TN_DEVICE_CPU}});
    if (placed_allocate(&laid) == TN_OK) {
        placed_write(&laid, input);
        placed_read(&laid, input);
    }
    placed_free(&laid);
}

/* Decoy data has other random values, and other single values such as a tensor bound. */
static void make_inputs(trial *to, bool decoy) {
    const test_case *of = to->of;
    for (uint64_t i = 0; i < CASE_INPUTS; i++) {
        const input_spec *spec = &of->inputs[i];
        if (!spec->dtype)
            continue;
        random_source random = {of->seed ^ (i + 1 + (decoy ? CASE_INPUTS : 0)) << 56};
        to->inputs[i] = dense_make(spec->dtype, spec->shape.rank, spec->shape.of);
        if (spec->filling == CUSTOM)
            cases_for(of->op)->fill(of, to->inputs[i], &random);
        else
            fill_input(to->inputs[i], spec, &random);
        if (decoy && spec->filling == LITERAL && spec->low != 0)
            set_part(to->inputs[i], 0, spec->low);
        if (spec->layout >= BROADCAST && spec->layout != FAR)
            settle(to->inputs[i], spec->layout);
    }
}

static void make_outputs_like(tn_tensor *to[MAX_OUTPUTS], tn_tensor *const like[MAX_OUTPUTS]) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        to[i] = like[i] ? dense_make(like[i]->dtype, like[i]->rank, like[i]->shape) : NULL;
}

static void free_all(tn_tensor **tensors, int count) {
    for (int i = 0; i < count; i++)
        free(tensors[i]);
}

static bool same_outputs(tn_tensor *const a[MAX_OUTPUTS], tn_tensor *const b[MAX_OUTPUTS]) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (a[i] && memcmp(a[i]->data, b[i]->data, dense_bytes(a[i])) != 0)
            return false;
    return true;
}

/* One case, through all its settings. */
typedef struct sitting {
    trial real, decoy; /* The decoy shares all but its inputs and its actual outputs. */
    tn_status expected_status;
    char expected_error[256];
    tn_tensor
        *accepted[MAX_OUTPUTS]; /* The last result that the judge accepted, which need not be judged again. */
    bool has_accepted;
} sitting;

/* Prepares `*plan` if it is NULL. Returns false once the verdict is settled. */
static bool run_once(const trial *on, tn_plan **plan, bool decoys, bool guard_at_end, uint8_t poison,
                     tn_status *status) {
    attempt run;
    verdict *result = on->verdict;
    bool ready = attempt_open(&run, on, guard_at_end, poison) == TN_OK;
    if (!ready) {
        result->outcome = SKIPPED;
        APPEND(result->message, "no room for the operands");
    }
    if (ready && !*plan && (*status = attempt_prepare(&run, decoys, plan)) != TN_OK) {
        const char *reason = strstr(tn_last_error(), "; ");
        ready =
            reject(on, "%s", *status == TN_UNSUPPORTED && reason ? strchr(reason, ':') + 2 : tn_last_error());
        result->outcome = *status == TN_UNSUPPORTED ? REFUSED : FAILED;
    }
    ready = ready && attempt_run(&run, *plan, decoys, on->actual, status);
    attempt_close(&run);
    return ready;
}

/* Where the reference fails, as on a matrix that is not finite, the backend must fail and name the same
 * thing. */
static bool judge_status(const sitting *now, tn_status status) {
    if (status != now->expected_status)
        return status != TN_OK
                   ? reject(&now->real, "the run failed: %s", tn_last_error())
                   : reject(&now->real, "it succeeded, where the reference says: %s", now->expected_error);
    const char *digits = strpbrk(now->expected_error, "0123456789"),
               *theirs = strpbrk(tn_last_error(), "0123456789");
    if (status != TN_OK && digits && (!theirs || strtoll(digits, NULL, 10) != strtoll(theirs, NULL, 10)))
        return reject(&now->real, "its error is '%s', but the reference's is '%s'", tn_last_error(),
                      now->expected_error);
    return true;
}

static bool judge_values(sitting *now) {
    const trial *on = &now->real;
    if (now->has_accepted && same_outputs(on->actual, now->accepted))
        return true;
    bool (*judge)(const trial *) = cases_for(on->of->op)->judge;
    if (!judge_known(on) || !(judge ? judge(on) : judge_exact(on, 0, false)))
        return false;
    for (int i = 0; i < MAX_OUTPUTS && on->actual[i]; i++)
        memcpy(now->accepted[i]->data, on->actual[i]->data, dense_bytes(on->actual[i]));
    return now->has_accepted = true;
}

static bool run_and_judge(sitting *now, tn_plan **plan, bool guard_at_end, uint8_t poison) {
    tn_status status;
    return run_once(&now->real, plan, false, guard_at_end, poison, &status) && judge_status(now, status) &&
           (status != TN_OK || judge_values(now));
}

/* A plan for other attributes is made and run before the real one is made, and another after. Then the real
 * plan runs on other data and run-time attributes. */
static bool run_decoys(sitting *now, tn_plan **plan, tn_plan *others[2]) {
    tn_status ignored;
    tn_plan *never_run = NULL;
    if (!run_once(&now->decoy, &others[0], true, true, NAN_POISON, &ignored))
        return false;
    attempt real;
    if (attempt_open(&real, &now->real, true, NAN_POISON) == TN_OK &&
        attempt_prepare(&real, false, plan) == TN_OK)
        attempt_prepare(&real, true, &never_run);
    attempt_close(&real);
    others[1] = never_run;
    return !*plan || run_once(&now->decoy, plan, true, true, NAN_POISON, &ignored);
}

typedef struct caller {
    trial own;
    tn_tensor *const *alone; /* The result of the same call with no other running. */
    bool decoys;
    tn_plan *plan;
    pthread_barrier_t *start;
    atomic_uint *arrived;
    verdict verdict;
} caller;

/* Kernels are short, so the callers spin until another is about to enter too. The wait is bounded, since that
 * one may have no CPU. */
static void wait_for_company(void *argument) {
    atomic_uint *arrived = argument;
    unsigned place = atomic_fetch_add(arrived, 1);
    for (double end = now_seconds() + 2e-4;
         place % 2 == 0 && atomic_load(arrived) == place + 1 && now_seconds() < end;)
        continue;
}

static void *call_repeatedly(void *argument) {
    caller *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        attempt run;
        tn_status status = attempt_open(&run, &self->own, true, NAN_POISON);
        run.before_run = wait_for_company;
        run.argument = self->arrived;
        pthread_barrier_wait(self->start);
        if (status == TN_OK && self->verdict.outcome == PASSED &&
            attempt_run(&run, self->plan, self->decoys, self->own.actual, &status) &&
            (status != TN_OK || !same_outputs(self->own.actual, self->alone)))
            reject(&self->own, "a call gave another result while %d threads ran the plan at once", CALLERS);
        attempt_close(&run);
    }
    placed_forget_spares();
    return NULL;
}

static bool run_concurrently(sitting *now, tn_plan *plan) {
    tn_status status;
    if (!run_once(&now->decoy, &plan, true, true, NAN_POISON, &status) ||
        !run_once(&now->real, &plan, false, true, NAN_POISON, &status))
        return false;
    caller *callers = allocate(CALLERS * sizeof *callers);
    pthread_t threads[CALLERS];
    pthread_barrier_t start;
    atomic_uint arrived = 0;
    pthread_barrier_init(&start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        const trial *model = i % 2 ? &now->decoy : &now->real;
        callers[i] = (caller){.own = *model,
                              .alone = model->actual,
                              .decoys = i % 2,
                              .plan = plan,
                              .start = &start,
                              .arrived = &arrived};
        callers[i].own.verdict = &callers[i].verdict;
        make_outputs_like(callers[i].own.actual, model->actual);
        if (pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]) != 0)
            exit(failure("cannot start a thread"));
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        if (callers[i].verdict.outcome == FAILED)
            reject(&now->real, "%s", callers[i].verdict.message);
        free_all(callers[i].own.actual, MAX_OUTPUTS);
    }
    pthread_barrier_destroy(&start);
    free(callers);
    return now->real.verdict->outcome == PASSED;
}

/* An operator with a judge of its own may allow several results, but one backend must keep to one. */
static bool run_again(sitting *now, tn_plan *plan, bool guard_at_end) {
    tn_status status;
    if (!cases_for(now->real.of->op)->judge || now->expected_status != TN_OK)
        return true;
    if (!run_once(&now->real, &plan, false, guard_at_end, OTHER_POISON, &status) ||
        !judge_status(now, status))
        return false;
    return same_outputs(now->real.actual, now->accepted) ||
           reject(&now->real, "the same call gave two different results");
}

/* A large case takes one guard and one poison in each setting, and a small one takes both. */
static bool run_setting(sitting *now, bool large, bool odd) {
    const test_case *of = now->real.of;
    tn_plan *plan = NULL, *others[2] = {0};
    bool passed = !of->after_decoys || run_decoys(now, &plan, others);
    if (large)
        passed = passed && run_and_judge(now, &plan, odd, odd ? NAN_POISON : OTHER_POISON);
    else
        passed = passed && run_and_judge(now, &plan, true, OTHER_POISON) &&
                 run_and_judge(now, &plan, false, NAN_POISON) && run_again(now, plan, false);
    passed = passed && (!of->concurrent || run_concurrently(now, plan));
    tn_plan_destroy(plan);
    tn_plan_destroy(others[0]);
    tn_plan_destroy(others[1]);
    return passed;
}

static bool run_with_small_teams(const examiner *with, sitting *now, bool large, bool odd) {
    APPEND(now->real.verdict->setting, ", OpenMP teams of 1");
    int setting = openmp_shrink_teams(&with->openmp);
    bool passed = run_setting(now, large, odd);
    openmp_restore(&with->openmp, setting);
    return passed;
}

/* Every ISA ceiling runs, each with another thread setting. A large case runs under all four thread settings.
 * A refusal under one ceiling is no refusal of the case if another takes it. */
static void run_settings(examiner *with, sitting *now) {
    const test_case *of = now->real.of;
    size_t bytes =
        dense_bytes(now->real.expected[0]) + (now->real.inputs[0] ? dense_bytes(now->real.inputs[0]) : 0);
    bool large = bytes > LARGE_BYTES, on_cpu = with->device.type == TN_DEVICE_CPU, any_passed = false;
    bool has_isas = on_cpu && strcmp(with->backend, REFERENCE) != 0;
    int settings = of->costly || !has_isas ? 1 + large : large ? THREAD_SETTINGS : with->isa_count;
    verdict *result = now->real.verdict;
    for (int i = 0; i < settings && result->outcome != FAILED; i++) {
        int isa = with->isa_count - 1 - (on_cpu && !of->costly ? i % with->isa_count : 0);
        int threads = on_cpu ? (int)((of->number + (uint32_t)i) % THREAD_SETTINGS) : 0;
        now->real.subject = now->decoy.subject =
            (venue){examiner_context(with, isa, threads), with->backend, with->device};
        *result = (verdict){0};
        if (on_cpu)
            APPEND(result->setting, "ISA at most %s, %d thread%s", isa_names[isa], thread_counts[threads],
                   threads ? "s" : "");
        bool odd = (of->number / THREAD_SETTINGS + (uint32_t)i) % 2;
        /* Concurrent callers would get whole teams, and so might rightly sum in another order. */
        if (with->openmp.set_max_active_levels && threads == THREAD_SETTINGS - 1 && !of->concurrent)
            any_passed |= run_with_small_teams(with, now, large, odd);
        else
            any_passed |= run_setting(now, large, odd);
    }
    if (any_passed && result->outcome != FAILED)
        *result = (verdict){.outcome = PASSED};
    result->reached_backend = tn_tensor_count(now->real.expected[0]) > 0;
}

static void save(const char *folder, const char *prefix, tn_tensor *const *tensors, int count) {
    for (int i = 0; folder && i < count; i++) {
        whole_file file;
        char *path = format("%s/%s%d.npy", folder, prefix, i);
        if (tensors[i] && whole_file_open(&file, path) == SUCCESS) {
            npy_write(file.stream, tensors[i]);
            whole_files_finish(&file, 1, SUCCESS);
        }
        free(path);
    }
}

void examine(examiner *with, const test_case *which, const char *folder, verdict *result) {
    sitting now = {.real = {.of = which, .verdict = result}};
    now.real.reference =
        (venue){examiner_context(with, with->isa_count - 1, 1), REFERENCE, {.type = TN_DEVICE_CPU}};
    make_inputs(&now.real, false);
    tn_attr attrs[CASE_ATTRS];
    now.expected_status =
        call_dense(&now.real.reference, which->op, now.real.inputs, attrs, case_attrs(which, false, attrs),
                   now.real.expected, 1 + which->second_output);
    APPEND(now.expected_error, "%s", now.expected_status == TN_OK ? "" : tn_last_error());
    save(folder, "input", now.real.inputs, CASE_INPUTS);
    save(folder, "expected", now.real.expected, MAX_OUTPUTS);
    if (now.expected_status == TN_OK || now.expected_status == TN_FAILED) {
        now.decoy = now.real;
        memset(now.decoy.inputs, 0, sizeof now.decoy.inputs);
        if (which->after_decoys || which->concurrent) {
            make_inputs(&now.decoy, true);
            make_outputs_like(now.decoy.actual, now.real.expected);
        }
        make_outputs_like(now.real.actual, now.real.expected);
        make_outputs_like(now.accepted, now.real.expected);
        run_settings(with, &now);
        save(folder, "actual", now.real.actual, MAX_OUTPUTS);
    } else {
        reject(&now.real, "the reference does not take this case: %s", now.expected_error);
        result->outcome = INVALID;
    }
    free_all(now.real.inputs, CASE_INPUTS);
    free_all(now.decoy.inputs, CASE_INPUTS);
    free_all(now.real.expected, MAX_OUTPUTS);
    free_all(now.real.actual, MAX_OUTPUTS);
    free_all(now.decoy.actual, MAX_OUTPUTS);
    free_all(now.accepted, MAX_OUTPUTS);
}

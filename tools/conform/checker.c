#include "checker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "../cli/npy.h"
#include "../cli/whole_file.h"
#include "launch.h"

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

tn_context *checker_context(checker *self, int isa, int threads) {
    tn_context_options options = {.size = sizeof options,
                                  .threads = thread_counts[threads],
                                  .isa = isa_names[isa],
                                  .settings = self->settings,
                                  .log = ignore_log,
                                  .parallel_for = threads == THREAD_SETTINGS - 1 ? run_backwards : NULL};
    if (!self->contexts[isa][threads])
        tn_context_create(&options, &self->contexts[isa][threads]);
    return self->contexts[isa][threads];
}

tn_context *checker_main_context(checker *self) {
    return checker_context(self, self->isa_count - 1, 0);
}

/* Where elements share memory, the values become those that the layout can hold. */
static void settle(const tn_tensor *input, layout chosen) {
    buffer memory;
    buffer_describe(&memory, input, chosen, &(placement){.device = {.type = TN_DEVICE_CPU}});
    if (buffer_allocate(&memory) == TN_OK) {
        buffer_write(&memory, input);
        buffer_read(&memory, input);
    }
    buffer_free(&memory);
}

/* Decoy data has other random values, and other single values such as a tensor bound. */
static void make_inputs(const checked_op *op, case_result *result, bool decoy) {
    const test_case *test = result->test;
    for (uint64_t i = 0; i < CASE_INPUTS; i++) {
        const input_spec *spec = &test->inputs[i];
        if (!spec->dtype)
            continue;
        uint64_t stream = decoy ? CASE_INPUTS + i : i;
        random_source random = {test->seed ^ (stream + 1) << 56};
        result->inputs[i] = dense_make(spec->dtype, spec->shape.rank, spec->shape.lengths);
        if (spec->filling == CUSTOM)
            op->check->fill(test, result->inputs[i], &random);
        else
            fill_input(result->inputs[i], spec, &random);
        if (decoy && spec->filling == LITERAL && spec->low != 0)
            set_part(result->inputs[i], 0, spec->low);
        if (spec->layout >= BROADCAST && spec->layout != FAR)
            settle(result->inputs[i], spec->layout);
    }
}

static void make_outputs_like(tn_tensor *outputs[MAX_OUTPUTS], tn_tensor *const like[MAX_OUTPUTS]) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        outputs[i] = like[i] ? dense_make(like[i]->dtype, like[i]->rank, like[i]->shape) : NULL;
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
typedef struct case_run {
    const checked_op *op;
    case_result real, decoy; /* The decoy shares all but its inputs and its actual outputs. */
    tn_status expected_status;
    char expected_error[256];

    /* The last result that the judge accepted, which need not be judged again. */
    tn_tensor *accepted[MAX_OUTPUTS];
    bool has_accepted;
} case_run;

/* tn_last_error is "OP: no backend accepts this call; BACKEND: REASON". */
static const char *refusal_reason(void) {
    const char *backend = strstr(tn_last_error(), "; ");
    return backend ? strchr(backend, ':') + 2 : tn_last_error();
}

static bool prepare(const launch *run, bool decoys, tn_plan **plan) {
    tn_status status = launch_prepare(run, decoys, plan);
    if (status == TN_OK)
        return true;
    if (status != TN_UNSUPPORTED)
        return reject(run->result, "%s", tn_last_error());
    reject(run->result, "%s", refusal_reason());
    run->result->verdict->outcome = REFUSED;
    return false;
}

/* Prepares `*plan` if it is NULL. Returns false once the verdict is settled. */
static bool run_once(const case_result *result, tn_plan **plan, bool decoys, bool guard_at_end,
                     uint8_t poison, tn_status *status) {
    launch run;
    bool ready = launch_open(&run, result, guard_at_end, poison) == TN_OK;
    if (!ready) {
        result->verdict->outcome = SKIPPED;
        APPEND(result->verdict->message, "no room for the operands");
    }
    if (ready && !*plan)
        ready = prepare(&run, decoys, plan);
    if (ready)
        ready = launch_run(&run, *plan, decoys, result->actual, status);
    launch_close(&run);
    return ready;
}

/* -1 if there is none. */
static long long first_number(const char *message) {
    const char *digits = strpbrk(message, "0123456789");
    return digits ? strtoll(digits, NULL, 10) : -1;
}

/* Where the reference fails, as on a matrix that is not finite, the backend must fail and name the same
 * thing. */
static bool judge_status(const case_run *current, tn_status status) {
    const case_result *result = &current->real;
    if (status == TN_OK && current->expected_status == TN_OK)
        return true;
    if (status == TN_OK)
        return reject(result, "it succeeded, where the reference says: %s", current->expected_error);
    if (status != current->expected_status)
        return reject(result, "the run failed: %s", tn_last_error());
    long long named = first_number(current->expected_error);
    if (named >= 0 && named != first_number(tn_last_error()))
        return reject(result, "its error is '%s', but the reference's is '%s'", tn_last_error(),
                      current->expected_error);
    return true;
}

static bool judge_values(case_run *current) {
    const case_result *result = &current->real;
    if (current->has_accepted && same_outputs(result->actual, current->accepted))
        return true;
    if (!judge_result(current->op, result))
        return false;
    for (int i = 0; i < MAX_OUTPUTS && result->actual[i]; i++)
        memcpy(current->accepted[i]->data, result->actual[i]->data, dense_bytes(result->actual[i]));
    current->has_accepted = true;
    return true;
}

static bool run_and_judge(case_run *current, tn_plan **plan, bool guard_at_end, uint8_t poison) {
    tn_status status;
    return run_once(&current->real, plan, false, guard_at_end, poison, &status) &&
           judge_status(current, status) && (status != TN_OK || judge_values(current));
}

/* A plan for other attributes is made and run before the real one is made, and another after. Then the real
 * plan runs on other data and run-time attributes. */
static bool run_decoys(case_run *current, tn_plan **plan, tn_plan *others[2]) {
    tn_status ignored;
    tn_plan *never_run = NULL;
    if (!run_once(&current->decoy, &others[0], true, true, NAN_POISON, &ignored))
        return false;
    launch real;
    if (launch_open(&real, &current->real, true, NAN_POISON) == TN_OK &&
        launch_prepare(&real, false, plan) == TN_OK)
        launch_prepare(&real, true, &never_run);
    launch_close(&real);
    others[1] = never_run;
    return !*plan || run_once(&current->decoy, plan, true, true, NAN_POISON, &ignored);
}

typedef struct caller {
    case_result result;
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
        launch run;
        tn_status status = launch_open(&run, &self->result, true, NAN_POISON);
        run.before_run = wait_for_company;
        run.argument = self->arrived;
        pthread_barrier_wait(self->start);
        if (status == TN_OK && self->verdict.outcome == PASSED &&
            launch_run(&run, self->plan, self->decoys, self->result.actual, &status) &&
            (status != TN_OK || !same_outputs(self->result.actual, self->alone)))
            reject(&self->result, "a call gave another result while %d threads ran the plan at once",
                   CALLERS);
        launch_close(&run);
    }
    buffer_forget_spares();
    return NULL;
}

static bool run_concurrently(case_run *current, tn_plan *plan) {
    tn_status status;
    if (!run_once(&current->decoy, &plan, true, true, NAN_POISON, &status) ||
        !run_once(&current->real, &plan, false, true, NAN_POISON, &status))
        return false;
    caller *callers = allocate(CALLERS * sizeof *callers);
    pthread_t threads[CALLERS];
    pthread_barrier_t start;
    atomic_uint arrived = 0;
    pthread_barrier_init(&start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        const case_result *model = i % 2 ? &current->decoy : &current->real;
        callers[i] = (caller){.result = *model,
                              .alone = model->actual,
                              .decoys = i % 2,
                              .plan = plan,
                              .start = &start,
                              .arrived = &arrived};
        callers[i].result.verdict = &callers[i].verdict;
        make_outputs_like(callers[i].result.actual, model->actual);
        if (pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]) != 0)
            exit(failure("cannot start a thread"));
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        if (callers[i].verdict.outcome == FAILED)
            reject(&current->real, "%s", callers[i].verdict.message);
        free_all(callers[i].result.actual, MAX_OUTPUTS);
    }
    pthread_barrier_destroy(&start);
    free(callers);
    return current->real.verdict->outcome == PASSED;
}

/* An operator with a judge of its own may allow several results, but one backend must keep to one. */
static bool run_again(case_run *current, tn_plan *plan, bool guard_at_end) {
    tn_status status;
    if (!has_tolerance(current->op) || current->expected_status != TN_OK)
        return true;
    if (!run_once(&current->real, &plan, false, guard_at_end, OTHER_POISON, &status) ||
        !judge_status(current, status))
        return false;
    return same_outputs(current->real.actual, current->accepted) ||
           reject(&current->real, "the same call gave two different results");
}

/* A large case takes one guard and one poison in each setting, and a small one takes both. */
static bool run_setting(case_run *current, bool large, bool odd) {
    const test_case *test = current->real.test;
    tn_plan *plan = NULL, *others[2] = {0};
    bool passed = !test->after_decoys || run_decoys(current, &plan, others);
    if (large)
        passed = passed && run_and_judge(current, &plan, odd, odd ? NAN_POISON : OTHER_POISON);
    else
        passed = passed && run_and_judge(current, &plan, true, OTHER_POISON) &&
                 run_and_judge(current, &plan, false, NAN_POISON) && run_again(current, plan, false);
    passed = passed && (!test->concurrent || run_concurrently(current, plan));
    tn_plan_destroy(plan);
    tn_plan_destroy(others[0]);
    tn_plan_destroy(others[1]);
    return passed;
}

static bool run_with_small_teams(const checker *self, case_run *current, bool large, bool odd) {
    APPEND(current->real.verdict->setting, ", OpenMP teams of 1");
    int setting = openmp_shrink_teams(&self->openmp);
    bool passed = run_setting(current, large, odd);
    openmp_restore(&self->openmp, setting);
    return passed;
}

static bool is_large(const case_result *result) {
    size_t bytes = dense_bytes(result->expected[0]);
    if (result->inputs[0])
        bytes += dense_bytes(result->inputs[0]);
    return bytes > LARGE_BYTES;
}

/* Every ISA ceiling runs, each with another thread setting. A large case runs under all four thread settings.
 */
static int setting_count(const checker *self, const test_case *test, bool large) {
    bool has_isas = self->device.type == TN_DEVICE_CPU && strcmp(self->backend, REFERENCE) != 0;
    if (test->costly || !has_isas)
        return large ? 2 : 1;
    return large ? THREAD_SETTINGS : self->isa_count;
}

static bool run_numbered_setting(checker *self, case_run *current, int number, bool large) {
    const test_case *test = current->real.test;
    verdict *report = current->real.verdict;
    *report = (verdict){0};
    int isa = self->isa_count - 1, threads = 0;
    if (self->device.type == TN_DEVICE_CPU) {
        if (!test->costly)
            isa -= number % self->isa_count;
        threads = (int)((test->number + (uint32_t)number) % THREAD_SETTINGS);
        APPEND(report->setting, "ISA at most %s, %d thread%s", isa_names[isa], thread_counts[threads],
               threads ? "s" : "");
    }
    current->real.subject = (backend_ref){
        .context = checker_context(self, isa, threads), .backend = self->backend, .device = self->device};
    current->decoy.subject = current->real.subject;
    bool odd = (test->number / THREAD_SETTINGS + (uint32_t)number) % 2;
    /* Concurrent callers would get whole teams, and so might rightly sum in another order. */
    if (self->openmp.set_max_active_levels && threads == THREAD_SETTINGS - 1 && !test->concurrent)
        return run_with_small_teams(self, current, large, odd);
    return run_setting(current, large, odd);
}

/* A refusal under one ceiling is no refusal of the case if another takes it. */
static void run_settings(checker *self, case_run *current) {
    verdict *report = current->real.verdict;
    bool large = is_large(&current->real), any_passed = false;
    int count = setting_count(self, current->real.test, large);
    for (int number = 0; number < count && report->outcome != FAILED; number++)
        any_passed |= run_numbered_setting(self, current, number, large);
    if (any_passed && report->outcome != FAILED)
        *report = (verdict){.outcome = PASSED};
    report->reached_backend = tn_tensor_count(current->real.expected[0]) > 0;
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

static void run_reference(checker *self, case_run *current) {
    case_result *real = &current->real;
    real->reference = (backend_ref){.context = checker_context(self, self->isa_count - 1, 1),
                                    .backend = REFERENCE,
                                    .device = {.type = TN_DEVICE_CPU}};
    tn_attr attrs[MAX_ATTRS];
    dense_call call = {.schema = real->schema,
                       .inputs = real->inputs,
                       .attrs = attrs,
                       .attr_count = case_attrs(real->test, false, attrs),
                       .output_count = 1 + real->test->extra_outputs};
    current->expected_status = call_dense(&real->reference, &call, real->expected);
    if (current->expected_status != TN_OK)
        APPEND(current->expected_error, "%s", tn_last_error());
}

/* A shipped operator has cases that must fail. A vendor's samples must all work, or they would compare
 * nothing. */
static bool has_expectation(const case_run *current) {
    if (current->expected_status == TN_OK)
        return true;
    return current->expected_status == TN_FAILED && !current->op->definition && current->real.expected[0];
}

void check_case(checker *self, const checked_op *op, const test_case *test, const char *folder,
                verdict *report) {
    case_run current = {
        .op = op,
        .real = {.schema = op->schema, .definition = op->definition, .test = test, .verdict = report}};
    make_inputs(op, &current.real, false);
    run_reference(self, &current);
    save(folder, "input", current.real.inputs, CASE_INPUTS);
    save(folder, "expected", current.real.expected, MAX_OUTPUTS);
    if (has_expectation(&current)) {
        current.decoy = current.real;
        memset(current.decoy.inputs, 0, sizeof current.decoy.inputs);
        if (test->after_decoys || test->concurrent) {
            make_inputs(op, &current.decoy, true);
            make_outputs_like(current.decoy.actual, current.real.expected);
        }
        make_outputs_like(current.real.actual, current.real.expected);
        make_outputs_like(current.accepted, current.real.expected);
        run_settings(self, &current);
        save(folder, "actual", current.real.actual, MAX_OUTPUTS);
    } else {
        reject(&current.real, "the reference does not take this case: %s", current.expected_error);
        report->outcome = INVALID;
    }
    free_all(current.real.inputs, CASE_INPUTS);
    free_all(current.decoy.inputs, CASE_INPUTS);
    free_all(current.real.expected, MAX_OUTPUTS);
    free_all(current.real.actual, MAX_OUTPUTS);
    free_all(current.decoy.actual, MAX_OUTPUTS);
    free_all(current.accepted, MAX_OUTPUTS);
}

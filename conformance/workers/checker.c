#include "checker.h"

#include <stdlib.h>

#include "conformance/io/npy.h"
#include "conformance/io/whole_file.h"
#include "conformance/workers/scenarios/scenarios.h"

/* The larger a case's operands are, the fewer settings it runs under. */
enum { LARGE_BYTES = 1 << 16, HUGE_BYTES = 20 << 20 };

/* An ISA ceiling and a scheduler, by their indices. */
typedef struct setting {
    int isa, scheduler;
} setting;

static size_t case_bytes(const case_result *result) {
    size_t bytes = dense_bytes(result->expected[0]);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (result->inputs[i])
            bytes += dense_bytes(result->inputs[i]);
    return bytes;
}

/* An operator with a tolerance allows several results, but one backend must always give the same. */
static bool run_again(case_run *current, tn_plan *plan) {
    if (!has_tolerance(current->op) || current->expected_status != TN_OK)
        return true;

    launch run;
    bool passed =
        case_launch(current, (launch_style){.poison = OTHER_POISON}, &run, &plan) && launch_run(&run, plan);
    launch_close(&run);

    if (passed && (run.status != TN_OK || !same_outputs(current->result.actual, current->accepted)))
        return reject(&current->result, "the same call gave two different results");
    return passed;
}

/* A small case runs with the guard at each end, and with each poison. A large case runs once, and `odd`
 * chooses how. */
static bool run_plainly(case_run *current, tn_plan **plan, bool odd) {
    bool is_once_enough = case_bytes(&current->result) > LARGE_BYTES || current->test.scenario != PLAIN;
    if (is_once_enough)
        return case_run_once(current, plan,
                             (launch_style){.guard_at_end = odd, .poison = odd ? NAN_POISON : OTHER_POISON});

    return case_run_once(current, plan, (launch_style){.guard_at_end = true, .poison = OTHER_POISON}) &&
           case_run_once(current, plan, (launch_style){.poison = NAN_POISON, .stream = 1}) &&
           run_again(current, *plan);
}

static bool run_scenario(const checker *self, const case_job *job, case_run *current, tn_plan *plan) {
    switch (current->test.scenario) {
    case CONCURRENT:
        return run_concurrently(current, plan);
    case REUSED:
        return run_reused(current, plan);
    case INTERLEAVED:
        return run_interleaved(current, plan, job->partner, self->contexts);
    case CROWDED:
        return run_in_crowd(current, plan);
    case MEASURED:
        return run_measured(current, plan);
    case STREAMS:
        return self->device.type == TN_DEVICE_CPU || run_on_streams(current, plan);
    default:
        return true;
    }
}

static bool run_steps(const checker *self, const case_job *job, case_run *current, bool odd) {
    if (has_constants(&current->test))
        return run_with_constants(current);

    tn_plan *plan = NULL;
    bool passed = current->test.scenario != AFTER_DECOYS || run_after_decoys(current, &plan);
    passed = passed && run_plainly(current, &plan, odd) && run_scenario(self, job, current, plan);
    tn_plan_destroy(plan);
    return passed;
}

static bool run_on_cpu(const checker *self, const case_job *job, case_run *current, setting chosen,
                       bool odd) {
    const scheduler *threads = &schedulers[chosen.scheduler];
    verdict *report = current->result.verdict;
    APPEND(report->setting, "ISA at most %s, %d thread%s%s", isa_names[chosen.isa], threads->threads,
           threads->threads > 1 ? "s" : "", threads->manner);

    current->result.subject =
        (backend_ref){.context = context_for(self->contexts, chosen.isa, chosen.scheduler),
                      .backend = self->backend,
                      .device = self->device};

    /* Simulated threads also shrink OpenMP's teams. Concurrent callers would still get whole teams, and so
     * might rightly sum in another order. */
    if (!self->openmp.set_max_active_levels || !threads->is_simulated || current->test.scenario == CONCURRENT)
        return run_steps(self, job, current, odd);

    APPEND(report->setting, ", OpenMP teams of 1");
    int levels = openmp_shrink_teams(&self->openmp);
    bool passed = run_steps(self, job, current, odd);
    openmp_restore(&self->openmp, levels);
    return passed;
}

/* Work that strays to another stream looks like wrong arithmetic, so the case is retried on the default
 * stream to tell the two apart. */
static void note_if_default_stream_passes(case_run *current) {
    verdict *report = current->result.verdict, failure = *report;
    tn_plan *plan = NULL;
    bool passed =
        case_run_once(current, &plan, (launch_style){.poison = NAN_POISON, .stream = DEFAULT_STREAM});
    tn_plan_destroy(plan);

    *report = failure;
    APPEND(report->setting, "%son a stream of the suite's own, where its inputs are still being copied%s",
           report->setting[0] ? "; " : "", passed ? "; it passes on the default stream" : "");
}

/* On a machine with several devices, some of the STREAMS cases go to the last device. */
static bool run_on_device(const checker *self, const case_job *job, case_run *current, bool odd) {
    tn_device device = self->device;
    int32_t count;
    if (current->test.scenario == STREAMS && odd &&
        tn_device_count(main_context(self->contexts), device.type, &count) == TN_OK)
        device.index = count - 1;

    if (device.index > 0)
        APPEND(current->result.verdict->setting, "device %d", device.index);
    current->result.subject = on_device(self->contexts, self->backend, device);

    if (run_steps(self, job, current, odd))
        return true;
    if (current->test.scenario == PLAIN && !has_constants(&current->test) &&
        current->result.verdict->wants_inputs && !job->folder)
        note_if_default_stream_passes(current);
    return false;
}

/* How many settings a case runs under. */
static int setting_count(const checker *self, const case_run *current) {
    const test_case *test = &current->test;
    size_t bytes = case_bytes(&current->result);
    if (bytes > HUGE_BYTES || test->scenario == MEASURED || test->scenario == CROWDED)
        return 1;

    bool has_isas = self->device.type == TN_DEVICE_CPU && strcmp(self->backend, REFERENCE) != 0;
    if (!has_isas && test->derived)
        return test->scenario == STREAMS ? 2 : 1;
    if (!has_isas || test->costly)
        return bytes > LARGE_BYTES ? 2 : 1;

    if (test->scenario == EVERY_BUDGET)
        return SCHEDULER_COUNT;
    if (test->scenario == STREAMS)
        return 1;
    return bytes > LARGE_BYTES ? ISA_COUNT : self->contexts->isa_count;
}

/* Setting `number` lowers the ISA ceiling by that many levels, and moves on by three schedulers. The
 * schedulers from index 4 on have at least 16 threads, and one of the indices n, n + 3 and n + 6 modulo 8 is
 * always among them. So a case that runs under three settings always meets many threads. */
static setting numbered_setting(const checker *self, const test_case *test, int number) {
    int highest = self->contexts->isa_count - 1;
    setting chosen = {.isa = highest - number % (highest + 1),
                      .scheduler = (int)((test->number + 3 * (uint32_t)number) % SCHEDULER_COUNT)};

    if (test->costly)
        chosen.isa = highest;
    if (test->scenario == MEASURED || test->scenario == CROWDED)
        chosen.scheduler = CORE_POOL;

    /* With many threads, the workspace alone is too large to poison hundreds of times. */
    if (test->scenario == REUSED || test->scenario == CONCURRENT || test->scenario == INTERLEAVED)
        chosen.scheduler %= FEW_THREAD_SCHEDULERS;
    return chosen;
}

/* A case counts as refused only if no setting passes it. */
static void run_settings(const checker *self, const case_job *job, case_run *current) {
    verdict *report = current->result.verdict;
    bool any_passed = false;
    for (int number = 0, count = setting_count(self, current); number < count && report->outcome != FAILED;
         number++) {
        *report = (verdict){.wants_inputs = report->wants_inputs};
        bool odd = (current->test.number / SCHEDULER_COUNT + (uint32_t)number) % 2;
        if (self->device.type == TN_DEVICE_CPU)
            any_passed |= run_on_cpu(self, job, current, numbered_setting(self, &current->test, number), odd);
        else
            any_passed |= run_on_device(self, job, current, odd);
    }

    if (any_passed && report->outcome != FAILED)
        *report = (verdict){.outcome = PASSED};
    report->reached_backend = current->result.expected[0] && tn_tensor_count(current->result.expected[0]) > 0;
}

static void save(const char *folder, const char *prefix, tn_tensor *const *tensors, int count) {
    for (int i = 0; folder && i < count; i++) {
        whole_file file;
        char *path = format("%s/%s%d.npy", folder, prefix, i);
        if (tensors[i] && whole_file_open(&file, path, &npy_file) == SUCCESS) {
            npy_write(file.stream, tensors[i]);
            whole_files_finish(&file, 1, SUCCESS);
        }
        free(path);
    }
}

static void save_expectation(const char *folder, const case_result *result) {
    save(folder, "input", result->inputs, TN_MAX_INPUT_FIELDS);
    save(folder, "expected", result->expected, TN_MAX_OUTPUTS);
}

void check_case(const checker *self, const case_job *job, verdict *report) {
    tn_context *context = context_for(self->contexts, self->contexts->isa_count - 1, CORE_POOL);
    case_result like = {
        .reference = {.context = context, .backend = REFERENCE, .device = {.type = TN_DEVICE_CPU}},
        .subject = {.device = self->device},
        .verdict = report};
    case_run *current = case_open(job->op, job->test, &like);
    if (!current)
        return;

    save_expectation(job->folder, &current->result); /* Now, in case the backend crashes. */
    run_settings(self, job, current);
    save_expectation(job->folder,
                     &current->result); /* Again, since a scenario may have changed the inputs. */
    save(job->folder, "actual", current->result.actual, TN_MAX_OUTPUTS);
    case_close(current);
}

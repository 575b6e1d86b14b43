#include "checker.h"

#include <stdlib.h>

#include "conformance/io/npy.h"
#include "conformance/io/whole_file.h"
#include "conformance/workers/scenarios/scenarios.h"

/* The larger a case's operands are, the fewer settings it runs under. */
enum { LARGE_BYTES = 1 << 16, HUGE_BYTES = 20 << 20 };

/* One way to run a case. */
typedef struct setting {
    context_set *contexts; /* Those of one setting of `precision`. */
    int isa, scheduler;    /* By their indices. */
    bool odd;              /* Chooses between two ways to lay out a large case, and between two devices. */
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
        passed = reject(&current->result, "the same call gave two different results");
    return at_step(current, passed, "in the third run of the plan");
}

/* The second run differs from the first in its memory too. If it fails, a new plan on that memory tells which
 * of the two matters. */
static bool run_second_time(case_run *current, tn_plan *plan) {
    const launch_style style = {.poison = NAN_POISON, .stream = 1};
    if (case_run_once(current, &plan, style))
        return true;

    verdict *report = current->result.verdict, failure = *report;
    if (failure.outcome != FAILED)
        return false;
    tn_plan *fresh = NULL;
    bool needs_second_run = case_run_once(current, &fresh, style);
    tn_plan_destroy(fresh);

    /* The failing run comes last, so that its outputs are the ones that are saved. */
    case_run_once(current, &plan, style);
    *report = failure;
    return needs_second_run &&
           at_step(current, false,
                   "only in the second run of the plan, since the first run of a new plan passes");
}

/* A small case runs with the guard at each end, and with each poison. A large case runs once, and `odd`
 * chooses how. */
static bool run_plainly(case_run *current, tn_plan **plan, bool odd) {
    bool is_once_enough = case_bytes(&current->result) > LARGE_BYTES || current->test.scenario != PLAIN ||
                          current->test.is_combination;
    if (is_once_enough)
        return case_run_once(current, plan,
                             (launch_style){.guard_at_end = odd, .poison = odd ? NAN_POISON : OTHER_POISON});

    return case_run_once(current, plan, (launch_style){.guard_at_end = true, .poison = OTHER_POISON}) &&
           run_second_time(current, *plan) && run_again(current, *plan);
}

static bool run_scenario(const checker *self, const case_job *job, case_run *current, tn_plan *plan,
                         setting chosen) {
    switch (current->test.scenario) {
    case CONCURRENT:
        return run_concurrently(current, plan);
    case REUSED:
        return run_reused(current, plan);
    case INTERLEAVED:
        return run_interleaved(current, plan, job->partner, chosen.contexts);
    case CROWDED:
        return run_in_crowd(current, plan);
    case MEASURED:
        return run_measured(current, plan);
    case STREAMS:
        return self->device.type == TN_DEVICE_CPU ||
               (run_on_streams(current, plan) && run_replayed(current, plan));
    default:
        return true;
    }
}

static bool run_steps(const checker *self, const case_job *job, case_run *current, setting chosen) {
    if (has_constants(&current->test))
        return run_with_constants(current);

    tn_plan *plan = NULL;
    bool has_decoys = current->test.scenario == AFTER_DECOYS && !current->stops_at_prepare;
    bool passed = !has_decoys || run_after_decoys(current, &plan);
    passed =
        passed && run_plainly(current, &plan, chosen.odd) && run_scenario(self, job, current, plan, chosen);
    tn_plan_destroy(plan);
    return passed;
}

static bool run_on_cpu(const checker *self, const case_job *job, case_run *current, setting chosen) {
    const scheduler *threads = &schedulers[chosen.scheduler];
    verdict *report = current->result.verdict;
    APPEND(report->setting, "ISA at most %s, %d thread%s%s", isa_names[chosen.isa], threads->threads,
           threads->threads > 1 ? "s" : "", threads->manner);

    current->result.subject =
        (backend_ref){.context = context_for(chosen.contexts, chosen.isa, chosen.scheduler),
                      .backend = self->backend,
                      .device = self->device};

    /* Simulated threads also shrink OpenMP's teams. Concurrent callers would still get whole teams, and so
     * might rightly sum in another order. */
    if (!self->openmp.set_max_active_levels || !threads->is_simulated || current->test.scenario == CONCURRENT)
        return run_steps(self, job, current, chosen);

    APPEND(report->setting, ", OpenMP teams of 1");
    int levels = openmp_shrink_teams(&self->openmp);
    bool passed = run_steps(self, job, current, chosen);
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
static bool run_on_device(const checker *self, const case_job *job, case_run *current, setting chosen) {
    tn_device device = self->device;
    int32_t count;
    if (current->test.scenario == STREAMS && chosen.odd &&
        tn_device_count(main_context(chosen.contexts), device.type, &count) == TN_OK)
        device.index = count - 1;

    if (device.index > 0)
        APPEND(current->result.verdict->setting, "device %d", device.index);
    current->result.subject = on_device(chosen.contexts, self->backend, device);

    if (run_steps(self, job, current, chosen))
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

    if (test->is_combination)
        return self->reports_isa && self->device.type == TN_DEVICE_CPU ? self->contexts->isa_count : 1;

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
static setting numbered_setting(context_set *contexts, const test_case *test, int number) {
    int highest = contexts->isa_count - 1;
    setting chosen = {.contexts = contexts,
                      .odd = (test->number / SCHEDULER_COUNT + (uint32_t)number) % 2,
                      .isa = highest - number % (highest + 1),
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

/* What the settings of one case have shown so far. */
typedef struct tally {
    bool has_passed[PRECISION_COUNT];
    double worst_share;
    tn_precision declared;
} tally;

static bool run_setting(const checker *self, const case_job *job, case_run *current, setting chosen,
                        tally *so_far) {
    verdict *report = current->result.verdict;
    *report = (verdict){.wants_inputs = report->wants_inputs};
    bool passed = self->device.type == TN_DEVICE_CPU ? run_on_cpu(self, job, current, chosen)
                                                     : run_on_device(self, job, current, chosen);

    ptrdiff_t precision = chosen.contexts - self->contexts;
    current->depends_on_precision |= report->outcome == REFUSED;
    so_far->has_passed[precision] |= passed;
    so_far->worst_share = fmax(so_far->worst_share, report->worst_share);
    so_far->declared = loosest_of(so_far->declared, &report->declared);
    if (report->outcome == FAILED && precision == AT_REDUCED)
        at_step(current, false, "precision = reduced");
    return passed;
}

/* Rounding can turn an odd NaN into an infinity, so only ordinary values reach a plan unrounded. */
static bool suits_rounding_hardware(const case_run *current) {
    for (const input_spec *input = current->test.inputs; input < current->test.inputs + TN_MAX_INPUT_FIELDS;
         input++)
        if (input->dtype && input->filling != UNIFORM && input->filling != LITERAL)
            return false;
    return current->test.scenario == PLAIN && case_bytes(&current->result) <= LARGE_BYTES;
}

/* A plan that rounds its factors gets data that is exact in its bits, on which the usual bounds hold. Only a
 * prepare can tell how many bits those are. A small case also runs on the data as drawn, to test the
 * rounding.
 */
static void run_on_exact_data(const checker *self, const case_job *job, case_run *current, setting chosen,
                              tally *so_far) {
    verdict *report = current->result.verdict;
    current->stops_at_prepare = true;
    run_setting(self, job, current, chosen, so_far);
    current->stops_at_prepare = false;
    if (report->outcome != PASSED)
        return;

    tn_precision declared = loosest_of(report->declared, &job->assumed);
    int32_t bits = current->test.known.count > 0 ? 0 : float_operand_bits(&declared);
    bool runs_as_drawn = bits > 0 && current->test.exact_bits == 0 && suits_rounding_hardware(current);
    if (runs_as_drawn && !run_setting(self, job, current, chosen, so_far))
        return;

    if (case_make_exact(current, bits) && !run_setting(self, job, current, chosen, so_far) && bits > 0 &&
        report->outcome == FAILED)
        at_step(current, false, "on factors that are exact in %d bits", bits);
}

static void run_at_precision(const checker *self, const case_job *job, case_run *current, int precision,
                             tally *so_far) {
    const verdict *report = current->result.verdict;
    bool may_round =
        factor_inputs_of(current->op->check) && (precision == AT_REDUCED || job->assumed.operand_bits);
    for (int number = 0, count = setting_count(self, current); number < count && report->outcome != FAILED;
         number++) {
        setting chosen = numbered_setting(&self->contexts[precision], &current->test, number);
        if (may_round)
            run_on_exact_data(self, job, current, chosen, so_far);
        else
            run_setting(self, job, current, chosen, so_far);
    }
}

/* A case counts as refused only if no setting passes it. It runs at `precision = reduced` too unless the core
 * knows that its plans would be the same. */
static void run_settings(const checker *self, const case_job *job, case_run *current) {
    verdict *report = current->result.verdict;
    tally so_far = {0};
    run_at_precision(self, job, current, AT_FULL, &so_far);
    bool runs_reduced = current->depends_on_precision && report->outcome != FAILED;
    if (runs_reduced)
        run_at_precision(self, job, current, AT_REDUCED, &so_far);

    bool any_passed = so_far.has_passed[AT_FULL] || so_far.has_passed[AT_REDUCED];
    if (any_passed && report->outcome != FAILED)
        *report = (verdict){.outcome = PASSED};

    report->worst_share = so_far.worst_share;
    report->declared = so_far.declared;
    report->needs_reduced =
        runs_reduced && !so_far.has_passed[AT_FULL] && !declares_nothing(&so_far.declared);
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
    case_run like = {
        .result = {.reference = {.context = context, .backend = REFERENCE, .device = {.type = TN_DEVICE_CPU}},
                   .subject = {.device = self->device},
                   .verdict = report},
        .assumed = job->assumed};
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

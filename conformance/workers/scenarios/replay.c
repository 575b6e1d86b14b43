/* Catches a device whose replay does not read its operands anew, or strays from its stream. A run is captured
 * on one stream, and replayed on another after the inputs have changed. */
#include <stdlib.h>

#include <tenon/plugin.h>

#include "scenarios.h"

typedef struct captured_run {
    launch *run;
    const tn_plan *plan;
} captured_run;

static tn_status enqueue(void *untyped) {
    const captured_run *job = untyped;
    return launch_enqueue(job->run, job->plan, job->run->result->subject.streams[1]);
}

static bool are_aligned(const launch *run, const tn_tensor *const *operands, uint32_t count,
                        uint32_t alignment) {
    uint32_t flags = 0;
    tn_device_flags(run->where.context, run->where.device, &flags);
    for (uint32_t i = 0; i < count && alignment > 0; i++) {
        if (!operands[i] || operands[i]->device.type == TN_DEVICE_CPU)
            continue;
        uintptr_t base = flags & TN_DEVICE_HANDLES ? 0 : (uintptr_t)operands[i]->data;
        if ((base + operands[i]->byte_offset) % alignment != 0)
            return false;
    }
    return true;
}

static bool replay_on_new_inputs(case_run *current, launch *run, const tn_plan *plan) {
    bool passed = true;
    for (uint64_t seed_offset = 2; passed && seed_offset > 0; seed_offset--) {
        test_case reseeded = current->test;
        reseeded.seed += seed_offset - 1;
        for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
            if (current->result.inputs[i] && !is_host_input(current->op->schema, i)) {
                free(current->result.inputs[i]);
                current->result.inputs[i] = make_input(current->op, &reseeded, i);
            }
        passed = case_expect(current) && launch_run(run, plan) && case_compare(current, run);
    }
    return passed;
}

/* A device may decline to capture any call. The last replay has the case's own inputs again. */
bool run_replayed(case_run *current, tn_plan *plan) {
    if (!tn_plan_can_capture(plan))
        return true;

    launch run;
    tn_capture *capture = NULL;
    const backend_ref *subject = &current->result.subject;
    bool passed = case_open_launch(current, usual_style, &run) && launch_load(&run, plan);
    if (passed && are_aligned(&run, run.input_views, run.input_count, tn_plan_alignment(plan)) &&
        are_aligned(&run, run.output_views, run.output_count, tn_plan_alignment(plan)))
        tn_capture_create(subject->context, subject->device, subject->streams[1], enqueue,
                          &(captured_run){&run, plan}, &capture);

    run.capture = capture;
    if (capture)
        passed = at_step(current, replay_on_new_inputs(current, &run, plan),
                         "in a replay of the captured run, on new inputs");
    tn_capture_destroy(capture);
    launch_close(&run);
    return passed;
}

/* A launch: a case's operands, laid out for the backend under test. Running a launch checks everything but
 * the values: memory outside the outputs, the inputs, and the floating-point mode. */
#ifndef CONFORMANCE_WORKERS_LAUNCH_H
#define CONFORMANCE_WORKERS_LAUNCH_H

#include "producer.h"

enum { NAN_POISON = 0xff, OTHER_POISON = 0x5b };
enum { DEFAULT_STREAM = 2 };

typedef struct launch_style {
    bool guard_at_end;
    uint8_t poison;
    int stream;         /* An index into the subject's streams. */
    bool has_producers; /* Where possible, a producer's kernel writes each input, in place of a copy. */
} launch_style;

typedef struct launch {
    const case_result *result;
    placement where;
    buffer inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS], workspace;
    producer producers[TN_MAX_INPUT_FIELDS];
    const tn_tensor *input_views[TN_MAX_INPUT_FIELDS], *output_views[TN_MAX_OUTPUTS];
    uint32_t input_count, output_count;
    int in_place;                       /* The input that is the first output, or -1. */
    void (*before_run)(void *argument); /* Optional. Called immediately before tn_plan_run. */
    void *argument;
    const tn_capture *capture; /* Optional. It is replayed in place of a run of the plan. */
    tn_precision declared;     /* By the plan of the last run. */
    tn_status status;          /* What the last run returned, */
    char error[256];           /* and its message. */
} launch;

/* Allocates the operands. Call launch_close whatever this returns. */
tn_status launch_open(launch *run, const case_result *result, launch_style style);
void launch_close(launch *run);

tn_status launch_prepare(const launch *run, tn_plan **plan);
tn_status launch_probe(const launch *run, tn_plan **probe);

/* The steps of a run, which may be repeated on one launch. Each returns false after rejecting the case.
 *
 * launch_load writes the result's inputs, and poisons the rest. launch_start runs the plan, which on a device
 * only enqueues work. launch_finish reads the outputs into the result, and checks all memory. */
bool launch_load(launch *run, const tn_plan *plan);
bool launch_start(launch *run, const tn_plan *plan);
bool launch_finish(launch *run);

/* The plan's run alone, without the copies and checks of launch_start. */
tn_status launch_enqueue(const launch *run, const tn_plan *plan, void *stream);

/* All three steps. */
bool launch_run(launch *run, const tn_plan *plan);

#endif

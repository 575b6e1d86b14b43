/* The reduction engine. A line of accumulators lies across neighbouring outputs, or along the reduced axis of
 * one output and is then halved down to a value. With few outputs the reduced range is cut into parts as
 * well. No cut depends on the number of threads, so neither does a sum. */
#include <tenon/kernel/axes.h>

#include "../engine/accumulate.h"

enum { ALONG_BYTES = 1024, TASK_BYTES = 256 << 10, FEW_UNITS = 8, MOST_PARTS = 32 };

typedef struct reduce_plan {
    tn_reduction axes;
    accumulator_type accumulator;
    bool along; /* Whether lines lie along the reduced axis, or across the outputs. */
    int64_t line_length;
    int64_t lines; /* How many cover their axis. */
    int64_t units; /* A unit is one output, or one line of them. */
    int64_t steps; /* A step folds one line of input into a unit. */
    int64_t parts, units_per_task, tasks;
    /* The workspace has the parts' lines, and then each worker's levels. */
    int64_t parts_bytes, levels_bytes;
} reduce_plan;

static bool prefers_along(const reduce_plan *plan) {
    const tn_loop_axis *reduced = &plan->axes.reduced.axes[0];
    int64_t width = plan->axes.kept.axes[0].length;
    if (tn_loop_count(&plan->axes.reduced, 0) == 0)
        return false;
    if (reduced->stride[1] == plan->accumulator.size && reduced->length >= 48)
        return true;
    return width < 8 && reduced->length > width;
}

static void choose_lines(reduce_plan *plan) {
    const tn_loop *kept = &plan->axes.kept;
    const tn_loop *reduced = &plan->axes.reduced;
    plan->along = prefers_along(plan);
    if (plan->along) {
        plan->line_length = lesser(reduced->axes[0].length, ALONG_BYTES / plan->accumulator.wide_size);
        plan->lines = divide_up(reduced->axes[0].length, plan->line_length);
        plan->units = tn_loop_count(kept, 0);
        plan->steps = plan->lines * tn_loop_count(reduced, 1);
    } else {
        plan->line_length = lesser(kept->axes[0].length, LINE_BYTES / plan->accumulator.wide_size);
        plan->lines = divide_up(kept->axes[0].length, plan->line_length);
        plan->units = plan->lines * tn_loop_count(kept, 1);
        plan->steps = tn_loop_count(reduced, 0);
    }
}

static void choose_tasks(reduce_plan *plan) {
    int64_t steps_per_task = TASK_BYTES / (plan->line_length * plan->accumulator.size + 64);
    plan->units_per_task = divide_up(steps_per_task, plan->steps + 1);
    plan->parts = 1;
    if (plan->units < FEW_UNITS)
        plan->parts = greater(lesser(plan->steps / steps_per_task, MOST_PARTS), 1);
    if (plan->parts > 1) {
        plan->tasks = plan->units * plan->parts;
        plan->parts_bytes = plan->tasks * LINE_BYTES;
    } else {
        plan->tasks = divide_up(plan->units, plan->units_per_task);
        plan->parts_bytes = 0;
    }
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, accumulator_type accumulator) {
    reduce_plan *NEW_PLAN(plan, call, prepared);
    tn_reduction_of(call, &plan->axes);
    plan->accumulator = accumulator;
    choose_lines(plan);
    choose_tasks(plan);
    plan->levels_bytes = cascade_bytes(&accumulator, plan->line_length, divide_up(plan->steps, plan->parts));
    int64_t workers = plan->tasks > 1 ? call->host->threads(call->host) : 1;
    prepared->workspace_size = (uint64_t)(plan->parts_bytes + workers * plan->levels_bytes);
    return TN_OK;
}

/* Where a unit is in y and x, and how many accumulators it has. */
static int64_t locate(const reduce_plan *plan, int64_t unit, int64_t offsets[TN_LOOP_OPERANDS]) {
    const tn_loop *kept = &plan->axes.kept;
    if (plan->along) {
        tn_loop_offsets(kept, 0, unit, offsets);
        return plan->line_length;
    }
    int64_t width = kept->axes[0].length;
    int64_t first = unit % plan->lines * plan->line_length;
    tn_loop_offsets(kept, 0, unit / plan->lines * width + first, offsets);
    return lesser(plan->line_length, width - first);
}

/* A run is the steps that cover the innermost reduced axis once. Strides are in bytes of x. */
typedef struct run_layout {
    int64_t steps;
    int64_t whole_steps; /* Along an axis, the last line may be short. */
    int64_t step_stride, element_stride;
} run_layout;

static run_layout run_layout_of(const reduce_plan *plan) {
    const tn_loop_axis *reduced = &plan->axes.reduced.axes[0];
    if (plan->along)
        return (run_layout){.steps = plan->lines,
                            .whole_steps = reduced->length / plan->line_length,
                            .step_stride = plan->line_length * reduced->stride[1],
                            .element_stride = reduced->stride[1]};
    return (run_layout){.steps = reduced->length,
                        .whole_steps = reduced->length,
                        .step_stride = reduced->stride[1],
                        .element_stride = plan->axes.kept.axes[0].stride[1]};
}

static void fold_steps(const tn_call *call, int64_t unit, int64_t first, int64_t end, int32_t worker,
                       char *line) {
    const reduce_plan *plan = call->plan;
    const accumulator_type *accumulator = &plan->accumulator;
    const tn_loop *reduced = &plan->axes.reduced;
    int64_t unit_offsets[TN_LOOP_OPERANDS], run_offsets[TN_LOOP_OPERANDS];
    int64_t count = locate(plan, unit, unit_offsets);
    const run_layout layout = run_layout_of(plan);
    bool folds_pairs = accumulator->fold_two && layout.element_stride == accumulator->size;
    cascade sums = {.accumulator = accumulator, .line = line, .count = count};
    if (plan->levels_bytes)
        sums.levels = (char *)call->workspace + plan->parts_bytes + worker * plan->levels_bytes;
    line_start(accumulator, line, count);
    while (first < end) {
        tn_loop_offsets(reduced, 1, first / layout.steps, run_offsets);
        char *x = (char *)call->inputs[0]->data + unit_offsets[1] + run_offsets[1];
        int64_t start = first % layout.steps;
        int64_t stop = lesser(layout.steps, start + end - first);
        /* The first half of the run goes with the second. */
        int64_t half = folds_pairs ? (lesser(stop, layout.whole_steps) - start) / 2 : 0;
        for (int64_t i = start; i < start + half; i++) {
            accumulator->fold_two(
                OPERANDS(line, line, x + i * layout.step_stride, x + (i + half) * layout.step_stride), count,
                NULL, false);
            cascade_count_fold(&sums);
        }
        for (int64_t i = start + 2 * half; i < stop; i++) {
            int64_t length = i < layout.whole_steps ? count : reduced->axes[0].length % count;
            line_fold(accumulator, line, x + i * layout.step_stride, layout.element_stride, length);
            cascade_count_fold(&sums);
        }
        first += stop - start;
    }
    if (sums.blocks)
        cascade_finish(&sums);
}

static void finish_unit(const tn_call *call, int64_t unit, char *line) {
    const reduce_plan *plan = call->plan;
    int64_t offsets[TN_LOOP_OPERANDS];
    int64_t count = locate(plan, unit, offsets);
    while (plan->along && count > 1) {
        int64_t half = count / 2;
        count -= half;
        plan->accumulator.merge(OPERANDS(line, line, line + count * plan->accumulator.wide_size), half, NULL,
                                false);
    }
    char *y = (char *)call->outputs[0]->data + offsets[0];
    line_store(&plan->accumulator, line, y, plan->axes.kept.axes[0].stride[0], count, false);
}

static void reduce_units(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const reduce_plan *plan = call->plan;
    _Alignas(64) char line[LINE_BYTES];
    int64_t end = lesser((task + 1) * plan->units_per_task, plan->units);
    for (int64_t unit = task * plan->units_per_task; unit < end; unit++) {
        fold_steps(call, unit, 0, plan->steps, worker, line);
        finish_unit(call, unit, line);
    }
}

static void reduce_part(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const reduce_plan *plan = call->plan;
    int64_t share = divide_up(plan->steps, plan->parts);
    int64_t first = task % plan->parts * share;
    fold_steps(call, task / plan->parts, first, lesser(first + share, plan->steps), worker,
               (char *)call->workspace + task * LINE_BYTES);
}

static tn_status run(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    if (plan->parts == 1) {
        run_tasks(call->host, plan->tasks, reduce_units, (void *)call);
        return TN_OK;
    }
    run_tasks(call->host, plan->tasks, reduce_part, (void *)call);
    for (int64_t unit = 0; unit < plan->units; unit++) {
        char *line = (char *)call->workspace + unit * plan->parts * LINE_BYTES;
        int64_t unused[TN_LOOP_OPERANDS];
        int64_t count = locate(plan, unit, unused);
        for (int64_t part = 1; part < plan->parts; part++)
            plan->accumulator.merge(OPERANDS(line, line, line + part * LINE_BYTES), count, NULL, false);
        finish_unit(call, unit, line);
    }
    return TN_OK;
}

static tn_status prepare_sum(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, sum_accumulator(call->inputs[0]->dtype));
}

static tn_status prepare_max(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, max_accumulator(call->inputs[0]->dtype));
}

SIMD_KERNEL(reduce_sum, prepare_sum, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_max, prepare_max, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);

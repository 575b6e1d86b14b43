/* The reduction engine. A line of accumulators lies across neighbouring outputs, or along the reduced axis of
 * one output and is then halved down to a value. With few outputs the reduced range is cut into parts as
 * well. No cut depends on the number of threads, so neither does a sum. */
#include <tenon/kernel/axes.h>

#include "../engine/accumulate.h"

enum { ALONG_BYTES = 1024, TASK_BYTES = 256 << 10, FEW_UNITS = 8, MOST_PARTS = 32 };

typedef struct plan {
    tn_reduction axes;
    accumulator with;
    bool along;
    int64_t line, lines; /* The length of a line, and how many cover its axis. */
    int64_t units,
        steps; /* A unit is one output or one line of them, and a step folds one line of input into it. */
    int64_t parts, units_per_task, tasks;
    int64_t parts_bytes,
        levels_bytes; /* The workspace has the parts' lines, and then each worker's levels. */
} plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared, accumulator with) {
    plan *NEW_PLAN(made, call, prepared);
    const tn_loop *kept = &made->axes.kept, *reduced = &made->axes.reduced;
    tn_reduction_of(call, &made->axes);
    made->with = with;
    int64_t run = reduced->axes[0].length, width = kept->axes[0].length, terms = tn_loop_count(reduced, 0);
    made->along =
        terms > 0 && ((reduced->axes[0].stride[1] == with.size && run >= 48) || (width < 8 && run > width));
    made->line =
        made->along ? lesser(run, ALONG_BYTES / with.wide_size) : lesser(width, LINE_BYTES / with.wide_size);
    made->lines = divide_up(made->along ? run : width, made->line);
    made->units = made->along ? tn_loop_count(kept, 0) : made->lines * tn_loop_count(kept, 1);
    made->steps = made->along ? made->lines * tn_loop_count(reduced, 1) : terms;
    int64_t steps_per_task = TASK_BYTES / (made->line * with.size + 64);
    made->parts = made->units < FEW_UNITS ? greater(lesser(made->steps / steps_per_task, MOST_PARTS), 1) : 1;
    made->units_per_task = divide_up(steps_per_task, made->steps + 1);
    made->tasks = made->parts > 1 ? made->units * made->parts : divide_up(made->units, made->units_per_task);
    made->parts_bytes = made->parts > 1 ? made->tasks * LINE_BYTES : 0;
    made->levels_bytes = cascade_bytes(&with, made->line, divide_up(made->steps, made->parts));
    int64_t workers = made->tasks > 1 ? call->host->threads(call->host) : 1;
    prepared->workspace_size = (uint64_t)(made->parts_bytes + workers * made->levels_bytes);
    return TN_OK;
}

/* Where a unit is in y and x, and how many accumulators it has. */
static int64_t locate(const plan *made, int64_t unit, int64_t offsets[TN_LOOP_OPERANDS]) {
    const tn_loop *kept = &made->axes.kept;
    int64_t first = made->along ? 0 : unit % made->lines * made->line;
    tn_loop_offsets(kept, 0, made->along ? unit : unit / made->lines * kept->axes[0].length + first, offsets);
    return made->along ? made->line : lesser(made->line, kept->axes[0].length - first);
}

static void fold_steps(const tn_call *call, int64_t unit, int64_t first, int64_t end, int32_t worker,
                       char *line) {
    const plan *made = call->plan;
    const tn_loop *reduced = &made->axes.reduced;
    int64_t own[TN_LOOP_OPERANDS], outer[TN_LOOP_OPERANDS], count = locate(made, unit, own);
    int64_t per_run = made->along ? made->lines : reduced->axes[0].length,
            stride = reduced->axes[0].stride[1];
    int64_t step = made->along ? count * stride : stride,
            inner = made->along ? stride : made->axes.kept.axes[0].stride[1];
    int64_t whole_lines = made->along ? reduced->axes[0].length / count : per_run;
    cascade sums = {.with = &made->with, .line = line, .count = count};
    if (made->levels_bytes)
        sums.levels = (char *)call->workspace + made->parts_bytes + worker * made->levels_bytes;
    line_start(&made->with, line, count);
    while (first < end) {
        tn_loop_offsets(reduced, 1, first / per_run, outer);
        const char *x = (const char *)call->inputs[0]->data + own[1] + outer[1];
        int64_t i = first % per_run, stop = lesser(per_run, i + end - first);
        first += stop - i;
        /* The first half of the run goes with the second. Along an axis, the last line may be short. */
        int64_t half =
            made->with.fold_two && inner == made->with.size ? (lesser(stop, whole_lines) - i) / 2 : 0;
        for (int64_t k = i; k < i + half; k++) {
            made->with.fold_two(OPERANDS(line, line, (char *)x + k * step, (char *)x + (k + half) * step),
                                count, NULL, false);
            cascade_count_fold(&sums);
        }
        for (i += 2 * half; i < stop; i++) {
            line_fold(&made->with, line, x + i * step, inner,
                      i < whole_lines ? count : reduced->axes[0].length % count);
            cascade_count_fold(&sums);
        }
    }
    if (sums.blocks)
        cascade_finish(&sums);
}

static void finish_unit(const tn_call *call, int64_t unit, char *line) {
    const plan *made = call->plan;
    int64_t own[TN_LOOP_OPERANDS], count = locate(made, unit, own);
    for (; made->along && count > 1; count -= count / 2)
        made->with.merge(OPERANDS(line, line, line + (count - count / 2) * made->with.wide_size), count / 2,
                         NULL, false);
    line_store(&made->with, line, (char *)call->outputs[0]->data + own[0], made->axes.kept.axes[0].stride[0],
               count, false);
}

static void reduce_units(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const plan *made = call->plan;
    _Alignas(64) char line[LINE_BYTES];
    for (int64_t unit = task * made->units_per_task;
         unit < lesser((task + 1) * made->units_per_task, made->units); unit++) {
        fold_steps(call, unit, 0, made->steps, worker, line);
        finish_unit(call, unit, line);
    }
}

static void reduce_part(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const plan *made = call->plan;
    int64_t share = divide_up(made->steps, made->parts), first = task % made->parts * share;
    fold_steps(call, task / made->parts, first, lesser(first + share, made->steps), worker,
               (char *)call->workspace + task * LINE_BYTES);
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    if (made->parts == 1) {
        run_tasks(call->host, made->tasks, reduce_units, (void *)call);
        return TN_OK;
    }
    run_tasks(call->host, made->tasks, reduce_part, (void *)call);
    for (int64_t unit = 0; unit < made->units; unit++) {
        char *line = (char *)call->workspace + unit * made->parts * LINE_BYTES;
        int64_t unused[TN_LOOP_OPERANDS], count = locate(made, unit, unused);
        for (int64_t part = 1; part < made->parts; part++)
            made->with.merge(OPERANDS(line, line, line + part * LINE_BYTES), count, NULL, false);
        finish_unit(call, unit, line);
    }
    return TN_OK;
}

static tn_status prepare_sum(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, summing(call->inputs[0]->dtype));
}

static tn_status prepare_max(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, maximising(call->inputs[0]->dtype));
}

SIMD_KERNEL(reduce_sum, prepare_sum, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_max, prepare_max, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);

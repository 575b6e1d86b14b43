/* reduce_sum, reduce_mean and reduce_max. */
#include "mean.h"
#include "plan.h"

typedef struct unit {
    char *y;
    const char *x;
    int64_t groups, width;
} unit;

/* Piece `index` of axes 0 and 1 of a loop, whose further axes count on from there. */
typedef struct piece {
    int64_t offsets[TN_LOOP_OPERANDS];
    int64_t lengths[2];
} piece;

static piece piece_at(const tn_loop *loop, axis_cut first, axis_cut second, int64_t index) {
    const axis_cut cuts[] = {first, second};
    int64_t starts[2];
    piece found;
    for (int axis = 0; axis < 2; axis++) {
        int64_t rest = cuts[axis].count == 1 ? index : index / cuts[axis].count;
        starts[axis] = (index - rest * cuts[axis].count) * cuts[axis].length;
        found.lengths[axis] = min(loop->axes[axis].length - starts[axis], cuts[axis].length);
        index = rest;
    }
    tn_loop_offsets(loop, 2, index, found.offsets);
    for (int operand = 0; operand < 2; operand++)
        found.offsets[operand] +=
            starts[0] * loop->axes[0].stride[operand] + starts[1] * loop->axes[1].stride[operand];
    return found;
}

static unit unit_at(const tn_call *call, int64_t index) {
    const reduce_plan *plan = call->plan;
    piece kept = piece_at(&plan->axes.kept, plan->width, plan->groups, index);
    return (unit){.y = (char *)call->outputs[0]->data + kept.offsets[0],
                  .x = (const char *)((uintptr_t)call->inputs[0]->data + (uintptr_t)kept.offsets[1]),
                  .width = kept.lengths[0],
                  .groups = kept.lengths[1]};
}

/* Into a dense buffer, whose innermost axis is the one that the kernel wants contiguous. */
static void gather(const reduce_plan *plan, fold_block *block, char *buffer) {
    const int64_t size = tn_dtype_size(plan->kind.dtype),
                  element_stride = plan->axes.reduced.axes[0].stride[1];
    fold_block dense = *block;
    dense.x = buffer;
    dense.run_stride = (plan->by_rows ? block->length : block->width) * size;
    dense.width_stride = plan->by_rows ? block->runs * dense.run_stride : size;
    dense.group_stride = block->width * block->runs * block->length * size;
    for (int64_t group = 0; group < block->groups; group++) {
        char *target = buffer + group * dense.group_stride;
        const char *source = block->x + group * block->group_stride;
        if (!plan->by_rows) {
            tile_copy(tile_at(target, dense.run_stride, size),
                      tile_at(source, block->run_stride, block->width_stride), block->runs, block->width,
                      size);
            continue;
        }
        for (int64_t run = 0; block->runs < block->width && run < block->runs; run++)
            tile_copy(tile_at(target + run * dense.run_stride, dense.width_stride, size),
                      tile_at(source + run * block->run_stride, block->width_stride, element_stride),
                      block->width, block->length, size);
        for (int64_t row = 0; block->runs >= block->width && row < block->width; row++)
            tile_copy(tile_at(target + row * dense.width_stride, dense.run_stride, size),
                      tile_at(source + row * block->width_stride, block->run_stride, element_stride),
                      block->runs, block->length, size);
    }
    *block = dense;
}

static int64_t bytes_of_line(const reduce_plan *plan, const unit *outputs) {
    return outputs->groups * group_pitch(plan->kind, outputs->width);
}

/* One pass over the input. A mean may need a second, with the scaled kernels. */
typedef struct reduce_pass {
    const tn_call *call;
    const fold_kernels *kernels;
    char *shared_lines;
} reduce_pass;

static reduce_pass first_pass(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    return (reduce_pass){.call = call, .kernels = plan->kernels, .shared_lines = call->workspace};
}

static reduce_pass scaled_pass(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    char *shared_lines = plan->shares_parts ? (char *)call->workspace + plan->parts_bytes : NULL;
    return (reduce_pass){.call = call, .kernels = plan->scaled_kernels, .shared_lines = shared_lines};
}

static void fold_part(const reduce_pass *pass, const unit *outputs, int64_t part, int32_t worker,
                      char *line) {
    const reduce_plan *plan = pass->call->plan;
    const tn_loop *kept = &plan->axes.kept, *reduced = &plan->axes.reduced;
    _Alignas(64) char gathered[GATHER_BYTES];
    cascade sums = {.kernels = pass->kernels,
                    .line = line,
                    .bytes = bytes_of_line(plan, outputs),
                    .block_folds = plan->block_folds};
    if (plan->levels_bytes)
        sums.levels = (char *)pass->call->workspace + plan->levels_offset + worker * plan->levels_bytes;

    int64_t end = piece_start(plan->folds, 1, plan->parts, part + 1);
    for (int64_t fold = piece_start(plan->folds, 1, plan->parts, part); fold < end; fold++) {
        piece terms = piece_at(reduced, plan->length, plan->runs, fold);
        bool is_line_empty = cascade_next_fold(&sums);
        for (int64_t done = 0; done < terms.lengths[1]; done += plan->runs_at_once) {
            fold_block block = {.line = line,
                                .x = outputs->x + terms.offsets[1] + done * reduced->axes[1].stride[1],
                                .is_first = is_line_empty && done == 0,
                                .groups = outputs->groups,
                                .group_stride = kept->axes[1].stride[1],
                                .width = outputs->width,
                                .width_stride = kept->axes[0].stride[1],
                                .runs = min(plan->runs_at_once, terms.lengths[1] - done),
                                .run_stride = reduced->axes[1].stride[1],
                                .length = terms.lengths[0],
                                .prefetches = plan->prefetches && !plan->gathers};
            if (plan->gathers)
                gather(plan, &block, gathered);
            (plan->by_rows ? pass->kernels->rows : pass->kernels->columns)(&block);
        }
    }
    cascade_finish(&sums);
}

static void fold_unit(const reduce_pass *pass, const unit *outputs, int32_t worker, char *line) {
    const reduce_plan *plan = pass->call->plan;
    _Alignas(64) char part_line[LINE_BYTES];
    for (int64_t done = 0; plan->folds == 0 && done < plan->line_bytes; done += VECTOR_BYTES)
        store(line + done, neutral(plan->kind));
    fold_part(pass, outputs, 0, worker, line);
    for (int64_t part = 1; part < plan->parts; part++) {
        fold_part(pass, outputs, part, worker, part_line);
        plan->kernels->merge(line, part_line, bytes_of_line(plan, outputs));
    }
}

static bool needs_scaled_sums(const reduce_plan *plan, const unit *outputs, const char *line) {
    return plan->scaled_kernels && sums_may_have_overflowed(plan->kind, line, bytes_of_line(plan, outputs));
}

/* `scaled_line` is NULL unless the unit needs it. */
static void finish_unit(const reduce_plan *plan, const unit *outputs, char *line, const char *scaled_line) {
    if (plan->is_mean)
        divide_sums(plan->kind, line, scaled_line, bytes_of_line(plan, outputs),
                    tn_loop_count(&plan->axes.reduced, 0));
    const tn_loop_axis *kept = plan->axes.kept.axes;
    int64_t size = tn_dtype_size(plan->kind.dtype);
    tile y = tile_at(outputs->y, kept[1].stride[0], kept[0].stride[0]);
    if (y.column_stride == size || outputs->width == 1) {
        plan->kernels->finish(y, line, outputs->groups, outputs->width);
        return;
    }
    tile finished = tile_at(line, group_pitch(plan->kind, outputs->width), size);
    plan->kernels->finish(finished, line, outputs->groups, outputs->width);
    tile_copy(y, finished, outputs->groups, outputs->width, size);
}

static void reduce_units(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const reduce_plan *plan = call->plan;
    const reduce_pass first = first_pass(call), scaled = scaled_pass(call);
    _Alignas(64) char line[LINE_BYTES], scaled_line[LINE_BYTES];
    piece_range units = pieces_of_task(plan->tasks, task);
    for (int64_t index = units.first; index < units.end; index++) {
        unit outputs = unit_at(call, index);
        fold_unit(&first, &outputs, worker, line);
        bool is_scaled = needs_scaled_sums(plan, &outputs, line);
        if (is_scaled)
            fold_unit(&scaled, &outputs, worker, scaled_line);
        finish_unit(plan, &outputs, line, is_scaled ? scaled_line : NULL);
    }
}

static char *shared_line(const reduce_pass *pass, int64_t index) {
    const reduce_plan *plan = pass->call->plan;
    return pass->shared_lines + index * plan->line_bytes;
}

/* A task takes one part of every unit before the next part, since the units lie side by side. */
static void fold_shared_parts(void *argument, int64_t task, int32_t worker) {
    const reduce_pass *pass = argument;
    const reduce_plan *plan = pass->call->plan;
    piece_range parts = pieces_of_task(plan->tasks, task);
    for (int64_t index = parts.first; index < parts.end; index++) {
        unit outputs = unit_at(pass->call, index % plan->units);
        fold_part(pass, &outputs, index / plan->units, worker, shared_line(pass, index));
    }
}

/* Leaves the result of each unit in the line of its first part. */
static void fold_in_shared_parts(reduce_pass *pass) {
    const reduce_plan *plan = pass->call->plan;
    run_tasks(pass->call->host, plan->tasks.count, fold_shared_parts, pass);
    for (int64_t index = 0; index < plan->units; index++) {
        unit outputs = unit_at(pass->call, index);
        for (int64_t part = 1; part < plan->parts; part++)
            plan->kernels->merge(shared_line(pass, index), shared_line(pass, part * plan->units + index),
                                 bytes_of_line(plan, &outputs));
    }
}

static void reduce_in_shared_parts(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    reduce_pass first = first_pass(call), scaled = scaled_pass(call);
    fold_in_shared_parts(&first);
    bool has_scaled_sums = false;
    for (int64_t index = 0; index < plan->units; index++) {
        unit outputs = unit_at(call, index);
        if (!has_scaled_sums && needs_scaled_sums(plan, &outputs, shared_line(&first, index))) {
            fold_in_shared_parts(&scaled);
            has_scaled_sums = true;
        }
        finish_unit(plan, &outputs, shared_line(&first, index),
                    has_scaled_sums ? shared_line(&scaled, index) : NULL);
    }
}

static tn_status run(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    if (plan->shares_parts)
        reduce_in_shared_parts(call);
    else
        run_tasks(call->host, plan->tasks.count, reduce_units, (void *)call);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, fold_kind kind, bool is_mean) {
    reduce_plan *NEW_PLAN(plan, call, prepared);
    plan->kind = kind;
    plan->kernels = fold_kernels_for(kind);
    plan->is_mean = is_mean;
    if (is_mean)
        plan->scaled_kernels = fold_kernels_for((fold_kind){.dtype = kind.dtype, .sum = SCALED_SUM});
    prepared->workspace_size = (uint64_t)plan_reduction(call, plan);
    return TN_OK;
}

static tn_status prepare_sum(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (fold_kind){.dtype = call->inputs[0]->dtype}, false);
}

static tn_status prepare_mean(const tn_call *call, tn_prepared *prepared) {
    tn_dtype dtype = call->inputs[0]->dtype;
    int64_t terms = tn_tensor_count(call->inputs[0]) / tn_tensor_count(call->outputs[0]);
    if (tn_dtype_is_integer(dtype) && terms > MAX_INTEGER_TERMS)
        return tn_fail(call->host, TN_UNSUPPORTED, "its mean of integers takes at most 2^32 terms");
    return prepare(call, prepared,
                   (fold_kind){.dtype = dtype, .sum = dtype == TN_I32 ? WIDE_SUM : ORDINARY_SUM}, true);
}

static tn_status prepare_max(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (fold_kind){.dtype = call->inputs[0]->dtype, .is_maximum = true}, false);
}

SIMD_KERNEL(reduce_sum, prepare_sum, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL_OF_VERSION(reduce_mean, 2, prepare_mean, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_max, prepare_max, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);

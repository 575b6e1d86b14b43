/* reduce_sum, reduce_mean and reduce_max. */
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
        found.lengths[axis] = lesser(loop->axes[axis].length - starts[axis], cuts[axis].length);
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

static void fold_part(const tn_call *call, const unit *outputs, int64_t part, int32_t worker, char *line) {
    const reduce_plan *plan = call->plan;
    const tn_loop *kept = &plan->axes.kept, *reduced = &plan->axes.reduced;
    _Alignas(64) char gathered[GATHER_BYTES];
    cascade sums = {.kernels = plan->kernels, .line = line, .bytes = bytes_of_line(plan, outputs)};
    if (plan->levels_bytes)
        sums.levels = (char *)call->workspace + plan->parts_bytes + worker * plan->levels_bytes;
    int64_t end = piece_start(plan->folds, 1, plan->parts, part + 1);
    for (int64_t fold = piece_start(plan->folds, 1, plan->parts, part); fold < end; fold++) {
        piece terms = piece_at(reduced, plan->length, plan->runs, fold);
        fold_block block = {.line = line,
                            .x = outputs->x + terms.offsets[1],
                            .is_first = cascade_next_fold(&sums),
                            .groups = outputs->groups,
                            .group_stride = kept->axes[1].stride[1],
                            .width = outputs->width,
                            .width_stride = kept->axes[0].stride[1],
                            .runs = terms.lengths[1],
                            .run_stride = reduced->axes[1].stride[1],
                            .length = terms.lengths[0],
                            .prefetches = plan->prefetches && !plan->gathers};
        if (plan->gathers)
            gather(plan, &block, gathered);
        (plan->by_rows ? plan->kernels->rows : plan->kernels->columns)(&block);
    }
    cascade_finish(&sums);
}

static void divide_line(const reduce_plan *plan, char *line, int64_t bytes) {
    tn_dtype dtype = plan->kind.dtype;
    int64_t terms = tn_loop_count(&plan->axes.reduced, 0), size = accumulator_size(plan->kind);
    for (char *sums = line; tn_dtype_is_float(dtype) && sums < line + bytes; sums += VECTOR_BYTES)
        store(sums, dtype == TN_F64 ? (vu8)((vf64)load(sums) / (double)terms)
                                    : (vu8)((vf32)load(sums) / (float)terms));
    for (char *sum = line; !tn_dtype_is_float(dtype) && terms > 0 && sum < line + bytes; sum += size)
        tn_store_integer(sum, dtype, tn_load_integer(sum, dtype) / terms);
}

static void finish_unit(const reduce_plan *plan, const unit *outputs, char *line) {
    if (plan->is_mean)
        divide_line(plan, line, bytes_of_line(plan, outputs));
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
    _Alignas(64) char line[LINE_BYTES], part_line[LINE_BYTES];
    piece_range units = pieces_of_task(plan->tasks, task);
    for (int64_t index = units.first; index < units.end; index++) {
        unit outputs = unit_at(call, index);
        for (int64_t done = 0; plan->folds == 0 && done < plan->line_bytes; done += VECTOR_BYTES)
            store(line + done, neutral(plan->kind));
        fold_part(call, &outputs, 0, worker, line);
        for (int64_t part = 1; part < plan->parts; part++) {
            fold_part(call, &outputs, part, worker, part_line);
            plan->kernels->merge(line, part_line, bytes_of_line(plan, &outputs));
        }
        finish_unit(plan, &outputs, line);
    }
}

static char *shared_line(const tn_call *call, int64_t index) {
    const reduce_plan *plan = call->plan;
    return (char *)call->workspace + index * plan->line_bytes;
}

/* A task takes one part of every unit before the next part, since the units lie side by side. */
static void reduce_parts(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const reduce_plan *plan = call->plan;
    piece_range parts = pieces_of_task(plan->tasks, task);
    for (int64_t index = parts.first; index < parts.end; index++) {
        unit outputs = unit_at(call, index % plan->units);
        fold_part(call, &outputs, index / plan->units, worker, shared_line(call, index));
    }
}

static tn_status run(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, plan->shares_parts ? reduce_parts : reduce_units, (void *)call);
    for (int64_t index = 0; plan->shares_parts && index < plan->units; index++) {
        unit outputs = unit_at(call, index);
        for (int64_t part = 1; part < plan->parts; part++)
            plan->kernels->merge(shared_line(call, index), shared_line(call, part * plan->units + index),
                                 bytes_of_line(plan, &outputs));
        finish_unit(plan, &outputs, shared_line(call, index));
    }
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, bool is_maximum) {
    reduce_plan *NEW_PLAN(plan, call, prepared);
    fold_kind kind = {.dtype = call->inputs[0]->dtype, .is_maximum = is_maximum};
    prepared->workspace_size = (uint64_t)plan_reduction(call, kind, plan);
    return TN_OK;
}

static tn_status prepare_sum(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, false);
}

static tn_status prepare_mean(const tn_call *call, tn_prepared *prepared) {
    tn_status status = prepare_sum(call, prepared);
    if (status == TN_OK)
        ((reduce_plan *)prepared->plan)->is_mean = true;
    return status;
}

static tn_status prepare_max(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, true);
}

SIMD_KERNEL(reduce_sum, prepare_sum, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_mean, prepare_mean, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_max, prepare_max, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);

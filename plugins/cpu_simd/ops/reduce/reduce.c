/* reduce_sum, reduce_mean and reduce_max. plan.h has the loop nest. */
#include "mean.h"
#include "plan.h"

/* `groups` by `width` outputs, and the first element of their input. */
typedef struct output_tile {
    char *y;
    const char *x;
    int64_t groups, width;
} output_tile;

/* A block of axes 0 and 1 of a loop, at some position of the outer axes. */
typedef struct piece {
    int64_t offsets[TN_LOOP_OPERANDS];
    int64_t lengths[2];
} piece;

/* Pieces are numbered along axis 0 first, then along axis 1, and then along the outer axes. */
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

static output_tile output_tile_at(const tn_call *call, int64_t index) {
    const reduce_plan *plan = call->plan;
    piece kept = piece_at(&plan->axes.kept, plan->width, plan->groups, index);
    return (output_tile){.y = (char *)call->outputs[0]->data + kept.offsets[0],
                         .x = (const char *)((uintptr_t)call->inputs[0]->data + (uintptr_t)kept.offsets[1]),
                         .width = kept.lengths[0],
                         .groups = kept.lengths[1]};
}

/* Packs a block's input into a dense buffer, whose innermost axis is the kernel's vectorised axis, and points
 * the block there. */
static void pack_block(const reduce_plan *plan, reduce_block *block, char *buffer) {
    const int64_t size = tn_dtype_size(plan->kind.dtype);
    const int64_t element_stride = plan->axes.reduced.axes[0].stride[1];
    reduce_block dense = *block;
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

        /* Loop over the runs or over the rows, whichever are fewer. */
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

static int64_t acc_bytes_of(const reduce_plan *plan, const output_tile *outputs) {
    return outputs->groups * group_pitch(plan->kind, outputs->width);
}

/* A pass over the input. A mean may need a second pass, with the scaled kernels. */
typedef struct reduce_pass {
    const tn_call *call;
    const reduce_kernels *kernels;
    char *split_accs;
} reduce_pass;

static reduce_pass first_pass(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    return (reduce_pass){.call = call, .kernels = plan->kernels, .split_accs = call->workspace};
}

static reduce_pass scaled_pass(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    char *split_accs = plan->parallel_splits ? (char *)call->workspace + plan->splits_bytes : NULL;
    return (reduce_pass){.call = call, .kernels = plan->scaled_kernels, .split_accs = split_accs};
}

/* Reduces a split of a tile's input into `acc`. */
static void reduce_split(const reduce_pass *pass, const output_tile *outputs, int64_t split, int32_t worker,
                         char *acc) {
    const reduce_plan *plan = pass->call->plan;
    const tn_loop *kept = &plan->axes.kept;
    const tn_loop *reduced = &plan->axes.reduced;
    _Alignas(CACHE_LINE) char packed[PACK_BYTES];
    cascade tree = {.kernels = pass->kernels,
                    .acc = acc,
                    .bytes = acc_bytes_of(plan, outputs),
                    .leaf_steps = plan->leaf_steps};
    if (plan->levels_bytes)
        tree.levels = (char *)pass->call->workspace + plan->levels_offset + worker * plan->levels_bytes;

    int64_t end = piece_start(plan->steps, 1, plan->splits, split + 1);
    for (int64_t step = piece_start(plan->steps, 1, plan->splits, split); step < end; step++) {
        piece terms = piece_at(reduced, plan->length, plan->runs, step);
        bool is_acc_empty = cascade_next_step(&tree);

        for (int64_t done = 0; done < terms.lengths[1]; done += plan->block_runs) {
            reduce_block block = {.acc = acc,
                                  .x = outputs->x + terms.offsets[1] + done * reduced->axes[1].stride[1],
                                  .is_first = is_acc_empty && done == 0,
                                  .groups = outputs->groups,
                                  .group_stride = kept->axes[1].stride[1],
                                  .width = outputs->width,
                                  .width_stride = kept->axes[0].stride[1],
                                  .runs = min(plan->block_runs, terms.lengths[1] - done),
                                  .run_stride = reduced->axes[1].stride[1],
                                  .length = terms.lengths[0],
                                  .prefetches = plan->prefetches && !plan->packs};
            if (plan->packs)
                pack_block(plan, &block, packed);
            (plan->by_rows ? pass->kernels->rows : pass->kernels->columns)(&block);
        }
    }
    cascade_finish(&tree);
}

/* Reduces all of a tile's splits into `acc`, in order. */
static void reduce_tile(const reduce_pass *pass, const output_tile *outputs, int32_t worker, char *acc) {
    const reduce_plan *plan = pass->call->plan;
    _Alignas(CACHE_LINE) char split_acc[MAX_ACC_BYTES];

    /* An empty reduction gives the identity. */
    for (int64_t done = 0; plan->steps == 0 && done < plan->acc_bytes; done += VECTOR_BYTES)
        store(acc + done, identity_of(plan->kind));

    reduce_split(pass, outputs, 0, worker, acc);
    for (int64_t split = 1; split < plan->splits; split++) {
        reduce_split(pass, outputs, split, worker, split_acc);
        plan->kernels->merge(acc, split_acc, acc_bytes_of(plan, outputs));
    }
}

static bool needs_scaled_sums(const reduce_plan *plan, const output_tile *outputs, const char *acc) {
    return plan->scaled_kernels && sums_may_have_overflowed(plan->kind, acc, acc_bytes_of(plan, outputs));
}

/* Writes a tile's results to y. `scaled_acc` is NULL unless a mean's sum may have overflowed. */
static void store_tile(const reduce_plan *plan, const output_tile *outputs, char *acc,
                       const char *scaled_acc) {
    if (plan->is_mean)
        divide_sums(plan->kind, acc, scaled_acc, acc_bytes_of(plan, outputs),
                    tn_loop_count(&plan->axes.reduced, 0));

    const tn_loop_axis *kept = plan->axes.kept.axes;
    int64_t size = tn_dtype_size(plan->kind.dtype);
    tile y = tile_at(outputs->y, kept[1].stride[0], kept[0].stride[0]);
    if (y.column_stride == size || outputs->width == 1) {
        plan->kernels->finish(y, acc, outputs->groups, outputs->width);
        return;
    }

    /* y is strided, so convert in place and then copy. */
    tile finished = tile_at(acc, group_pitch(plan->kind, outputs->width), size);
    plan->kernels->finish(finished, acc, outputs->groups, outputs->width);
    tile_copy(y, finished, outputs->groups, outputs->width, size);
}

static void reduce_tiles_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const reduce_plan *plan = call->plan;
    const reduce_pass first = first_pass(call);
    const reduce_pass scaled = scaled_pass(call);
    _Alignas(CACHE_LINE) char acc[MAX_ACC_BYTES], scaled_acc[MAX_ACC_BYTES];

    piece_range tiles = pieces_of_task(plan->tasks, task);
    for (int64_t index = tiles.first; index < tiles.end; index++) {
        output_tile outputs = output_tile_at(call, index);
        reduce_tile(&first, &outputs, worker, acc);

        bool is_scaled = needs_scaled_sums(plan, &outputs, acc);
        if (is_scaled)
            reduce_tile(&scaled, &outputs, worker, scaled_acc);
        store_tile(plan, &outputs, acc, is_scaled ? scaled_acc : NULL);
    }
}

/* ---- With few tiles, the splits run in parallel, and are combined afterwards in the same order. ---- */

/* The accumulators of split s of tile t have index s * tiles + t. */
static char *split_acc_at(const reduce_pass *pass, int64_t index) {
    const reduce_plan *plan = pass->call->plan;
    return pass->split_accs + index * plan->acc_bytes;
}

/* A task takes a split of every tile before the next split, since the tiles lie side by side in memory. */
static void reduce_splits_task(void *argument, int64_t task, int32_t worker) {
    const reduce_pass *pass = argument;
    const reduce_plan *plan = pass->call->plan;
    piece_range splits = pieces_of_task(plan->tasks, task);
    for (int64_t index = splits.first; index < splits.end; index++) {
        output_tile outputs = output_tile_at(pass->call, index % plan->tiles);
        reduce_split(pass, &outputs, index / plan->tiles, worker, split_acc_at(pass, index));
    }
}

/* Leaves each tile's result in the accumulators of its first split. */
static void run_parallel_splits(reduce_pass *pass) {
    const reduce_plan *plan = pass->call->plan;
    run_tasks(pass->call->host, plan->tasks.count, reduce_splits_task, pass);

    for (int64_t index = 0; index < plan->tiles; index++) {
        output_tile outputs = output_tile_at(pass->call, index);
        for (int64_t split = 1; split < plan->splits; split++)
            plan->kernels->merge(split_acc_at(pass, index), split_acc_at(pass, split * plan->tiles + index),
                                 acc_bytes_of(plan, &outputs));
    }
}

static void reduce_by_parallel_splits(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    reduce_pass first = first_pass(call);
    reduce_pass scaled = scaled_pass(call);
    run_parallel_splits(&first);

    /* The scaled pass runs at most once, for all tiles, when the first tile needs it. */
    bool has_scaled_sums = false;
    for (int64_t index = 0; index < plan->tiles; index++) {
        output_tile outputs = output_tile_at(call, index);
        if (!has_scaled_sums && needs_scaled_sums(plan, &outputs, split_acc_at(&first, index))) {
            run_parallel_splits(&scaled);
            has_scaled_sums = true;
        }
        store_tile(plan, &outputs, split_acc_at(&first, index),
                   has_scaled_sums ? split_acc_at(&scaled, index) : NULL);
    }
}

/* ---- The operators ---- */

static tn_status run(const tn_call *call) {
    const reduce_plan *plan = call->plan;
    if (plan->parallel_splits)
        reduce_by_parallel_splits(call);
    else
        run_tasks(call->host, plan->tasks.count, reduce_tiles_task, (void *)call);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, reduce_op kind, bool is_mean) {
    reduce_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->kind = kind;
    plan->kernels = reduce_kernels_for(kind);
    plan->is_mean = is_mean;
    if (is_mean)
        plan->scaled_kernels = reduce_kernels_for((reduce_op){.dtype = kind.dtype, .sum = SCALED_SUM});
    prepared->workspace_size = (uint64_t)plan_reduction(call, plan);
    return TN_OK;
}

static tn_status prepare_sum(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (reduce_op){.dtype = call->inputs[0]->dtype}, false);
}

static tn_status prepare_mean(const tn_call *call, tn_prepared *prepared) {
    tn_dtype dtype = call->inputs[0]->dtype;
    int64_t terms = tn_tensor_count(call->inputs[0]) / tn_tensor_count(call->outputs[0]);
    if (tn_dtype_is_integer(dtype) && terms > MAX_INTEGER_TERMS)
        return tn_fail(call->host, TN_UNSUPPORTED, "its mean of integers takes at most 2^32 terms");

    return prepare(call, prepared,
                   (reduce_op){.dtype = dtype, .sum = dtype == TN_I32 ? WIDE_SUM : ORDINARY_SUM}, true);
}

static tn_status prepare_max(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, (reduce_op){.dtype = call->inputs[0]->dtype, .is_maximum = true}, false);
}

SIMD_KERNEL(reduce_sum, prepare_sum, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL_OF_VERSION(reduce_mean, 2, prepare_mean, run, TN_I32, TN_I64, TN_FLOATS);
SIMD_KERNEL(reduce_max, prepare_max, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);

/* The path for a few outputs in each matrix: y = sum over k of a[k] b[k], with a separate sum in each lane.
 *
 * With many dot products, each lane takes a whole dot product. A few long ones are split along k instead:
 * each lane takes one K_BLOCK, the blocks' sums go to the workspace, and one thread adds those in order. */
#include "../../engine/gemm/lines.h"
#include "../../engine/vec_convert.h"
#include "plan.h"

/* `count` lanes, each with a line of A and a line of B of length k. */
typedef struct lane_group {
    position starts[LANES32];
    int64_t count;
    int64_t k;
} lane_group;

/* The group's lines of A or B, for kc from k0: in place if they are evenly spaced and contiguous, else
 * copied. */
static line_set lines_of(const matmul_shape *shape, const lane_group *group, int operand, int64_t k0,
                         int64_t kc, line_buffer *buffer) {
    const int64_t k_stride = shape->inner.stride[operand];
    const char *starts[LANES32] = {0};
    for (int64_t lane = 0; lane < group->count; lane++)
        starts[lane] = group->starts[lane].at[operand] + k0 * k_stride;

    int64_t stride = group->count > 1 ? starts[1] - starts[0] : 0;
    bool is_even = group->count == 1 || group->count == shape->kernel->lanes;
    for (int64_t lane = 2; lane < group->count; lane++)
        is_even &= starts[lane] - starts[lane - 1] == stride;

    if (is_even && k_stride == shape->kernel->b_unit_size)
        return lines_at(shape->kernel, starts[0], stride, group->k);
    return gather_lines(shape->kernel, starts, group->count, k_stride, kc, buffer);
}

static vu8 dot_group(const matmul_shape *shape, const lane_group *group) {
    const line_microkernels *lines = shape->kernel->lines;
    line_buffer buffers[2];
    buffers[0].dirty_lanes = buffers[1].dirty_lanes = LANES32;

    vu8 total = {0};
    for (int64_t k0 = 0; k0 < group->k; k0 += K_BLOCK) {
        int64_t kc = min(group->k - k0, K_BLOCK);
        line_set a = lines_of(shape, group, A, k0, kc, &buffers[0]);
        line_set b = lines_of(shape, group, B, k0, kc, &buffers[1]);
        lines->store((char *)&total, lines->dot(&a, &b, kc), VECTOR_BYTES, k0 > 0);
    }
    return total;
}

static void store_dots(const matmul_shape *shape, const position *places, int64_t count, vu8 acc) {
    size_t size = (size_t)tn_dtype_size(shape->dtypes[Y]);
    if (y_is_half(shape))
        acc = narrow_to_half((vf32)acc, (vf32)acc, shape->dtypes[Y]);

    for (int64_t lane = 0; lane < count; lane++)
        memcpy(places[lane].at[Y], (const char *)&acc + (size_t)lane * size, size);
}

static void run_whole_group(const tn_call *call, position start, int64_t index) {
    const matmul_plan *plan = call->plan;
    int64_t lanes = plan->shape.kernel->lanes;
    int64_t first_dot = index * lanes;

    lane_group group;
    group.count = min(plan->dots.count - first_dot, lanes);
    group.k = plan->shape.inner.length;
    for (int64_t lane = 0; lane < group.count; lane++)
        group.starts[lane] = advanced_to(start, &plan->dots.dots, 0, first_dot + lane);

    store_dots(&plan->shape, group.starts, group.count, dot_group(&plan->shape, &group));
}

/* ---- Split-k ---- */

/* The sums of a dot product's K_BLOCKs. */
static char *partial_sums_of(const tn_call *call, int64_t dot) {
    const matmul_plan *plan = call->plan;
    return (char *)call->workspace + dot * plan->dots.k_blocks * plan->shape.kernel->acc_size;
}

static void run_split_group(const tn_call *call, position start, int64_t index) {
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    int64_t dot = index / plan->dots.groups_per_dot;
    int64_t whole_blocks = shape->inner.length / K_BLOCK;
    int64_t first_block = min(index % plan->dots.groups_per_dot * shape->kernel->lanes, whole_blocks);

    /* All lanes have the same k, so a short last block is a group by itself. */
    lane_group group;
    group.count = first_block < whole_blocks ? min(whole_blocks - first_block, shape->kernel->lanes) : 1;
    group.k = min(shape->inner.length - first_block * K_BLOCK, K_BLOCK);
    start = advanced_to(start, &plan->dots.dots, 0, dot);
    for (int64_t lane = 0; lane < group.count; lane++)
        group.starts[lane] = advanced(start, &shape->inner, (first_block + lane) * K_BLOCK);

    int64_t size = shape->kernel->acc_size;
    shape->kernel->lines->store(partial_sums_of(call, dot) + first_block * size, dot_group(shape, &group),
                                group.count * size, false);
}

static void reduce_partial_sums(const tn_call *call, int64_t dot) {
    const matmul_plan *plan = call->plan;
    const gemm_kernel *kernel = plan->shape.kernel;
    const char *partials = partial_sums_of(call, dot);

    vu8 total;
    for (int64_t block = 0; block < plan->dots.k_blocks; block++)
        kernel->lines->store((char *)&total,
                             load_words(partials + block * kernel->acc_size, kernel->acc_size), VECTOR_BYTES,
                             block > 0);

    position place = advanced_to(start_of(call, &plan->shape), &plan->dots.dots, 0, dot);
    store_dots(&plan->shape, &place, 1, total);
}

/* ---- Running and planning ---- */

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const matmul_plan *plan = call->plan;
    const dots_plan *dots = &plan->dots;
    position start = start_of(call, &plan->shape);

    for (piece_range groups = pieces_of_task(dots->tasks, task); groups.first < groups.end; groups.first++)
        if (dots->splits_k)
            run_split_group(call, start, groups.first);
        else
            run_whole_group(call, start, groups.first);
}

static void run(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    run_tasks(call->host, plan->dots.tasks.count, run_task, (void *)call);

    for (int64_t dot = 0; plan->dots.splits_k && dot < plan->dots.count; dot++)
        reduce_partial_sums(call, dot);
}

/* Split-k is for dot products that are few, and have clearly more K_BLOCKs than there are dot products. */
static bool prefers_split_k(const dots_plan *dots, int64_t lanes) {
    enum { FEW_GROUPS = 4 };
    return dots->count < FEW_GROUPS * lanes && dots->k_blocks > min(2 * dots->count, FEW_GROUPS * lanes);
}

int64_t prepare_dots(const tn_call *call, matmul_plan *plan) {
    enum { WORK_PER_K = 8 }; /* With the transposes of both operands, in multiply-adds. */
    const matmul_shape *shape = &plan->shape;
    const int64_t lanes = shape->kernel->lanes;
    const int64_t k = shape->inner.length;
    dots_plan *dots = &plan->dots;

    /* Every output is a dot product. */
    add_axis(&dots->dots, shape->columns);
    add_axis(&dots->dots, shape->rows.axes[0]);
    for (int i = 0; i < shape->batch.count; i++)
        add_axis(&dots->dots, shape->batch.axes[i]);
    dots->count = position_count(&dots->dots, 0);

    dots->k_blocks = divide_up(k, K_BLOCK);
    dots->groups_per_dot = divide_up(k / K_BLOCK, lanes) + (k % K_BLOCK != 0);
    dots->splits_k = prefers_split_k(dots, lanes);

    int64_t groups = dots->splits_k ? dots->count * dots->groups_per_dot : divide_up(dots->count, lanes);
    int64_t group_k = dots->splits_k ? K_BLOCK : k;
    double work = WORK_PER_K * (double)groups * (double)group_k;
    dots->tasks = split_tasks(call->host, groups, work / MIN_TASK_WORK);

    plan->run = run;
    return dots->splits_k ? dots->count * dots->k_blocks * shape->kernel->acc_size : 0;
}

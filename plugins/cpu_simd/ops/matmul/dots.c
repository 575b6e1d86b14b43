/* The path for a few outputs in each matrix. Each lane takes a dot product of its own, or one block of a long
 * one, whose blocks are then added in order. */
#include "../../engine/gemm/lines.h"
#include "plan.h"

typedef struct lane_group {
    position starts[LANES32];
    int64_t count;
    int64_t steps;
} lane_group;

/* At most a block of one factor. */
static line_set lines_of(const matmul_shape *shape, const lane_group *group, int side, int64_t first,
                         int64_t steps, line_buffer *buffer) {
    const int64_t step_stride = shape->inner.stride[side];
    const char *starts[LANES32] = {0};
    for (int64_t lane = 0; lane < group->count; lane++)
        starts[lane] = group->starts[lane].at[side] + first * step_stride;
    int64_t stride = group->count > 1 ? starts[1] - starts[0] : 0;
    bool is_even = group->count == 1 || group->count == lane_count(shape->type);
    for (int64_t lane = 2; lane < group->count; lane++)
        is_even &= starts[lane] - starts[lane - 1] == stride;
    if (is_even && step_stride == b_step_size(shape->type))
        return lines_at(shape->type, starts[0], stride, group->steps);
    return gather_lines(shape->type, starts, group->count, step_stride, steps, buffer);
}

static vu8 sum_group(const matmul_shape *shape, const lane_group *group) {
    line_buffer buffers[2];
    buffers[0].lanes_in_use = buffers[1].lanes_in_use = LANES32;
    vu8 total = {0};
    for (int64_t first = 0; first < group->steps; first += BLOCK_STEPS) {
        int64_t steps = min(group->steps - first, BLOCK_STEPS);
        line_set left = lines_of(shape, group, LEFT, first, steps, &buffers[0]);
        line_set right = lines_of(shape, group, RIGHT, first, steps, &buffers[1]);
        vu8 sums = dot_lines(shape->type, &left, &right, steps);
        total = first > 0 ? add_sums(shape->type, total, sums) : sums;
    }
    return total;
}

static void store_dots(const matmul_shape *shape, const position *places, int64_t count, vu8 sums) {
    size_t size = (size_t)tn_dtype_size(shape->dtypes[Y]);
    if (is_half(shape->type))
        sums = narrow_to_half((vf32)sums, (vf32)sums, shape->dtypes[Y]);
    for (int64_t lane = 0; lane < count; lane++)
        memcpy(places[lane].at[Y], (const char *)&sums + (size_t)lane * size, size);
}

static void sum_whole_dots(const tn_call *call, position start, int64_t index) {
    const matmul_plan *plan = call->plan;
    int64_t lanes = lane_count(plan->shape.type), first = index * lanes;
    lane_group group;
    group.count = min(plan->dots.count - first, lanes);
    group.steps = plan->shape.inner.length;
    for (int64_t lane = 0; lane < group.count; lane++)
        group.starts[lane] = moved_in(start, &plan->dots.dots, 0, first + lane);
    store_dots(&plan->shape, group.starts, group.count, sum_group(&plan->shape, &group));
}

static char *block_sums_of(const tn_call *call, int64_t dot) {
    const matmul_plan *plan = call->plan;
    return (char *)call->workspace + dot * plan->dots.blocks * sum_size(plan->shape.type);
}

/* A last block that is short is a group of its own. */
static void sum_blocks(const tn_call *call, position start, int64_t index) {
    const matmul_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    int64_t dot = index / plan->dots.groups_per_dot;
    int64_t whole_blocks = shape->inner.length / BLOCK_STEPS;
    int64_t first = min(index % plan->dots.groups_per_dot * lane_count(shape->type), whole_blocks);
    lane_group group;
    group.count = first < whole_blocks ? min(whole_blocks - first, lane_count(shape->type)) : 1;
    group.steps = min(shape->inner.length - first * BLOCK_STEPS, BLOCK_STEPS);
    start = moved_in(start, &plan->dots.dots, 0, dot);
    for (int64_t lane = 0; lane < group.count; lane++)
        group.starts[lane] = moved(start, &shape->inner, (first + lane) * BLOCK_STEPS);
    int64_t size = sum_size(shape->type);
    put_sums(shape->type, block_sums_of(call, dot) + first * size, sum_group(shape, &group),
             group.count * size, false);
}

static void sum_groups(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const matmul_plan *plan = call->plan;
    const dots_plan *dots = &plan->dots;
    position start = start_of(call, &plan->shape);
    for (piece_range groups = pieces_of_task(dots->tasks, task); groups.first < groups.end; groups.first++)
        if (dots->is_split)
            sum_blocks(call, start, groups.first);
        else
            sum_whole_dots(call, start, groups.first);
}

static void add_blocks(const tn_call *call, int64_t dot) {
    const matmul_plan *plan = call->plan;
    product_type type = plan->shape.type;
    const char *sums = block_sums_of(call, dot);
    vu8 total = load_words(sums, sum_size(type));
    for (int64_t block = 1; block < plan->dots.blocks; block++)
        total = add_sums(type, total, load_words(sums + block * sum_size(type), sum_size(type)));
    position place = moved_in(start_of(call, &plan->shape), &plan->dots.dots, 0, dot);
    store_dots(&plan->shape, &place, 1, total);
}

static void run_dots(const tn_call *call) {
    const matmul_plan *plan = call->plan;
    run_tasks(call->host, plan->dots.tasks.count, sum_groups, (void *)call);
    for (int64_t dot = 0; plan->dots.is_split && dot < plan->dots.count; dot++)
        add_blocks(call, dot);
}

int64_t prepare_dots(const tn_call *call, matmul_plan *plan) {
    const matmul_shape *shape = &plan->shape;
    dots_plan *dots = &plan->dots;
    add_axis(&dots->dots, shape->columns);
    add_axis(&dots->dots, shape->rows.axes[0]);
    for (int i = 0; i < shape->batch.count; i++)
        add_axis(&dots->dots, shape->batch.axes[i]);
    int64_t lanes = lane_count(shape->type), steps = shape->inner.length;
    dots->count = place_count(&dots->dots, 0);
    dots->blocks = divide_up(steps, BLOCK_STEPS);
    dots->groups_per_dot = divide_up(steps / BLOCK_STEPS, lanes) + (steps % BLOCK_STEPS != 0);
    dots->is_split = dots->count < 4 * lanes && dots->blocks > 2 * min(dots->count, 2 * lanes);
    int64_t groups = dots->is_split ? dots->count * dots->groups_per_dot : divide_up(dots->count, lanes);
    double work = 8 * (double)groups * (double)(dots->is_split ? BLOCK_STEPS : steps);
    dots->tasks = split_tasks(call->host, groups, work / MIN_TASK_WORK);
    plan->run = run_dots;
    return dots->is_split ? dots->count * dots->blocks * sum_size(shape->type) : 0;
}

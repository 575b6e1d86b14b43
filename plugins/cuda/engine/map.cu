#include "map.cuh"

namespace {

// A second launch for the end of a row pays only if the row is long.
constexpr int64_t MIN_SPLIT_LENGTH = 4096;

// The axis along which an input is contiguous, if the output is contiguous along another and both are long
// enough for tiles.
std::optional<int32_t> axis_to_transpose(const tn_loop &loop, int operand, int64_t size) {
    const tn_loop_axis &inner = loop.axes[0];
    if (inner.length < MIN_TILED_LENGTH || tn_magnitude(inner.stride[operand]) <= size)
        return {};

    for (int32_t axis = 1; axis < loop.rank; axis++)
        if (tn_magnitude(loop.axes[axis].stride[operand]) == size &&
            loop.axes[axis].length >= MIN_TILED_LENGTH)
            return axis;
    return {};
}

template <int N>
void plan_tiles(const tn_loop &loop, int32_t transposed_axis, int side, map_plan<N> *plan) {
    indexer<N> others;
    for (int32_t axis = 1; axis < loop.rank; axis++)
        if (axis != transposed_axis)
            others.add(loop.axes[axis].length, strides_of<N>(loop.axes[axis]));

    plan->tiles.emplace(others, loop.axes[transposed_axis].length, loop.axes[0].length, side);
    plan->row_strides = strides_of<N>(loop.axes[transposed_axis]);
    plan->column_strides = strides_of<N>(loop.axes[0]);
}

bool has_packets(const map_problem &problem, int operand, const map_traits &traits) {
    const tn_loop &loop = problem.loop;
    uint64_t starts = reinterpret_cast<uintptr_t>(problem.buffers.data[operand]);
    for (int32_t axis = 1; axis < loop.rank; axis++)
        starts |= static_cast<uint64_t>(loop.axes[axis].stride[operand]);

    int64_t size = traits.sizes[operand];
    return loop.axes[0].stride[operand] == size && starts % static_cast<uint64_t>(size * traits.lanes) == 0;
}

// Gives whole packets to the plan, if every operand has them, and leaves the row's tail in the problem.
template <int N>
void plan_packets(map_problem *problem, const map_traits &traits, map_plan<N> *plan) {
    tn_loop_axis &inner = problem->loop.axes[0];
    int64_t left_over = inner.length % traits.lanes;
    if (left_over && (problem->loop.rank > 1 || inner.length < MIN_SPLIT_LENGTH))
        return;

    for (int operand = 0; operand < N; operand++)
        if (operand > 0 && inner.stride[operand] == 0)
            plan->repeated |= 1U << operand;
        else if (!has_packets(*problem, operand, traits))
            return;

    offsets<N> steps = {};
    steps.advance(traits.lanes, strides_of<N>(inner));
    plan->packets.emplace();
    plan->packets->add(inner.length / traits.lanes, steps);
    for (int32_t axis = 1; axis < problem->loop.rank; axis++)
        plan->packets->add(problem->loop.axes[axis].length, strides_of<N>(problem->loop.axes[axis]));

    for (int operand = 0; operand < N; operand++)
        problem->buffers.data[operand] = static_cast<char *>(problem->buffers.data[operand]) +
                                         (inner.length - left_over) * inner.stride[operand];
    inner.length = left_over;
}

struct unchanged {
    template <class T>
    DEVICE T operator()(T value, absent, absent) const {
        return value;
    }
};

} // namespace

map_problem broadcast_problem(const tn_tensor *output, const tn_tensor *a, const tn_tensor *b,
                              const tn_tensor *c) {
    map_problem problem = {.loop = {}, .buffers = {{output->data, a->data, data_of(b), data_of(c)}}};
    tn_loop_add_all(&problem.loop, output, a, b, c);
    return problem;
}

template <int N>
map_plan<N> plan_map(map_problem problem, const map_traits &traits) {
    tn_loop_sort(&problem.loop, 0);
    tn_loop_merge(&problem.loop);

    map_plan<N> plan = {};
    for (int operand = 1; operand <= 1 + traits.can_transpose_second; operand++)
        if (std::optional<int32_t> axis = axis_to_transpose(problem.loop, operand, traits.sizes[operand])) {
            plan_tiles(problem.loop, *axis, traits.tile_side, &plan);
            plan.transposes_second = operand == 2;
            return plan;
        }

    plan_packets(&problem, traits, &plan);
    if (problem.loop.axes[0].length > 0)
        plan.elements.emplace(problem.loop);
    plan.element_buffers = problem.buffers;
    return plan;
}

template map_plan<2> plan_map(map_problem, const map_traits &);
template map_plan<3> plan_map(map_problem, const map_traits &);
template map_plan<4> plan_map(map_problem, const map_traits &);

tn_status copy_elements(const tn_call *call, const map_problem &problem, tn_dtype dtype) {
    return dispatch_size(dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T>(call, problem, stateless<unchanged>{});
    });
}

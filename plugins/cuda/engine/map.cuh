// The elementwise engine: out[i] = f(a[i], b[i], c[i]), for any strides and broadcast. It uses packets where
// rows are aligned, tiles where an input is transposed, and single elements otherwise.
//
// A rule has `bind()`, which a thread calls once and which may read device memory. bind() returns f, which
// always takes three inputs.
#pragma once

#include <optional>

#include "map_kernels.cuh"

// The rule for a function that needs nothing bound.
template <class Function>
struct stateless {
    Function function;

    DEVICE Function bind() const {
        return function;
    }
};

struct map_problem {
    tn_loop loop; // It need not be sorted or merged.
    operands buffers;
};

// Over an output, and inputs that broadcast to it.
map_problem broadcast_problem(const tn_tensor *output, const tn_tensor *a, const tn_tensor *b = nullptr,
                              const tn_tensor *c = nullptr);

// What the choice of kernels depends on, apart from the problem.
struct map_traits {
    int64_t sizes[TN_LOOP_OPERANDS];
    int lanes, tile_side;
    bool can_transpose_second;
};

// Either tiles alone, or packets and then single elements for the tail.
template <int N>
struct map_plan {
    std::optional<tiling<N>> tiles;
    offsets<N> row_strides, column_strides;
    bool transposes_second;

    std::optional<indexer<N>> packets;
    uint32_t repeated; // As in packet_map.

    std::optional<indexer<N>> elements;
    operands element_buffers;
};

template <int N>
map_plan<N> plan_map(map_problem problem, const map_traits &traits);

template <class Out, class A, class B = absent, class C = absent, class Rule>
tn_status map(const tn_call *call, const map_problem &problem, const Rule &rule) {
    using types = map_types<Out, A, B, C>;
    map_traits traits = {.sizes = {sizeof(Out), sizeof(A), sizeof(B), sizeof(C)},
                         .lanes = types::LANES,
                         .tile_side = tile<A>::SIDE,
                         .can_transpose_second = std::is_same_v<A, B>};
    map_plan<types::OPERANDS> plan = plan_map<types::OPERANDS>(problem, traits);

    if (plan.tiles) {
        tile_map<types, Rule> kernel = {*plan.tiles,     plan.row_strides,       plan.column_strides,
                                        problem.buffers, plan.transposes_second, rule};
        return launch(call,
                      {.blocks = plan.tiles->count(), .threads = THREADS, .shared_bytes = tile<A>::BYTES},
                      kernel);
    }

    if (plan.packets) {
        packet_map<types, Rule> kernel = {*plan.packets, problem.buffers, plan.repeated, rule};
        TRY(launch(call, grid_for(kernel.packets.count, kernel.UNROLL), kernel));
    }

    if (!plan.elements)
        return TN_OK;
    element_map<types, Rule> kernel(*plan.elements, plan.element_buffers, rule);
    return launch_each(call, kernel.threads, kernel);
}

// Over the call's first output and its first inputs.
template <class Out, class A, class B = absent, class C = absent, class Rule>
tn_status map(const tn_call *call, const Rule &rule) {
    const tn_tensor *b = IS_ABSENT<B> ? nullptr : call->inputs[1];
    const tn_tensor *c = IS_ABSENT<C> ? nullptr : call->inputs[2];
    return map<Out, A, B, C>(call, broadcast_problem(call->outputs[0], call->inputs[0], b, c), rule);
}

// For a function of one input with one of these dtypes, which decides the type of its result.
template <tn_dtype... dtypes, class Function>
tn_status map_unary(const tn_call *call, Function function) {
    return dispatch_dtype<dtypes...>(call->inputs[0]->dtype, [&](auto element) {
        return map<decltype(function(element, absent{}, absent{})), decltype(element)>(
            call, stateless<Function>{function});
    });
}

// For a function of two inputs of one dtype.
template <tn_dtype... dtypes, class Function>
tn_status map_binary(const tn_call *call, Function function) {
    return dispatch_dtype<dtypes...>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<decltype(function(element, element, absent{})), T, T>(call, stateless<Function>{function});
    });
}

// Copies operand 1 to operand 0.
tn_status copy_elements(const tn_call *call, const map_problem &problem, tn_dtype dtype);

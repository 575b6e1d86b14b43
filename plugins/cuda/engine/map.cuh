// The elementwise engine: 16-byte accesses on contiguous, aligned operands, and one thread per element
// otherwise.
#pragma once

#include "elements.cuh"

// The type of an input that an operator does not have.
struct absent {};

struct operands {
    void *data[TN_LOOP_OPERANDS];
};

// A rule has `bind()`, which each thread calls once and which may read device memory. What that returns is
// called for each element. This is the rule for a function that needs nothing bound.
template <class Function>
struct plainly {
    Function function;

    DEVICE Function bind() const {
        return function;
    }
};

template <class T>
DEVICE T read(void *data, int64_t offset) {
    if constexpr (std::is_same_v<T, absent>)
        return {};
    else
        return at<T>(data, offset);
}

template <class Out, class A, class B, class C, class Rule>
struct strided_map {
    tn_loop loop;
    operands at;
    Rule rule;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        ::at<Out>(at.data[0], offsets[0]) =
            rule.bind()(read<A>(at.data[1], offsets[1]), read<B>(at.data[2], offsets[2]),
                        read<C>(at.data[3], offsets[3]));
    }
};

constexpr size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

template <class Out, class A, class B, class Rule>
struct packed_map {
    static constexpr int LANES = 16 / larger(sizeof(Out), larger(sizeof(A), sizeof(B))), DEPTH = 4;
    int64_t count;
    operands at;
    Rule rule;

    template <class T>
    DEVICE packet<T, LANES> load(int operand, int64_t index) const {
        if constexpr (std::is_same_v<T, absent>)
            return {};
        else
            return static_cast<const packet<T, LANES> *>(at.data[operand])[index];
    }

    // All of a thread's loads are issued before its first store, which the compiler cannot do itself in
    // place.
    DEVICE void operator()(const block &own) const {
        own.each([&](int thread) {
            auto function = rule.bind();
            int64_t packets = count / LANES, first = own.index * DEPTH * THREADS + thread;
            packet<A, LANES> a[DEPTH] = {};
            packet<B, LANES> b[DEPTH] = {};
            for (int64_t i = 0; i < DEPTH; i++)
                if (first + i * THREADS < packets) {
                    a[i] = load<A>(1, first + i * THREADS);
                    b[i] = load<B>(2, first + i * THREADS);
                }
            for (int64_t i = 0; i < DEPTH; i++)
                if (first + i * THREADS < packets) {
                    packet<Out, LANES> out;
                    for (int lane = 0; lane < LANES; lane++)
                        out.items[lane] = function(a[i].items[lane], b[i].items[lane], absent{});
                    static_cast<packet<Out, LANES> *>(at.data[0])[first + i * THREADS] = out;
                }
            int64_t tail = packets * LANES + thread;
            if (own.index == 0 && tail < count)
                static_cast<Out *>(at.data[0])[tail] = function(
                    read<A>(at.data[1], tail * sizeof(A)), read<B>(at.data[2], tail * sizeof(B)), absent{});
        });
    }
};

template <class T>
bool is_packed(const tn_loop &loop, const operands &at, int operand, size_t lanes) {
    return std::is_same_v<T, absent> ||
           (loop.axes[0].stride[operand] == sizeof(T) &&
            reinterpret_cast<uintptr_t>(at.data[operand]) % (lanes * sizeof(T)) == 0);
}

template <class Out, class A, class B = absent, class C = absent, class Rule>
tn_status map_loop(const tn_call *call, tn_loop loop, operands at, const Rule &rule) {
    tn_loop_sort(&loop, 0);
    tn_loop_merge(&loop);
    int64_t count = tn_loop_count(&loop, 0);
    if constexpr (std::is_same_v<C, absent>) {
        using packed = packed_map<Out, A, B, Rule>;
        if (loop.rank == 1 && is_packed<Out>(loop, at, 0, packed::LANES) &&
            is_packed<A>(loop, at, 1, packed::LANES) && is_packed<B>(loop, at, 2, packed::LANES))
            return launch(call, {divide_up(count, int64_t{packed::LANES} * packed::DEPTH * THREADS)},
                          packed{count, at, rule});
    }
    return launch_each(call, count, strided_map<Out, A, B, C, Rule>{loop, at, rule});
}

// Over the call's first output and its first input or two, which broadcast to it.
template <class Out, class A, class B = absent, class Rule>
tn_status map(const tn_call *call, const Rule &rule) {
    const tn_tensor *b = std::is_same_v<B, absent> ? nullptr : call->inputs[1];
    tn_loop loop = {};
    tn_loop_add_all(&loop, call->outputs[0], call->inputs[0], b, nullptr);
    return map_loop<Out, A, B>(
        call, loop, {{call->outputs[0]->data, call->inputs[0]->data, b ? b->data : nullptr}}, rule);
}

struct unchanged {
    template <class T>
    DEVICE T operator()(T value, absent, absent) const {
        return value;
    }
};

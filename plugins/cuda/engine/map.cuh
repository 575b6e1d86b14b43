// The elementwise engine: 16-byte accesses on contiguous, aligned operands, and one thread per element
// otherwise.
#pragma once

#include "elements.cuh"

// The type of an input that an operator does not have.
struct absent {};

// The output, and then the inputs.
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
    operands buffers;
    Rule rule;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        auto function = rule.bind();
        A a = read<A>(buffers.data[1], offsets[1]);
        B b = read<B>(buffers.data[2], offsets[2]);
        C c = read<C>(buffers.data[3], offsets[3]);
        at<Out>(buffers.data[0], offsets[0]) = function(a, b, c);
    }
};

constexpr size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

template <class Out, class A, class B, class Rule>
struct packed_map {
    static constexpr int LANES = 16 / larger(sizeof(Out), larger(sizeof(A), sizeof(B)));
    static constexpr int PACKETS_PER_THREAD = 4;
    int64_t count;
    operands buffers;
    Rule rule;

    template <class T>
    DEVICE packet<T, LANES> load(int operand, int64_t index) const {
        if constexpr (std::is_same_v<T, absent>)
            return {};
        else
            return static_cast<const packet<T, LANES> *>(buffers.data[operand])[index];
    }

    // All of a thread's loads are issued before its first store, which the compiler cannot do itself in
    // place.
    template <class Function>
    DEVICE void map_packets(Function &function, int64_t first) const {
        int64_t packets = count / LANES;
        packet<A, LANES> a[PACKETS_PER_THREAD] = {};
        packet<B, LANES> b[PACKETS_PER_THREAD] = {};
        for (int64_t i = 0; i < PACKETS_PER_THREAD; i++) {
            int64_t index = first + i * THREADS;
            if (index < packets) {
                a[i] = load<A>(1, index);
                b[i] = load<B>(2, index);
            }
        }
        for (int64_t i = 0; i < PACKETS_PER_THREAD; i++) {
            int64_t index = first + i * THREADS;
            if (index < packets) {
                packet<Out, LANES> out;
                for (int lane = 0; lane < LANES; lane++)
                    out.items[lane] = function(a[i].items[lane], b[i].items[lane], absent{});
                static_cast<packet<Out, LANES> *>(buffers.data[0])[index] = out;
            }
        }
    }

    template <class Function>
    DEVICE void map_element(Function &function, int64_t index) const {
        A a = read<A>(buffers.data[1], index * sizeof(A));
        B b = read<B>(buffers.data[2], index * sizeof(B));
        static_cast<Out *>(buffers.data[0])[index] = function(a, b, absent{});
    }

    // The first block also takes the elements after the last whole packet.
    DEVICE void operator()(const block &this_block) const {
        this_block.each([&](int thread) {
            auto function = rule.bind();
            map_packets(function, this_block.index * PACKETS_PER_THREAD * THREADS + thread);
            int64_t tail = count / LANES * LANES + thread;
            if (this_block.index == 0 && tail < count)
                map_element(function, tail);
        });
    }
};

template <class T>
bool is_packed(const tn_loop &loop, const operands &buffers, int operand, size_t lanes) {
    bool contiguous = loop.axes[0].stride[operand] == sizeof(T);
    bool aligned = reinterpret_cast<uintptr_t>(buffers.data[operand]) % (lanes * sizeof(T)) == 0;
    return std::is_same_v<T, absent> || (contiguous && aligned);
}

template <class Out, class A, class B = absent, class C = absent, class Rule>
tn_status map_loop(const tn_call *call, tn_loop loop, operands buffers, const Rule &rule) {
    tn_loop_sort(&loop, 0);
    tn_loop_merge(&loop);
    int64_t count = tn_loop_count(&loop, 0);
    if constexpr (std::is_same_v<C, absent>) {
        using packed = packed_map<Out, A, B, Rule>;
        bool all_packed = is_packed<Out>(loop, buffers, 0, packed::LANES) &&
                          is_packed<A>(loop, buffers, 1, packed::LANES) &&
                          is_packed<B>(loop, buffers, 2, packed::LANES);
        if (loop.rank == 1 && all_packed) {
            int64_t blocks = divide_up(count, int64_t{packed::LANES} * packed::PACKETS_PER_THREAD * THREADS);
            return launch(call, {.blocks = blocks}, packed{.count = count, .buffers = buffers, .rule = rule});
        }
    }
    strided_map<Out, A, B, C, Rule> kernel = {.loop = loop, .buffers = buffers, .rule = rule};
    return launch_each(call, count, kernel);
}

// Over the call's first output and its first input or two, which broadcast to it.
template <class Out, class A, class B = absent, class Rule>
tn_status map(const tn_call *call, const Rule &rule) {
    const tn_tensor *b = std::is_same_v<B, absent> ? nullptr : call->inputs[1];
    tn_loop loop = {};
    tn_loop_add_all(&loop, call->outputs[0], call->inputs[0], b, nullptr);
    operands buffers = {.data = {call->outputs[0]->data, call->inputs[0]->data, b ? b->data : nullptr}};
    return map_loop<Out, A, B>(call, loop, buffers, rule);
}

struct unchanged {
    template <class T>
    DEVICE T operator()(T value, absent, absent) const {
        return value;
    }
};

// The comparisons, max and min, and the logical operators. The operators of each group share their kernels.
#include "../engine/map.cuh"

namespace {

struct comparison {
    bool if_less, if_equal, if_greater;

    template <class T>
    DEVICE uint8_t operator()(T a, T b, absent) const {
        wide<T> left = widen(a), right = widen(b);
        return (if_less && left < right) || (if_equal && left == right) || (if_greater && left > right);
    }
};

// Any byte but 0 is true. Bit k of the table is the result when k inputs are true.
struct truth_table {
    unsigned table;

    DEVICE uint8_t operator()(uint8_t a, uint8_t b, absent) const {
        return table >> ((a != 0) + (b != 0)) & 1;
    }
};

constexpr truth_table BOTH = {0b100}, EITHER = {0b110}, NEITHER = {0b001}, ALIKE = {0b101};

struct extreme {
    bool is_maximum;

    template <class T>
    DEVICE T operator()(T a, T b, absent) const {
        if constexpr (std::is_integral_v<T>)
            return (a > b) == is_maximum ? a : b;
        else
            return narrow<T>(is_maximum ? maximum(widen(a), widen(b)) : -maximum(-widen(a), -widen(b)));
    }
};

struct nan_test {
    template <class T>
    DEVICE uint8_t operator()(T x, absent, absent) const {
        return widen(x) != widen(x);
    }
};

struct selection {
    template <class T>
    DEVICE T operator()(uint8_t condition, T x, T y) const {
        return condition ? x : y;
    }
};

// `not` has one input, which stands on both sides.
template <truth_table function>
tn_status logical(const tn_call *call) {
    map_problem problem =
        broadcast_problem(call->outputs[0], call->inputs[0], call->inputs[call->input_count - 1]);
    return map<uint8_t, uint8_t, uint8_t>(call, problem, stateless<truth_table>{function});
}

template <bool if_less, bool if_equal, bool if_greater>
tn_status compare(const tn_call *call) {
    if (call->inputs[0]->dtype == TN_BOOL)
        return logical<ALIKE>(call); // Only `equal` takes bools.
    return map_binary<TN_INTEGERS, TN_FLOATS>(call, comparison{if_less, if_equal, if_greater});
}

template <bool is_maximum>
tn_status choose(const tn_call *call) {
    return map_binary<TN_INTEGERS, TN_FLOATS>(call, extreme{is_maximum});
}

tn_status is_nan(const tn_call *call) {
    return map_unary<TN_FLOATS>(call, nan_test{});
}

tn_status where(const tn_call *call) {
    return dispatch_size(call->outputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, uint8_t, T, T>(call, stateless<selection>{});
    });
}

} // namespace

CUDA_KERNEL(equal, nullptr, (compare<false, true, false>), TN_BOOL, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(less, nullptr, (compare<true, false, false>), TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(less_or_equal, nullptr, (compare<true, true, false>), TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(greater, nullptr, (compare<false, false, true>), TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(greater_or_equal, nullptr, (compare<false, true, true>), TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(max, nullptr, choose<true>, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(min, nullptr, choose<false>, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(and, nullptr, logical<BOTH>, TN_BOOL);
CUDA_KERNEL(or, nullptr, logical<EITHER>, TN_BOOL);
CUDA_KERNEL(not, nullptr, logical<NEITHER>, TN_BOOL);
CUDA_KERNEL(is_nan, nullptr, is_nan, TN_FLOATS);
CUDA_KERNEL(where, nullptr, where, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);

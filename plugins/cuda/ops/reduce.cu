// reduce_sum, reduce_max and cumsum. Where there are too few outputs or lines to fill the GPU, each is cut
// into parts whose totals pass through the workspace. The order of every sum is fixed.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"

namespace {

constexpr int64_t ENOUGH_THREADS = 1 << 15, MOST_PARTS = 2048, LEAST_TERMS = 32;

int64_t parts_for(int64_t outputs, int64_t terms) {
    int64_t parts = lesser(lesser(ENOUGH_THREADS / outputs, MOST_PARTS), terms / LEAST_TERMS);
    return parts > 1 ? parts : 1;
}

// A thread may add millions of terms in one chain, which f32 could not do accurately.
template <class T>
using total_type = std::conditional_t<std::is_integral_v<T>, wrapping<T>, double>;

template <class T>
struct summing {
    using total = total_type<T>;
    total start = 0;

    DEVICE total fold(total a, total b) const {
        return a + b;
    }

    DEVICE total read(T x) const {
        return static_cast<total>(widen(x));
    }
};

template <class T>
struct maximising {
    using total = wide<T>;
    total start;
    bool is_bool;

    // NaN beats everything, and +0 beats -0.
    DEVICE total fold(total a, total b) const {
        if constexpr (std::is_integral_v<T>)
            return a > b ? a : b;
        else
            return a == b ? (a == 0 ? a + b : a) : a > b || a != a ? a : b;
    }

    DEVICE total read(T x) const {
        return is_bool ? static_cast<total>(widen(x) != 0) : widen(x);
    }
};

template <class T, class Rule>
struct reducing {
    using total = typename Rule::total;
    Rule rule;
    tn_reduction axes;
    int64_t outputs, terms, parts;
    void *output, *input;
    total *partial;
    bool merging; // The second pass, over the parts.

    DEVICE void operator()(int64_t index) const {
        int64_t own[TN_LOOP_OPERANDS], term[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes.kept, 0, index % outputs, own);
        total result = rule.start;
        for (int64_t part = 0; merging && part < parts; part++)
            result = rule.fold(result, partial[part * outputs + index]);
        for (int64_t i = index / outputs; !merging && i < terms; i += parts) {
            tn_loop_offsets(&axes.reduced, 0, i, term);
            result = rule.fold(result, rule.read(at<T>(input, own[1] + term[1])));
        }
        if (parts > 1 && !merging)
            partial[index] = result;
        else
            at<T>(output, own[0]) = narrow<T>(static_cast<wide<T>>(result));
    }
};

template <class T, class Rule>
tn_status reduce(const tn_call *call, Rule rule) {
    int64_t outputs = tn_tensor_count(call->outputs[0]), terms = tn_tensor_count(call->inputs[0]) / outputs;
    reducing<T, Rule> kernel = {rule,
                                {},
                                outputs,
                                terms,
                                parts_for(outputs, terms),
                                call->outputs[0]->data,
                                call->inputs[0]->data,
                                static_cast<typename Rule::total *>(call->workspace),
                                false};
    tn_reduction_of(call, &kernel.axes);
    TRY(launch_each(call, outputs * kernel.parts, kernel));
    kernel.merging = true;
    return launch_each(call, kernel.parts > 1 ? outputs : 0, kernel);
}

tn_status reduce_sum(const tn_call *call) {
    return with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return reduce<decltype(element)>(call, summing<decltype(element)>{});
    });
}

tn_status reduce_max(const tn_call *call) {
    tn_dtype dtype = call->inputs[0]->dtype;
    return with_type<TN_BOOL, TN_INTEGERS, TN_FLOATS>(dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (std::is_integral_v<T>)
            return reduce<T>(call, maximising<T>{static_cast<T>(dtype == TN_BOOL ? 0 : tn_integer_min(dtype)),
                                                 dtype == TN_BOOL});
        else
            return reduce<T>(call, maximising<T>{-INFINITY, false});
    });
}

template <class T>
struct scanning {
    tn_scan axes;
    int64_t lines, parts;
    void *output, *input;
    total_type<T> *partial;
    bool totals_only; // The first pass.

    DEVICE void operator()(int64_t index) const {
        int64_t own[TN_LOOP_OPERANDS], part = index / lines, share = divide_up(axes.length, parts);
        tn_loop_offsets(&axes.lines, 0, index % lines, own);
        total_type<T> sum = 0;
        for (int64_t earlier = 0; !totals_only && earlier < part; earlier++)
            sum += partial[earlier * lines + index % lines];
        for (int64_t i = part * share; i < lesser((part + 1) * share, axes.length); i++) {
            total_type<T> before = sum;
            sum +=
                static_cast<total_type<T>>(widen(at<T>(input, own[1] + axes.start[1] + i * axes.stride[1])));
            if (!totals_only)
                at<T>(output, own[0] + axes.start[0] + i * axes.stride[0]) =
                    narrow<T>(static_cast<wide<T>>(axes.exclusive ? before : sum));
        }
        if (totals_only)
            partial[index] = sum;
    }
};

int64_t lines_of(const tn_call *call) {
    return tn_tensor_count(call->outputs[0]) / call->outputs[0]->shape[call->params[TN_CUMSUM_AXIS].i];
}

tn_status cumsum(const tn_call *call) {
    return with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        scanning<T> kernel = {{},
                              lines_of(call),
                              0,
                              call->outputs[0]->data,
                              call->inputs[0]->data,
                              static_cast<total_type<T> *>(call->workspace),
                              true};
        tn_scan_of(call, &kernel.axes);
        kernel.parts = parts_for(kernel.lines, kernel.axes.length);
        TRY(launch_each(call, kernel.parts > 1 ? kernel.lines * kernel.parts : 0, kernel));
        kernel.totals_only = false;
        return launch_each(call, kernel.lines * kernel.parts, kernel);
    });
}

tn_status reserve(const tn_call *call, tn_prepared *prepared, int64_t outputs) {
    int64_t parts = parts_for(outputs, tn_tensor_count(call->inputs[0]) / outputs);
    prepared->workspace_size = parts > 1 ? static_cast<uint64_t>(outputs * parts) * sizeof(double) : 0;
    return TN_OK;
}

tn_status prepare_reduction(const tn_call *call, tn_prepared *prepared) {
    return reserve(call, prepared, tn_tensor_count(call->outputs[0]));
}

tn_status prepare_scan(const tn_call *call, tn_prepared *prepared) {
    return reserve(call, prepared, lines_of(call));
}

} // namespace

CUDA_KERNEL(reduce_sum, prepare_reduction, reduce_sum, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(reduce_max, prepare_reduction, reduce_max, TN_BOOL, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(cumsum, prepare_scan, cumsum, TN_I32, TN_I64, TN_FLOATS);

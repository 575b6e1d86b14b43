// reduce_sum, reduce_max and cumsum. Where there are too few outputs or lines to fill the GPU, each is cut
// into parts whose totals pass through the workspace. The order of every sum is fixed.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"

namespace {

constexpr int64_t ENOUGH_THREADS = 1 << 15;
constexpr int64_t MOST_PARTS = 2048;
constexpr int64_t LEAST_TERMS = 32;

int64_t parts_for(int64_t outputs, int64_t terms) {
    int64_t wanted = lesser(ENOUGH_THREADS / outputs, MOST_PARTS);
    int64_t parts = lesser(wanted, terms / LEAST_TERMS);
    return parts > 1 ? parts : 1;
}

// A thread may add millions of terms in one chain, which f32 could not do accurately.
template <class T>
using total_type = std::conditional_t<std::is_integral_v<T>, wrapping<T>, double>;

template <class T>
struct sum_rule {
    using total = total_type<T>;
    total identity = 0;

    DEVICE total fold(total a, total b) const {
        return a + b;
    }

    DEVICE total read(T x) const {
        return static_cast<total>(widen(x));
    }
};

// NaN beats everything, and +0 beats -0.
template <class T>
DEVICE T float_maximum(T a, T b) {
    if (a == b)
        return a == 0 ? a + b : a;
    if (a > b || a != a)
        return a;
    return b;
}

template <class T>
struct max_rule {
    using total = wide<T>;
    total identity;
    bool is_bool;

    DEVICE total fold(total a, total b) const {
        if constexpr (std::is_integral_v<T>)
            return a > b ? a : b;
        else
            return float_maximum(a, b);
    }

    DEVICE total read(T x) const {
        return is_bool ? static_cast<total>(widen(x) != 0) : widen(x);
    }
};

template <class T, class Rule>
struct reduce_kernel {
    using total = typename Rule::total;
    Rule rule;
    tn_reduction axes;
    int64_t outputs, terms, parts;
    void *output, *input;
    total *partial; // [parts, outputs]
    bool merging;   // The second pass, over the parts.

    // A part has every `parts`th term.
    DEVICE total fold_terms(int64_t input_offset, int64_t part) const {
        total result = rule.identity;
        for (int64_t i = part; i < terms; i += parts) {
            int64_t term_offsets[TN_LOOP_OPERANDS];
            tn_loop_offsets(&axes.reduced, 0, i, term_offsets);
            result = rule.fold(result, rule.read(at<T>(input, input_offset + term_offsets[1])));
        }
        return result;
    }

    DEVICE total fold_parts(int64_t position) const {
        total result = rule.identity;
        for (int64_t part = 0; part < parts; part++)
            result = rule.fold(result, partial[part * outputs + position]);
        return result;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes.kept, 0, index % outputs, offsets);
        total result = merging ? fold_parts(index) : fold_terms(offsets[1], index / outputs);
        if (parts > 1 && !merging)
            partial[index] = result;
        else
            at<T>(output, offsets[0]) = narrow<T>(static_cast<wide<T>>(result));
    }
};

template <class T, class Rule>
tn_status reduce(const tn_call *call, Rule rule) {
    int64_t outputs = tn_tensor_count(call->outputs[0]);
    int64_t terms = tn_tensor_count(call->inputs[0]) / outputs;
    reduce_kernel<T, Rule> kernel = {
        .rule = rule,
        .axes = {},
        .outputs = outputs,
        .terms = terms,
        .parts = parts_for(outputs, terms),
        .output = call->outputs[0]->data,
        .input = call->inputs[0]->data,
        .partial = static_cast<typename Rule::total *>(call->workspace),
        .merging = false,
    };
    tn_reduction_of(call, &kernel.axes);
    TRY(launch_each(call, outputs * kernel.parts, kernel));
    if (kernel.parts == 1)
        return TN_OK;
    kernel.merging = true;
    return launch_each(call, outputs, kernel);
}

tn_status reduce_sum(const tn_call *call) {
    return with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return reduce<T>(call, sum_rule<T>{});
    });
}

template <class T>
max_rule<T> max_rule_for(tn_dtype dtype) {
    if constexpr (std::is_integral_v<T>) {
        if (dtype == TN_BOOL)
            return {.identity = 0, .is_bool = true};
        return {.identity = static_cast<T>(tn_integer_min(dtype)), .is_bool = false};
    } else {
        return {.identity = -INFINITY, .is_bool = false};
    }
}

tn_status reduce_max(const tn_call *call) {
    tn_dtype dtype = call->inputs[0]->dtype;
    return with_type<TN_BOOL, TN_INTEGERS, TN_FLOATS>(dtype, [&](auto element) {
        using T = decltype(element);
        return reduce<T>(call, max_rule_for<T>(dtype));
    });
}

template <class T>
struct scan_kernel {
    using total = total_type<T>;
    tn_scan axes;
    int64_t lines, parts;
    void *output, *input;
    total *partial;   // [parts, lines]
    bool totals_only; // The first pass.

    DEVICE total sum_of_earlier_parts(int64_t line, int64_t part) const {
        total sum = 0;
        for (int64_t earlier = 0; earlier < part; earlier++)
            sum += partial[earlier * lines + line];
        return sum;
    }

    // Step i of the line that lies at `offsets`. Operand 0 is the output and operand 1 the input.
    DEVICE int64_t step_offset(const int64_t *offsets, int operand, int64_t i) const {
        return offsets[operand] + axes.start[operand] + i * axes.stride[operand];
    }

    DEVICE void operator()(int64_t index) const {
        int64_t line = index % lines;
        int64_t part = index / lines;
        int64_t part_length = divide_up(axes.length, parts);
        int64_t end = lesser((part + 1) * part_length, axes.length);
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes.lines, 0, line, offsets);
        total sum = totals_only ? 0 : sum_of_earlier_parts(line, part);
        for (int64_t i = part * part_length; i < end; i++) {
            total before = sum;
            sum += static_cast<total>(widen(at<T>(input, step_offset(offsets, 1, i))));
            if (!totals_only) {
                total result = axes.exclusive ? before : sum;
                at<T>(output, step_offset(offsets, 0, i)) = narrow<T>(static_cast<wide<T>>(result));
            }
        }
        if (totals_only)
            partial[index] = sum;
    }
};

int64_t lines_of(const tn_call *call) {
    return tn_tensor_count(call->outputs[0]) / call->outputs[0]->shape[call->params[TN_CUMSUM_AXIS].i];
}

template <class T>
tn_status scan(const tn_call *call) {
    tn_scan axes = {};
    tn_scan_of(call, &axes);
    int64_t lines = lines_of(call);
    int64_t parts = parts_for(lines, axes.length);
    scan_kernel<T> kernel = {
        .axes = axes,
        .lines = lines,
        .parts = parts,
        .output = call->outputs[0]->data,
        .input = call->inputs[0]->data,
        .partial = static_cast<total_type<T> *>(call->workspace),
        .totals_only = true,
    };
    if (parts > 1)
        TRY(launch_each(call, lines * parts, kernel));
    kernel.totals_only = false;
    return launch_each(call, lines * parts, kernel);
}

tn_status cumsum(const tn_call *call) {
    return with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype,
                                                [&](auto element) { return scan<decltype(element)>(call); });
}

tn_status reserve_partials(const tn_call *call, tn_prepared *prepared, int64_t outputs) {
    int64_t parts = parts_for(outputs, tn_tensor_count(call->inputs[0]) / outputs);
    prepared->workspace_size = parts > 1 ? static_cast<uint64_t>(outputs * parts) * sizeof(double) : 0;
    return TN_OK;
}

tn_status prepare_reduction(const tn_call *call, tn_prepared *prepared) {
    return reserve_partials(call, prepared, tn_tensor_count(call->outputs[0]));
}

tn_status prepare_scan(const tn_call *call, tn_prepared *prepared) {
    return reserve_partials(call, prepared, lines_of(call));
}

} // namespace

CUDA_KERNEL(reduce_sum, prepare_reduction, reduce_sum, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(reduce_max, prepare_reduction, reduce_max, TN_BOOL, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(cumsum, prepare_scan, cumsum, TN_I32, TN_I64, TN_FLOATS);

// softmax and log_softmax, in three passes over a row. With m = max x:
//
//     softmax      y = exp(x - m) / sum exp(x - m)
//     log_softmax  y = x - m - log sum exp(x - m)
#include "../engine/rows.cuh"

namespace {

template <class T, bool DENSE, bool IS_LOGARITHM>
struct softmax_kernel {
    using engine = row_engine<T, 2, DENSE>;
    using R = wide<T>;
    using values = typename engine::values;
    using row_slice = typename engine::row_slice;
    engine rows;

    struct as_read {
        DEVICE values operator()(const run<2> &, const loaded_run<T, ROW_RUN> &loaded) const {
            return widened(loaded);
        }
    };

    // A NaN is passed over here, and reaches the row through the sum.
    DEVICE R thread_max(const row_slice &mine) const {
        R largest = -INFINITY;
        rows.read(mine, as_read{}, [&](const run<2> &part, const values &x) {
            for_each_in(part, [&](int i) { largest = fmax(largest, x.items[i]); });
        });
        return largest;
    }

    // What the last pass needs of an element.
    DEVICE R shifted(R x, R largest) const {
        return IS_LOGARITHM ? x - largest : exp(x - largest);
    }

    // For the logarithm the maxima are counted apart, so that a log-probability near 0 keeps its digits.
    DEVICE R thread_sum(const row_slice &mine, R largest, R &maxima) const {
        R sum = 0;
        maxima = 0;
        rows.revisit(mine, as_read{}, [&](const run<2> &part, values x) {
            for_each_in(part, [&](int i) {
                R term = shifted(x.items[i], largest);
                x.items[i] = term;
                if (!IS_LOGARITHM)
                    sum += term;
                else if (term == 0)
                    maxima += 1;
                else
                    sum += exp(term);
            });
            return x;
        });
        return sum;
    }

    DEVICE void write(const row_slice &mine, R largest, R sum, R maxima) const {
        R correction = IS_LOGARITHM ? log1p(maxima - 1 + sum) : 1 / sum;
        auto as_shifted = [&](const run<2> &part, const loaded_run<T, ROW_RUN> &loaded) {
            values x = widened(loaded);
            for_each_in(part, [&](int i) { x.items[i] = shifted(x.items[i], largest); });
            return x;
        };

        rows.revisit(mine, as_shifted, [&](const run<2> &part, values x) {
            for_each_in(part, [&](int i) {
                x.items[i] = IS_LOGARITHM ? x.items[i] - correction : x.items[i] * correction;
            });
            rows.store(part, 0, x);
        });
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<row_slice> slices = rows.assign_slices(this_block);
        per_thread<R> largest, sum, maxima;

        this_block.each_thread([&](int thread) { largest[thread] = thread_max(slices[thread]); });
        rows.all_reduce(this_block, largest, [](R a, R b) { return fmax(a, b); });

        this_block.each_thread(
            [&](int thread) { sum[thread] = thread_sum(slices[thread], largest[thread], maxima[thread]); });
        rows.all_reduce_sum(this_block, sum);
        if (IS_LOGARITHM)
            rows.all_reduce_sum(this_block, maxima);

        this_block.each_thread(
            [&](int thread) { write(slices[thread], largest[thread], sum[thread], maxima[thread]); });
    }
};

// The kernel as launch_rows wants it. In 16 bits the exponentials bound its speed, so the form is a template
// argument.
template <bool IS_LOGARITHM>
struct softmax_form {
    template <class T, bool DENSE>
    using kernel = softmax_kernel<T, DENSE, IS_LOGARITHM>;
};

template <bool IS_LOGARITHM>
tn_status softmax(const tn_call *call) {
    const tn_tensor *const tensors[] = {call->outputs[0], call->inputs[0]};
    int32_t axis = static_cast<int32_t>(call->params[TN_SOFTMAX_AXIS].i);
    row_axes<2> axes(tensors, axis, axis + 1);
    return dispatch_dtype<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return launch_rows<softmax_form<IS_LOGARITHM>::template kernel, decltype(element)>(call, tensors,
                                                                                           axes, 2);
    });
}

} // namespace

CUDA_KERNEL(softmax, nullptr, softmax<false>, TN_FLOATS);
CUDA_KERNEL(log_softmax, nullptr, softmax<true>, TN_FLOATS);

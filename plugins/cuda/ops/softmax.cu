// softmax and log_softmax.
#include "../engine/rows.cuh"

namespace {

template <class T, bool DENSE>
struct softmax_kernel {
    using engine = row_engine<T, 2, DENSE>;
    using R = wide<T>;
    using values = typename engine::values;
    using share = typename engine::share;
    engine rows;
    bool is_logarithm;

    struct as_read {
        DEVICE values operator()(const run<2> &, const loaded_run<T, ROW_RUN> &loaded) const {
            return widened(loaded);
        }
    };

    // A NaN is passed over here, and reaches the row through the sum.
    DEVICE R own_maximum(const share &own) const {
        R largest = -INFINITY;
        rows.read(own, as_read{}, [&](const run<2> &part, const values &x) {
            for_each_in(part, [&](int i) { largest = fmax(largest, x.items[i]); });
        });
        return largest;
    }

    // What the last pass needs of an element.
    DEVICE R shifted(R x, R largest) const {
        return is_logarithm ? x - largest : exp(x - largest);
    }

    // For the logarithm the maxima are counted apart, so that a log-probability near 0 keeps its digits.
    DEVICE R own_sum(const share &own, R largest, R &maxima) const {
        R sum = maxima = 0;
        rows.revisit(own, as_read{}, [&](const run<2> &part, values x) {
            for_each_in(part, [&](int i) {
                R term = x.items[i] = shifted(x.items[i], largest);
                if (!is_logarithm)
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

    DEVICE void write(const share &own, R largest, R sum, R maxima) const {
        R correction = is_logarithm ? log1p(maxima - 1 + sum) : 1 / sum;
        auto as_shifted = [&](const run<2> &part, const loaded_run<T, ROW_RUN> &loaded) {
            values x = widened(loaded);
            for_each_in(part, [&](int i) { x.items[i] = shifted(x.items[i], largest); });
            return x;
        };
        rows.revisit(own, as_shifted, [&](const run<2> &part, values x) {
            for_each_in(part, [&](int i) {
                x.items[i] = is_logarithm ? x.items[i] - correction : x.items[i] * correction;
            });
            rows.store(part, 0, x);
        });
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<share> shares = rows.share_out(this_block);
        per_thread<R> largest, sum, maxima;
        this_block.apart([&](int thread) { largest[thread] = own_maximum(shares[thread]); });
        rows.fold(this_block, largest, [](R a, R b) { return fmax(a, b); });
        this_block.apart(
            [&](int thread) { sum[thread] = own_sum(shares[thread], largest[thread], maxima[thread]); });
        rows.add_up(this_block, sum);
        if (is_logarithm)
            rows.add_up(this_block, maxima);
        this_block.apart(
            [&](int thread) { write(shares[thread], largest[thread], sum[thread], maxima[thread]); });
    }
};

template <bool is_logarithm>
tn_status softmax(const tn_call *call) {
    const tn_tensor *const tensors[] = {call->outputs[0], call->inputs[0]};
    int32_t axis = static_cast<int32_t>(call->params[TN_SOFTMAX_AXIS].i);
    row_axes<2> axes(tensors, axis, axis + 1);
    return with_type<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return launch_rows<softmax_kernel, decltype(element)>(call, tensors, axes, 2, is_logarithm);
    });
}

} // namespace

CUDA_KERNEL(softmax, nullptr, softmax<false>, TN_FLOATS);
CUDA_KERNEL(log_softmax, nullptr, softmax<true>, TN_FLOATS);

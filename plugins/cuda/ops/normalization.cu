// layer_normalization and rms_normalization.
#include "../engine/rows.cuh"

namespace {

enum { Y, X, SCALE, BIAS, RESIDUAL, SUM, MEAN, INV_STD_DEV, OPERANDS };

template <class T, bool DENSE>
struct norm_kernel {
    using engine = row_engine<T, OPERANDS, DENSE>;
    using R = wide<T>;
    using values = typename engine::values;
    using share = typename engine::share;
    using part_of_row = run<OPERANDS>;
    engine rows;
    bool is_centred;
    R epsilon;
    tn_dtype statistics_dtype;

    // The sum is rounded as add would round it.
    struct with_residual {
        const engine &rows;

        DEVICE values operator()(const part_of_row &part, const loaded_run<T, ROW_RUN> &loaded) const {
            values x = widened(loaded);
            if (!rows.data[RESIDUAL])
                return x;
            values residual = widened(rows.load(part, RESIDUAL));
            for_each_in(part, [&](int i) { x.items[i] = widen(narrow<T>(x.items[i] + residual.items[i])); });
            return x;
        }
    };

    DEVICE R own_sum(const share &own) const {
        R sum = 0;
        rows.read(own, with_residual{rows}, [&](const part_of_row &part, const values &x) {
            for_each_in(part, [&](int i) { sum += x.items[i]; });
        });
        return sum;
    }

    // Gives each thread the mean of `term(deviation)` over its row.
    template <class Term>
    DEVICE per_thread<R> mean_over_row(const block &this_block, per_thread<share> &shares,
                                       per_thread<R> &centres, Term term) const {
        per_thread<R> sums;
        this_block.apart([&](int thread) {
            R sum = 0;
            rows.revisit(shares[thread], with_residual{rows}, [&](const part_of_row &part, const values &x) {
                for_each_in(part, [&](int i) { sum += term(x.items[i] - centres[thread]); });
            });
            sums[thread] = sum;
        });
        to_means(this_block, sums);
        return sums;
    }

    DEVICE void to_means(const block &this_block, per_thread<R> &sums) const {
        rows.add_up(this_block, sums);
        this_block.apart([&](int thread) { sums[thread] /= static_cast<R>(rows.runs.elements.count); });
    }

    // The second pass makes the mean of a constant row exact.
    DEVICE void refine(const block &this_block, per_thread<share> &shares, per_thread<R> &means) const {
        per_thread<R> rests = mean_over_row(this_block, shares, means, [](R deviation) { return deviation; });
        this_block.apart([&](int thread) {
            if (rests[thread] - rests[thread] == 0)
                means[thread] += rests[thread];
        });
    }

    DEVICE void write_statistic(const share &own, int operand, R value) const {
        if (rows.data[operand] && own.has_row && own.lane == 0)
            tn_store_float(&at<char>(rows.data[operand], own.row[operand]), statistics_dtype, value);
    }

    DEVICE void write(const share &own, R mean, R variance) const {
        R inverse = 1 / sqrt(variance + epsilon);
        rows.revisit(own, with_residual{rows}, [&](const part_of_row &part, values x) {
            values scale = widened(rows.load(part, SCALE));
            if (rows.data[SUM])
                rows.store(part, SUM, x);
            for_each_in(part, [&](int i) { x.items[i] = (x.items[i] - mean) * inverse * scale.items[i]; });
            if (rows.data[BIAS]) {
                values bias = widened(rows.load(part, BIAS));
                for_each_in(part, [&](int i) { x.items[i] += bias.items[i]; });
            }
            rows.store(part, Y, x);
        });
        write_statistic(own, MEAN, mean);
        write_statistic(own, INV_STD_DEV, inverse);
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<share> shares = rows.share_out(this_block);
        per_thread<R> means;
        this_block.apart([&](int thread) {
            R sum = own_sum(shares[thread]);
            means[thread] = is_centred ? sum : 0;
        });
        if (is_centred) {
            to_means(this_block, means);
            refine(this_block, shares, means);
        }
        per_thread<R> variances =
            mean_over_row(this_block, shares, means, [](R deviation) { return deviation * deviation; });
        this_block.apart([&](int thread) { write(shares[thread], means[thread], variances[thread]); });
    }
};

const tn_tensor *optional(const tn_tensor *const *tensors, uint32_t count, uint32_t index) {
    return index < count ? tensors[index] : nullptr;
}

template <bool is_centred>
tn_status normalise(const tn_call *call) {
    auto input = [&](uint32_t index) { return optional(call->inputs, call->input_count, index); };
    auto output = [&](uint32_t index) { return optional(call->outputs, call->output_count, index); };
    const tn_tensor *const tensors[] = {output(0), input(0),  input(1),  input(2),
                                        input(3),  output(3), output(1), output(2)};
    const tn_tensor *statistic = tensors[MEAN] ? tensors[MEAN] : tensors[INV_STD_DEV];
    row_axes<OPERANDS> axes(tensors, static_cast<int32_t>(call->params[TN_NORMALIZATION_AXIS].i),
                            tensors[X]->rank);
    return with_type<TN_FLOATS>(tensors[X]->dtype, [&](auto element) {
        using T = decltype(element);
        auto epsilon = static_cast<wide<T>>(call->params[TN_NORMALIZATION_EPSILON].f);
        return launch_rows<norm_kernel, T>(call, tensors, axes, MEAN, is_centred, epsilon,
                                           statistic ? statistic->dtype : 0);
    });
}

} // namespace

CUDA_KERNEL(layer_normalization, nullptr, normalise<true>, TN_FLOATS);
CUDA_KERNEL(rms_normalization, nullptr, normalise<false>, TN_FLOATS);

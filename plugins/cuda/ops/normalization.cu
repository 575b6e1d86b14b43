// layer_normalization and rms_normalization. Over each row of x, which includes any residual:
//
//     y = (x - mean) / sqrt(mean of (x - mean)^2 + epsilon) * scale + bias
//
// The RMS norm is not centred: its `mean` is 0.
#include "../engine/rows.cuh"

namespace {

enum { Y, X, SCALE, BIAS, RESIDUAL, SUM, MEAN, INV_STD_DEV, OPERANDS };

template <class T, bool DENSE>
struct norm_kernel {
    using engine = row_engine<T, OPERANDS, DENSE>;
    using R = wide<T>;
    using values = typename engine::values;
    using row_slice = typename engine::row_slice;
    using part_of_row = run<OPERANDS>;
    engine rows;
    bool is_centred;
    R epsilon;
    tn_dtype statistics_dtype;

    // x + residual, rounded as the operator add would round it.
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

    DEVICE R thread_sum(const row_slice &mine) const {
        R sum = 0;
        rows.read(mine, with_residual{rows}, [&](const part_of_row &part, const values &x) {
            for_each_in(part, [&](int i) { sum += x.items[i]; });
        });
        return sum;
    }

    // Gives each thread the mean of `term(deviation)` over its row.
    template <class Term>
    DEVICE per_thread<R> mean_over_row(const block &this_block, per_thread<row_slice> &slices,
                                       per_thread<R> &centres, Term term) const {
        per_thread<R> sums;
        this_block.each_thread([&](int thread) {
            R sum = 0;
            rows.revisit(slices[thread], with_residual{rows}, [&](const part_of_row &part, const values &x) {
                for_each_in(part, [&](int i) { sum += term(x.items[i] - centres[thread]); });
            });
            sums[thread] = sum;
        });
        to_means(this_block, sums);
        return sums;
    }

    DEVICE void to_means(const block &this_block, per_thread<R> &sums) const {
        rows.all_reduce_sum(this_block, sums);
        this_block.each_thread([&](int thread) { sums[thread] /= static_cast<R>(rows.runs.elements.count); });
    }

    // Adds the mean of the deviations, which makes the mean of a constant row exact.
    DEVICE void refine(const block &this_block, per_thread<row_slice> &slices, per_thread<R> &means) const {
        per_thread<R> rests = mean_over_row(this_block, slices, means, [](R deviation) { return deviation; });
        this_block.each_thread([&](int thread) {
            bool is_finite = rests[thread] - rests[thread] == 0;
            if (is_finite)
                means[thread] += rests[thread];
        });
    }

    DEVICE void write_statistic(const row_slice &mine, int operand, R value) const {
        if (rows.data[operand] && mine.has_row && mine.lane == 0)
            tn_store_float(&at<char>(rows.data[operand], mine.row[operand]), statistics_dtype, value);
    }

    DEVICE void write(const row_slice &mine, R mean, R variance) const {
        R inverse = 1 / sqrt(variance + epsilon);
        rows.revisit(mine, with_residual{rows}, [&](const part_of_row &part, values x) {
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

        write_statistic(mine, MEAN, mean);
        write_statistic(mine, INV_STD_DEV, inverse);
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<row_slice> slices = rows.assign_slices(this_block);

        per_thread<R> means;
        this_block.each_thread([&](int thread) {
            R sum = thread_sum(slices[thread]);
            means[thread] = is_centred ? sum : 0;
        });
        if (is_centred) {
            to_means(this_block, means);
            refine(this_block, slices, means);
        }

        per_thread<R> variances =
            mean_over_row(this_block, slices, means, [](R deviation) { return deviation * deviation; });
        this_block.each_thread([&](int thread) { write(slices[thread], means[thread], variances[thread]); });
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
    return dispatch_dtype<TN_FLOATS>(tensors[X]->dtype, [&](auto element) {
        using T = decltype(element);
        auto epsilon = static_cast<wide<T>>(call->params[TN_NORMALIZATION_EPSILON].f);
        return launch_rows<norm_kernel, T>(call, tensors, axes, MEAN, is_centred, epsilon,
                                           statistic ? statistic->dtype : 0);
    });
}

} // namespace

CUDA_KERNEL(layer_normalization, nullptr, normalise<true>, TN_FLOATS);
CUDA_KERNEL(rms_normalization, nullptr, normalise<false>, TN_FLOATS);

// reduce_sum, reduce_mean and reduce_max. Where there are too few outputs to fill the GPU, each is cut into
// parts, whose totals are the next reduction. The order of a sum depends only on shapes and strides.
#include <tenon/kernel/axes.h>

#include "../engine/workspace.cuh"
#include "reduce_kernels.cuh"
#include "reduce_mean.cuh"

namespace {

// With less work than this for each thread, more parts would not pay for their next pass.
constexpr int64_t MIN_RUNS_PER_THREAD = 8;
constexpr int64_t MIN_TERMS_PER_THREAD = 32;

constexpr int CACHE_LINE_BYTES = 128;

struct reduction {
    const tn_call *call;
    bool launches; // Otherwise the job only takes its workspace.
    workspace_parts workspace;
    tn_reduction axes;
    void *input;
    reduction_result result;
};

template <class Rule>
void reserve_partials(reduction *job, int64_t parts) {
    job->result.partials =
        parts > 1 ? job->workspace.take<typename Rule::stored>(parts * job->result.outputs) : nullptr;
}

// How many threads share a row. Few rows get up to a block each, so that they need few parts.
int row_group_width(int64_t rows, int64_t runs, int unroll) {
    if (rows * WARP < SATURATING_THREADS)
        return group_width(divide_up(runs, unroll), THREADS);

    // With many rows a thread takes more runs, which makes the all-reduce a smaller share of its work. But a
    // group's loads should still fill a cache line.
    constexpr int MAX_RUNS_PER_THREAD = 16;
    int for_full_lines = group_width(divide_up(runs, unroll), CACHE_LINE_BYTES / PACKET_BYTES);
    return static_cast<int>(imax(for_full_lines, group_width(divide_up(runs, MAX_RUNS_PER_THREAD), WARP)));
}

template <class T, class Rule>
tn_status reduce_rows(reduction *job, int64_t *parts) {
    using kernel = row_reduction<T, Rule>;
    indexer<2> outputs(job->axes.kept);
    run_indexer<2, kernel::RUN> terms{indexer<2>(job->axes.reduced)};

    const int width = row_group_width(outputs.count, terms.count, kernel::UNROLL);
    const int64_t parts_to_fill = 2 * SATURATING_THREADS / width / outputs.count;
    *parts = imax(imin(parts_to_fill, terms.count / width / MIN_RUNS_PER_THREAD), 1);
    reserve_partials<Rule>(job, *parts);
    if (!job->launches)
        return TN_OK;

    const int64_t runs_in_part = divide_up(divide_up(terms.count, *parts), width) * width;
    grid size = grid_for(outputs.count * *parts * width);
    size.shared_bytes = kernel::SHARED_BYTES;
    return launch(
        job->call, size,
        kernel{{}, outputs, terms, fast_divider(*parts), runs_in_part, width, job->input, job->result});
}

template <class T, class Rule>
tn_status reduce_columns(reduction *job, int64_t *parts) {
    using kernel = column_reduction<T, Rule>;
    run_indexer<2, kernel::RUN> outputs{indexer<2>(job->axes.kept)};
    indexer<2> terms(job->axes.reduced);

    // One pass on half the saturating threads beats two passes. A slice's loads fill a cache line.
    constexpr int MAX_SLICES = THREADS * kernel::RUN * sizeof(T) / CACHE_LINE_BYTES;
    const bool fits_one_pass = outputs.count * MAX_SLICES >= SATURATING_THREADS / 2;
    const int64_t wanted_threads = fits_one_pass ? SATURATING_THREADS / 2 : SATURATING_THREADS;
    const int64_t threads_per_run = divide_up(wanted_threads, outputs.count);
    const int slices = group_width(imin(threads_per_run, divide_up(terms.count, kernel::UNROLL)), MAX_SLICES);
    *parts = imax(imin(threads_per_run, terms.count / MIN_TERMS_PER_THREAD) / slices, 1);
    reserve_partials<Rule>(job, *parts);
    if (!job->launches)
        return TN_OK;

    grid size = {divide_up(outputs.count * *parts * slices, THREADS), THREADS, kernel::SHARED_BYTES};
    return launch(
        job->call, size,
        kernel{{}, outputs, terms, fast_divider(outputs.count), *parts, slices, job->input, job->result});
}

bool has_nearer_outputs(const tn_reduction &axes) {
    if (axes.kept.rank == 0 || axes.reduced.rank == 0)
        return axes.kept.rank > 0;
    return tn_magnitude(axes.kept.axes[0].stride[1]) < tn_magnitude(axes.reduced.axes[0].stride[1]);
}

// Makes the job the next pass, which reduces the [parts, outputs] totals of the last.
void continue_with_partials(reduction *job, int64_t parts, int64_t total_size) {
    int64_t stride = total_size;
    for (int32_t axis = 0; axis < job->axes.kept.rank; axis++) {
        job->axes.kept.axes[axis].stride[1] = stride;
        stride *= job->axes.kept.axes[axis].length;
    }
    job->axes.reduced = {};
    tn_loop_add(&job->axes.reduced, parts, 0, stride, 0, 0);
    job->input = job->result.partials;
}

template <class T, template <class> class Rule>
tn_status reduce(reduction *job) {
    int64_t parts;
    auto pass = has_nearer_outputs(job->axes) ? reduce_columns<T, Rule<T>> : reduce_rows<T, Rule<T>>;
    TRY(pass(job, &parts));
    if (parts == 1)
        return TN_OK;

    using stored = typename Rule<T>::stored;
    continue_with_partials(job, parts, sizeof(stored));
    return reduce<stored, Rule>(job);
}

// With `prepared`, it only measures the workspace.
template <template <class> class Rule, tn_dtype... dtypes>
tn_status run_or_prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    reduction job = {.call = call,
                     .launches = !prepared,
                     .workspace = workspace_parts(call),
                     .axes = {},
                     .input = x->data,
                     .result = {.output = y->data,
                                .partials = nullptr,
                                .dtype = y->dtype,
                                .outputs = tn_tensor_count(y),
                                .terms = tn_tensor_count(x) / tn_tensor_count(y)}};

    tn_reduction_of(call, &job.axes);
    TRY(dispatch_dtype<dtypes...>(x->dtype,
                                  [&](auto element) { return reduce<decltype(element), Rule>(&job); }));
    if (prepared)
        prepared->workspace_size = job.workspace.size();
    return TN_OK;
}

constexpr auto sum = run_or_prepare<sum_rule, TN_I32, TN_I64, TN_FLOATS>;
constexpr auto largest = run_or_prepare<max_rule, TN_BOOL, TN_INTEGERS, TN_FLOATS>;

tn_status mean(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    int64_t terms = tn_tensor_count(x) / tn_tensor_count(call->outputs[0]);
    if (tn_dtype_is_integer(x->dtype) && terms > MAX_INTEGER_TERMS)
        return tn_fail(call->host, TN_UNSUPPORTED, "its mean of integers takes at most 2^32 terms");
    return run_or_prepare<mean_rule, TN_I32, TN_I64, TN_FLOATS>(call, prepared);
}

} // namespace

CUDA_KERNEL(reduce_sum, sum, as_run<sum>, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL_OF_VERSION(reduce_mean, 2, mean, as_run<mean>, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(reduce_max, largest, as_run<largest>, TN_BOOL, TN_INTEGERS, TN_FLOATS);

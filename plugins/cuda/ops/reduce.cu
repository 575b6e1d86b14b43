// reduce_sum, reduce_mean and reduce_max. Where there are too few outputs to fill the GPU, each is cut into
// parts, whose totals are the next reduction. The order of a sum depends only on shapes and strides.
#include <tenon/kernel/axes.h>

#include "../engine/workspace.cuh"
#include "reduce_kernels.cuh"
#include "reduce_mean.cuh"

namespace {

// Fewer would not pay for a thread's share of another pass.
constexpr int64_t MIN_RUNS_FOR_A_THREAD = 8;
constexpr int64_t MIN_TERMS_FOR_A_THREAD = 64;

struct reduction {
    const tn_call *call;
    bool launches; // Otherwise it only takes its workspace.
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

template <class T, class Rule>
tn_status reduce_rows(reduction *job, int64_t *parts) {
    using kernel = row_reduction<T, Rule>;
    indexer<2> outputs(job->axes.kept);
    run_indexer<2, kernel::RUN> terms{indexer<2>(job->axes.reduced)};
    int width = group_width(divide_up(terms.count, kernel::DEPTH), WARP);
    *parts = imax(
        imin(2 * ENOUGH_THREADS / width / outputs.count, terms.count / width / MIN_RUNS_FOR_A_THREAD), 1);
    reserve_partials<Rule>(job, *parts);
    if (!job->launches)
        return TN_OK;
    int64_t runs_in_part = divide_up(divide_up(terms.count, *parts), width) * width;
    return launch(job->call, grid_for(outputs.count * *parts * width),
                  kernel{{}, outputs, terms, divider(*parts), runs_in_part, width, job->input, job->result});
}

template <class T, class Rule>
tn_status reduce_columns(reduction *job, int64_t *parts) {
    using kernel = column_reduction<T, Rule>;
    run_indexer<2, kernel::RUN> outputs{indexer<2>(job->axes.kept)};
    indexer<2> terms(job->axes.reduced);
    *parts = imax(imin(ENOUGH_THREADS / outputs.count, terms.count / MIN_TERMS_FOR_A_THREAD), 1);
    reserve_partials<Rule>(job, *parts);
    if (!job->launches)
        return TN_OK;
    return launch_each(job->call, outputs.count * *parts,
                       kernel{{}, outputs, terms, divider(outputs.count), *parts, job->input, job->result});
}

bool has_nearer_outputs(const tn_reduction &axes) {
    if (axes.kept.rank == 0 || axes.reduced.rank == 0)
        return axes.kept.rank > 0;
    return tn_magnitude(axes.kept.axes[0].stride[1]) < tn_magnitude(axes.reduced.axes[0].stride[1]);
}

void turn_to_partials(reduction *job, int64_t parts, int64_t total_size) {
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
    TRY((has_nearer_outputs(job->axes) ? reduce_columns<T, Rule<T>> : reduce_rows<T, Rule<T>>)(job, &parts));
    if (parts == 1)
        return TN_OK;
    using stored = typename Rule<T>::stored;
    turn_to_partials(job, parts, sizeof(stored));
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
    TRY(with_type<dtypes...>(x->dtype, [&](auto element) { return reduce<decltype(element), Rule>(&job); }));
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

// cumsum: choosing among its three kernels. The order of a sum depends only on shapes and strides.
#include <tenon/kernel/axes.h>

#include "../engine/workspace.cuh"
#include "cumsum_columns.cuh"
#include "cumsum_look_back.cuh"
#include "cumsum_rows.cuh"

namespace {

// Fewer parts would not pay for reading the input twice.
constexpr int64_t MIN_PARTS = 4;
constexpr int64_t MIN_CHUNKS_IN_PART = 2;

struct scan_job {
    const tn_call *call;
    bool launches; // Otherwise the job only takes its workspace.
    workspace_parts workspace;
};

template <class T>
tn_status scan(scan_job *job, const tn_scan &axes, void *output, void *input);

template <class T>
tn_status scan_rows(const scan_job *job, const scan_lines &lines) {
    row_scan<T> kernel = {lines, group_width(divide_up(lines.length, row_scan<T>::RUN), WARP)};
    return job->launches ? launch(job->call, grid_for(lines.lines.count * kernel.width), kernel)
                         : tn_status{TN_OK};
}

template <class T>
tn_status scan_long_lines(scan_job *job, const scan_lines &lines) {
    using kernel = look_back_scan<T>;
    const int64_t tiles = divide_up(lines.length, kernel::TILE);
    const int64_t full_sections = tiles / THREADS; // Only those post a total.
    const int64_t boxes_in_line = tiles + full_sections;

    // The counter of tickets takes the place of one more mailbox.
    const int64_t box_count = 1 + lines.lines.count * boxes_in_line;
    mailbox *boxes = job->workspace.take<mailbox>(box_count);
    if (!job->launches)
        return TN_OK;

    TRY(CUDA(job->call->host, cudaMemsetAsync, boxes, 0, static_cast<size_t>(box_count) * sizeof(mailbox),
             stream_of(job->call)));
    grid size = {.blocks = lines.lines.count * tiles,
                 .threads = THREADS,
                 .shared_bytes = sizeof(typename kernel::shared_state)};
    return launch(
        job->call, size,
        kernel{lines, reinterpret_cast<uint64_t *>(boxes), fast_divider(tiles), boxes_in_line, boxes + 1});
}

// Turns the parts' totals into their carries: an exclusive scan in place.
template <class Total>
tn_status scan_part_totals(scan_job *job, void *totals, int64_t parts, int64_t lines) {
    const int64_t size = sizeof(Total);
    tn_scan axes = {.lines = {},
                    .length = parts,
                    .start = {0, 0},
                    .stride = {lines * size, lines * size},
                    .exclusive = 1};
    tn_loop_add(&axes.lines, lines, size, size, 0, 0);
    return scan<Total>(job, axes, totals, totals);
}

template <class T>
tn_status scan_columns(scan_job *job, const scan_lines &lines) {
    using kernel = column_scan<T>;
    const int64_t line_count = lines.lines.count;
    const int64_t useful_slices =
        imin(divide_up(lines.length, kernel::UNROLL), divide_up(SATURATING_THREADS, line_count));
    const int slices = group_width(useful_slices, kernel::MAX_SLICES);

    const int64_t chunk = slices * kernel::UNROLL;
    const int64_t wanted_parts =
        imin(SATURATING_THREADS / slices / line_count, lines.length / (MIN_CHUNKS_IN_PART * chunk));
    int64_t part_length = lines.length;
    if (wanted_parts >= MIN_PARTS)
        part_length = divide_up(divide_up(lines.length, wanted_parts), chunk) * chunk;
    const int64_t parts = divide_up(lines.length, part_length);

    kernel pass = {lines, slices, fast_divider(line_count), parts, part_length, nullptr, false};
    auto launch_pass = [&](bool writes_totals) {
        pass.writes_totals = writes_totals;
        grid size = {divide_up(line_count * parts * slices, THREADS), THREADS, kernel::SHARED_BYTES};
        return job->launches ? launch(job->call, size, pass) : tn_status{TN_OK};
    };
    if (parts > 1) {
        pass.carries = job->workspace.take<total_type<T>>(parts * line_count);
        TRY(launch_pass(true));
        TRY(scan_part_totals<stored_total<T>>(job, pass.carries, parts, line_count));
    }
    return launch_pass(false);
}

template <class T>
tn_status scan(scan_job *job, const tn_scan &axes, void *output, void *input) {
    scan_lines lines = {.lines = indexer<2>(axes.lines),
                        .start = {{axes.start[0], axes.start[1]}},
                        .step = {{axes.stride[0], axes.stride[1]}},
                        .length = axes.length,
                        .exclusive = axes.exclusive != 0,
                        .output = output,
                        .input = input};

    bool lie_side_by_side =
        axes.lines.rank > 0 && tn_magnitude(axes.lines.axes[0].stride[0]) < tn_magnitude(axes.stride[0]);
    if (lie_side_by_side)
        return scan_columns<T>(job, lines);

    bool fill_the_gpu = lines.lines.count * WARP >= SATURATING_THREADS;
    if (fill_the_gpu || lines.length < look_back_scan<T>::TILE)
        return scan_rows<T>(job, lines);
    return scan_long_lines<T>(job, lines);
}

// With `prepared`, it only measures the workspace.
tn_status cumsum(const tn_call *call, tn_prepared *prepared) {
    scan_job job = {.call = call, .launches = !prepared, .workspace = workspace_parts(call)};
    tn_scan axes = {};
    tn_scan_of(call, &axes);

    TRY((dispatch_dtype<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return scan<decltype(element)>(&job, axes, call->outputs[0]->data, call->inputs[0]->data);
    })));
    if (prepared)
        prepared->workspace_size = job.workspace.size();
    return TN_OK;
}

} // namespace

CUDA_KERNEL(cumsum, cumsum, as_run<cumsum>, TN_I32, TN_I64, TN_FLOATS);

// cumsum. Where there are too few lines to fill the GPU, each is cut into parts: one pass totals them, the
// totals are summed in turn, and a last pass starts each part from there. The order is fixed.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"
#include "../engine/workspace.cuh"

namespace {

// Fewer would not pay for reading the input twice.
constexpr int64_t MIN_PARTS = 4;

// Operand 0 is the output and operand 1 the input.
struct scan_layout {
    indexer<2> lines;
    divider line_count;
    offsets<2> start, step;
    int64_t length, part_length, parts;
    int width; // So many threads share a part of a line.
    bool exclusive;
    void *output, *input;
    void *carries; // As [parts, lines]. Null for one part.
    bool totals_only;
};

// In one step, each thread of a group takes a run of neighbours. With runs of 1 there are no groups.
template <class T, int RUN>
struct scan_kernel : scan_layout {
    static constexpr int DEPTH = RUN == 1 ? 8 : 4;
    using term = sum_type<T>;
    using total = total_type<T>;

    struct progress {
        offsets<2> line;
        int64_t task, next, end; // `next` is its own first element of the coming steps.
        total carry;
        loaded_run<T, RUN> loaded[DEPTH];
    };

    DEVICE void begin(int64_t task, int lane, progress *own) const {
        int64_t part = task;
        own->task = task;
        own->line = lines.locate(line_count.split(&part));
        own->line.advance(1, start);
        own->next = part * part_length + lane * RUN;
        own->end = part < parts ? imin((part + 1) * part_length, length) : 0;
        own->carry = carries && !totals_only && part < parts ? static_cast<total *>(carries)[task] : 0;
    }

    DEVICE int run_length(const progress &own, int64_t first) const {
        return static_cast<int>(imax(imin(own.end - first, RUN), 0));
    }

    DEVICE void load(progress *own) const {
        UNROLLED
        for (int i = 0; i < DEPTH; i++) {
            int64_t first = own->next + i * width * RUN;
            own->loaded[i] =
                load_run<T, RUN>(input, own->line[1] + first * step[1], step[1], run_length(*own, first));
        }
    }

    static DEVICE term sum_of(const loaded_run<T, RUN> &values) {
        term sum = 0;
        UNROLLED
        for (int i = 0; i < RUN; i++)
            sum += static_cast<term>(widen(values[i]));
        return sum;
    }

    DEVICE void write(const progress &own, const loaded_run<T, RUN> &values, term sum) const {
        term carried = static_cast<term>(own.carry);
        packet<T, RUN> results;
        UNROLLED
        for (int i = 0; i < RUN; i++) {
            term before = sum;
            sum += static_cast<term>(widen(values[i]));
            results.items[i] = narrow<T>(static_cast<wide<T>>(carried + (exclusive ? before : sum)));
        }
        store_run(output, own.line[0] + own.next * step[0], step[0], run_length(own, own.next), results);
    }

    DEVICE void take_step(const block &this_block, per_thread<progress> &threads, int i) const {
        int last_lane = RUN == 1 ? 0 : width - 1;
        per_thread<term> sums, before;
        this_block.apart([&](int thread) { sums[thread] = sum_of(threads[thread].loaded[i]); });
        for (int distance = 1; distance <= last_lane; distance *= 2) {
            before = this_block.shuffled(sums, [&](int thread) { return thread + WARP - distance; });
            this_block.apart([&](int thread) {
                if ((thread & last_lane) >= distance)
                    sums[thread] += before[thread];
            });
        }
        if (last_lane > 0) {
            before = this_block.shuffled(sums, [&](int thread) { return thread + WARP - 1; });
            sums = this_block.shuffled(sums, [&](int thread) { return thread | last_lane; });
        }
        this_block.apart([&](int thread) {
            progress &own = threads[thread];
            if (!totals_only)
                write(own, own.loaded[i], thread & last_lane ? before[thread] : 0);
            own.carry += sums[thread];
            own.next += width * RUN;
        });
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<progress> threads;
        this_block.apart([&](int thread) {
            begin(this_block.index * (THREADS / width) + thread / width, thread % width, &threads[thread]);
        });
        for (int64_t done = 0; done < part_length;) {
            this_block.apart([&](int thread) { load(&threads[thread]); });
            UNROLLED
            for (int i = 0; i < DEPTH; i++, done += width * RUN)
                if (done < part_length)
                    take_step(this_block, threads, i);
        }
        this_block.apart([&](int thread) {
            const progress &own = threads[thread];
            if (totals_only && thread % width == 0 && own.task < parts * lines.count)
                static_cast<total *>(carries)[own.task] = own.carry;
        });
    }
};

struct scan_job {
    const tn_call *call;
    bool launches; // Otherwise it only takes its workspace.
    workspace_parts workspace;
};

template <class T>
tn_status scan(scan_job *job, const tn_scan &axes, void *output, void *input);

// In place, and exclusive.
template <class T>
tn_status scan_carries(scan_job *job, const scan_layout &layout) {
    int64_t size = sizeof(T), row = layout.lines.count * size;
    tn_scan axes = {
        .lines = {}, .length = layout.parts, .start = {0, 0}, .stride = {row, row}, .exclusive = 1};
    tn_loop_add(&axes.lines, layout.lines.count, size, size, 0, 0);
    return scan<T>(job, axes, layout.carries, layout.carries);
}

template <class T, int RUN>
tn_status scan_in_runs(scan_job *job, scan_layout layout) {
    using kernel = scan_kernel<T, RUN>;
    layout.width = RUN == 1 ? 1 : group_width(divide_up(layout.length, RUN), WARP);
    int64_t stride = int64_t{layout.width} * RUN * kernel::DEPTH;
    int64_t parts =
        imin(2 * ENOUGH_THREADS / layout.width / layout.lines.count, layout.length / (4 * stride));
    layout.part_length =
        parts < MIN_PARTS ? layout.length : divide_up(divide_up(layout.length, parts), stride) * stride;
    layout.parts = divide_up(layout.length, layout.part_length);
    auto launch_pass = [&](bool totals_only) {
        layout.totals_only = totals_only;
        grid size = grid_for(layout.lines.count * layout.parts * layout.width);
        return job->launches ? launch(job->call, size, kernel{layout}) : tn_status{TN_OK};
    };
    if (layout.parts > 1) {
        layout.carries = job->workspace.take<stored_total<T>>(layout.parts * layout.lines.count);
        TRY(launch_pass(true));
        TRY(scan_carries<stored_total<T>>(job, layout));
    }
    return launch_pass(false);
}

template <class T>
tn_status scan(scan_job *job, const tn_scan &axes, void *output, void *input) {
    scan_layout layout = {};
    layout.lines = indexer<2>(axes.lines);
    layout.line_count = divider(layout.lines.count);
    layout.start = {{axes.start[0], axes.start[1]}};
    layout.step = {{axes.stride[0], axes.stride[1]}};
    layout.length = axes.length;
    layout.exclusive = axes.exclusive;
    layout.output = output;
    layout.input = input;
    bool has_nearer_lines =
        axes.lines.rank > 0 && tn_magnitude(axes.lines.axes[0].stride[0]) < tn_magnitude(axes.stride[0]);
    if (has_nearer_lines)
        return scan_in_runs<T, 1>(job, layout);
    return scan_in_runs<T, PACKET_BYTES / sizeof(T)>(job, layout);
}

// With `prepared`, it only measures the workspace.
tn_status cumsum(const tn_call *call, tn_prepared *prepared) {
    scan_job job = {.call = call, .launches = !prepared, .workspace = workspace_parts(call)};
    tn_scan axes = {};
    tn_scan_of(call, &axes);
    TRY((with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return scan<decltype(element)>(&job, axes, call->outputs[0]->data, call->inputs[0]->data);
    })));
    if (prepared)
        prepared->workspace_size = job.workspace.size();
    return TN_OK;
}

} // namespace

CUDA_KERNEL(cumsum, cumsum, as_run<cumsum>, TN_I32, TN_I64, TN_FLOATS);

// What softmax and the norms share. A group of threads takes a row, and each thread some runs of it. A kernel
// makes a few passes:
//
//     read         load the thread's runs, and cache them in shared memory
//     all_reduce   combine a statistic across the row's group
//     revisit      go through the cached runs again, or reload them if the row is too long to cache
#pragma once

#include "elements.cuh"
#include "indexer.cuh"

constexpr int ROW_RUN = 4;

// The axes of N operands, as those within a row and those from row to row. Operand 0 is the output and
// operand 1 the input, which has every axis.
template <int N>
struct row_axes {
    indexer<N> rows, row;

    // The further tensors broadcast to the input, or are null. A row has the axes from `first` to before
    // `end`.
    row_axes(const tn_tensor *const (&tensors)[N], int32_t first, int32_t end) {
        const tn_tensor *x = tensors[1];
        for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
            offsets<N> strides;
            for (int operand = 0; operand < N; operand++)
                strides.of[operand] = tn_broadcast_stride(tensors[operand], x->rank - 1 - axis);
            (axis >= first && axis < end ? row : rows).add(x->shape[axis], strides);
        }
    }

    // Whether neighbouring rows lie side by side, so that a thread for each row is coalesced.
    bool has_many_nearer_rows() const {
        return rows.count >= SATURATING_THREADS / 8 &&
               tn_magnitude(rows.axes[0].strides[1]) < tn_magnitude(row.axes[0].strides[1]);
    }
};

// Which thread takes which run.
template <int N>
struct row_partition {
    static constexpr size_t SCRATCH_BYTES = THREADS / WARP * sizeof(double);
    static constexpr int RUNS_PER_THREAD = 8;

    indexer<N> rows;
    run_indexer<N, ROW_RUN> runs;
    int width;
    int64_t steps;       // The most runs that a thread has.
    size_t cached_bytes; // For each thread. 0 if the row is not cached.
    void *data[N];

    // `size` is the bytes of one cached value.
    row_partition(const tn_tensor *const (&tensors)[N], const row_axes<N> &axes, size_t size)
        : rows(axes.rows), runs(axes.row) {
        width =
            axes.has_many_nearer_rows() ? 1 : group_width(divide_up(runs.count, RUNS_PER_THREAD), THREADS);
        steps = divide_up(runs.count, width);

        size_t max_steps = (DEFAULT_SHARED_BYTES - SCRATCH_BYTES) / THREADS / ROW_RUN / size;
        cached_bytes =
            static_cast<size_t>(steps) <= max_steps ? static_cast<size_t>(steps) * ROW_RUN * size : 0;

        for (int operand = 0; operand < N; operand++)
            data[operand] = data_of(tensors[operand]);
    }

    grid size() const {
        grid needed = grid_for(rows.count * width);
        needed.shared_bytes = SCRATCH_BYTES + cached_bytes * static_cast<size_t>(needed.threads);
        return needed;
    }

    // Whether rows are cached, and consist of whole, aligned packets in each of the first `operands`.
    bool is_dense(int operands, int64_t element_size) const {
        bool dense = cached_bytes > 0 && runs.elements.rank == 1 && runs.row_length % ROW_RUN == 0;
        for (int operand = 0; operand < operands; operand++) {
            uint64_t starts = reinterpret_cast<uintptr_t>(data[operand]);
            for (int32_t axis = 0; axis < rows.rank; axis++)
                starts |= static_cast<uint64_t>(rows.axes[axis].strides[operand]);

            bool is_aligned = starts % static_cast<uint64_t>(imin(ROW_RUN * element_size, PACKET_BYTES)) == 0;
            dense &= !data[operand] || (is_aligned && runs.step(operand) == element_size);
        }
        return dense;
    }
};

// T is the operands' type. Finding a run in general takes more instructions than the memory's speed leaves
// room for, so the usual, DENSE layout has its own code.
template <class T, int N, bool DENSE>
struct row_engine : row_partition<N> {
    using R = wide<T>;
    using values = packet<R, ROW_RUN>;
    using layout = row_partition<N>;
    static constexpr int UNROLL = sizeof(T) == 2 ? 8 : 4; // The loads in flight: 64 bytes or more.
    using layout::data, layout::rows, layout::runs, layout::SCRATCH_BYTES, layout::steps, layout::width;
    using step_number = std::conditional_t<DENSE, int, int64_t>;

    DEVICE bool is_cached() const {
        return DENSE || layout::cached_bytes > 0;
    }

    // A thread's part of its row.
    struct row_slice {
        offsets<N> row;
        int lane, cache_pitch;
        bool has_row;
        values *cache;
    };

    DEVICE per_thread<row_slice> assign_slices(const block &this_block) const {
        per_thread<row_slice> slices;
        this_block.each_thread([&](int thread) {
            int64_t row = this_block.index * (THREADS / width) + thread / width;
            slices[thread] = {.row = rows.locate(row < rows.count ? row : 0),
                              .lane = thread % width,
                              .cache_pitch = this_block.threads,
                              .has_row = row < rows.count,
                              .cache = reinterpret_cast<values *>(this_block.shared + SCRATCH_BYTES) +
                                       (is_cached() ? thread : 0)};
        });
        return slices;
    }

    DEVICE run<N> run_at(const row_slice &mine, step_number step) const {
        step_number number = step * width + mine.lane;
        run<N> found;
        if constexpr (DENSE) {
            found.length = mine.has_row && number < static_cast<int>(runs.count) ? ROW_RUN : 0;
            UNROLLED
            for (int operand = 0; operand < N; operand++)
                found.start.of[operand] = number * static_cast<int>(ROW_RUN * sizeof(T));
        } else {
            found = runs.locate(mine.has_row ? number : runs.count);
        }
        found.start.advance(1, mine.row);
        return found;
    }

    DEVICE loaded_run<T, ROW_RUN> load(const run<N> &part, int operand) const {
        if constexpr (DENSE)
            return part.length ? at<loaded_run<T, ROW_RUN>>(data[operand], part.start[operand])
                               : loaded_run<T, ROW_RUN>{};
        else
            return load_run<T, ROW_RUN>(data[operand], part.start[operand], runs.step(operand), part.length);
    }

    DEVICE void store(const run<N> &part, int operand, const values &results) const {
        packet<T, ROW_RUN> narrowed;
        UNROLLED
        for (int i = 0; i < ROW_RUN; i++)
            narrowed.items[i] = narrow<T>(results.items[i]);
        if constexpr (DENSE)
            at<packet<T, ROW_RUN>>(data[operand], part.start[operand]) = narrowed;
        else
            store_run(data[operand], part.start[operand], runs.step(operand), part.length, narrowed);
    }

    // The first pass. `convert(part, loaded)` turns a run of the input into the values to cache, which
    // `use(part, values)` gets.
    template <class Convert, class Use>
    DEVICE void read(const row_slice &mine, Convert convert, Use use) const {
        for (step_number first = 0; first < static_cast<step_number>(steps); first += UNROLL) {
            loaded_run<T, ROW_RUN> loaded[UNROLL];
            UNROLLED
            for (int i = 0; i < UNROLL; i++)
                loaded[i] = load(run_at(mine, first + i), 1);

            UNROLLED
            for (int i = 0; i < UNROLL; i++) {
                run<N> part = run_at(mine, first + i);
                if (part.length == 0)
                    continue;
                values converted = convert(part, loaded[i]);
                cache_run(mine, first + i, converted);
                use(part, converted);
            }
        }
    }

    // A later pass. If `use` returns values, they replace the cached ones, so a later `convert` must give
    // those too.
    template <class Convert, class Use>
    DEVICE void revisit(const row_slice &mine, Convert convert, Use use) const {
        ROLLED
        for (step_number step = 0; step < static_cast<step_number>(steps); step++) {
            run<N> part = run_at(mine, step);
            if (part.length == 0)
                continue;

            values cached = is_cached() ? mine.cache[step * mine.cache_pitch] : convert(part, load(part, 1));
            if constexpr (std::is_void_v<decltype(use(part, cached))>)
                use(part, cached);
            else
                cache_run(mine, step, use(part, cached));
        }
    }

    // Gives each thread the reduction over its row's threads.
    template <class Fold>
    DEVICE void all_reduce(const block &this_block, per_thread<R> &partial, Fold function) const {
        this_block.all_reduce(partial, width, function, reinterpret_cast<R *>(this_block.shared));
    }

    DEVICE void all_reduce_sum(const block &this_block, per_thread<R> &partial) const {
        all_reduce(this_block, partial, [](R a, R b) { return a + b; });
    }

    DEVICE void cache_run(const row_slice &mine, step_number step, const values &cached) const {
        if (is_cached())
            mine.cache[step * mine.cache_pitch] = cached;
    }
};

// For a Kernel<T, DENSE> that starts with its row_engine. The first `along_rows` operands lie along the rows,
// and the rest have a value for each row.
template <template <class, bool> class Kernel, class T, int N, class... Rest>
tn_status launch_rows(const tn_call *call, const tn_tensor *const (&tensors)[N], const row_axes<N> &axes,
                      int along_rows, Rest... rest) {
    row_partition<N> layout(tensors, axes, sizeof(wide<T>));
    if (layout.is_dense(along_rows, sizeof(T)))
        return launch(call, layout.size(), Kernel<T, true>{{layout}, rest...});
    return launch(call, layout.size(), Kernel<T, false>{{layout}, rest...});
}

// Calls `action(i)` for each element that a run has.
template <int N, class Action>
DEVICE void for_each_in(const run<N> &part, Action action) {
    UNROLLED
    for (int i = 0; i < ROW_RUN; i++)
        if (i < part.length)
            action(i);
}

template <class T>
DEVICE packet<wide<T>, ROW_RUN> widened(const loaded_run<T, ROW_RUN> &loaded) {
    packet<wide<T>, ROW_RUN> result;
    UNROLLED
    for (int i = 0; i < ROW_RUN; i++)
        result.items[i] = widen(loaded[i]);
    return result;
}

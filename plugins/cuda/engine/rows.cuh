// What softmax and the norms share. A group of threads takes a row, and each thread some runs of it. Between
// passes a thread keeps its runs in shared memory. If a row is too long for that, it reads them again.
#pragma once

#include "elements.cuh"
#include "indexer.cuh"

constexpr int ROW_RUN = 4;

// The axes of N operands, as those within a row and those from row to row. Operand 0 is the output and
// operand 1 the input, which has every axis.
template <int N>
struct row_axes {
    indexer<N> rows, row;

    // The others broadcast to the input, or are null. A row has the axes from `first` to before `end`.
    row_axes(const tn_tensor *const (&tensors)[N], int32_t first, int32_t end) {
        const tn_tensor *x = tensors[1];
        for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
            offsets<N> strides;
            for (int operand = 0; operand < N; operand++)
                strides.of[operand] = tn_broadcast_stride(tensors[operand], x->rank - 1 - axis);
            (axis >= first && axis < end ? row : rows).add(x->shape[axis], strides);
        }
    }

    // A thread for each row is then coalesced.
    bool has_many_nearer_rows() const {
        return rows.count >= ENOUGH_THREADS / 8 &&
               tn_magnitude(rows.axes[0].strides[1]) < tn_magnitude(row.axes[0].strides[1]);
    }
};

// T is the operands' type.
template <class T, int N>
struct row_engine {
    using R = wide<T>;
    using values = packet<R, ROW_RUN>;
    static constexpr size_t SCRATCH_BYTES = THREADS / WARP * sizeof(double);
    static constexpr int DEPTH = 4;

    indexer<N> rows;
    run_indexer<N, ROW_RUN> runs;
    int width;
    int64_t steps; // The most runs that a thread has.
    bool is_held;
    void *data[N];

    row_engine(const tn_tensor *const (&tensors)[N], const row_axes<N> &axes)
        : rows(axes.rows), runs(axes.row) {
        width = axes.has_many_nearer_rows() ? 1 : group_width(divide_up(runs.count, 2 * DEPTH), THREADS);
        steps = divide_up(runs.count, width);
        is_held =
            steps <= static_cast<int64_t>((USUAL_SHARED_BYTES - SCRATCH_BYTES) / THREADS / sizeof(values));
        for (int operand = 0; operand < N; operand++)
            data[operand] = data_of(tensors[operand]);
    }

    grid size() const {
        grid needed = grid_for(rows.count * width);
        needed.shared_bytes =
            SCRATCH_BYTES + (is_held ? static_cast<size_t>(steps * needed.threads) * sizeof(values) : 0);
        return needed;
    }

    // A thread's part of its row.
    struct share {
        offsets<N> row;
        int lane, held_pitch;
        bool has_row;
        values *held;
    };

    DEVICE per_thread<share> share_out(const block &this_block) const {
        per_thread<share> shares;
        this_block.apart([&](int thread) {
            int64_t row = this_block.index * (THREADS / width) + thread / width;
            shares[thread] = {.row = rows.locate(row < rows.count ? row : 0),
                              .lane = thread % width,
                              .held_pitch = this_block.threads,
                              .has_row = row < rows.count,
                              .held = reinterpret_cast<values *>(this_block.shared + SCRATCH_BYTES) +
                                      (is_held ? thread : 0)};
        });
        return shares;
    }

    DEVICE run<N> run_at(const share &own, int64_t step) const {
        run<N> found = runs.locate(own.has_row ? step * width + own.lane : runs.count);
        found.start.advance(1, own.row);
        return found;
    }

    DEVICE packet<T, ROW_RUN> load(const run<N> &part, int operand, T filler = {}) const {
        return load_run<T, ROW_RUN>(data[operand], part.start[operand], runs.step(operand), part.length,
                                    filler);
    }

    DEVICE void store(const run<N> &part, int operand, const values &results) const {
        packet<T, ROW_RUN> narrowed;
        UNROLLED
        for (int i = 0; i < ROW_RUN; i++)
            narrowed.items[i] = narrow<T>(results.items[i]);
        store_run(data[operand], part.start[operand], runs.step(operand), part.length, narrowed);
    }

    // The first pass. `convert(part, loaded)` turns a run of the input into the values to keep, which
    // `use(part, values)` gets.
    template <class Convert, class Use>
    DEVICE void read(const share &own, Convert convert, Use use) const {
        for (int64_t first = 0; first < steps; first += DEPTH) {
            packet<T, ROW_RUN> loaded[DEPTH];
            UNROLLED
            for (int i = 0; i < DEPTH; i++)
                loaded[i] = load(run_at(own, first + i), 1);
            UNROLLED
            for (int i = 0; i < DEPTH; i++) {
                run<N> part = run_at(own, first + i);
                if (part.length == 0)
                    continue;
                values converted = convert(part, loaded[i]);
                keep(own, first + i, converted);
                use(part, converted);
            }
        }
    }

    // A later pass. If `use` returns values, they are held in place of the old, so `convert` must give
    // those from then on.
    template <class Convert, class Use>
    DEVICE void revisit(const share &own, Convert convert, Use use) const {
        ROLLED
        for (int64_t step = 0; step < steps; step++) {
            run<N> part = run_at(own, step);
            if (part.length == 0)
                continue;
            values kept = is_held ? own.held[step * own.held_pitch] : convert(part, load(part, 1));
            if constexpr (std::is_void_v<decltype(use(part, kept))>)
                use(part, kept);
            else
                keep(own, step, use(part, kept));
        }
    }

    // Gives each thread the fold over its row's threads.
    template <class Fold>
    DEVICE void fold(const block &this_block, per_thread<R> &partial, Fold function) const {
        this_block.fold_groups(partial, width, function, reinterpret_cast<R *>(this_block.shared));
    }

    DEVICE void add_up(const block &this_block, per_thread<R> &partial) const {
        fold(this_block, partial, [](R a, R b) { return a + b; });
    }

    DEVICE void keep(const share &own, int64_t step, const values &kept) const {
        if (is_held)
            own.held[step * own.held_pitch] = kept;
    }
};

// Calls `action(i)` for each element that a run has.
template <int N, class Action>
DEVICE void for_each_in(const run<N> &part, Action action) {
    UNROLLED
    for (int i = 0; i < ROW_RUN; i++)
        if (i < part.length)
            action(i);
}

template <class T>
DEVICE packet<wide<T>, ROW_RUN> widened(const packet<T, ROW_RUN> &loaded) {
    packet<wide<T>, ROW_RUN> result;
    UNROLLED
    for (int i = 0; i < ROW_RUN; i++)
        result.items[i] = widen(loaded.items[i]);
    return result;
}

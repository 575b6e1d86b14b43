// The two kernels of a reduction, and the rules that they take. A thread combines the elements of a few loads
// as the rule's `term` type, and adds each such batch to an accumulator of the wider `total` type.
#pragma once

#include <limits>

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"

// A rule has:
//   identity     the element that changes no result
//   term_of      from an element to a term
//   operator()   which combines two terms, or two totals
//   stored       the element type of totals that wait in memory for another pass
//   result       from the total of so many terms to the output's value
template <class T>
struct sum_rule {
    using term = sum_type<T>;
    using total = total_type<T>;
    using stored = stored_total<T>;
    T identity = {};

    static DEVICE term term_of(T element) {
        return static_cast<term>(widen(element));
    }

    template <class Number>
    DEVICE Number operator()(Number a, Number b) const {
        return a + b;
    }

    static DEVICE stored result(total sum, int64_t) {
        return static_cast<stored>(sum);
    }
};

template <class T>
struct max_rule {
    using term = wide<T>;
    using total = stored_total<T>;
    using stored = total;
    T identity = lowest_value();

    static T lowest_value() {
        if constexpr (std::is_integral_v<T>)
            return std::numeric_limits<T>::min();
        else
            return narrow<T>(-INFINITY);
    }

    static DEVICE term term_of(T element) {
        return widen(element);
    }

    template <class Number>
    DEVICE Number operator()(Number a, Number b) const {
        return maximum(a, b);
    }

    static DEVICE stored result(total largest, int64_t) {
        return largest;
    }
};

// Where totals go: to the output, or if each output has several parts, to `partials` as [parts, outputs].
struct reduction_result {
    void *output, *partials;
    tn_dtype dtype;
    int64_t outputs;
    int64_t terms; // Of each output.

    template <class Rule>
    DEVICE void store(int64_t offset, int64_t position, int64_t part, typename Rule::total total) const {
        if (partials) {
            static_cast<typename Rule::total *>(partials)[part * outputs + position] = total;
            return;
        }
        auto value = Rule::result(total, terms);
        if constexpr (std::is_integral_v<decltype(value)>)
            tn_store_integer(&at<char>(output, offset), dtype, dtype == TN_BOOL ? value != 0 : value);
        else
            tn_store_float(&at<char>(output, offset), dtype, value);
    }
};

// In both kernels, operand 0 is the output and operand 1 the input.

// For an output whose terms are nearer in memory than the next output's, as along the rows of a matrix. A
// group of `width` threads reduces one part of one output:
//
//     total = the thread's runs of the part: lane, lane + width, ...
//     all-reduce the totals across the group
template <class T, class Rule>
struct row_reduction {
    using total = typename Rule::total;
    static constexpr int RUN = PACKET_BYTES / sizeof(T);
    static constexpr int UNROLL = 4;
    static constexpr size_t SHARED_BYTES = WARPS * sizeof(total);
    Rule rule;
    indexer<2> outputs;
    run_indexer<2, RUN> terms;
    fast_divider parts;
    int64_t runs_in_part;
    int width;
    void *input;
    reduction_result result;

    // Of the runs from `first` to before `end`, `width` apart. `start` is the offset of the output's terms.
    DEVICE total reduce_thread(int64_t start, int64_t first, int64_t end) const {
        auto acc = static_cast<total>(Rule::term_of(rule.identity));
        for (; first < end; first += UNROLL * width) {
            loaded_run<T, RUN> loaded[UNROLL];
            UNROLLED
            for (int i = 0; i < UNROLL; i++) {
                int64_t number = first + i * width;
                run<2> next = terms.locate(number < end ? number : terms.count);
                loaded[i] =
                    load_run<T, RUN>(input, start + next.start[1], terms.step(1), next.length, rule.identity);
            }

            typename Rule::term batch = Rule::term_of(rule.identity);
            UNROLLED
            for (int i = 0; i < UNROLL * RUN; i++)
                batch = rule(batch, Rule::term_of(loaded[i / RUN][i % RUN]));
            acc = rule(acc, static_cast<total>(batch));
        }
        return acc;
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<total> totals;
        per_thread<int64_t> positions, part_numbers;
        this_block.each_thread([&](int thread) {
            int64_t position = this_block.index * (THREADS / width) + thread / width;
            int64_t part = parts.divmod(&position);
            positions[thread] = position;
            part_numbers[thread] = part;
            totals[thread] = {};
            if (position < outputs.count)
                totals[thread] =
                    reduce_thread(outputs.locate(position)[1], part * runs_in_part + thread % width,
                                  (part + 1) * runs_in_part);
        });

        this_block.all_reduce(totals, width, rule, reinterpret_cast<total *>(this_block.shared));

        this_block.each_thread([&](int thread) {
            int64_t position = positions[thread];
            if (thread % width == 0 && position < outputs.count)
                result.store<Rule>(outputs.locate(position)[0], position, part_numbers[thread],
                                   totals[thread]);
        });
    }
};

// For outputs that lie side by side, as down the columns of a matrix. A task is one part of a run of outputs.
// Neighbouring threads take neighbouring tasks, and `slices` threads share each:
//
//     totals = the terms part * slices + slice, and every (parts * slices)th after that
//     slice 0 adds the other slices' totals, through shared memory
template <class T, class Rule>
struct column_reduction {
    using total = typename Rule::total;
    static constexpr int RUN = sizeof(T) >= 8 ? PACKET_BYTES / sizeof(T) : 4;
    static constexpr int UNROLL = 8;
    static constexpr size_t SHARED_BYTES = THREADS * RUN * sizeof(total);
    Rule rule;
    run_indexer<2, RUN> outputs;
    indexer<2> terms;
    fast_divider run_count;
    int64_t parts;
    int slices;
    void *input;
    reduction_result result;

    struct task_state {
        int64_t run_number, part;
        run<2> columns;
        total acc[RUN];
    };

    DEVICE void add_batch(int64_t first, task_state *task) const {
        loaded_run<T, RUN> loaded[UNROLL];
        UNROLLED
        for (int i = 0; i < UNROLL; i++) {
            int64_t term = first + i * parts * slices;
            bool exists = term < terms.count;
            int64_t start = task->columns.start[1] + terms.locate(exists ? term : first)[1];
            loaded[i] = load_run<T, RUN>(input, start, outputs.step(1), exists ? task->columns.length : 0,
                                         rule.identity);
        }

        UNROLLED
        for (int lane = 0; lane < RUN; lane++) {
            typename Rule::term batch = Rule::term_of(loaded[0][lane]);
            UNROLLED
            for (int i = 1; i < UNROLL; i++)
                batch = rule(batch, Rule::term_of(loaded[i][lane]));
            task->acc[lane] = rule(task->acc[lane], static_cast<total>(batch));
        }
    }

    DEVICE void reduce_slice(int64_t number, int slice, task_state *task) const {
        task->part = number;
        task->run_number = run_count.divmod(&task->part);
        task->columns = outputs.locate(task->run_number);
        UNROLLED
        for (int lane = 0; lane < RUN; lane++)
            task->acc[lane] = static_cast<total>(Rule::term_of(rule.identity));
        if (task->part >= parts)
            return;

        for (int64_t first = task->part * slices + slice; first < terms.count;
             first += UNROLL * parts * slices)
            add_batch(first, task);
    }

    DEVICE void store(const task_state &task) const {
        int64_t row = task.run_number;
        int64_t column = outputs.runs_in_row.divmod(&row) * RUN;
        UNROLLED
        for (int lane = 0; lane < RUN; lane++)
            if (lane < task.columns.length)
                result.store<Rule>(task.columns.start[0] + lane * outputs.step(0),
                                   row * outputs.row_length + column + lane, task.part, task.acc[lane]);
    }

    DEVICE void operator()(const block &this_block) const {
        const int task_count = THREADS / slices;
        auto *slice_totals = reinterpret_cast<total *>(this_block.shared); // As [RUN, THREADS].
        per_thread<task_state> tasks;
        this_block.each_thread_then_sync([&](int thread) {
            reduce_slice(this_block.index * task_count + thread % task_count, thread / task_count,
                         &tasks[thread]);
            UNROLLED
            for (int lane = 0; lane < RUN; lane++)
                slice_totals[lane * THREADS + thread] = tasks[thread].acc[lane];
        });

        this_block.each_thread([&](int thread) {
            task_state &task = tasks[thread];
            if (thread >= task_count || task.part >= parts)
                return;
            for (int other = thread + task_count; other < THREADS; other += task_count) {
                UNROLLED
                for (int lane = 0; lane < RUN; lane++)
                    task.acc[lane] = rule(task.acc[lane], slice_totals[lane * THREADS + other]);
            }
            store(task);
        });
    }
};

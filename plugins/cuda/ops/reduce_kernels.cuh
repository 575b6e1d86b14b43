// The two kernels of a reduction. A rule folds a few `term`s at a time, and those into a `total`.
#pragma once

#include <limits>

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"

template <class T>
struct sum_rule {
    using term = sum_type<T>;
    using total = total_type<T>;
    T identity = {};

    template <class Number>
    DEVICE Number operator()(Number a, Number b) const {
        return a + b;
    }
};

template <class T>
struct max_rule {
    using term = wide<T>;
    using total = stored_total<T>;
    T identity = lowest_value();

    static T lowest_value() {
        if constexpr (std::is_integral_v<T>)
            return std::numeric_limits<T>::min();
        else
            return narrow<T>(-INFINITY);
    }

    template <class Number>
    DEVICE Number operator()(Number a, Number b) const {
        return maximum(a, b);
    }
};

template <class Rule, class T>
DEVICE typename Rule::term as_term(T element) {
    return static_cast<typename Rule::term>(widen(element));
}

// Where totals go: to the output, or if each output has several parts, to `partials` as [parts, outputs].
struct reduction_result {
    void *output, *partials;
    tn_dtype dtype;
    int64_t outputs;
    bool is_mean;
    int64_t terms; // Of a mean.

    // An integer sum wraps before it is divided.
    DEVICE int64_t finish(int64_t total) const {
        if (dtype == TN_BOOL)
            return total != 0;
        if (!is_mean)
            return total;
        int64_t wrapped = dtype == TN_I32 ? static_cast<int32_t>(total) : total;
        return terms ? wrapped / terms : 0;
    }

    template <class Total>
    DEVICE void store(int64_t offset, int64_t position, int64_t part, Total total) const {
        if (partials)
            static_cast<Total *>(partials)[part * outputs + position] = total;
        else if constexpr (std::is_integral_v<Total>)
            tn_store_integer(&at<char>(output, offset), dtype, finish(static_cast<int64_t>(total)));
        else
            tn_store_float(&at<char>(output, offset), dtype,
                           is_mean ? total / static_cast<double>(terms) : total);
    }
};

// In both kernels, operand 0 is the output and operand 1 the input.

// For terms that are nearer in memory than outputs are. A group of threads takes one part of one output.
template <class T, class Rule>
struct row_reduction {
    using total = typename Rule::total;
    static constexpr int RUN = PACKET_BYTES / sizeof(T);
    static constexpr int DEPTH = 4;
    Rule rule;
    indexer<2> outputs;
    run_indexer<2, RUN> terms;
    divider parts;
    int64_t runs_in_part;
    int width;
    void *input;
    reduction_result result;

    DEVICE total fold_own(int64_t start, int64_t first, int64_t end) const {
        total folded = as_term<Rule>(rule.identity);
        for (; first < end; first += DEPTH * width) {
            loaded_run<T, RUN> loaded[DEPTH];
            UNROLLED
            for (int i = 0; i < DEPTH; i++) {
                int64_t number = first + i * width;
                run<2> next = terms.locate(number < end ? number : terms.count);
                loaded[i] =
                    load_run<T, RUN>(input, start + next.start[1], terms.step(1), next.length, rule.identity);
            }
            typename Rule::term few = as_term<Rule>(rule.identity);
            UNROLLED
            for (int i = 0; i < DEPTH * RUN; i++)
                few = rule(few, as_term<Rule>(loaded[i / RUN][i % RUN]));
            folded = rule(folded, static_cast<total>(few));
        }
        return folded;
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<total> totals;
        per_thread<int64_t> positions, part_numbers;
        this_block.apart([&](int thread) {
            int64_t position = this_block.index * (THREADS / width) + thread / width;
            int64_t part = part_numbers[thread] = parts.split(&position);
            positions[thread] = position;
            totals[thread] = {};
            if (position < outputs.count)
                totals[thread] = fold_own(outputs.locate(position)[1], part * runs_in_part + thread % width,
                                          (part + 1) * runs_in_part);
        });
        this_block.fold_groups(totals, width, rule);
        this_block.apart([&](int thread) {
            int64_t position = positions[thread];
            if (thread % width == 0 && position < outputs.count)
                result.store(outputs.locate(position)[0], position, part_numbers[thread], totals[thread]);
        });
    }
};

// For outputs that are nearer. A thread takes a run of them, and of their terms every `parts`th.
template <class T, class Rule>
struct column_reduction {
    using total = typename Rule::total;
    static constexpr int RUN = sizeof(T) == 8 ? 2 : 4;
    static constexpr int DEPTH = 8;
    Rule rule;
    run_indexer<2, RUN> outputs;
    indexer<2> terms;
    divider run_count;
    int64_t parts;
    void *input;
    reduction_result result;

    DEVICE void fold_few(const run<2> &own, int64_t first, total *totals) const {
        loaded_run<T, RUN> loaded[DEPTH];
        UNROLLED
        for (int i = 0; i < DEPTH; i++) {
            int64_t term = first + i * parts;
            bool exists = term < terms.count;
            int64_t start = own.start[1] + terms.locate(exists ? term : first)[1];
            loaded[i] =
                load_run<T, RUN>(input, start, outputs.step(1), exists ? own.length : 0, rule.identity);
        }
        UNROLLED
        for (int lane = 0; lane < RUN; lane++) {
            typename Rule::term few = as_term<Rule>(loaded[0][lane]);
            UNROLLED
            for (int i = 1; i < DEPTH; i++)
                few = rule(few, as_term<Rule>(loaded[i][lane]));
            totals[lane] = rule(totals[lane], static_cast<total>(few));
        }
    }

    DEVICE void operator()(int64_t index) const {
        int64_t part = index;
        int64_t number = run_count.split(&part);
        run<2> own = outputs.locate(number);
        total totals[RUN];
        UNROLLED
        for (int lane = 0; lane < RUN; lane++)
            totals[lane] = as_term<Rule>(rule.identity);
        for (int64_t first = part; first < terms.count; first += DEPTH * parts)
            fold_few(own, first, totals);
        int64_t column = outputs.runs_in_row.split(&number) * RUN;
        UNROLLED
        for (int lane = 0; lane < RUN; lane++)
            if (lane < own.length)
                result.store(own.start[0] + lane * outputs.step(0),
                             number * outputs.row_length + column + lane, part, totals[lane]);
    }
};

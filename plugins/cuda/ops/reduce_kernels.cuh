// The two kernels of a reduction. A rule folds a few `term`s at a time, and those into a `total`.
#pragma once

#include <limits>

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"

// A rule also has `term_of` an element, the element type in which totals are `stored` for another pass, and
// the `result` of a total of so many terms.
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
        total folded = static_cast<total>(Rule::term_of(rule.identity));
        for (; first < end; first += DEPTH * width) {
            loaded_run<T, RUN> loaded[DEPTH];
            UNROLLED
            for (int i = 0; i < DEPTH; i++) {
                int64_t number = first + i * width;
                run<2> next = terms.locate(number < end ? number : terms.count);
                loaded[i] =
                    load_run<T, RUN>(input, start + next.start[1], terms.step(1), next.length, rule.identity);
            }
            typename Rule::term few = Rule::term_of(rule.identity);
            UNROLLED
            for (int i = 0; i < DEPTH * RUN; i++)
                few = rule(few, Rule::term_of(loaded[i / RUN][i % RUN]));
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
                result.store<Rule>(outputs.locate(position)[0], position, part_numbers[thread],
                                   totals[thread]);
        });
    }
};

// For outputs that are nearer. A thread takes a run of them, and of their terms every `parts`th.
template <class T, class Rule>
struct column_reduction {
    using total = typename Rule::total;
    static constexpr int RUN = sizeof(T) >= 8 ? PACKET_BYTES / sizeof(T) : 4;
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
            typename Rule::term few = Rule::term_of(loaded[0][lane]);
            UNROLLED
            for (int i = 1; i < DEPTH; i++)
                few = rule(few, Rule::term_of(loaded[i][lane]));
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
            totals[lane] = static_cast<total>(Rule::term_of(rule.identity));
        for (int64_t first = part; first < terms.count; first += DEPTH * parts)
            fold_few(own, first, totals);
        int64_t column = outputs.runs_in_row.split(&number) * RUN;
        UNROLLED
        for (int lane = 0; lane < RUN; lane++)
            if (lane < own.length)
                result.store<Rule>(own.start[0] + lane * outputs.step(0),
                                   number * outputs.row_length + column + lane, part, totals[lane]);
    }
};

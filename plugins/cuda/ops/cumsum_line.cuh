// What the kernels of cumsum share. A line is the elements along the summed axis: y[i] = x[0] + ... + x[i],
// or up to x[i - 1] if the sum is exclusive.
//
// The carry from earlier elements is a total_type. Along a row, the neighbours that one warp holds at a time
// are added as the narrower sum_type.
#pragma once

#include "../engine/elements.cuh"
#include "../engine/indexer.cuh"

struct scan_lines {
    enum { Y, X };
    indexer<2> lines;
    offsets<2> start; // Of a line's first element.
    offsets<2> step;  // From each element to the next. A reverse sum steps backward.
    int64_t length;
    bool exclusive;
    void *output, *input;

    DEVICE offsets<2> line_at(int64_t number) const {
        offsets<2> line = lines.locate(number);
        line.advance(1, start);
        return line;
    }

    // The elements from `first` on, as far as they lie before `end`, and then zeros.
    template <class T, int RUN>
    DEVICE loaded_run<T, RUN> load(const offsets<2> &line, int64_t first, int64_t end) const {
        return load_run<T, RUN>(input, line[X] + first * step[X], step[X], run_length<RUN>(first, end));
    }

    // Writes the sums of such a run. What comes before it adds up to `carry` + `prefix`.
    template <class T, int RUN>
    DEVICE void store(const offsets<2> &line, int64_t first, int64_t end, const loaded_run<T, RUN> &x,
                      total_type<T> carry, sum_type<T> prefix) const {
        const auto narrow_carry = static_cast<sum_type<T>>(carry);
        packet<T, RUN> y;
        UNROLLED
        for (int i = 0; i < RUN; i++) {
            sum_type<T> with_element = prefix + static_cast<sum_type<T>>(widen(x[i]));
            y.items[i] = narrow<T>(static_cast<wide<T>>(narrow_carry + (exclusive ? prefix : with_element)));
            prefix = with_element;
        }
        store_run(output, line[Y] + first * step[Y], step[Y], run_length<RUN>(first, end), y);
    }

    template <int RUN>
    static DEVICE int run_length(int64_t first, int64_t end) {
        return static_cast<int>(imax(imin(end - first, RUN), 0));
    }
};

template <class T, int RUN>
DEVICE sum_type<T> sum_of_run(const loaded_run<T, RUN> &x) {
    sum_type<T> sum = 0;
    UNROLLED
    for (int i = 0; i < RUN; i++)
        sum += static_cast<sum_type<T>>(widen(x[i]));
    return sum;
}

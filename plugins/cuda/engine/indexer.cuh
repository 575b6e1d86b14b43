// From a position among some axes to each operand's offset. A GPU has no instruction for integer division, so
// that is the cost to avoid.
#pragma once

#include <tenon/kernel/loop.h>
#include <tenon/operator.h>

#include "threads.cuh"

// Where both numbers fit 31 bits, n / d = (mulhi(n, multiplier) + n) >> shift, with shift = ceil(log2 d) and
// multiplier = floor(2^32 (2^shift - d) / d) + 1. That is Granlund and Montgomery's method.
struct fast_divider {
    int64_t divisor = 1;
    uint32_t multiplier = 1, shift = 0;

    fast_divider() = default;

    // A divisor of 0 belongs to an empty axis, on which there is nothing to divide.
    explicit fast_divider(int64_t by) : divisor(by) {
        if (by == 0 || by > INT32_MAX)
            return;

        while (int64_t{1} << shift < by)
            shift++;
        multiplier = static_cast<uint32_t>((((int64_t{1} << shift) - by) << 32) / by + 1);
    }

    // Replaces the number by its quotient, and returns the remainder.
    DEVICE int64_t divmod(int64_t *number) const {
        int64_t dividend = *number;
        if ((dividend | divisor) > INT32_MAX) {
            *number = dividend / divisor;
            return dividend - *number * divisor;
        }

        uint32_t small = static_cast<uint32_t>(dividend);
        uint32_t quotient = (static_cast<uint32_t>(uint64_t{small} * multiplier >> 32) + small) >> shift;
        *number = quotient;
        return small - quotient * static_cast<uint32_t>(divisor);
    }
};

// A number of bytes for each of N operands.
template <int N>
struct offsets {
    int64_t of[N];

    DEVICE int64_t operator[](int operand) const {
        return of[operand];
    }

    DEVICE void advance(int64_t steps, const offsets &strides) {
        UNROLLED
        for (int operand = 0; operand < N; operand++)
            of[operand] += steps * strides[operand];
    }
};

// Of a loop's first N operands.
template <int N>
offsets<N> strides_of(const tn_loop_axis &axis) {
    offsets<N> strides;
    for (int operand = 0; operand < N; operand++)
        strides.of[operand] = axis.stride[operand];
    return strides;
}

// Axis 0 is the innermost. Beside a tensor's axes there is room for that of a complex number's parts.
template <int N>
struct indexer {
    int32_t rank = 0;
    int64_t count = 1;
    struct {
        fast_divider length;
        offsets<N> strides;
    } axes[TN_MAX_RANK + 1] = {};

    indexer() = default;

    // The axes of a loop from `first` outward.
    explicit indexer(const tn_loop &loop, int32_t first = 0) {
        for (int32_t axis = first; axis < loop.rank; axis++)
            add(loop.axes[axis].length, strides_of<N>(loop.axes[axis]));
    }

    // Adds an axis outside the others, or merges it into the outermost if their strides allow.
    void add(int64_t length, offsets<N> strides) {
        count *= length;
        if (length == 1)
            return;

        if (rank > 0 && continues_last(strides))
            axes[rank - 1].length = fast_divider(axes[rank - 1].length.divisor * length);
        else
            axes[rank++] = {fast_divider(length), strides};
    }

    bool continues_last(offsets<N> strides) const {
        const auto &last = axes[rank - 1];
        for (int operand = 0; operand < N; operand++) {
            uint64_t span =
                static_cast<uint64_t>(last.strides[operand]) * static_cast<uint64_t>(last.length.divisor);
            if (static_cast<uint64_t>(strides[operand]) != span)
                return false;
        }
        return true;
    }

    // The offsets of a row-major position among the axes from `first` outward. The outermost needs no
    // division.
    DEVICE offsets<N> locate(int64_t position, int32_t first = 0) const {
        offsets<N> found = {};
        ROLLED
        for (int32_t axis = first; axis < rank - 1; axis++)
            found.advance(axes[axis].length.divmod(&position), axes[axis].strides);
        if (first < rank)
            found.advance(position, axes[rank - 1].strides);
        return found;
    }
};

// A run is a few neighbours along the innermost axis, which one thread takes together: a packet, if they are
// aligned.
template <int N>
struct run {
    offsets<N> start;
    int length; // Less than a whole run at the end of a row, and 0 past the last run.
};

// Cuts each row of an indexer into runs of RUN elements.
template <int N, int RUN>
struct run_indexer {
    indexer<N> elements;
    fast_divider runs_in_row;
    int64_t row_length, count;

    explicit run_indexer(const indexer<N> &axes)
        : elements(axes), row_length(axes.rank ? axes.axes[0].length.divisor : 1) {
        runs_in_row = fast_divider(divide_up(row_length, RUN));
        count = axes.count ? axes.count / row_length * runs_in_row.divisor : 0;
    }

    // From one element of a run to the next.
    DEVICE int64_t step(int operand) const {
        return elements.axes[0].strides[operand];
    }

    DEVICE run<N> locate(int64_t number) const {
        if (number >= count)
            return {};

        run<N> found = {};
        int64_t column = number * RUN;
        if (elements.rank > 1) {
            column = runs_in_row.divmod(&number) * RUN;
            found.start = elements.locate(number, 1);
        }

        found.start.advance(column, elements.axes[0].strides);
        found.length = static_cast<int>(imin(row_length - column, RUN));
        return found;
    }
};

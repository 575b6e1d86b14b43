// cumsum along many contiguous lines. A group of up to a warp walks each line:
//
//     for each step of `width` runs:
//         prefix = the exclusive scan of the runs' sums, across the group
//         y = carry + prefix + the running sum within the run
//         carry += the step's total
#pragma once

#include "cumsum_line.cuh"

template <class T>
struct row_scan : scan_lines {
    static constexpr int RUN = PACKET_BYTES / sizeof(T);
    static constexpr int UNROLL = 4; // The steps whose loads are in flight together.
    int width;

    struct cursor {
        offsets<2> line;
        int64_t next, end; // The thread's first element of the coming step. Without a line, `end` is 0.
        total_type<T> carry;
        loaded_run<T, RUN> loaded[UNROLL];
    };

    DEVICE void scan_step(const block &this_block, per_thread<cursor> &cursors, int i) const {
        per_thread<sum_type<T>> sums;
        this_block.each_thread([&](int thread) { sums[thread] = sum_of_run(cursors[thread].loaded[i]); });
        per_thread<sum_type<T>> prefixes = this_block.exclusive_scan(sums, width);

        this_block.each_thread([&](int thread) {
            cursor &here = cursors[thread];
            store(here.line, here.next, here.end, here.loaded[i], here.carry, prefixes[thread]);
            here.carry += sums[thread];
            here.next += width * RUN;
        });
    }

    DEVICE void operator()(const block &this_block) const {
        per_thread<cursor> cursors;
        this_block.each_thread([&](int thread) {
            int64_t number = this_block.index * (THREADS / width) + thread / width;
            bool has_line = number < lines.count;
            cursor &here = cursors[thread];
            here.line = line_at(has_line ? number : 0);
            here.next = thread % width * RUN;
            here.end = has_line ? length : 0;
            here.carry = 0;
        });

        for (int64_t done = 0; done < length;) {
            this_block.each_thread([&](int thread) {
                cursor &here = cursors[thread];
                UNROLLED
                for (int i = 0; i < UNROLL; i++)
                    here.loaded[i] = load<T, RUN>(here.line, here.next + i * width * RUN, here.end);
            });
            UNROLLED
            for (int i = 0; i < UNROLL; i++, done += width * RUN)
                if (done < length)
                    scan_step(this_block, cursors, i);
        }
    }
};

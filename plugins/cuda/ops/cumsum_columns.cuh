// cumsum where neighbouring lines lie side by side, as down the columns of a matrix. Neighbouring threads
// take neighbouring lines, and `slices` threads share each line:
//
//     for each chunk of `slices` times UNROLL elements:
//         each thread loads UNROLL elements, and puts their sum in shared memory
//         y = carry + the sums of the earlier slices + the thread's running sum
//         carry += the sums of all the slices
//
// Too few lines to fill the GPU are cut into parts. A first pass then writes only each part's total, and the
// second starts from the scan of those.
#pragma once

#include "cumsum_line.cuh"

template <class T>
struct column_scan : scan_lines {
    using total = total_type<T>;
    static constexpr int UNROLL = 16;
    // With more slices, too few neighbouring threads would share a memory sector.
    static constexpr int MAX_SLICES = 16;
    // Chunks take the two halves in turn, so that one barrier for each chunk is enough.
    static constexpr size_t SHARED_BYTES = 2 * THREADS * sizeof(total);

    int slices;
    fast_divider line_count;
    int64_t parts, part_length;
    total *carries; // As [parts, lines]. Null for one part.
    bool writes_totals;

    struct cursor {
        offsets<2> line;
        int64_t task;      // A part of a line, and its place in `carries`.
        int64_t next, end; // The thread's first element of the coming chunk. Without a task, `end` is 0.
        total carry;
        T loaded[UNROLL];
    };

    DEVICE void begin(int64_t task, int slice, cursor *here) const {
        int64_t part = task;
        here->task = task;
        here->line = line_at(line_count.divmod(&part));
        here->next = part * part_length + slice * UNROLL;
        here->end = part < parts ? imin((part + 1) * part_length, length) : 0;

        bool has_carry = carries && !writes_totals && part < parts;
        here->carry = has_carry ? carries[task] : 0;
    }

    // Returns the sum of what it loads.
    DEVICE total load_slice(cursor *here) const {
        const int count = run_length<UNROLL>(here->next, here->end);
        const int64_t first = here->line[X] + here->next * step[X];
        UNROLLED
        for (int i = 0; i < UNROLL; i++)
            here->loaded[i] = i < count ? at<T>(input, first + i * step[X]) : T{};

        total sum = 0;
        UNROLLED
        for (int i = 0; i < UNROLL; i++)
            sum += static_cast<total>(widen(here->loaded[i]));
        return sum;
    }

    // `prefix` is the sum of all that comes before the slice.
    DEVICE void store_slice(const cursor &here, total prefix) const {
        const int count = run_length<UNROLL>(here.next, here.end);
        const int64_t first = here.line[Y] + here.next * step[Y];
        UNROLLED
        for (int i = 0; i < UNROLL; i++) {
            total with_element = prefix + static_cast<total>(widen(here.loaded[i]));
            if (i < count)
                at<T>(output, first + i * step[Y]) =
                    narrow<T>(static_cast<wide<T>>(exclusive ? prefix : with_element));
            prefix = with_element;
        }
    }

    DEVICE void finish_chunk(int thread, const total *slice_sums, cursor *here) const {
        const int tasks = THREADS / slices;
        total prefix = 0;
        total chunk_sum = 0;
        for (int other = thread % tasks; other < THREADS; other += tasks) {
            if (other == thread)
                prefix = chunk_sum;
            chunk_sum += slice_sums[other];
        }

        if (!writes_totals)
            store_slice(*here, here->carry + prefix);
        here->carry += chunk_sum;
        here->next += slices * UNROLL;
    }

    DEVICE void operator()(const block &this_block) const {
        const int tasks = THREADS / slices;
        per_thread<cursor> cursors;
        this_block.each_thread([&](int thread) {
            begin(this_block.index * tasks + thread % tasks, thread / tasks, &cursors[thread]);
        });

        int half = 0;
        for (int64_t done = 0; done < part_length; done += slices * UNROLL, half ^= 1) {
            auto *slice_sums = reinterpret_cast<total *>(this_block.shared) + half * THREADS;
            this_block.each_thread_then_sync(
                [&](int thread) { slice_sums[thread] = load_slice(&cursors[thread]); });
            this_block.each_thread([&](int thread) { finish_chunk(thread, slice_sums, &cursors[thread]); });
        }

        this_block.each_thread([&](int thread) {
            const cursor &here = cursors[thread];
            if (writes_totals && thread < tasks && here.task < parts * lines.count)
                carries[here.task] = here.carry;
        });
    }
};

// cumsum along a few long lines, in one pass. A block takes a tile of a line:
//
//     load the tile, scan it in registers, and post its total
//     carry = the totals of the earlier tiles, which other blocks post
//     y = carry + the scan
//
// Merrill and Garland's decoupled look-back adds whichever prefix it finds first, so its bits change from run
// to run. Here the order is fixed. THREADS tiles are a section, whose last block posts the section's total. A
// block adds the earlier tiles of its section, one in each thread, and then the earlier sections.
#pragma once

#include "cumsum_line.cuh"

// A 64-bit value that one block posts and others wait for. Each half has its own flag in one atomic word, so
// no fence is needed. It starts as zeros.
struct mailbox {
    static constexpr uint64_t POSTED = uint64_t{1} << 32;
    volatile uint64_t low, high;

    template <class Total>
    DEVICE void post(Total total) {
        uint64_t bits;
        memcpy(&bits, &total, sizeof bits);
        low = POSTED | (bits & UINT32_MAX);
        high = POSTED | bits >> 32;
    }

    template <class Total>
    DEVICE Total await() const {
        uint64_t seen_low, seen_high;
        do {
            seen_low = low;
            seen_high = high;
        } while (!(seen_low & seen_high & POSTED));

        uint64_t bits = seen_high << 32 | (seen_low & UINT32_MAX);
        Total total;
        memcpy(&total, &bits, sizeof total);
        return total;
    }
};

template <class T>
struct look_back_scan : scan_lines {
    using total = total_type<T>;
    static constexpr int RUN = PACKET_BYTES / sizeof(T);
    // The runs that a thread loads, WARP runs apart. More of them keep more loads in flight and need fewer
    // mailboxes, but take more registers.
    static constexpr int UNROLL = 8;
    static constexpr int64_t TILE = THREADS * UNROLL * RUN;

    struct shared_state {
        uint64_t ticket;
        total warp_totals[WARPS], scratch[WARPS];
    };

    // Tiles are handed out in the order in which blocks start, so a block waits only for blocks that are
    // running.
    uint64_t *tickets;
    fast_divider tiles_in_line;
    int64_t boxes_in_line;
    mailbox *boxes; // For each line, those of its tiles and then those of its sections.

    struct tile_part {
        int64_t first; // The thread's first element.
        loaded_run<T, RUN> loaded[UNROLL];
        sum_type<T> prefixes[UNROLL]; // Of each run, within the warp.
        sum_type<T> warp_total;
    };

    DEVICE void scan_warps(const block &this_block, per_thread<tile_part> &parts, total *warp_totals) const {
        UNROLLED
        for (int i = 0; i < UNROLL; i++) {
            per_thread<sum_type<T>> sums;
            this_block.each_thread([&](int thread) { sums[thread] = sum_of_run(parts[thread].loaded[i]); });

            // The scan leaves the warp's total in `sums`.
            per_thread<sum_type<T>> prefixes = this_block.exclusive_scan(sums, WARP);
            this_block.each_thread([&](int thread) {
                parts[thread].prefixes[i] = parts[thread].warp_total + prefixes[thread];
                parts[thread].warp_total += sums[thread];
            });
        }

        this_block.each_thread_then_sync([&](int thread) {
            if (thread % WARP == 0)
                warp_totals[thread / WARP] = parts[thread].warp_total;
        });
    }

    static DEVICE total sum_of_warps(const total *warp_totals, int count) {
        total sum = 0;
        for (int warp = 0; warp < count; warp++)
            sum += warp_totals[warp];
        return sum;
    }

    // Every thread gets the sum of `count` mailboxes.
    static DEVICE per_thread<total> await_sum(const block &this_block, const mailbox *first, int64_t count,
                                              total *scratch) {
        per_thread<total> sums;
        this_block.each_thread([&](int thread) {
            sums[thread] = 0;
            for (int64_t i = thread; i < count; i += THREADS)
                sums[thread] += first[i].await<total>();
        });
        if (count > 0)
            this_block.all_reduce(
                sums, THREADS, [](total a, total b) { return a + b; }, scratch);
        return sums;
    }

    // Posts this tile's total, and returns that of all earlier tiles of the line.
    DEVICE per_thread<total> look_back(const block &this_block, mailbox *tile_boxes, int64_t tile,
                                       shared_state *shared) const {
        mailbox *section_boxes = tile_boxes + tiles_in_line.divisor;
        const int64_t section = tile / THREADS;
        const int64_t place_in_section = tile % THREADS;
        this_block.each_thread([&](int thread) {
            if (thread == 0)
                tile_boxes[tile].post(sum_of_warps(shared->warp_totals, WARPS));
        });

        per_thread<total> carries =
            await_sum(this_block, tile_boxes + section * THREADS, place_in_section, shared->scratch);
        this_block.each_thread([&](int thread) {
            if (thread == 0 && place_in_section == THREADS - 1)
                section_boxes[section].post(carries[thread] + sum_of_warps(shared->warp_totals, WARPS));
        });

        per_thread<total> earlier_sections = await_sum(this_block, section_boxes, section, shared->scratch);
        this_block.each_thread([&](int thread) { carries[thread] += earlier_sections[thread]; });
        return carries;
    }

    DEVICE void operator()(const block &this_block) const {
        auto *shared = reinterpret_cast<shared_state *>(this_block.shared);
        this_block.each_thread_then_sync([&](int thread) {
            if (thread == 0)
                shared->ticket = atomic_increment(tickets);
        });

        // ticket = line_number * tiles_in_line + tile
        auto line_number = static_cast<int64_t>(shared->ticket);
        const int64_t tile = tiles_in_line.divmod(&line_number);
        const offsets<2> line = line_at(line_number);

        per_thread<tile_part> parts;
        this_block.each_thread([&](int thread) {
            tile_part &part = parts[thread];
            part.first = tile * TILE + (thread / WARP * WARP * UNROLL + thread % WARP) * RUN;
            part.warp_total = 0;
            UNROLLED
            for (int i = 0; i < UNROLL; i++)
                part.loaded[i] = load<T, RUN>(line, part.first + i * WARP * RUN, length);
        });

        scan_warps(this_block, parts, shared->warp_totals);
        per_thread<total> carries = look_back(this_block, boxes + line_number * boxes_in_line, tile, shared);

        this_block.each_thread([&](int thread) {
            const tile_part &part = parts[thread];
            total carry = carries[thread] + sum_of_warps(shared->warp_totals, thread / WARP);
            UNROLLED
            for (int i = 0; i < UNROLL; i++)
                store(line, part.first + i * WARP * RUN, length, part.loaded[i], carry, part.prefixes[i]);
        });
    }
};

/* The tap microkernel.
 *
 *   for each TAP_MR rows, and then fewer
 *     for each vector of lanes
 *       for each K_BLOCK of taps
 *         for each tap: load the weights, and for each row: acc[row] = reduce(acc[row], x, weights)
 *         store acc, or add it to the earlier blocks; after the last block, apply the bias and the relu
 */
#include "../real_math.h"
#include "../reduce/lanes.h"
#include "taps.h"

typedef enum tap_reduction { WEIGHTED_SUM, PLAIN_SUM, MAXIMUM } tap_reduction;

/* The rows of a tile share each tap's weights, and hide the latency of each other's additions. */
enum { TAP_MR = 8, SHORT_TAP_MR = 3 };

/* A maximum is taken on the integer keys of reduce/lanes.h, in which NaN is largest. */
#define KEYS ((reduce_op){.dtype = REAL_DTYPE, .is_maximum = true})

ALWAYS_INLINE vreal take_tap(tap_reduction reduction, vreal acc, vreal x, vreal weights) {
    if (reduction == MAXIMUM)
        return (vreal)combine(KEYS, (vu8)acc, to_accumulators(KEYS, (vu8)x));
    return reduction == WEIGHTED_SUM ? madd(x, weights, acc) : acc + x;
}

/* One vector of `lanes` lanes, in mr rows from `top`. With no taps, it still stores the empty reduction. */
ALWAYS_INLINE void microkernel(tap_reduction reduction, int mr, int64_t lanes, const tap_run *run,
                               int64_t top, int64_t vector) {
    const char *x = run->x.data + top * run->x.stride + vector * VECTOR_BYTES;
    char *target = run->acc.data + top * run->acc.stride + vector * VECTOR_BYTES;
    int64_t weights_offset =
        vector / NR_VECTORS * run->panel_stride + vector % NR_VECTORS * run->vector_stride;

    int64_t first = 0;
    do {
        /* A maximum is exact in any order, so it needs no blocks. */
        int64_t end = reduction == MAXIMUM ? run->tap_count : min(first + K_BLOCK, run->tap_count);
        vreal acc[TAP_MR];
        UNROLLED for (int row = 0; row < mr; row++) {
            acc[row] =
                reduction == MAXIMUM ? (vreal)to_accumulators(KEYS, (vu8)vsplat(-INFINITY)) : vsplat(0);
        }

        for (const tap_offsets *next = run->taps + first; next < run->taps + end; next++) {
            vreal weights = reduction == WEIGHTED_SUM
                                ? load_real(run->weights + weights_offset + next->weights)
                                : vsplat(0);
            UNROLLED for (int row = 0; row < mr; row++) {
                acc[row] = take_tap(reduction, acc[row], load_lanes(x + next->x + row * run->x.stride, lanes),
                                    weights);
            }
        }

        /* An absent bias is -0, since adding that changes no value. */
        bool has_epilogue = reduction == WEIGHTED_SUM && end == run->tap_count;
        vreal bias =
            has_epilogue && run->bias ? load_lanes(run->bias + vector * VECTOR_BYTES, lanes) : vsplat(-0.0);
        UNROLLED for (int row = 0; row < mr; row++) {
            char *place = target + row * run->acc.stride;
            vreal result = reduction == MAXIMUM ? (vreal)to_elements(KEYS, (vu8)acc[row]) : acc[row];
            if (first > 0)
                result = load_lanes(place, lanes) + result;
            if (has_epilogue)
                result = run->applies_relu ? relu(result + bias) : result + bias;
            store_lanes(place, result, lanes);

            prefetch_to_l2(x, row * run->x.stride + run->x_prefetch);
            __builtin_prefetch((const void *)((uintptr_t)place + (uintptr_t)run->acc_prefetch), 1, 2);
        }
        first = end;
    } while (first < run->tap_count);
}

ALWAYS_INLINE void reduce_rows(tap_reduction reduction, int mr, const tap_run *run, int64_t top) {
    int64_t whole_vectors = run->lanes / LANES;
    int64_t last_lanes = run->lanes % LANES;

    for (int64_t vector = 0; vector < whole_vectors; vector++)
        microkernel(reduction, mr, LANES, run, top, vector);
    if (last_lanes > 0)
        microkernel(reduction, mr, last_lanes, run, top, whole_vectors);
}

ALWAYS_INLINE void reduce_run(tap_reduction reduction, const tap_run *shared) {
    const tap_run run = *shared;
    int64_t top = 0;

    for (; top + TAP_MR <= run.rows; top += TAP_MR)
        reduce_rows(reduction, TAP_MR, &run, top);
    for (; top + SHORT_TAP_MR <= run.rows; top += SHORT_TAP_MR)
        reduce_rows(reduction, SHORT_TAP_MR, &run, top);
    for (; top < run.rows; top++)
        reduce_rows(reduction, 1, &run, top);
}

static void taps_weighted_sum(const tap_run *run) {
    reduce_run(WEIGHTED_SUM, run);
}

static void taps_sum(const tap_run *run) {
    reduce_run(PLAIN_SUM, run);
}

static void taps_maximum(const tap_run *run) {
    reduce_run(MAXIMUM, run);
}

const tap_kernel_table PER_REAL(tap_kernels) = {
    .weighted_sum = taps_weighted_sum, .sum = taps_sum, .maximum = taps_maximum};

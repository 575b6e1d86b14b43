#include "../real_math.h"
#include "../reduce/lanes.h"
#include "taps.h"

/* So many rows share each tap's weights, and hide the latency of each other's additions. */
enum { MAX_ROWS = 8 };

/* A maximum is taken on keys. */
#define KEYS ((fold_kind){.dtype = REAL_DTYPE, .is_maximum = true})

ALWAYS_INLINE vreal take_tap(tap_fold fold, vreal so_far, vreal x, vreal weights) {
    if (fold == MAXIMUM)
        return (vreal)combine(KEYS, (vu8)so_far, to_accumulators(KEYS, (vu8)x));
    return fold == WEIGHTED_SUM ? madd(x, weights, so_far) : so_far + x;
}

ALWAYS_INLINE void fold_vector(tap_fold fold, int rows, int64_t lanes, const tap_run *run, int64_t top,
                               int64_t vector) {
    const char *x = run->x.data + top * run->x.stride + vector * VECTOR_BYTES;
    char *target = run->sums.data + top * run->sums.stride + vector * VECTOR_BYTES;
    int64_t weights =
                vector / PANEL_VECTORS * run->panel_stride + vector % PANEL_VECTORS * run->vector_stride,
            first = 0;
    do {
        int64_t end = fold == MAXIMUM ? run->tap_count : min(first + BLOCK_STEPS, run->tap_count);
        vreal sums[MAX_ROWS];
        UNROLLED for (int row = 0; row < rows; row++) {
            sums[row] = fold == MAXIMUM ? (vreal)to_accumulators(KEYS, (vu8)all(-INFINITY)) : all(0);
        }
        for (const tap *next = run->taps + first; next < run->taps + end; next++) {
            vreal factors = fold == WEIGHTED_SUM ? load_real(run->weights + weights + next->weights) : all(0);
            UNROLLED for (int row = 0; row < rows; row++) {
                sums[row] =
                    take_tap(fold, sums[row], load_lanes(x + next->x + row * run->x.stride, lanes), factors);
            }
        }
        bool finishes = fold == WEIGHTED_SUM && end == run->tap_count;
        vreal bias = finishes && run->bias ? load_lanes(run->bias + vector * VECTOR_BYTES, lanes) : all(-0.0);
        UNROLLED for (int row = 0; row < rows; row++) {
            char *place = target + row * run->sums.stride;
            vreal result = fold == MAXIMUM ? (vreal)to_elements(KEYS, (vu8)sums[row]) : sums[row];
            if (first > 0)
                result = load_lanes(place, lanes) + result;
            if (finishes)
                result = run->applies_relu ? relu(result + bias) : result + bias;
            store_lanes(place, result, lanes);
            __builtin_prefetch((const void *)((uintptr_t)x + (uintptr_t)(row * run->x.stride + run->x_ahead)),
                               0, 2);
            __builtin_prefetch((const void *)((uintptr_t)place + (uintptr_t)run->sums_ahead), 1, 2);
        }
        first = end;
    } while (first < run->tap_count);
}

ALWAYS_INLINE void fold_rows(tap_fold fold, int rows, const tap_run *run, int64_t top) {
    int64_t whole = run->lanes / LANES, rest = run->lanes % LANES;
    for (int64_t vector = 0; vector < whole; vector++)
        fold_vector(fold, rows, LANES, run, top, vector);
    if (rest > 0)
        fold_vector(fold, rows, rest, run, top, whole);
}

ALWAYS_INLINE void fold_run(tap_fold fold, const tap_run *shared) {
    const tap_run run = *shared;
    int64_t top = 0;
    for (; top + MAX_ROWS <= run.rows; top += MAX_ROWS)
        fold_rows(fold, MAX_ROWS, &run, top);
    for (; top + 3 <= run.rows; top += 3)
        fold_rows(fold, 3, &run, top);
    for (; top < run.rows; top++)
        fold_rows(fold, 1, &run, top);
}

static void weighted_sums(const tap_run *run) {
    fold_run(WEIGHTED_SUM, run);
}

static void plain_sums(const tap_run *run) {
    fold_run(PLAIN_SUM, run);
}

static void maxima(const tap_run *run) {
    fold_run(MAXIMUM, run);
}

static void divide(char *sums, int64_t lanes, double count, const char *lane_counts) {
    for (int64_t i = 0; i < lanes; i += LANES) {
        vreal divisor =
            lane_counts ? all(count) * load_lanes(lane_counts + i * REAL_SIZE, lanes - i) : all(count);
        store_lanes(sums + i * REAL_SIZE, load_lanes(sums + i * REAL_SIZE, lanes - i) / divisor, lanes - i);
    }
}

const tap_kernels PER_REAL(tap_folds) = {
    .fold = {[WEIGHTED_SUM] = weighted_sums, [PLAIN_SUM] = plain_sums, [MAXIMUM] = maxima}, .divide = divide};

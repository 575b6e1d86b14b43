/* The kernels of softmax and log_softmax. With m as the row's maximum:
 *
 *     softmax:     y = exp(x - m) / sum(exp(x - m))
 *     log_softmax: y = x - m - log(sum(exp(x - m)))
 *
 * Each makes three passes over a row: the maximum, the sum, and the output. */
#include "../../engine/real_math.h"
#include "../../engine/rows/passes.h"
#include "kernels.h"

/* The exponentials are scaled by 2^HEADROOM, so that none is subnormal before the last step. */
enum { HEADROOM = 2 * REAL_BITS };

typedef struct softmax_row {
    vreal maximum;
    vreal normaliser;    /* 1 / sum, or for log_softmax log(sum). */
    char *exponentials;  /* softmax keeps them for its last pass. */
    uintptr_t next_x, y; /* Addresses to prefetch. */
} softmax_row;

/* The exponentials take long enough to hide prefetches of the next row's input and of this row's output. */
ALWAYS_INLINE void prefetch_next(const softmax_row *row, int64_t index) {
    __builtin_prefetch((const void *)(row->next_x + (uintptr_t)(index * VECTOR_BYTES)), 0, 2);
    __builtin_prefetch((const void *)(row->y + (uintptr_t)(index * VECTOR_BYTES)), 1, 2);
}

ALWAYS_INLINE void add_exponential(totals *acc, vreal x, vmask valid, int64_t index, const void *state) {
    const softmax_row *row = state;
    prefetch_next(row, index);

    vreal exponential = exp_of_negative(x - row->maximum, HEADROOM);
    store_real(row->exponentials + index * VECTOR_BYTES, exponential);
    acc->first += only_where(valid, exponential);
}

/* Elements that equal the maximum are counted in `second`, and not summed. The logarithm can then be a log1p,
 * so that a log-probability near 0 keeps its digits. */
ALWAYS_INLINE void add_or_count(totals *acc, vreal x, vmask valid, int64_t index, const void *state) {
    const softmax_row *row = state;
    prefetch_next(row, index);

    vreal shifted = x - row->maximum;
    vmask is_maximum = shifted == 0;
    acc->first += only_where(valid & ~is_maximum, exp_of_negative(shifted, HEADROOM));
    acc->second += only_where(valid & is_maximum, vsplat(1));
}

/* log(1 + x). The second term corrects for the rounding of 1 + x. */
ALWAYS_INLINE vreal vlog1p(vreal x) {
    vreal sum = 1 + x;
    return OF_PRECISION(log)(sum) + (x - (sum - 1)) / sum;
}

LINE_STEP(softmax_step, softmax_row, load_real(a) * arguments->normaliser)
LINE_STEP(log_softmax_step, softmax_row, load_real(a) - arguments->maximum - arguments->normaliser)

ALWAYS_INLINE void softmax_line(line_form form, const row_group *group, int64_t row, bool is_log) {
    line x = line_of(form, group, X, row);
    line y = line_of(form, group, Y, row);
    softmax_row state = {.maximum = max_of_line(form, x, vsplat(-INFINITY), false),
                         .exponentials = group->scratch,
                         .next_x =
                             (uintptr_t)x.data + (uintptr_t)(form.by_columns ? 0 : group->operands[X].stride),
                         .y = (uintptr_t)y.data};

    if (is_log) {
        totals acc = sum_line(form, x, add_or_count, &state);
        const real undo_headroom = BY_PRECISION(0x1p-64F, 0x1p-128);
        vreal others = acc.first * undo_headroom;
        vreal maximum_count = acc.second;
        state.normaliser = vlog1p(maximum_count - 1 + others);
        map_line(form, LINES(y, x), 1, 0, log_softmax_step, &state);
    } else {
        state.normaliser = 1 / sum_line(form, x, add_exponential, &state).first;
        map_line(form, LINES(y, contiguous_line(group->scratch)), 1, 0, softmax_step, &state);
    }
}

GROUP_KERNEL(softmax, softmax_line, false)
GROUP_KERNEL(log_softmax, softmax_line, true)

const softmax_kernels PER_REAL(softmaxes) = {.softmax = softmax, .log_softmax = log_softmax};

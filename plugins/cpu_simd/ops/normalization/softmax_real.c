#include "../../engine/real_math.h"
#include "../../engine/rows/passes.h"
#include "kernels.h"

/* The exponentials are 2^HEADROOM too large, so that none is subnormal before the last step. */
enum { HEADROOM = 2 * REAL_BITS };

typedef struct shifted_line {
    vreal largest, factor;
    char *exponentials;
    uintptr_t next_x, y;
} shifted_line;

/* The exponentials take long enough to hide the fetching of the next row, and of the place of this one's
 * results. */
ALWAYS_INLINE void fetch_ahead(const shifted_line *row, int64_t index) {
    __builtin_prefetch((const void *)(row->next_x + (uintptr_t)(index * VECTOR_BYTES)), 0, 2);
    __builtin_prefetch((const void *)(row->y + (uintptr_t)(index * VECTOR_BYTES)), 1, 2);
}

ALWAYS_INLINE void add_exponential(totals *sums, vreal x, vmask valid, int64_t index, const void *state) {
    const shifted_line *row = state;
    fetch_ahead(row, index);
    vreal exponential = exp_of_negative(x - row->largest, HEADROOM);
    store_real(row->exponentials + index * VECTOR_BYTES, exponential);
    sums->first += only_where(valid, exponential);
}

/* The maxima are counted apart, so that a log-probability near 0 keeps its digits. */
ALWAYS_INLINE void add_or_count(totals *sums, vreal x, vmask valid, int64_t index, const void *state) {
    const shifted_line *row = state;
    fetch_ahead(row, index);
    vreal shifted = x - row->largest;
    vmask is_maximum = shifted == 0;
    sums->first += only_where(valid & ~is_maximum, exp_of_negative(shifted, HEADROOM));
    sums->second += only_where(valid & is_maximum, all(1));
}

/* The second term is what rounding the sum has lost. */
ALWAYS_INLINE vreal log_of_1_plus(vreal x) {
    vreal sum = 1 + x;
    return OF_PRECISION(log)(sum) + (x - (sum - 1)) / sum;
}

LINE_STEP(scaled, shifted_line, load_real(a) * arguments->factor)
LINE_STEP(lowered, shifted_line, load_real(a) - arguments->largest - arguments->factor)

ALWAYS_INLINE void any_softmax(line_form form, const row_group *group, int64_t row, bool is_logarithm) {
    line x = line_of(form, group, X, row), y = line_of(form, group, Y, row);
    shifted_line state = {.largest = largest_in_line(form, x, all(-INFINITY), false),
                          .exponentials = group->scratch,
                          .next_x = (uintptr_t)x.data +
                                    (uintptr_t)(form.by_columns ? 0 : group->operands[X].stride),
                          .y = (uintptr_t)y.data};
    if (is_logarithm) {
        totals sums = sum_line(form, x, add_or_count, &state);
        vreal others = sums.first * BY_PRECISION(0x1p-64F, 0x1p-128), maxima = sums.second;
        state.factor = log_of_1_plus(maxima - 1 + others);
        map_line(form, LINES(y, x), 1, 0, lowered, &state);
    } else {
        state.factor = 1 / sum_line(form, x, add_exponential, &state).first;
        map_line(form, LINES(y, contiguous_line(group->scratch)), 1, 0, scaled, &state);
    }
}

GROUP_KERNEL(softmax, any_softmax, false)
GROUP_KERNEL(log_softmax, any_softmax, true)

const softmax_kernels PER_REAL(softmaxes) = {.softmax = softmax, .log_softmax = log_softmax};

/* The mean is found in two steps: a rough one from the row's start, and then the mean of what is left, in the
 * pass that sums the squares. So the variance survives a large mean, and a constant row is centred exactly.
 */
#include "../../engine/convert.h"
#include "../../engine/rows/passes.h"
#include "kernels.h"

typedef struct moments {
    vreal rough_mean, rest_of_mean, variance, inverse;
} moments;

ALWAYS_INLINE void add_value(totals *sums, vreal x, UNUSED vmask valid, UNUSED int64_t index,
                             UNUSED const void *state) {
    sums->first += x;
}

ALWAYS_INLINE void add_square(totals *sums, vreal x, UNUSED vmask valid, UNUSED int64_t index,
                              UNUSED const void *state) {
    sums->second = madd(x, x, sums->second);
}

ALWAYS_INLINE void add_deviation(totals *sums, vreal x, vmask valid, UNUSED int64_t index,
                                 const void *state) {
    vreal deviation = only_where(valid, x - ((const moments *)state)->rough_mean);
    sums->first += deviation;
    sums->second = madd(deviation, deviation, sums->second);
}

ALWAYS_INLINE moments moments_about(line_form form, line x, vreal rough_mean) {
    const real count = (real)form.length;
    moments row = {.rough_mean = rough_mean};
    totals sums = sum_line(form, x, add_deviation, &row);
    row.rest_of_mean = sums.first / count;
    row.variance = larger(all(0), sums.second / count - row.rest_of_mean * row.rest_of_mean);
    return row;
}

ALWAYS_INLINE moments moments_of(line_form form, line x, bool is_centred) {
    enum { SAMPLE = 64 };
    if (!is_centred)
        return (moments){.variance = sum_line(form, x, add_square, NULL).second / (real)form.length};
    line_form start = {.by_columns = form.by_columns, .length = min(form.length, SAMPLE)};
    vreal rough_mean = sum_line(start, x, add_value, NULL).first / (real)start.length;
    /* Where the start is unlike the rest, the variance has cancelled, and a second try is made. */
    for (bool is_last = false;; is_last = true) {
        moments row = moments_about(form, x, rough_mean);
        vmask is_far = 4 * row.rest_of_mean * row.rest_of_mean > row.variance;
        if (is_last || !any_bit((vu8)is_far))
            return row;
        rough_mean = SELECT(is_far, rough_mean + row.rest_of_mean, rough_mean);
    }
}

LINE_STEP(added, void, load_real(a) + load_real(b))
LINE_STEP(copied, void, load_real(a))
LINE_STEP(multiplied, vreal, load_real(a) * *arguments)

/* A row as it is normalised, which may be `factor` times the true one. */
typedef struct scaled_row {
    line x;
    moments of;
    vreal factor;
} scaled_row;

/* For the lanes whose squares have overflowed or vanished: starts again on the row times a power of two. */
static __attribute__((noinline)) scaled_row rescaled(line_form form, line x, char *scratch, vmask is_hard,
                                                     real epsilon, bool is_centred) {
    vreal largest = clamped(largest_in_line(form, x, root(all(epsilon)), true), REAL_MIN, REAL_MAX / 4);
    vbits power = (vbits)largest >> FRACTION_BITS << FRACTION_BITS;
    scaled_row row = {.x = contiguous_line(scratch),
                      .factor = SELECT(is_hard, (vreal)(2 * (vbits)all(1) - power), all(1))};
    map_line(form, LINES(row.x, x), 1, 0, multiplied, &row.factor);
    row.of = moments_of(form, row.x, is_centred);
    vreal least = epsilon > 0 ? all(REAL_MIN) : all(0);
    row.of.inverse =
        1 / root(row.of.variance +
                 SELECT(is_hard, larger(epsilon * row.factor * row.factor, least), all(epsilon)));
    return row;
}

/* Of f16 and bf16, the sum is rounded as add would round it. */
static __attribute__((noinline)) line with_residual(line_form form, const row_group *group, int64_t row,
                                                    tn_dtype dtype) {
    enum { CHUNK = 1024 };
    line x = line_of(form, group, X, row), residual = optional_line_of(form, group, RESIDUAL, row),
         sum = optional_line_of(form, group, SUM, row);
    if (residual.data) {
        map_line(form, LINES(contiguous_line(group->scratch), x, residual), 2, 0, added, NULL);
        x = contiguous_line(group->scratch);
    }
    int64_t count = residual.data && dtype != REAL_DTYPE ? form.length * rows_per_line(form) : 0;
    for (int64_t done = 0; done < count; done += CHUNK) {
        _Alignas(64) char halves[CHUNK * sizeof(uint16_t)];
        convert_elements(halves, dtype, x.data + done * REAL_SIZE, REAL_DTYPE, min(CHUNK, count - done));
        convert_elements(x.data + done * REAL_SIZE, REAL_DTYPE, halves, dtype, min(CHUNK, count - done));
    }
    if (sum.data)
        map_line(form, LINES(sum, x), 1, 0, copied, NULL);
    return x;
}

ALWAYS_INLINE vreal standardised(const char *x, const moments *row) {
    return (load_real(x) - row->rough_mean - row->rest_of_mean) * row->inverse;
}

LINE_STEP(with_bias, moments, madd(standardised(a, arguments), load_real(b), load_real(c)))
LINE_STEP(without_bias, moments, standardised(a, arguments) * load_real(b))
LINE_STEP(not_centred, moments, load_real(a) * arguments->inverse * load_real(b))

ALWAYS_INLINE void store_statistics(line_form form, const row_group *group, int64_t row,
                                    const scaled_row *found, real epsilon) {
    const moments *of = &found->of;
    vreal mean = of->rough_mean + only_where(magnitude(of->rough_mean) <= REAL_MAX, of->rest_of_mean);
    store_per_row(form, group, MEAN, row, mean / found->factor);
    store_per_row(form, group, INV_STD_DEV, row,
                  SELECT(of->variance == 0, 1 / root(all(epsilon)), of->inverse * found->factor));
}

ALWAYS_INLINE void normalise(line_form form, const row_group *group, int64_t row,
                             const norm_arguments *arguments, bool is_centred) {
    const real epsilon = (real)arguments->epsilon;
    scaled_row found = {.x = line_of(form, group, X, row), .factor = all(1)};
    if (is_centred && (group->operands[RESIDUAL].data || group->operands[SUM].data))
        found.x = with_residual(form, group, row, arguments->dtype);
    found.of = moments_of(form, found.x, is_centred);
    vreal spread = found.of.variance + epsilon;
    found.of.inverse = 1 / root(spread);
    vmask is_hard = ~((spread <= REAL_MAX) & (spread >= BY_PRECISION(0x1p-100F, 0x1p-960)));
    if (__builtin_expect(any_bit((vu8)is_hard), 0))
        found = rescaled(form, found.x, group->scratch, is_hard, epsilon, is_centred);

    const line *lines = LINES(line_of(form, group, Y, row), found.x, line_of(form, group, SCALE, row),
                              optional_line_of(form, group, BIAS, row));
    const moments of = found.of;
    if (!is_centred)
        map_line(form, lines, 2, group->mode, not_centred, &of);
    else if (group->operands[BIAS].data)
        map_line(form, lines, 3, group->mode, with_bias, &of);
    else
        map_line(form, lines, 2, group->mode, without_bias, &of);
    if (is_centred && (group->operands[MEAN].data || group->operands[INV_STD_DEV].data))
        store_statistics(form, group, row, &found, epsilon);
}

GROUP_KERNEL(layer, normalise, arguments, true)
GROUP_KERNEL(rms, normalise, arguments, false)

const norm_kernels PER_REAL(norms) = {.layer = layer, .rms = rms};

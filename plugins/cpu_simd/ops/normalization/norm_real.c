/* The kernels of the norms:
 *
 *     layer: y = (x - mean) / sqrt(variance + epsilon) * scale + bias
 *     rms:   y = x / sqrt(mean(x^2) + epsilon) * scale
 *
 * The variance is computed on shifted data. The shift is the mean of the row's first elements, and the pass
 * that sums the squares also finds the mean of x - shift. So the variance survives a large mean, and a
 * constant row is centred exactly. */
#include "../../engine/convert.h"
#include "../../engine/rows/passes.h"
#include "kernels.h"

/* The mean is shift + shifted_mean. For the RMS norm both are 0, and `variance` is the mean square. */
typedef struct moments {
    vreal shift, shifted_mean, variance, inv_std;
} moments;

ALWAYS_INLINE void add_value(totals *acc, vreal x, UNUSED vmask valid, UNUSED int64_t index,
                             UNUSED const void *state) {
    acc->first += x;
}

ALWAYS_INLINE void add_square(totals *acc, vreal x, UNUSED vmask valid, UNUSED int64_t index,
                              UNUSED const void *state) {
    acc->second = madd(x, x, acc->second);
}

ALWAYS_INLINE void add_deviation(totals *acc, vreal x, vmask valid, UNUSED int64_t index, const void *state) {
    vreal deviation = only_where(valid, x - ((const moments *)state)->shift);
    acc->first += deviation;
    acc->second = madd(deviation, deviation, acc->second);
}

ALWAYS_INLINE moments moments_about(line_form form, line x, vreal shift) {
    const real count = (real)form.length;
    moments row = {.shift = shift};
    totals acc = sum_line(form, x, add_deviation, &row);

    row.shifted_mean = acc.first / count;
    row.variance = vmax(vsplat(0), acc.second / count - row.shifted_mean * row.shifted_mean);
    return row;
}

ALWAYS_INLINE moments moments_of(line_form form, line x, bool is_centred) {
    enum { SAMPLE = 64 };
    if (!is_centred)
        return (moments){.variance = sum_line(form, x, add_square, NULL).second / (real)form.length};

    line_form start = {.by_columns = form.by_columns, .length = min(form.length, SAMPLE)};
    vreal shift = sum_line(start, x, add_value, NULL).first / (real)start.length;

    /* If the shift is more than half a standard deviation from the mean, the variance has lost digits by
     * cancellation, so retry once with the better mean as the shift. */
    for (bool is_retry = false;; is_retry = true) {
        moments row = moments_about(form, x, shift);
        vmask is_far = 4 * row.shifted_mean * row.shifted_mean > row.variance;
        if (is_retry || !any_bit((vu8)is_far))
            return row;
        shift = SELECT(is_far, shift + row.shifted_mean, shift);
    }
}

LINE_STEP(add_step, void, load_real(a) + load_real(b))
LINE_STEP(copy_step, void, load_real(a))
LINE_STEP(multiply_step, vreal, load_real(a) * *arguments)

/* The row that is normalised, which is `factor` times the true row. */
typedef struct scaled_row {
    line x;
    moments stats;
    vreal factor;
} scaled_row;

/* The slow path, for lanes whose squares have overflowed or underflowed. It multiplies the row by a power of
 * two that brings the largest element near 1, and computes the moments again. */
static __attribute__((noinline)) scaled_row
rescale_row(line_form form, line x, char *scratch, vmask needs_rescaling, real epsilon, bool is_centred) {
    vreal largest = vclamp(max_of_line(form, x, vsqrt(vsplat(epsilon)), true), REAL_MIN, REAL_MAX / 4);
    vbits power = (vbits)largest >> FRACTION_BITS << FRACTION_BITS;
    scaled_row row = {.x = contiguous_line(scratch),
                      .factor = SELECT(needs_rescaling, (vreal)(2 * (vbits)vsplat(1) - power), vsplat(1))};
    map_line(form, LINES(row.x, x), 1, 0, multiply_step, &row.factor);
    row.stats = moments_of(form, row.x, is_centred);

    /* Epsilon scales like the variance, but a positive epsilon must not underflow to 0. */
    vreal min_epsilon = epsilon > 0 ? vsplat(REAL_MIN) : vsplat(0);
    row.stats.inv_std =
        1 /
        vsqrt(row.stats.variance +
              SELECT(needs_rescaling, vmax(epsilon * row.factor * row.factor, min_epsilon), vsplat(epsilon)));
    return row;
}

/* Returns x + residual, or x if there is no residual, and copies that to the SUM output if it is present. */
static __attribute__((noinline)) line add_residual(line_form form, const row_group *group, int64_t row,
                                                   tn_dtype dtype) {
    enum { CHUNK = 1024 };
    line x = line_of(form, group, X, row);
    line residual = optional_line_of(form, group, RESIDUAL, row);
    line sum = optional_line_of(form, group, SUM, row);

    if (residual.data) {
        map_line(form, LINES(contiguous_line(group->scratch), x, residual), 2, 0, add_step, NULL);
        x = contiguous_line(group->scratch);
    }

    /* For f16 and bf16, round the sum to the dtype, as a separate add would. */
    int64_t count = residual.data && dtype != REAL_DTYPE ? form.length * rows_per_line(form) : 0;
    for (int64_t done = 0; done < count; done += CHUNK) {
        _Alignas(CACHE_LINE) char halves[CHUNK * sizeof(uint16_t)];
        convert_elements(halves, dtype, x.data + done * REAL_SIZE, REAL_DTYPE, min(CHUNK, count - done));
        convert_elements(x.data + done * REAL_SIZE, REAL_DTYPE, halves, dtype, min(CHUNK, count - done));
    }

    if (sum.data)
        map_line(form, LINES(sum, x), 1, 0, copy_step, NULL);
    return x;
}

ALWAYS_INLINE vreal standardised(const char *x, const moments *row) {
    return (load_real(x) - row->shift - row->shifted_mean) * row->inv_std;
}

LINE_STEP(layer_step_with_bias, moments, madd(standardised(a, arguments), load_real(b), load_real(c)))
LINE_STEP(layer_step, moments, standardised(a, arguments) * load_real(b))
LINE_STEP(rms_step, moments, load_real(a) * arguments->inv_std * load_real(b))

/* Stores the mean and the inverse standard deviation of the true row, undoing any rescaling. */
ALWAYS_INLINE void store_statistics(line_form form, const row_group *group, int64_t row,
                                    const scaled_row *input, real epsilon) {
    const moments *stats = &input->stats;
    vreal mean = stats->shift + only_where(vabs(stats->shift) <= REAL_MAX, stats->shifted_mean);
    store_per_row(form, group, MEAN, row, mean / input->factor);
    store_per_row(form, group, INV_STD_DEV, row,
                  SELECT(stats->variance == 0, 1 / vsqrt(vsplat(epsilon)), stats->inv_std * input->factor));
}

ALWAYS_INLINE void normalise(line_form form, const row_group *group, int64_t row,
                             const norm_arguments *arguments, bool is_centred) {
    const real epsilon = (real)arguments->epsilon;
    scaled_row input = {.x = line_of(form, group, X, row), .factor = vsplat(1)};
    if (group->operands[RESIDUAL].data || group->operands[SUM].data)
        input.x = add_residual(form, group, row, arguments->dtype);

    input.stats = moments_of(form, input.x, is_centred);
    vreal radicand = input.stats.variance + epsilon;
    input.stats.inv_std = 1 / vsqrt(radicand);

    /* Below min_radicand, squares that underflowed could matter. */
    const real min_radicand = BY_PRECISION(0x1p-100F, 0x1p-960);
    vmask needs_rescaling = ~((radicand <= REAL_MAX) & (radicand >= min_radicand));
    if (__builtin_expect(any_bit((vu8)needs_rescaling), 0))
        input = rescale_row(form, input.x, group->scratch, needs_rescaling, epsilon, is_centred);

    const line *lines = LINES(line_of(form, group, Y, row), input.x, line_of(form, group, SCALE, row),
                              optional_line_of(form, group, BIAS, row));
    const moments stats = input.stats;
    if (!is_centred)
        map_line(form, lines, 2, group->mode, rms_step, &stats);
    else if (group->operands[BIAS].data)
        map_line(form, lines, 3, group->mode, layer_step_with_bias, &stats);
    else
        map_line(form, lines, 2, group->mode, layer_step, &stats);

    if (is_centred && (group->operands[MEAN].data || group->operands[INV_STD_DEV].data))
        store_statistics(form, group, row, &input, epsilon);
}

GROUP_KERNEL(layer, normalise, arguments, true)
GROUP_KERNEL(rms, normalise, arguments, false)

const norm_kernels PER_REAL(norms) = {.layer = layer, .rms = rms};

/* The steps around the complex FFT, written once for both paths: loading, Bluestein's algorithm, the split
 * step of real transforms, scaling and storing. The includer defines:
 *
 * - `number`, which is vcomplex or scomplex, and its NUMBER_LANES;
 * - `from_table`, `cmul` and `first_lane`, on such numbers;
 * - the type `worker`, which has the `plan`, and `transform(worker, spectrum, signal)`. */
#ifndef CPU_SIMD_FFT_STEPS_H
#define CPU_SIMD_FFT_STEPS_H

ALWAYS_INLINE number conjugate(number a) {
    return (number){a.re, -a.im};
}

ALWAYS_INLINE number cscale(number a, real factor) {
    return (number){a.re * factor, a.im * factor};
}

/* The DFT of `points` values. Returns whichever buffer holds the result.
 *
 * Bluestein's algorithm, with chirp[j] = exp(-pi i j^2 / points), is
 *
 *     X = chirp * convolve(x * chirp, conj(chirp))
 *
 * The convolution is done by FFT, and its inverse transform as conj(FFT(conj(.))). */
static number *transform_points(const worker *self, number *values, number *spare) {
    const fft_plan *plan = self->plan;
    if (!uses_bluestein(plan)) {
        transform(self, spare, values);
        return spare;
    }

    const scomplex *chirp = table_at(plan, plan->chirp);
    const scomplex *filter = table_at(plan, plan->filter);
    for (int64_t j = 0; j < plan->points; j++)
        values[j] = cmul(values[j], from_table(chirp[j]));
    memset(values + plan->points, 0, (size_t)(plan->size - plan->points) * sizeof *values);

    transform(self, spare, values);
    for (int64_t k = 0; k < plan->size; k++)
        spare[k] = conjugate(cmul(spare[k], from_table(filter[k])));
    transform(self, values, spare);

    for (int64_t k = 0; k < plan->points; k++)
        values[k] = cmul(conjugate(values[k]), from_table(chirp[k]));
    return values;
}

/* Bluestein's filter is conj(chirp[|j|]), with negative j wrapped around. This stores its spectrum, divided
 * by the size for the inverse transform. */
static void transform_filter(const worker *self, scomplex *filter, number *values, number *spare) {
    const fft_plan *plan = self->plan;
    const scomplex *chirp = table_at(plan, plan->chirp);
    memset(values, 0, (size_t)plan->size * sizeof *values);
    for (int64_t j = 0; j < plan->points; j++)
        values[j] = values[(plan->size - j) % plan->size] = conjugate(from_table(chirp[j]));

    transform(self, spare, values);
    for (int64_t k = 0; k < plan->size; k++)
        filter[k] = first_lane(cscale(spare[k], (real)(1 / (double)plan->size)));
}

/* The split step. From the spectrum Z of a real signal's pairs, it computes twice the signal's spectrum,
 * times `factor`. With m = points - k and w = exp(-2 pi i / n):
 *
 *     even = Z[k] + conj(Z[m]),  odd = -i w^k (Z[k] - conj(Z[m]))
 *     2 X[k] = even + odd,  2 X[m] = conj(even - odd)
 *
 * The caller does k = 0. `is_inverse` goes from X to Z, and leaves Z in reverse order, so that a forward
 * transform inverts it. */
ALWAYS_INLINE void split_step(const fft_plan *plan, number *values, real factor, bool is_inverse) {
    const scomplex *twiddles = table_at(plan, plan->split_twiddles);
    for (int64_t k = 1, mirror = plan->points - 1; k <= mirror; k++, mirror--) {
        number a = values[is_inverse ? mirror : k];
        number b = conjugate(values[is_inverse ? k : mirror]);
        number even = {a.re + b.re, a.im + b.im};
        number odd = cmul((number){a.im - b.im, b.re - a.re}, from_table(twiddles[k]));
        values[k] = cscale((number){even.re + odd.re, even.im + odd.im}, factor);
        values[mirror] = cscale((number){even.re - odd.re, odd.im - even.im}, factor);
    }
}

/* For irfft: turns a half spectrum into values whose forward transform is the real signal. The imaginary
 * parts of the DC and Nyquist bins are ignored. */
static void preprocess_real_inverse(const fft_plan *plan, number *values) {
    const real scale = (real)plan->scale;
    if (is_half_size(plan)) {
        number first = values[0];
        number last = values[plan->points];
        values[0] = cscale((number){first.re + last.re, first.re - last.re}, scale);
        split_step(plan, values, scale, true);
        return;
    }

    /* An odd length takes the whole Hermitian spectrum, in reverse order. */
    values[0] = (number){.re = values[0].re * scale};
    for (int64_t k = 1; k <= plan->n / 2; k++) {
        values[plan->n - k] = cscale(values[k], scale);
        values[k] = conjugate(values[plan->n - k]);
    }
}

/* For every kind but irfft: turns the forward transform's result into the scaled output. */
static void postprocess_spectrum(const fft_plan *plan, number *values) {
    const real scale = (real)plan->scale;
    if (is_half_size(plan)) {
        number first = values[0];
        values[0] = (number){.re = (first.re + first.im) * scale};
        values[plan->points] = (number){.re = (first.re - first.im) * scale};
        split_step(plan, values, scale / 2, false);
        return;
    }

    /* A real signal's DC bin is exactly real. */
    if (plan->kind == REAL_FORWARD)
        values[0] = (number){.re = values[0].re};

    /* The inverse transform is the forward transform with bins 1 to n - 1 reversed. */
    for (int64_t k = 1, mirror = plan->n - 1; plan->kind == COMPLEX_INVERSE && k < mirror; k++, mirror--) {
        number swapped = values[k];
        values[k] = values[mirror];
        values[mirror] = swapped;
    }

    for (int64_t k = 0; scale != 1 && k < plan->outputs; k++)
        values[k] = cscale(values[k], scale);
}

/* Transforms `count` lines from x to y, starting at `position` in the plan's loop. */
static void transform_lines(const worker *self, const tn_call *call, int64_t position, int64_t count,
                            char *memory) {
    const fft_plan *plan = self->plan;
    const tn_loop_axis *run = &plan->lines.axes[0];
    const bool is_real_inverse = plan->kind == REAL_INVERSE;
    element_form real_form = is_half_size(plan) ? REAL_PAIRS : REAL_PARTS;
    number *values = (number *)memory;
    number *spare = (number *)(memory + plan->buffer_bytes);
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&plan->lines, 0, position, offsets);

    tile x = tile_at((const char *)((uintptr_t)call->inputs[0]->data + (uintptr_t)offsets[1]), run->stride[1],
                     plan->x_stride);
    element_form x_form = plan->x_is_complex ? COMPLEX_ELEMENTS : real_form;
    int64_t room = is_real_inverse ? plan->n / 2 + 1 : plan->points;
    load_lines(values, NUMBER_LANES, room, (fft_lines){x, count, plan->inputs, x_form});

    if (is_real_inverse)
        preprocess_real_inverse(plan, values);
    values = transform_points(self, values, spare);
    if (!is_real_inverse)
        postprocess_spectrum(plan, values);

    tile y = tile_at((char *)call->outputs[0]->data + offsets[0], run->stride[0], plan->y_stride);
    element_form y_form = is_real_inverse ? real_form : COMPLEX_ELEMENTS;
    store_lines(values, NUMBER_LANES, (fft_lines){y, count, plan->outputs, y_form});
}

#endif

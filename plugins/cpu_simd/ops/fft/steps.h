/* The steps around the complex transform, for both paths. The includer defines:
 *
 * - `number`: vcomplex or scomplex, and its NUMBER_LANES;
 * - `from_table`, `product` and `first_lane`, on such numbers;
 * - `worker`, which has the `plan`, and `transform(worker, spectrum, signal)`. */
#ifndef CPU_SIMD_FFT_STEPS_H
#define CPU_SIMD_FFT_STEPS_H

ALWAYS_INLINE number conjugate(number a) {
    return (number){a.re, -a.im};
}

ALWAYS_INLINE number scaled(number a, real factor) {
    return (number){a.re * factor, a.im * factor};
}

/* Returns the buffer that holds the result. In a convolution, the inverse transform is the conjugate of the
 * conjugate's. */
static number *transform_points(const worker *self, number *values, number *spare) {
    const fft_plan *plan = self->plan;
    if (plan->size == plan->points) {
        transform(self, spare, values);
        return spare;
    }
    const scomplex *chirp = table_at(plan, plan->chirp), *filter = table_at(plan, plan->filter);
    for (int64_t j = 0; j < plan->points; j++)
        values[j] = product(values[j], from_table(chirp[j]));
    memset(values + plan->points, 0, (size_t)(plan->size - plan->points) * sizeof *values);
    transform(self, spare, values);
    for (int64_t k = 0; k < plan->size; k++)
        spare[k] = conjugate(product(spare[k], from_table(filter[k])));
    transform(self, values, spare);
    for (int64_t k = 0; k < plan->points; k++)
        values[k] = product(conjugate(values[k]), from_table(chirp[k]));
    return values;
}

/* The filter is the chirp's conjugate, on both sides of 0. */
static void transform_filter(const worker *self, scomplex *filter, number *values, number *spare) {
    const fft_plan *plan = self->plan;
    const scomplex *chirp = table_at(plan, plan->chirp);
    memset(values, 0, (size_t)plan->size * sizeof *values);
    for (int64_t j = 0; j < plan->points; j++)
        values[j] = values[(plan->size - j) % plan->size] = conjugate(from_table(chirp[j]));
    transform(self, spare, values);
    for (int64_t k = 0; k < plan->size; k++)
        filter[k] = first_lane(scaled(spare[k], (real)(1 / (double)plan->size)));
}

/* From the spectrum of a real signal's pairs to twice its own, but for the ends. `backwards` goes the other
 * way, and leaves the points in reverse order, so that a forward transform inverts them. */
ALWAYS_INLINE void mix_halves(const fft_plan *plan, number *values, real factor, bool backwards) {
    const scomplex *twiddles = table_at(plan, plan->pair_twiddles);
    for (int64_t k = 1, mirror = plan->points - 1; k <= mirror; k++, mirror--) {
        number a = values[backwards ? mirror : k], b = conjugate(values[backwards ? k : mirror]);
        number sum = {a.re + b.re, a.im + b.im},
               turned = product((number){a.im - b.im, b.re - a.re}, from_table(twiddles[k]));
        values[k] = scaled((number){sum.re + turned.re, sum.im + turned.im}, factor);
        values[mirror] = scaled((number){sum.re - turned.re, turned.im - sum.im}, factor);
    }
}

/* The imaginary parts of the ends are never read. */
static void unfold_spectrum(const fft_plan *plan, number *values) {
    const real scale = (real)plan->scale;
    if (takes_pairs(plan)) {
        number first = values[0], last = values[plan->points];
        values[0] = scaled((number){first.re + last.re, first.re - last.re}, scale);
        mix_halves(plan, values, scale, true);
        return;
    }
    values[0] = (number){.re = values[0].re * scale};
    for (int64_t k = 1; k <= plan->n / 2; k++) {
        values[plan->n - k] = scaled(values[k], scale);
        values[k] = conjugate(values[plan->n - k]);
    }
}

static void finish_spectrum(const fft_plan *plan, number *values) {
    const real scale = (real)plan->scale;
    if (takes_pairs(plan)) {
        number first = values[0];
        values[0] = (number){.re = (first.re + first.im) * scale};
        values[plan->points] = (number){.re = (first.re - first.im) * scale};
        mix_halves(plan, values, scale / 2, false);
        return;
    }
    if (plan->kind == REAL_FORWARD)
        values[0] = (number){.re = values[0].re};
    /* An inverse transform is the forward one in reverse order. */
    for (int64_t k = 1, mirror = plan->n - 1; plan->kind == COMPLEX_INVERSE && k < mirror; k++, mirror--) {
        number kept = values[k];
        values[k] = values[mirror];
        values[mirror] = kept;
    }
    for (int64_t k = 0; scale != 1 && k < plan->outputs; k++)
        values[k] = scaled(values[k], scale);
}

/* Takes `count` lines from a position of the plan's loop, from x to y. */
static void transform_lines(const worker *self, const tn_call *call, int64_t position, int64_t count,
                            char *memory) {
    const fft_plan *plan = self->plan;
    const tn_loop_axis *run = &plan->lines.axes[0];
    element_form real_form = takes_pairs(plan) ? REAL_PAIRS : REAL_PARTS;
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&plan->lines, 0, position, offsets);
    number *values = (number *)memory, *spare = (number *)(memory + plan->buffer_bytes);
    tile x = tile_at((const char *)((uintptr_t)call->inputs[0]->data + (uintptr_t)offsets[1]), run->stride[1],
                     plan->x_stride);
    load_lines(values, NUMBER_LANES, plan->kind == REAL_INVERSE ? plan->n / 2 + 1 : plan->points,
               (fft_lines){x, count, plan->inputs, plan->x_is_complex ? COMPLEX_ELEMENTS : real_form});
    if (plan->kind == REAL_INVERSE)
        unfold_spectrum(plan, values);
    values = transform_points(self, values, spare);
    if (plan->kind != REAL_INVERSE)
        finish_spectrum(plan, values);
    tile y = tile_at((char *)call->outputs[0]->data + offsets[0], run->stride[0], plan->y_stride);
    store_lines(
        values, NUMBER_LANES,
        (fft_lines){y, count, plan->outputs, plan->kind == REAL_INVERSE ? real_form : COMPLEX_ELEMENTS});
}

#endif

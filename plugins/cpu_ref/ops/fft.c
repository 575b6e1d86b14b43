/* fft, ifft, rfft and irfft, each as a whole complex transform in double:
 *
 *     y[k] = scale * sum over j < n of x[j] exp(-2 pi i j k / n), with +2 pi i for an inverse
 *
 * rfft keeps y[0] to y[n / 2], and irfft first completes x by its symmetry. A power of two takes radix-2
 * Cooley-Tukey steps. Any other length becomes a convolution whose length is a power of two, by Bluestein's
 * identity:
 *
 *     j k = (j^2 + k^2 - (k - j)^2) / 2 */
#include "../engine/ref.h"

typedef struct complex_double {
    double re, im;
} complex_double;

static complex_double times(complex_double a, complex_double b) {
    return (complex_double){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static complex_double conjugate(complex_double a) {
    return (complex_double){a.re, -a.im};
}

/* exp(-2 pi i k / n). Whole quarter turns are taken out first, so that the angle is small. */
static complex_double root_of_unity(int64_t k, int64_t n) {
    static const complex_double quarter_turns[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    int64_t quarters = (8 * k + n) / (2 * n);
    double angle = M_PI_2 * (double)(4 * k - quarters * n) / (double)n;
    return times(quarter_turns[quarters % 4], (complex_double){cos(angle), -sin(angle)});
}

typedef struct transform {
    int64_t n, size;          /* The size is a power of two: n itself, or enough for the convolution. */
    complex_double *twiddles; /* Entry half + k is exp(-2 pi i k / (2 half)), for each power of two `half`. */
    complex_double *values;
    complex_double *chirp,
        *filter; /* For the convolution: exp(-pi i j^2 / n), and the spectrum of its conjugate. */
} transform;

static void radix_2_fft(const transform *plan, complex_double *values) {
    /* The bit-reversal permutation. */
    for (int64_t i = 1, reversed = 0; i < plan->size; i++) {
        int64_t bit = plan->size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            complex_double swapped = values[i];
            values[i] = values[reversed];
            values[reversed] = swapped;
        }
    }

    /* The butterflies. */
    for (int64_t half = 1; half < plan->size; half *= 2)
        for (complex_double *pair = values; pair < values + plan->size; pair += 2 * half)
            for (int64_t k = 0; k < half; k++) {
                complex_double even = pair[k];
                complex_double odd = times(pair[half + k], plan->twiddles[half + k]);
                pair[k] = (complex_double){even.re + odd.re, even.im + odd.im};
                pair[half + k] = (complex_double){even.re - odd.re, even.im - odd.im};
            }
}

static int64_t size_for(int64_t n) {
    int64_t size = 1;
    while (size < n)
        size *= 2;
    return size == n ? n : 2 * size;
}

/* Lays out the workspace, and fills the tables. */
static transform start_transform(const tn_call *call) {
    transform plan = {.n = call->params[TN_FFT_LENGTH].i, .twiddles = call->workspace};
    plan.size = size_for(plan.n);
    plan.values = plan.twiddles + plan.size;

    for (int64_t i = plan.size - 1; i > 0; i--)
        plan.twiddles[i] =
            i < plan.size / 2 ? plan.twiddles[2 * i] : root_of_unity(i - plan.size / 2, plan.size);
    if (plan.size == plan.n)
        return plan;

    /* `square` is j^2 mod 2 n. */
    plan.filter = plan.values + plan.size;
    plan.chirp = plan.filter + plan.size;
    memset(plan.filter, 0, (size_t)plan.size * sizeof(complex_double));
    for (int64_t j = 0, square = 0; j < plan.n; j++) {
        plan.chirp[j] = root_of_unity(square, 2 * plan.n);
        plan.filter[j] = plan.filter[(plan.size - j) % plan.size] = conjugate(plan.chirp[j]);
        square = (square + 2 * j + 1) % (2 * plan.n);
    }
    radix_2_fft(&plan, plan.filter);
    return plan;
}

/* The forward transform of `plan->values`, in place. */
static void transform_values(const transform *plan) {
    complex_double *values = plan->values;
    if (plan->size == plan->n) {
        radix_2_fft(plan, values);
        return;
    }

    /* y = chirp * ifft(fft(chirp * x) * filter), where ifft(z) = conj(fft(conj(z))) / size. */
    for (int64_t j = 0; j < plan->size; j++)
        values[j] = j < plan->n ? times(values[j], plan->chirp[j]) : (complex_double){0};
    radix_2_fft(plan, values);

    complex_double share = {1 / (double)plan->size, 0};
    for (int64_t k = 0; k < plan->size; k++)
        values[k] = conjugate(times(values[k], times(plan->filter[k], share)));
    radix_2_fft(plan, values);

    for (int64_t k = 0; k < plan->n; k++)
        values[k] = times(conjugate(values[k]), plan->chirp[k]);
}

/* Zero past the line's end. */
static complex_double load_element(const tn_tensor *x, int32_t axis, int64_t line, int64_t i) {
    if (i >= x->shape[axis])
        return (complex_double){0};
    const char *address = line_element(x, axis, line, i);
    return (complex_double){load_part(address, x->dtype, 0),
                            tn_dtype_is_complex(x->dtype) ? load_part(address, x->dtype, 1) : 0};
}

/* For irfft: a real signal's spectrum has x[i] = conj(x[n - i]). */
static complex_double load_mirrored(const tn_tensor *x, int32_t axis, int64_t line, int64_t i, int64_t n) {
    if (2 * i > n)
        return conjugate(load_element(x, axis, line, n - i));
    complex_double value = load_element(x, axis, line, i);
    if (i == 0 || 2 * i == n)
        value.im = 0;
    return value;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    int64_t n = call->params[TN_FFT_LENGTH].i;
    int64_t size = size_for(n);
    prepared->workspace_size = (uint64_t)(size == n ? 2 * size : 3 * size + n) * sizeof(complex_double);
    return TN_OK;
}

/* The kernel's data says whether the transform is an inverse, which is conj(fft(conj(x))). */
static tn_status run(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const bool *is_inverse = call->kernel_data;
    int32_t axis = (int32_t)call->params[TN_FFT_AXIS].i;
    double scale = call->params[TN_FFT_SCALE].f;
    transform plan = start_transform(call);

    for (int64_t line = 0, lines = tn_tensor_count(y) / y->shape[axis]; line < lines; line++) {
        for (int64_t i = 0; i < plan.n; i++) {
            complex_double value = tn_dtype_is_complex(y->dtype) ? load_element(x, axis, line, i)
                                                                 : load_mirrored(x, axis, line, i, plan.n);
            plan.values[i] = *is_inverse ? conjugate(value) : value;
        }

        transform_values(&plan);

        for (int64_t i = 0; i < y->shape[axis]; i++) {
            complex_double value = *is_inverse ? conjugate(plan.values[i]) : plan.values[i];
            char *address = line_element(y, axis, line, i);
            store_part(address, y->dtype, 0, scale * value.re);
            if (tn_dtype_is_complex(y->dtype))
                store_part(address, y->dtype, 1, scale * value.im);
        }
    }
    return TN_OK;
}

#define TRANSFORM(is_inverse)                                                                                \
    .prepare = prepare, .run = run, .data = &(const bool) {                                                  \
        is_inverse                                                                                           \
    }
REF_KERNEL(fft, .dtypes = TN_DTYPES(TN_F32, TN_F64, TN_COMPLEXES), TRANSFORM(false));
REF_KERNEL(ifft, .dtypes = TN_DTYPES(TN_F32, TN_F64, TN_COMPLEXES), TRANSFORM(true));
REF_KERNEL(rfft, .dtypes = TN_DTYPES(TN_F32, TN_F64), TRANSFORM(false));
REF_KERNEL(irfft, .dtypes = TN_DTYPES(TN_COMPLEXES), TRANSFORM(true));

/* fft, ifft, rfft and irfft, each as a whole complex transform in double. A power of two takes radix-2 steps.
 * Any other length becomes a convolution of such a length, by Bluestein's identity jk = (j^2 + k^2 - (k -
 * j)^2) / 2. */
#include "../engine/ref.h"

typedef struct number {
    double re, im;
} number;

static number times(number a, number b) {
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static number conjugate(number a) {
    return (number){a.re, -a.im};
}

/* exp(-2 pi i k / n). Whole quarter turns are taken out first, so that the angle is small. */
static number root_of_unity(int64_t k, int64_t n) {
    static const number quarter_turns[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    int64_t quarters = (8 * k + n) / (2 * n);
    double angle = M_PI_2 * (double)(4 * k - quarters * n) / (double)n;
    return times(quarter_turns[quarters % 4], (number){cos(angle), -sin(angle)});
}

typedef struct transform {
    int64_t n, size; /* The size is a power of two: n itself, or enough for the convolution. */
    number *roots, *values;
    number *chirp, *filter; /* For the convolution: exp(-pi i j^2 / n), and the spectrum of its conjugate. */
} transform;

static void transform_power_of_two(const transform *plan, number *values) {
    for (int64_t i = 1, reversed = 0; i < plan->size; i++) {
        int64_t bit = plan->size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            number kept = values[i];
            values[i] = values[reversed];
            values[reversed] = kept;
        }
    }
    for (int64_t half = 1; half < plan->size; half *= 2)
        for (number *pair = values; pair < values + plan->size; pair += 2 * half)
            for (int64_t k = 0; k < half; k++) {
                number even = pair[k], odd = times(pair[half + k], plan->roots[half + k]);
                pair[k] = (number){even.re + odd.re, even.im + odd.im};
                pair[half + k] = (number){even.re - odd.re, even.im - odd.im};
            }
}

static int64_t size_for(int64_t n) {
    int64_t size = 1;
    while (size < n)
        size *= 2;
    return size == n ? n : 2 * size;
}

/* Entry half + k of the roots is that of k in 2 half. */
static transform start_transform(const tn_call *call) {
    transform plan = {.n = call->params[TN_FFT_LENGTH].i, .roots = call->workspace};
    plan.size = size_for(plan.n);
    plan.values = plan.roots + plan.size;
    for (int64_t i = plan.size - 1; i > 0; i--)
        plan.roots[i] = i < plan.size / 2 ? plan.roots[2 * i] : root_of_unity(i - plan.size / 2, plan.size);
    if (plan.size == plan.n)
        return plan;
    plan.filter = plan.values + plan.size;
    plan.chirp = plan.filter + plan.size;
    memset(plan.filter, 0, (size_t)plan.size * sizeof(number));
    for (int64_t j = 0, square = 0; j < plan.n; j++) {
        plan.chirp[j] = root_of_unity(square, 2 * plan.n);
        plan.filter[j] = plan.filter[(plan.size - j) % plan.size] = conjugate(plan.chirp[j]);
        square = (square + 2 * j + 1) % (2 * plan.n);
    }
    transform_power_of_two(&plan, plan.filter);
    return plan;
}

/* An inverse transform is the conjugate of the conjugate's. */
static void transform_values(const transform *plan) {
    number *values = plan->values;
    if (plan->size == plan->n) {
        transform_power_of_two(plan, values);
        return;
    }
    for (int64_t j = 0; j < plan->size; j++)
        values[j] = j < plan->n ? times(values[j], plan->chirp[j]) : (number){0};
    transform_power_of_two(plan, values);
    number share = {1 / (double)plan->size, 0};
    for (int64_t k = 0; k < plan->size; k++)
        values[k] = conjugate(times(values[k], times(plan->filter[k], share)));
    transform_power_of_two(plan, values);
    for (int64_t k = 0; k < plan->n; k++)
        values[k] = times(conjugate(values[k]), plan->chirp[k]);
}

/* Zero past the line's end. */
static number load_element(const tn_tensor *x, int32_t axis, int64_t line, int64_t i) {
    if (i >= x->shape[axis])
        return (number){0};
    const char *address = line_element(x, axis, line, i);
    return (number){load_part(address, x->dtype, 0),
                    tn_dtype_is_complex(x->dtype) ? load_part(address, x->dtype, 1) : 0};
}

/* A real signal's spectrum is its own mirror image, conjugated. */
static number load_mirrored(const tn_tensor *x, int32_t axis, int64_t line, int64_t i, int64_t n) {
    if (2 * i > n)
        return conjugate(load_element(x, axis, line, n - i));
    number value = load_element(x, axis, line, i);
    if (i == 0 || 2 * i == n)
        value.im = 0;
    return value;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    int64_t n = call->params[TN_FFT_LENGTH].i, size = size_for(n);
    prepared->workspace_size = (uint64_t)(size == n ? 2 * size : 3 * size + n) * sizeof(number);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    const bool *is_inverse = call->kernel_data;
    int32_t axis = (int32_t)call->params[TN_FFT_AXIS].i;
    double scale = call->params[TN_FFT_SCALE].f;
    transform plan = start_transform(call);
    for (int64_t line = 0, lines = tn_tensor_count(y) / y->shape[axis]; line < lines; line++) {
        for (int64_t i = 0; i < plan.n; i++) {
            number value = tn_dtype_is_complex(y->dtype) ? load_element(x, axis, line, i)
                                                         : load_mirrored(x, axis, line, i, plan.n);
            plan.values[i] = *is_inverse ? conjugate(value) : value;
        }
        transform_values(&plan);
        for (int64_t i = 0; i < y->shape[axis]; i++) {
            number value = *is_inverse ? conjugate(plan.values[i]) : plan.values[i];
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

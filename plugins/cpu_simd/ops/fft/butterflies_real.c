/* The passes of a transform, by decimation in time. They go depth first, so that most work on what is in the
 * nearest cache. */
#include "lanes.h"

ALWAYS_INLINE vcomplex plus(vcomplex a, vcomplex b) {
    return (vcomplex){a.re + b.re, a.im + b.im};
}

ALWAYS_INLINE vcomplex minus(vcomplex a, vcomplex b) {
    return (vcomplex){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE vcomplex times_minus_i(vcomplex a) {
    return (vcomplex){a.im, -a.re};
}

ALWAYS_INLINE vcomplex plus_scaled(vcomplex sum, vcomplex a, real factor) {
    return (vcomplex){madd(a.re, SPLAT(vreal, factor), sum.re), madd(a.im, SPLAT(vreal, factor), sum.im)};
}

typedef enum twiddle_source { NO_TWIDDLES, SAME_IN_ALL_LANES, ONE_FOR_EACH_LANE } twiddle_source;

/* A butterfly's inputs and outputs. There is no twiddle for the first input. */
typedef struct wings {
    const vcomplex *in;
    vcomplex *out;
    int64_t in_stride, out_stride;
    twiddle_source source;
    const scomplex *twiddles;
    const vcomplex *lane_twiddles;
} wings;

ALWAYS_INLINE vcomplex take(wings at, int64_t i) {
    vcomplex value = at.in[i * at.in_stride];
    if (at.source == NO_TWIDDLES || i == 0)
        return value;
    return lanes_product(value, at.source == SAME_IN_ALL_LANES ? in_all_lanes(at.twiddles[i - 1])
                                                               : at.lane_twiddles[i - 1]);
}

ALWAYS_INLINE void put_pair(wings at, int64_t i, int64_t other, vcomplex a, vcomplex b) {
    at.out[i * at.out_stride] = plus(a, b);
    at.out[other * at.out_stride] = minus(a, b);
}

/* Of the inputs `first`, `first` + `step` and so on. */
ALWAYS_INLINE void four_points(wings at, int64_t first, int64_t step, vcomplex result[4]) {
    vcomplex a = take(at, first), c = take(at, first + 2 * step), even_sum = plus(a, c),
             even_difference = minus(a, c);
    vcomplex b = take(at, first + step), d = take(at, first + 3 * step), odd_sum = plus(b, d),
             turned = times_minus_i(minus(b, d));
    result[0] = plus(even_sum, odd_sum);
    result[1] = plus(even_difference, turned);
    result[2] = minus(even_sum, odd_sum);
    result[3] = minus(even_difference, turned);
}

ALWAYS_INLINE void eight_points(wings at) {
    const real half_root = (real)M_SQRT1_2;
    vcomplex even[4], odd[4];
    four_points(at, 1, 2, odd);
    four_points(at, 0, 2, even);
    put_pair(at, 0, 4, even[0], odd[0]);
    put_pair(at, 2, 6, even[2], times_minus_i(odd[2]));
    const vcomplex turned[] = {plus(odd[1], times_minus_i(odd[1])), minus(times_minus_i(odd[3]), odd[3])};
    UNROLLED for (int64_t i = 1; i < 4; i += 2) {
        at.out[i * at.out_stride] = plus_scaled(even[i], turned[i / 2], half_root);
        at.out[(i + 4) * at.out_stride] = plus_scaled(even[i], turned[i / 2], -half_root);
    }
}

/* Inputs j and radix - j meet the same cosine and opposite sines. */
ALWAYS_INLINE void odd_points(wings at, int64_t radix, const scomplex *roots) {
    vcomplex sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1], first = take(at, 0),
                                                                              total = first;
    _Pragma("GCC unroll 2") for (int64_t j = 1; j <= radix / 2; j++) {
        vcomplex a = take(at, j), b = take(at, radix - j);
        sums[j] = plus(a, b);
        differences[j] = minus(a, b);
        total = plus(total, sums[j]);
    }
    at.out[0] = total;
    _Pragma("GCC unroll 2") for (int64_t k = 1; k <= radix / 2; k++) {
        vcomplex even = first, odd = {0};
        int64_t angle = 0;
        _Pragma("GCC unroll 2") for (int64_t j = 1; j <= radix / 2; j++) {
            angle += angle + k < radix ? k : k - radix;
            even = plus_scaled(even, sums[j], roots[angle].re);
            odd = plus_scaled(odd, differences[j], roots[angle].im);
        }
        put_pair(at, radix - k, k, even, times_minus_i(odd));
    }
}

/* `known` is the radix as a constant, or 0 for any odd one. */
ALWAYS_INLINE void butterfly(int64_t known, wings at, int64_t radix, const scomplex *roots) {
    if (known == 2) {
        put_pair(at, 0, 1, take(at, 0), take(at, 1));
    } else if (known == 4) {
        vcomplex result[4];
        four_points(at, 0, 1, result);
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            at.out[i * at.out_stride] = result[i];
        }
    } else if (known == 8) {
        eight_points(at);
    } else {
        odd_points(at, known ? known : radix, roots);
    }
}

/* The first pass of `count` neighbouring transforms, whose signals start `step` apart. */
typedef struct first_pass {
    const vcomplex *signal;
    int64_t count, step;
} first_pass;

/* What stays the same through a transform's passes. */
typedef struct transform_setup {
    const fft_plan *plan;
    const fft_pass *passes;
    const vcomplex *lane_twiddles;
} transform_setup;

ALWAYS_INLINE void run_first_pass(int64_t known, twiddle_source source, const transform_setup *setup,
                                  vcomplex *values, const first_pass *first) {
    const scomplex *roots = table_at(setup->plan, setup->passes->roots);
    const int64_t radix = known ? known : setup->passes->radix;
    for (int64_t i = 0; i < first->count; i++)
        butterfly(known,
                  (wings){.in = first->signal + i * first->step,
                          .out = values + i * radix,
                          .in_stride = first->count * first->step,
                          .out_stride = 1,
                          .source = source,
                          .lane_twiddles = setup->lane_twiddles},
                  radix, roots);
}

/* The passes before this one have span - 1 twiddles in all. */
ALWAYS_INLINE void run_later_pass(int64_t known, twiddle_source source, const transform_setup *setup,
                                  const fft_pass *pass, vcomplex *values) {
    const scomplex *roots = table_at(setup->plan, pass->roots),
                   *twiddles = table_at(setup->plan, pass->twiddles);
    const vcomplex *lane_twiddles = setup->lane_twiddles;
    const int64_t radix = known ? known : pass->radix, span = pass->span;
    for (int64_t k = 0; k < span; k++) {
        wings at = {
            .in = values + k, .out = values + k, .in_stride = span, .out_stride = span, .source = source};
        if (source == SAME_IN_ALL_LANES)
            at.twiddles = twiddles + k * (radix - 1);
        else
            at.lane_twiddles = lane_twiddles + span - 1 + k * (radix - 1);
        butterfly(known, at, radix, roots);
    }
}

ALWAYS_INLINE void run_pass(int64_t known, const transform_setup *setup, const fft_pass *pass,
                            vcomplex *values, const first_pass *first) {
    if (first && setup->lane_twiddles)
        run_first_pass(known, ONE_FOR_EACH_LANE, setup, values, first);
    else if (first)
        run_first_pass(known, NO_TWIDDLES, setup, values, first);
    else if (setup->lane_twiddles)
        run_later_pass(known, ONE_FOR_EACH_LANE, setup, pass, values);
    else
        run_later_pass(known, SAME_IN_ALL_LANES, setup, pass, values);
}

#define DEFINE_PASS(known)                                                                                   \
    static void pass_of_##known(const transform_setup *setup, const fft_pass *pass, vcomplex *values,        \
                                const first_pass *first) {                                                   \
        run_pass(known, setup, pass, values, first);                                                         \
    }
DEFINE_PASS(0)
DEFINE_PASS(2)
DEFINE_PASS(3)
DEFINE_PASS(4)
DEFINE_PASS(5)
DEFINE_PASS(8)

static void any_pass(const transform_setup *setup, const fft_pass *pass, vcomplex *values,
                     const first_pass *first) {
    static void (*const by_radix[LARGEST_RADIX + 1])(const transform_setup *, const fft_pass *, vcomplex *,
                                                     const first_pass *) = {
        [2] = pass_of_2, [3] = pass_of_3, [4] = pass_of_4, [5] = pass_of_5, [8] = pass_of_8};
    (by_radix[pass->radix] ? by_radix[pass->radix] : pass_of_0)(setup, pass, values, first);
}

/* All passes up to `last`, on every `step`-th point of the signal. */
static void transform_part(const transform_setup *setup, int last, vcomplex *spectrum, const vcomplex *signal,
                           int64_t step) {
    const fft_pass *pass = &setup->passes[last];
    if (last == 1)
        any_pass(setup, setup->passes, spectrum,
                 &(first_pass){.signal = signal, .count = pass->radix, .step = step});
    for (int64_t i = 0; last > 1 && i < pass->radix; i++)
        transform_part(setup, last - 1, spectrum + i * pass->span, signal + i * step, step * pass->radix);
    any_pass(setup, pass, spectrum, NULL);
}

void transform_lanes(const fft_plan *plan, const fft_passes *passes, const vcomplex *lane_twiddles,
                     vcomplex *spectrum, const vcomplex *signal) {
    const transform_setup setup = {.plan = plan, .passes = passes->passes, .lane_twiddles = lane_twiddles};
    if (passes->count == 0)
        spectrum[0] = signal[0];
    else if (passes->count == 1)
        any_pass(&setup, passes->passes, spectrum, &(first_pass){.signal = signal, .count = 1, .step = 1});
    else
        transform_part(&setup, passes->count - 1, spectrum, signal, 1);
}

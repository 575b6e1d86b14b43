/* The butterflies and passes of a mixed-radix FFT, by decimation in time, with a transform in each lane. A
 * pass joins `radix` transforms Y_j of `span` points. With w_n = exp(-2 pi i / n):
 *
 *     X[k + m span] = sum over j of w_radix^(j m) (w_(radix span)^(j k) Y_j[k])
 *
 * The second factor is the twiddle. The passes recurse depth first, so that most of them work in the nearest
 * cache. */
#include "lanes.h"

ALWAYS_INLINE vcomplex cadd(vcomplex a, vcomplex b) {
    return (vcomplex){a.re + b.re, a.im + b.im};
}

ALWAYS_INLINE vcomplex csub(vcomplex a, vcomplex b) {
    return (vcomplex){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE vcomplex times_minus_i(vcomplex a) {
    return (vcomplex){a.im, -a.re};
}

ALWAYS_INLINE vcomplex add_scaled(vcomplex sum, vcomplex a, real factor) {
    return (vcomplex){madd(a.re, SPLAT(vreal, factor), sum.re), madd(a.im, SPLAT(vreal, factor), sum.im)};
}

typedef enum twiddle_source { NO_TWIDDLES, SAME_IN_ALL_LANES, ONE_FOR_EACH_LANE } twiddle_source;

/* A butterfly's inputs, outputs and twiddles. Input 0 has no twiddle, so input i has twiddle i - 1. */
typedef struct butterfly_io {
    const vcomplex *in;
    vcomplex *out;
    int64_t in_stride, out_stride;
    twiddle_source source;
    const scomplex *twiddles;
    const vcomplex *lane_twiddles;
} butterfly_io;

ALWAYS_INLINE vcomplex load_twiddled(butterfly_io io, int64_t i) {
    vcomplex value = io.in[i * io.in_stride];
    if (io.source == NO_TWIDDLES || i == 0)
        return value;

    if (io.source == SAME_IN_ALL_LANES)
        return vcomplex_mul(value, vcomplex_splat(io.twiddles[i - 1]));
    return vcomplex_mul(value, io.lane_twiddles[i - 1]);
}

ALWAYS_INLINE void store_sum_and_difference(butterfly_io io, int64_t i, int64_t other, vcomplex a,
                                            vcomplex b) {
    io.out[i * io.out_stride] = cadd(a, b);
    io.out[other * io.out_stride] = csub(a, b);
}

/* The DFT of the four inputs `first`, `first` + `step`, ... */
ALWAYS_INLINE void radix_4(butterfly_io io, int64_t first, int64_t step, vcomplex result[4]) {
    vcomplex a = load_twiddled(io, first);
    vcomplex c = load_twiddled(io, first + 2 * step);
    vcomplex even_sum = cadd(a, c);
    vcomplex even_difference = csub(a, c);

    vcomplex b = load_twiddled(io, first + step);
    vcomplex d = load_twiddled(io, first + 3 * step);
    vcomplex odd_sum = cadd(b, d);
    vcomplex rotated = times_minus_i(csub(b, d));

    result[0] = cadd(even_sum, odd_sum);
    result[1] = cadd(even_difference, rotated);
    result[2] = csub(even_sum, odd_sum);
    result[3] = csub(even_difference, rotated);
}

/* Two radix-4 butterflies, joined by the eighth roots of unity. */
ALWAYS_INLINE void radix_8(butterfly_io io) {
    const real sqrt_half = (real)M_SQRT1_2;
    vcomplex even[4], odd[4];
    radix_4(io, 1, 2, odd);
    radix_4(io, 0, 2, even);

    store_sum_and_difference(io, 0, 4, even[0], odd[0]);
    store_sum_and_difference(io, 2, 6, even[2], times_minus_i(odd[2]));

    /* w_8 = (1 - i) sqrt(1/2), and w_8^3 = (-1 - i) sqrt(1/2). */
    const vcomplex rotated[] = {cadd(odd[1], times_minus_i(odd[1])), csub(times_minus_i(odd[3]), odd[3])};
    UNROLLED for (int64_t i = 1; i < 4; i += 2) {
        io.out[i * io.out_stride] = add_scaled(even[i], rotated[i / 2], sqrt_half);
        io.out[(i + 4) * io.out_stride] = add_scaled(even[i], rotated[i / 2], -sqrt_half);
    }
}

/* The DFT of any odd radix. Inputs j and radix - j have the same cosine and opposite sines, so the cosines
 * multiply their sum, and the sines their difference. */
ALWAYS_INLINE void radix_odd(butterfly_io io, int64_t radix, const scomplex *roots) {
    vcomplex sums[MAX_RADIX / 2 + 1], differences[MAX_RADIX / 2 + 1];
    vcomplex first = load_twiddled(io, 0);
    vcomplex dc = first;
    _Pragma("GCC unroll 2") for (int64_t j = 1; j <= radix / 2; j++) {
        vcomplex a = load_twiddled(io, j);
        vcomplex b = load_twiddled(io, radix - j);
        sums[j] = cadd(a, b);
        differences[j] = csub(a, b);
        dc = cadd(dc, sums[j]);
    }
    io.out[0] = dc;

    _Pragma("GCC unroll 2") for (int64_t k = 1; k <= radix / 2; k++) {
        vcomplex even = first, odd = {0};
        int64_t angle = 0;
        _Pragma("GCC unroll 2") for (int64_t j = 1; j <= radix / 2; j++) {
            angle += angle + k < radix ? k : k - radix; /* j k mod radix. */
            even = add_scaled(even, sums[j], roots[angle].re);
            odd = add_scaled(odd, differences[j], roots[angle].im);
        }
        store_sum_and_difference(io, radix - k, k, even, times_minus_i(odd));
    }
}

/* `fixed_radix` is the radix as a compile-time constant, or 0 for an odd radix that is known only at run
 * time. */
ALWAYS_INLINE void butterfly(int64_t fixed_radix, butterfly_io io, int64_t radix, const scomplex *roots) {
    if (fixed_radix == 2) {
        store_sum_and_difference(io, 0, 1, load_twiddled(io, 0), load_twiddled(io, 1));
    } else if (fixed_radix == 4) {
        vcomplex result[4];
        radix_4(io, 0, 1, result);
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            io.out[i * io.out_stride] = result[i];
        }
    } else if (fixed_radix == 8) {
        radix_8(io);
    } else {
        radix_odd(io, fixed_radix ? fixed_radix : radix, roots);
    }
}

/* The input of the first pass, for `count` sibling transforms whose signals start `step` apart. Reading them
 * with strides takes the place of a digit-reversal permutation. */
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

ALWAYS_INLINE void run_first_pass(int64_t fixed_radix, twiddle_source source, const transform_setup *setup,
                                  vcomplex *values, const first_pass *first) {
    const scomplex *roots = table_at(setup->plan, setup->passes->roots);
    const int64_t radix = fixed_radix ? fixed_radix : setup->passes->radix;
    for (int64_t i = 0; i < first->count; i++)
        butterfly(fixed_radix,
                  (butterfly_io){.in = first->signal + i * first->step,
                                 .out = values + i * radix,
                                 .in_stride = first->count * first->step,
                                 .out_stride = 1,
                                 .source = source,
                                 .lane_twiddles = setup->lane_twiddles},
                  radix, roots);
}

/* A pass in place. Its lane twiddles start at span - 1, which is how many the earlier passes have in all. */
ALWAYS_INLINE void run_later_pass(int64_t fixed_radix, twiddle_source source, const transform_setup *setup,
                                  const fft_pass *pass, vcomplex *values) {
    const scomplex *roots = table_at(setup->plan, pass->roots),
                   *twiddles = table_at(setup->plan, pass->twiddles);
    const vcomplex *lane_twiddles = setup->lane_twiddles;
    const int64_t radix = fixed_radix ? fixed_radix : pass->radix;
    const int64_t span = pass->span;

    for (int64_t k = 0; k < span; k++) {
        butterfly_io io = {
            .in = values + k, .out = values + k, .in_stride = span, .out_stride = span, .source = source};
        if (source == SAME_IN_ALL_LANES)
            io.twiddles = twiddles + k * (radix - 1);
        else
            io.lane_twiddles = lane_twiddles + span - 1 + k * (radix - 1);
        butterfly(fixed_radix, io, radix, roots);
    }
}

ALWAYS_INLINE void run_pass(int64_t fixed_radix, const transform_setup *setup, const fft_pass *pass,
                            vcomplex *values, const first_pass *first) {
    if (first && setup->lane_twiddles)
        run_first_pass(fixed_radix, ONE_FOR_EACH_LANE, setup, values, first);
    else if (first)
        run_first_pass(fixed_radix, NO_TWIDDLES, setup, values, first);
    else if (setup->lane_twiddles)
        run_later_pass(fixed_radix, ONE_FOR_EACH_LANE, setup, pass, values);
    else
        run_later_pass(fixed_radix, SAME_IN_ALL_LANES, setup, pass, values);
}

#define DEFINE_PASS(fixed_radix)                                                                             \
    static void pass_of_##fixed_radix(const transform_setup *setup, const fft_pass *pass, vcomplex *values,  \
                                      const first_pass *first) {                                             \
        run_pass(fixed_radix, setup, pass, values, first);                                                   \
    }
DEFINE_PASS(0)
DEFINE_PASS(2)
DEFINE_PASS(3)
DEFINE_PASS(4)
DEFINE_PASS(5)
DEFINE_PASS(8)

typedef void (*pass_fn)(const transform_setup *setup, const fft_pass *pass, vcomplex *values,
                        const first_pass *first);

/* `first` is NULL for every pass but the first. */
static void dispatch_pass(const transform_setup *setup, const fft_pass *pass, vcomplex *values,
                          const first_pass *first) {
    static const pass_fn by_radix[MAX_RADIX + 1] = {
        [2] = pass_of_2, [3] = pass_of_3, [4] = pass_of_4, [5] = pass_of_5, [8] = pass_of_8};
    pass_fn run = by_radix[pass->radix] ? by_radix[pass->radix] : pass_of_0;
    run(setup, pass, values, first);
}

/* Runs passes 0 to `last`, on every `step`-th point of the signal. */
static void transform_recursively(const transform_setup *setup, int last, vcomplex *spectrum,
                                  const vcomplex *signal, int64_t step) {
    const fft_pass *pass = &setup->passes[last];

    /* Transform the `radix` subsequences, and then join them. */
    if (last == 1)
        dispatch_pass(setup, setup->passes, spectrum,
                      &(first_pass){.signal = signal, .count = pass->radix, .step = step});
    for (int64_t i = 0; last > 1 && i < pass->radix; i++)
        transform_recursively(setup, last - 1, spectrum + i * pass->span, signal + i * step,
                              step * pass->radix);
    dispatch_pass(setup, pass, spectrum, NULL);
}

void transform_lanes(const fft_plan *plan, const fft_passes *passes, const vcomplex *lane_twiddles,
                     vcomplex *spectrum, const vcomplex *signal) {
    const transform_setup setup = {.plan = plan, .passes = passes->passes, .lane_twiddles = lane_twiddles};
    if (passes->count == 0)
        spectrum[0] = signal[0];
    else if (passes->count == 1)
        dispatch_pass(&setup, passes->passes, spectrum,
                      &(first_pass){.signal = signal, .count = 1, .step = 1});
    else
        transform_recursively(&setup, passes->count - 1, spectrum, signal, 1);
}

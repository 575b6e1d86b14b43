/* sin, cos, atan2, the roundings and the rarer activations on vectors, and the row kernels for them and for
 * the activations of real_math.h. */
#include "../../engine/real_math.h"
#include "activations.h"

/* Up to this argument, range reduction with pi / 2 in three parts is accurate enough, even next to a zero of
 * the function. */
#define MAX_REDUCIBLE BY_PRECISION(0x1p20F, 0x1p40)

/* Recomputes the `chosen` lanes of `result` with libm. */
static __attribute__((noinline)) vreal libm_fallback(vreal x, vreal result, vmask chosen, bool is_cosine) {
    for (int i = 0; i < LANES; i++)
        if (chosen[i])
            result[i] = is_cosine ? BY_PRECISION(cosf, cos)(x[i]) : BY_PRECISION(sinf, sin)(x[i]);
    return result;
}

/* The Taylor series of sin r and cos r, for |r| up to a little past pi / 4. z is r^2. */
ALWAYS_INLINE vreal sin_polynomial(vreal r, vreal z) {
#if REAL_BITS == 32
    vreal series = HORNER(madd, z, 1 / 362880.0F, -1 / 5040.0F, 1 / 120.0F, -1 / 6.0F);
#else
    vreal series = HORNER(madd, z, 1 / 355687428096000.0, -1 / 1307674368000.0, 1 / 6227020800.0,
                          -1 / 39916800.0, 1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0);
#endif
    return madd(r * z, series, r);
}

ALWAYS_INLINE vreal cos_polynomial(vreal z) {
#if REAL_BITS == 32
    return HORNER(madd, z, -1 / 3628800.0F, 1 / 40320.0F, -1 / 720.0F, 1 / 24.0F, -0.5F, 1);
#else
    return HORNER(madd, z, 1 / 20922789888000.0, -1 / 87178291200.0, 1 / 479001600.0, -1 / 3628800.0,
                  1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1);
#endif
}

/* With |x| = n pi / 2 + r, sin |x| is sin r, cos r, -sin r or -cos r for n mod 4 = 0, 1, 2 or 3. A cosine is
 * the sine of the next quadrant. */
ALWAYS_INLINE vreal sin_or_cos(vreal x, bool is_cosine) {
    /* Cody-Waite range reduction, with pi / 2 in three parts. */
    vreal a = vabs(x);
    vreal rounded = madd(a, vsplat(M_2_PI), vsplat(ROUND_MAGIC));
    vreal n = rounded - ROUND_MAGIC;
    vreal r = madd(n, vsplat(BY_PRECISION(-0x1.921fb6p0, -0x1.921fb54442d18p0)), a);
    r = madd(n, vsplat(BY_PRECISION(0x1.777a5cp-25, -0x1.1a62633145c07p-54)), r);
    r = madd(n, vsplat(BY_PRECISION(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110)), r);

    /* Bit 0 of the quadrant chooses the polynomial, and bit 1 the sign. */
    vbits quadrant = (vbits)rounded + (is_cosine ? 1U : 0U);
    vreal z = r * r;
    vreal value = SELECT((quadrant & 1) == 0, sin_polynomial(r, z), cos_polynomial(z));
    vbits sign = sign_bit((vreal)(quadrant << (REAL_BITS - 2)));
    vreal result = xor_sign(value, is_cosine ? sign : sign ^ sign_bit(x));

    /* The reduction needs FMA. Without it, only arguments that need no reduction stay here. */
    vmask needs_libm = a > IF_AVX2(MAX_REDUCIBLE, (real)M_PI_4 / 2);
    if (__builtin_expect(any_bit((vu8)needs_libm), 0))
        return libm_fallback(x, result, needs_libm, is_cosine);
    return result;
}

/* The Taylor series of atan t, for |t| up to tan(pi / 8). */
ALWAYS_INLINE vreal atan_polynomial(vreal t) {
    vreal z = t * t;
    vreal acc = vsplat(0);
    UNROLLED for (int term = BY_PRECISION(9, 20); term > 0; term--) {
        acc = madd(acc, z, vsplat((term % 2 ? -1.0 : 1.0) / (2 * term + 1)));
    }
    return madd(acc * z, t, t);
}

/* atan(rise / run), for 0 <= rise <= run. Above tan(pi / 8), it uses
 *
 *     atan(rise / run) = pi / 4 + atan((rise - run) / (rise + run)) */
ALWAYS_INLINE vreal atan2_first_octant(vreal rise, vreal run) {
    vmask is_diagonal = rise == INFINITY;

    /* Scale both, so that their sum is finite and subnormals keep enough digits in a product. */
    vreal scale = SELECT(run > 1, vsplat(0.5), vsplat(0x1p30));
    rise = SELECT(is_diagonal, vsplat(1), rise * scale);
    run = SELECT(is_diagonal | (run == 0), vsplat(1), run * scale);

    vmask is_steep = rise * vsplat(M_SQRT2 + 1) > run;
    vreal slope = SELECT(is_steep, rise - run, rise) / SELECT(is_steep, rise + run, run);
    return only_where(is_steep, vsplat(M_PI_4)) + atan_polynomial(slope);
}

/* Reduces to the first octant, and then reflects the angle back. */
ALWAYS_INLINE vreal vatan2(vreal y, vreal x) {
    vreal height = vabs(y);
    vreal width = vabs(x);
    vreal result = atan2_first_octant(vmin(height, width), vmax(height, width));

    result = SELECT(height > width, vsplat(M_PI_2) - result, result);
    result = SELECT((vmask)x < 0, vsplat(M_PI) - result, result);
    return SELECT((x != x) | (y != y), vsplat(NAN), xor_sign(result, sign_bit(y)));
}

ALWAYS_INLINE vreal leaky_relu(vreal x, double alpha) {
    return SELECT(x < 0, x * vsplat(alpha), x);
}

ALWAYS_INLINE vreal elu(vreal x, double alpha) {
    const double rounds_to_minus_1 = -40;
    return SELECT(x < 0, vexpm1(vmax(vsplat(rounds_to_minus_1), x)) * vsplat(alpha), x);
}

/* max(x, 0) + ln(1 + e), with e = exp(-|x|). That logarithm is 2 atanh(s), with s = e / (2 + e) up to 1/3. */
ALWAYS_INLINE vreal softplus(vreal x) {
    /* The shift keeps the power normal where e is subnormal. */
    const double rounds_to_0 = BY_PRECISION(-108, -750);
    exp_parts parts = reduce_exp_argument(vmax(vsplat(rounds_to_0), -vabs(x)), REAL_BITS, EXP_ACCURATE);
    vreal r = parts.r;
    vreal e = parts.power * (madd(r * r, exp_tail(r), r) + 1) * vsplat(BY_PRECISION(0x1p-32, 0x1p-64));

    vreal twice_s = e / madd(e, vsplat(0.5), vsplat(1));
    vreal z = twice_s * twice_s * vsplat(0.25);
    vreal series = vsplat(0);
    UNROLLED for (int term = BY_PRECISION(7, 16); term > 0; term--) {
        series = madd(series, z, vsplat(1.0 / (2 * term + 1)));
    }
    return vmax(vsplat(0), x) + madd(series * z, twice_s, twice_s);
}

/* From `whole` on, every value is a whole number. Adding that to a smaller magnitude rounds it. */
ALWAYS_INLINE vreal vround(vreal x) {
    const vreal whole = vsplat((double)(1LL << FRACTION_BITS));
    return SELECT(vabs(x) < whole, xor_sign(vabs(x) + whole - whole, sign_bit(x)), x);
}

ALWAYS_INLINE vreal vfloor(vreal x) {
    vreal nearest = vround(x);
    return nearest - only_where(nearest > x, vsplat(1));
}

#define SIZES UNARY(REAL_SIZE, REAL_SIZE)
ROW_WITH(leaky_relu_row, double, SIZES, leaky_relu(load_real(a), *arguments))
ROW_WITH(elu_row, double, SIZES, elu(load_real(a), *arguments))
ROW(softplus_row, SIZES, softplus(load_real(a)))
ROW(floor_row, SIZES, vfloor(load_real(a)))
ROW(ceil_row, SIZES, -vfloor(-load_real(a)))
ROW(round_row, SIZES, vround(load_real(a)))
ROW(sigmoid_row, SIZES, sigmoid(load_real(a)))
ROW(tanh_row, SIZES, vtanh(load_real(a)))
ROW(erf_row, SIZES, verf(load_real(a)))
ROW(gelu_row, SIZES, gelu(load_real(a)))
ROW(gelu_tanh_row, SIZES, gelu_tanh(load_real(a)))
ROW(sin_row, SIZES, sin_or_cos(load_real(a), false))
ROW(cos_row, SIZES, sin_or_cos(load_real(a), true))
ROW(atan2_row, BINARY(REAL_SIZE), vatan2(load_real(a), load_real(b)))

const activation_rows PER_REAL(activations) = {.leaky_relu = leaky_relu_row,
                                               .elu = elu_row,
                                               .softplus = softplus_row,
                                               .floor = floor_row,
                                               .ceil = ceil_row,
                                               .round = round_row,
                                               .sigmoid = sigmoid_row,
                                               .tanh = tanh_row,
                                               .erf = erf_row,
                                               .gelu = gelu_row,
                                               .gelu_tanh = gelu_tanh_row,
                                               .sin = sin_row,
                                               .cos = cos_row,
                                               .atan2 = atan2_row};

#include "../../engine/real_math.h"
#include "activations.h"

/* Up to here, pi / 2 in three parts reduces an argument accurately enough even next to a zero of the
 * function. */
#define LARGEST_REDUCED BY_PRECISION(0x1p20F, 0x1p40)

static __attribute__((noinline)) vreal by_c_library(vreal x, vreal result, vmask chosen, bool is_cosine) {
    for (int i = 0; i < LANES; i++)
        if (chosen[i])
            result[i] = is_cosine ? BY_PRECISION(cosf, cos)(x[i]) : BY_PRECISION(sinf, sin)(x[i]);
    return result;
}

/* Taylor's series, for |r| up to a little past pi / 4. z is r^2. */
ALWAYS_INLINE vreal sine_near_zero(vreal r, vreal z) {
#if REAL_BITS == 32
    vreal rest = HORNER(madd, z, 1 / 362880.0F, -1 / 5040.0F, 1 / 120.0F, -1 / 6.0F);
#else
    vreal rest = HORNER(madd, z, 1 / 355687428096000.0, -1 / 1307674368000.0, 1 / 6227020800.0,
                        -1 / 39916800.0, 1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0);
#endif
    return madd(r * z, rest, r);
}

ALWAYS_INLINE vreal cosine_near_zero(vreal z) {
#if REAL_BITS == 32
    return HORNER(madd, z, -1 / 3628800.0F, 1 / 40320.0F, -1 / 720.0F, 1 / 24.0F, -0.5F, 1);
#else
    return HORNER(madd, z, 1 / 20922789888000.0, -1 / 87178291200.0, 1 / 479001600.0, -1 / 3628800.0,
                  1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1);
#endif
}

/* |x| = n pi / 2 + r, and a cosine is the sine of a quarter turn more. The reduction needs fused
 * multiply-adds. */
ALWAYS_INLINE vreal sine_or_cosine(vreal x, bool is_cosine) {
    vreal a = magnitude(x), rounded = madd(a, all(M_2_PI), all(ROUNDER)), n = rounded - ROUNDER;
    vreal r = madd(n, all(BY_PRECISION(-0x1.921fb6p0, -0x1.921fb54442d18p0)), a);
    r = madd(n, all(BY_PRECISION(0x1.777a5cp-25, -0x1.1a62633145c07p-54)), r);
    r = madd(n, all(BY_PRECISION(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110)), r);
    vbits quarters = (vbits)rounded + (is_cosine ? 1U : 0U);
    vreal z = r * r, value = SELECT((quarters & 1) == 0, sine_near_zero(r, z), cosine_near_zero(z));
    vbits sign = sign_bit((vreal)(quarters << (REAL_BITS - 2)));
    vreal result = with_sign(value, is_cosine ? sign : sign ^ sign_bit(x));
    vmask is_hard = a > IF_AVX2(LARGEST_REDUCED, (real)M_PI_4 / 2);
    return __builtin_expect(any_bit((vu8)is_hard), 0) ? by_c_library(x, result, is_hard, is_cosine) : result;
}

/* Taylor's series, for |t| up to tan(pi / 8). */
ALWAYS_INLINE vreal arctangent_near_zero(vreal t) {
    vreal z = t * t, sum = all(0);
    UNROLLED for (int term = BY_PRECISION(9, 20); term > 0; term--) sum =
        madd(sum, z, all((term % 2 ? -1.0 : 1.0) / (2 * term + 1)));
    return madd(sum * z, t, t);
}

/* The angle of (run, rise), for 0 <= rise <= run. The upper half of that range is turned back by pi / 4. */
ALWAYS_INLINE vreal angle_in_octant(vreal rise, vreal run) {
    vmask is_diagonal = rise == INFINITY;
    /* So that their sum is finite, and subnormals have digits enough for a product. */
    vreal scale = SELECT(run > 1, all(0.5), all(0x1p30));
    rise = SELECT(is_diagonal, all(1), rise * scale);
    run = SELECT(is_diagonal | (run == 0), all(1), run * scale);
    vmask is_steep = rise * all(M_SQRT2 + 1) > run;
    vreal slope = SELECT(is_steep, rise - run, rise) / SELECT(is_steep, rise + run, run);
    return only_where(is_steep, all(M_PI_4)) + arctangent_near_zero(slope);
}

ALWAYS_INLINE vreal angle(vreal y, vreal x) {
    vreal height = magnitude(y), width = magnitude(x);
    vreal result = angle_in_octant(smaller(height, width), larger(height, width));
    result = SELECT(height > width, all(M_PI_2) - result, result);
    result = SELECT((vmask)x < 0, all(M_PI) - result, result);
    return SELECT((x != x) | (y != y), all(NAN), with_sign(result, sign_bit(y)));
}

ALWAYS_INLINE vreal leaky_relu(vreal x, double alpha) {
    return SELECT(x < 0, x * all(alpha), x);
}

#define SIZES UNARY(REAL_SIZE, REAL_SIZE)
ROW_WITH(leaky_relu_row, double, SIZES, leaky_relu(load_real(a), *arguments))
ROW(sigmoid_row, SIZES, sigmoid(load_real(a)))
ROW(tanh_row, SIZES, hyperbolic_tangent(load_real(a)))
ROW(erf_row, SIZES, error_function(load_real(a)))
ROW(gelu_row, SIZES, gelu(load_real(a)))
ROW(gelu_by_tanh_row, SIZES, gelu_by_tanh(load_real(a)))
ROW(sin_row, SIZES, sine_or_cosine(load_real(a), false))
ROW(cos_row, SIZES, sine_or_cosine(load_real(a), true))
ROW(atan2_row, BINARY(REAL_SIZE), angle(load_real(a), load_real(b)))

const activation_rows PER_REAL(activations) = {.leaky_relu = leaky_relu_row,
                                               .sigmoid = sigmoid_row,
                                               .tanh = tanh_row,
                                               .erf = erf_row,
                                               .gelu = gelu_row,
                                               .gelu_by_tanh = gelu_by_tanh_row,
                                               .sin = sin_row,
                                               .cos = cos_row,
                                               .atan2 = atan2_row};

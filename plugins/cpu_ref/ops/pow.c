/* pow: y = x ^ exponent, where the two broadcast. An integer to a whole power wraps, and to any other power
 * saturates. */
#include "../engine/ref.h"

/* By repeated squaring, unsigned so that the result wraps. A negative power is 1 / base^-exponent, truncated,
 * and 0 for a base of 0. */
static int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;

    uint64_t result = 1;
    uint64_t square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1) {
        if (bits & 1)
            result *= square;
        square *= square;
    }
    return (int64_t)result;
}

static int64_t power_of_integer(int64_t base, const char *exponent, tn_dtype exponent_dtype, tn_dtype dtype) {
    if (!tn_dtype_is_float(exponent_dtype))
        return integer_power(base, tn_load_integer(exponent, exponent_dtype));

    double power = tn_load_float(exponent, exponent_dtype);
    if (power == floor(power) && fabs(power) < 0x1p63)
        return integer_power(base, (int64_t)power);
    return tn_saturate(pow((double)base, power), dtype);
}

/* C's pow does not promise its special values for a signalling NaN. */
static double quiet(double value) {
    return isnan(value) ? NAN : value;
}

static tn_status power(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *exponents = call->inputs[1];
    const tn_tensor *y = call->outputs[0];

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        const char *base = broadcast_element(x, y, p);
        const char *exponent = broadcast_element(exponents, y, p);
        if (tn_dtype_is_float(y->dtype))
            tn_store_float(
                element(y, p), y->dtype,
                pow(quiet(tn_load_float(base, x->dtype)), quiet(load_number(exponent, exponents->dtype))));
        else
            tn_store_integer(
                element(y, p), y->dtype,
                power_of_integer(tn_load_integer(base, x->dtype), exponent, exponents->dtype, y->dtype));
    }
    return TN_OK;
}

REF_KERNEL(pow, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .run = power);

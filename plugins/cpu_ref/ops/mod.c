/* mod: c = a - q b, where the quotient q is rounded down, or with fmod towards 0. An integer b of 0 gives 0.
 */
#include "../engine/ref.h"

static int64_t integer_remainder(int64_t a, int64_t b, bool truncates) {
    if (b == 0 || b == -1)
        return 0; /* Dividing the lowest value by -1 would trap. */
    int64_t remainder = a % b;
    bool has_other_sign = remainder != 0 && (remainder < 0) != (b < 0);
    return has_other_sign && !truncates ? remainder + b : remainder;
}

static double float_remainder(double a, double b, bool truncates, tn_dtype dtype) {
    double remainder = fmod(a, b);
    if (truncates)
        return remainder;
    if (remainder == 0)
        return copysign(0, b);
    if ((remainder < 0) == (b < 0))
        return remainder;
    return tn_round_float(remainder + b, dtype == TN_F64 ? TN_F64 : TN_F32);
}

static tn_status mod(const tn_call *call) {
    const tn_tensor *c = call->outputs[0];
    const tn_dtype dtype = c->dtype;
    const bool truncates = call->params[TN_MOD_TRUNCATES].i;

    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++) {
        const char *a = broadcast_element(call->inputs[0], c, p);
        const char *b = broadcast_element(call->inputs[1], c, p);
        if (tn_dtype_is_integer(dtype))
            tn_store_integer(
                element(c, p), dtype,
                integer_remainder(tn_load_integer(a, dtype), tn_load_integer(b, dtype), truncates));
        else
            tn_store_float(
                element(c, p), dtype,
                float_remainder(tn_load_float(a, dtype), tn_load_float(b, dtype), truncates, dtype));
    }
    return TN_OK;
}

REF_KERNEL(mod, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .run = mod);

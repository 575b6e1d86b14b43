// pow. It is computed in double, since CUDA's powf may err by all that the bound allows.
#include "../engine/map.cuh"

namespace {

// By repeated squaring, in unsigned numbers that wrap. A negative power is the truncated quotient, and 0 for
// a base of 0.
DEVICE int64_t whole_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;

    uint64_t result = 1;
    uint64_t square = static_cast<uint64_t>(base);
    for (uint64_t bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
        if (bits & 1)
            result *= square;
        square *= square;
    }
    return static_cast<int64_t>(result);
}

// Models square and cube. C's pow does not promise its special values for a signalling NaN.
DEVICE double float_power(double base, double exponent) {
    if (exponent == 2)
        return base * base;
    if (exponent == 3)
        return base * base * base;
    return pow(base != base ? NAN : base, exponent != exponent ? NAN : exponent);
}

// CUDA's pow errs by up to two ulp, and so gives just under 3 for the root of 9.
DEVICE double whole_if_near(double power) {
    constexpr double TWO_ULP = 0x1p-51;
    bool is_near = fabs(power - rint(power)) <= TWO_ULP * fabs(power);
    return is_near ? rint(power) : power;
}

struct same_dtype_power {
    template <class T>
    DEVICE T operator()(T base, T exponent, absent) const {
        return narrow<T>(static_cast<wide<T>>(float_power(widen(base), widen(exponent))));
    }
};

// The other pairs of dtypes are many and rare, so one kernel takes them at run time.
struct mixed_power {
    indexer<3> elements;
    operands buffers;
    tn_dtype dtype, exponent_dtype;

    DEVICE int64_t power_of_integer(int64_t base, const char *exponent) const {
        if (!tn_dtype_is_float(exponent_dtype))
            return whole_power(base, tn_load_integer(exponent, exponent_dtype));

        double power = tn_load_float(exponent, exponent_dtype);
        if (power == floor(power) && fabs(power) < 0x1p63)
            return whole_power(base, static_cast<int64_t>(power));
        return tn_saturate(whole_if_near(pow(static_cast<double>(base), power)), dtype);
    }

    DEVICE void operator()(int64_t position) const {
        offsets<3> place = elements.locate(position);
        char *result = &at<char>(buffers.data[0], place[0]);
        const char *base = &at<char>(buffers.data[1], place[1]);
        const char *exponent = &at<char>(buffers.data[2], place[2]);

        if (!tn_dtype_is_float(dtype)) {
            tn_store_integer(result, dtype, power_of_integer(tn_load_integer(base, dtype), exponent));
            return;
        }
        double power = tn_dtype_is_float(exponent_dtype)
                           ? tn_load_float(exponent, exponent_dtype)
                           : static_cast<double>(tn_load_integer(exponent, exponent_dtype));
        tn_store_float(result, dtype, float_power(tn_load_float(base, dtype), power));
    }
};

tn_status run_pow(const tn_call *call) {
    const tn_tensor *base = call->inputs[0];
    const tn_tensor *exponent = call->inputs[1];
    if (base->dtype == exponent->dtype && tn_dtype_is_float(base->dtype))
        return map_binary<TN_FLOATS>(call, same_dtype_power{});

    map_problem problem = broadcast_problem(call->outputs[0], base, exponent);
    tn_loop_sort(&problem.loop, 0);
    mixed_power kernel = {indexer<3>(problem.loop), problem.buffers, base->dtype, exponent->dtype};
    return launch_each(call, kernel.elements.count, kernel);
}

} // namespace

CUDA_KERNEL(pow, nullptr, run_pow, TN_I32, TN_I64, TN_FLOATS);

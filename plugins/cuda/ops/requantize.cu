#include "../engine/map.cuh"

namespace {

struct affine {
    float a, r, b, lowest, highest;

    // Adding 1.5 * 2^23 rounds to even and leaves the integer in the low bits, which spares the slow
    // converter.
    template <class T>
    DEVICE uint8_t operator()(T x, absent, absent) const {
        float value = (static_cast<float>(x) - a) * r + b;
        float saturated = fminf(fmaxf(value, lowest), highest);
        return static_cast<uint8_t>(tn_f32_bits(saturated + 0x1.8p23F));
    }
};

tn_status requantize(const tn_call *call) {
    tn_dtype output_dtype = call->outputs[0]->dtype;
    affine rescale = {
        .a = static_cast<float>(call->params[TN_REQUANTIZE_A].f),
        .r = static_cast<float>(call->params[TN_REQUANTIZE_R].f),
        .b = static_cast<float>(call->params[TN_REQUANTIZE_B].f),
        .lowest = static_cast<float>(tn_integer_min(output_dtype)),
        .highest = static_cast<float>(tn_integer_max(output_dtype)),
    };
    return with_type<TN_I8, TN_U8>(call->inputs[0]->dtype, [&](auto element) {
        return map<uint8_t, decltype(element)>(call, plainly<affine>{rescale});
    });
}

} // namespace

CUDA_KERNEL(requantize, nullptr, requantize, TN_I8, TN_U8);

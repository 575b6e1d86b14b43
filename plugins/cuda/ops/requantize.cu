#include "../engine/map.cuh"

namespace {

struct affine {
    float a, r, b, lowest, highest;

    // Adding 1.5 * 2^23 rounds to even and leaves the integer in the low bits, which spares the slow
    // converter.
    template <class T>
    DEVICE uint8_t operator()(T x, absent, absent) const {
        float value = fminf(fmaxf((static_cast<float>(x) - a) * r + b, lowest), highest);
        return static_cast<uint8_t>(tn_f32_bits(value + 0x1.8p23F));
    }
};

tn_status requantize(const tn_call *call) {
    tn_dtype to = call->outputs[0]->dtype;
    auto param = [&](int which) { return static_cast<float>(call->params[which].f); };
    affine by = {param(TN_REQUANTIZE_A), param(TN_REQUANTIZE_R), param(TN_REQUANTIZE_B),
                 static_cast<float>(tn_integer_min(to)), static_cast<float>(tn_integer_max(to))};
    return with_type<TN_I8, TN_U8>(call->inputs[0]->dtype, [&](auto element) {
        return map<uint8_t, decltype(element)>(call, plainly<affine>{by});
    });
}

} // namespace

CUDA_KERNEL(requantize, nullptr, requantize, TN_I8, TN_U8);

// requantize: y = saturate(round((x - a) * r + b)). The core has worked out a, r and b.
#include "../engine/map.cuh"

namespace {

struct affine {
    float a, r, b, lowest, highest;

    template <class T>
    DEVICE uint8_t operator()(T x, absent, absent) const {
        float value = (static_cast<float>(x) - a) * r + b;
        float saturated = fminf(fmaxf(value, lowest), highest);
        return static_cast<uint8_t>(rounded_bits(saturated));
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
    return dispatch_dtype<TN_I8, TN_U8>(call->inputs[0]->dtype, [&](auto element) {
        return map<uint8_t, decltype(element)>(call, stateless<affine>{rescale});
    });
}

} // namespace

CUDA_KERNEL(requantize, nullptr, requantize, TN_I8, TN_U8);

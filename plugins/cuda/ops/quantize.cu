// quantize_linear and dequantize_linear:
//
//     y = saturate(round(x / scale) + zero_point)
//     y = (x - zero_point) * scale
//
// Without a zero point, the first element of another input is read in
// its place and ignored.
#include <tenon/kernel/axes.h>

#include "../engine/map.cuh"

namespace {

// For i8 and u8 alike.
struct quantizer {
    bool has_zero_point, is_signed;

    template <class X, class Scale>
    DEVICE uint8_t operator()(X x, Scale scale, uint8_t zero_bits) const {
        int zero_point = is_signed ? static_cast<int8_t>(zero_bits) : zero_bits;
        if (!has_zero_point)
            zero_point = 0;
        int lowest = (is_signed ? INT8_MIN : 0) - zero_point;

        float steps = static_cast<float>(widen(x)) / static_cast<float>(widen(scale));
        if (steps != steps)
            steps = 0;

        float saturated =
            fminf(fmaxf(steps, static_cast<float>(lowest)), static_cast<float>(lowest + UINT8_MAX));
        return static_cast<uint8_t>(rounded_bits(saturated) + static_cast<uint32_t>(zero_point));
    }
};

struct dequantizer {
    bool has_zero_point;

    template <class X, class Scale>
    DEVICE Scale operator()(X x, Scale scale, X zero_point) const {
        using difference = std::conditional_t<sizeof(X) == 1, int32_t, int64_t>;
        difference steps = difference{x} - (has_zero_point ? zero_point : 0);
        return narrow<Scale>(static_cast<float>(steps) * widen(scale));
    }
};

map_problem problem_of(const tn_call *call, const tn_tensor *stand_in) {
    const tn_tensor *zero_point = call->inputs[2] ? call->inputs[2] : stand_in;
    map_problem problem = {.loop = {},
                           .buffers = {{call->outputs[0]->data, call->inputs[0]->data, call->inputs[1]->data,
                                        zero_point->data}}};
    tn_quantization_loop(call, &problem.loop);
    return problem;
}

tn_status quantize(const tn_call *call) {
    map_problem problem = problem_of(call, call->inputs[1]);
    stateless<quantizer> rule = {{call->inputs[2] != nullptr, call->outputs[0]->dtype == TN_I8}};
    return dispatch_dtype<TN_I32, TN_F16, TN_BF16, TN_F32>(call->inputs[0]->dtype, [&](auto x) {
        using X = decltype(x);
        if (call->inputs[1]->dtype == TN_F32)
            return map<uint8_t, X, float, uint8_t>(call, problem, rule);
        return map<uint8_t, X, X, uint8_t>(call, problem, rule);
    });
}

tn_status dequantize(const tn_call *call) {
    map_problem problem = problem_of(call, call->inputs[0]);
    stateless<dequantizer> rule = {{call->inputs[2] != nullptr}};
    return dispatch_dtype<TN_I8, TN_U8, TN_I32>(call->inputs[0]->dtype, [&](auto x) {
        return dispatch_dtype<TN_F16, TN_BF16, TN_F32>(call->inputs[1]->dtype, [&](auto scale) {
            return map<decltype(scale), decltype(x), decltype(scale), decltype(x)>(call, problem, rule);
        });
    });
}

} // namespace

CUDA_KERNEL(quantize_linear, nullptr, quantize, TN_I32, TN_F16, TN_BF16, TN_F32);
CUDA_KERNEL_OF_VERSION(dequantize_linear, 2, nullptr, dequantize, TN_I8, TN_U8, TN_I32);

// quantize_linear and dequantize_linear. The kernel takes its dtypes at run time: every thread branches
// alike, and there are many combinations.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"

namespace {

// `data` is null for a zero point that is left out.
struct typed_pointer {
    char *data;
    tn_dtype dtype;

    DEVICE int64_t load_integer(int64_t offset) const {
        return tn_load_integer(data + offset, dtype);
    }

    DEVICE float load_f32(int64_t offset) const {
        float value;
        tn_cast_element(&value, TN_F32, data + offset, dtype);
        return value;
    }
};

typed_pointer pointer_to(const tn_tensor *tensor) {
    if (!tensor)
        return {};
    return {.data = static_cast<char *>(tensor->data), .dtype = tensor->dtype};
}

DEVICE int64_t quantized(float x, float scale, int64_t zero_point, tn_dtype dtype) {
    float steps = rintf(x / scale);
    if (steps != steps)
        return zero_point;
    return tn_saturate(steps + static_cast<float>(zero_point), dtype);
}

DEVICE float dequantized(int64_t x, float scale, int64_t zero_point) {
    int32_t steps = static_cast<int32_t>(x - zero_point);
    return static_cast<float>(steps) * scale;
}

struct quantization_kernel {
    tn_loop loop;
    typed_pointer y, x, scales, zero_points; // In the order of the loop's operands.

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        float scale = scales.load_f32(offsets[2]);
        int64_t zero_point = zero_points.data ? zero_points.load_integer(offsets[3]) : 0;
        char *result = y.data + offsets[0];
        if (tn_dtype_is_float(y.dtype))
            tn_store_float(result, y.dtype, dequantized(x.load_integer(offsets[1]), scale, zero_point));
        else
            tn_store_integer(result, y.dtype, quantized(x.load_f32(offsets[1]), scale, zero_point, y.dtype));
    }
};

tn_status run_quantization(const tn_call *call) {
    quantization_kernel kernel = {
        .loop = {},
        .y = pointer_to(call->outputs[0]),
        .x = pointer_to(call->inputs[0]),
        .scales = pointer_to(call->inputs[1]),
        .zero_points = pointer_to(call->inputs[2]),
    };
    tn_quantization_loop(call, &kernel.loop);
    tn_loop_sort(&kernel.loop, 0);
    tn_loop_merge(&kernel.loop);
    return launch_each(call, tn_loop_count(&kernel.loop, 0), kernel);
}

} // namespace

CUDA_KERNEL(quantize_linear, nullptr, run_quantization, TN_I32, TN_F16, TN_BF16, TN_F32);
CUDA_KERNEL(dequantize_linear, nullptr, run_quantization, TN_I8, TN_U8, TN_I32);

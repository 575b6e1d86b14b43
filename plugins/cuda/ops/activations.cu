// relu, leaky_relu and gelu.
#include "../engine/activation.cuh"
#include "../engine/map.cuh"

namespace {

struct rectifier {
    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        return narrow<T>(maximum(widen(x), wide<T>{}));
    }
};

struct leaky_rectifier {
    double alpha;

    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        return widen(x) < 0 ? narrow<T>(static_cast<wide<T>>(alpha) * widen(x)) : x;
    }
};

struct gaussian_gate {
    bool by_tanh;

    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        return narrow<T>(gelu(widen(x), by_tanh));
    }
};

tn_status relu(const tn_call *call) {
    return map_unary<TN_I8, TN_I32, TN_I64, TN_FLOATS>(call, rectifier{});
}

tn_status leaky_relu(const tn_call *call) {
    return map_unary<TN_FLOATS>(call, leaky_rectifier{call->params[TN_LEAKY_RELU_ALPHA].f});
}

tn_status run_gelu(const tn_call *call) {
    return map_unary<TN_FLOATS>(call,
                                gaussian_gate{call->params[TN_ACTIVATION].i == TN_ACTIVATION_GELU_TANH});
}

} // namespace

CUDA_KERNEL(relu, nullptr, relu, TN_I8, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(leaky_relu, nullptr, leaky_relu, TN_FLOATS);
CUDA_KERNEL(gelu, nullptr, run_gelu, TN_FLOATS);

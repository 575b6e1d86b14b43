// The functions of one float. Each name is overloaded for float and double.
#include "../engine/activation.cuh"
#include "../engine/map.cuh"

namespace {

#define FUNCTION(name)                                                                                       \
    struct name##_of {                                                                                       \
        template <class T>                                                                                   \
        DEVICE T operator()(T x, absent, absent) const {                                                     \
            return narrow<T>(name(widen(x)));                                                                \
        }                                                                                                    \
    }
FUNCTION(sqrt);
FUNCTION(exp);
FUNCTION(log);
FUNCTION(tanh);
FUNCTION(erf);
FUNCTION(sin);
FUNCTION(cos);
FUNCTION(sigmoid);

template <class Function>
tn_status run_function(const tn_call *call) {
    return map_unary<TN_FLOATS>(call, Function{});
}

} // namespace

CUDA_KERNEL(sqrt, nullptr, run_function<sqrt_of>, TN_FLOATS);
CUDA_KERNEL(exp, nullptr, run_function<exp_of>, TN_FLOATS);
CUDA_KERNEL(log, nullptr, run_function<log_of>, TN_FLOATS);
CUDA_KERNEL(tanh, nullptr, run_function<tanh_of>, TN_FLOATS);
CUDA_KERNEL(erf, nullptr, run_function<erf_of>, TN_FLOATS);
CUDA_KERNEL(sin, nullptr, run_function<sin_of>, TN_FLOATS);
CUDA_KERNEL(cos, nullptr, run_function<cos_of>, TN_FLOATS);
CUDA_KERNEL(sigmoid, nullptr, run_function<sigmoid_of>, TN_FLOATS);

// add, sub, mul, div, abs, sqrt, exp, log, cast and the quantisation pair.
#include <tenon/kernel/axes.h>

#include "../engine/map.cuh"

namespace {

template <char op>
struct binary {
    template <class T>
    static DEVICE T apply(T a, T b) {
        if constexpr (op == '+')
            return a + b;
        else if constexpr (op == '-')
            return a - b;
        else if constexpr (op == '*')
            return a * b;
        else
            return a / b;
    }

    template <class T>
    DEVICE T operator()(T a, T b, absent) const {
        if constexpr (!std::is_integral_v<T>)
            return narrow<T>(apply(widen(a), widen(b)));
        else if constexpr (op != '/')
            return static_cast<T>(apply(static_cast<wrapping<T>>(a), static_cast<wrapping<T>>(b)));
        else
            return static_cast<T>(b == 0                          ? 0
                                  : static_cast<int64_t>(b) == -1 ? binary<'-'>{}(T{}, a, {})
                                                                  : a / b);
    }
};

template <char op, tn_dtype... dtypes>
tn_status run_binary(const tn_call *call) {
    return with_type<dtypes...>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, T, T>(call, plainly<binary<op>>{});
    });
}

// CUDA's hypot errs by an ulp or two, which at the largest double is an overflow. Here the root is corrected
// by the exact residual of its square, so it is almost always correctly rounded.
DEVICE double modulus(double re, double im) {
    if (fabs(re) == HUGE_VAL || fabs(im) == HUGE_VAL)
        return HUGE_VAL;
    if (re != re || im != im || re == 0 || im == 0)
        return fabs(re) + fabs(im);
    double big = fmax(fabs(re), fabs(im)), small = fmin(fabs(re), fabs(im));
    double scale = 1;
    if (big > 0x1p400)
        scale = 0x1p600;
    else if (big < 0x1p-400)
        scale = 0x1p-600;
    big /= scale;
    small /= scale;
    double big_square = big * big, small_square = small * small;
    double root = sqrt(big_square + small_square), root_square = root * root;
    double roundings =
        fma(big, big, -big_square) + fma(small, small, -small_square) - fma(root, root, -root_square);
    double residual = (big_square - root_square) + small_square + roundings;
    return (root + residual / (2 * root)) * scale;
}

struct magnitude {
    template <class T>
    DEVICE T operator()(T x, absent, absent) const {
        if constexpr (std::is_integral_v<T>)
            return x > 0 ? x : binary<'-'>{}(T{}, x, {});
        else
            return narrow<T>(static_cast<wide<T>>(fabs(static_cast<double>(widen(x)))));
    }

    template <class R>
    DEVICE R operator()(complex<R> x, absent, absent) const {
        return static_cast<R>(modulus(x.re, x.im));
    }
};

tn_status run_abs(const tn_call *call) {
    return with_type<TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        return map<decltype(magnitude{}(element, {}, {})), decltype(element)>(call, plainly<magnitude>{});
    });
}

#define FUNCTION(name)                                                                                       \
    struct name##_of {                                                                                       \
        template <class T>                                                                                   \
        DEVICE T operator()(T x, absent, absent) const {                                                     \
            if constexpr (std::is_same_v<T, double>)                                                         \
                return name(x);                                                                              \
            else                                                                                             \
                return narrow<T>(name##f(widen(x)));                                                         \
        }                                                                                                    \
    }
FUNCTION(sqrt);
FUNCTION(exp);
FUNCTION(log);

template <class Function>
tn_status run_function(const tn_call *call) {
    return with_type<TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        return map<decltype(element), decltype(element)>(call, plainly<Function>{});
    });
}

// Casts and the quantisation pair take their dtypes at run time: every thread branches alike, and there are
// over a hundred combinations.
struct converting {
    tn_loop loop;
    operands at;
    tn_dtype dtypes[TN_LOOP_OPERANDS]; // The third is 0 for a cast.

    DEVICE float as_f32(const char *element, int operand) const {
        float value;
        tn_cast_element(&value, TN_F32, element, dtypes[operand]);
        return value;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        auto of = [&](int operand) { return static_cast<char *>(at.data[operand]) + offsets[operand]; };
        int64_t zero = at.data[3] ? tn_load_integer(of(3), dtypes[3]) : 0;
        if (!dtypes[2]) {
            tn_cast_element(of(0), dtypes[0], of(1), dtypes[1]);
        } else if (tn_dtype_is_float(dtypes[0])) {
            tn_store_float(
                of(0), dtypes[0],
                static_cast<float>(static_cast<int32_t>(tn_load_integer(of(1), dtypes[1]) - zero)) *
                    as_f32(of(2), 2));
        } else {
            float steps = rintf(as_f32(of(1), 1) / as_f32(of(2), 2));
            tn_store_integer(of(0), dtypes[0],
                             steps != steps ? zero
                                            : tn_saturate(steps + static_cast<float>(zero), dtypes[0]));
        }
    }
};

tn_status convert(const tn_call *call) {
    converting kernel = {};
    for (uint32_t i = 0; i <= call->input_count; i++)
        if (const tn_tensor *tensor = i ? call->inputs[i - 1] : call->outputs[0]) {
            kernel.at.data[i] = tensor->data;
            kernel.dtypes[i] = tensor->dtype;
        }
    if (call->input_count == 1)
        tn_loop_add_all(&kernel.loop, call->outputs[0], call->inputs[0], nullptr, nullptr);
    else
        tn_quantization_loop(call, &kernel.loop);
    tn_loop_sort(&kernel.loop, 0);
    tn_loop_merge(&kernel.loop);
    return launch_each(call, tn_loop_count(&kernel.loop, 0), kernel);
}

} // namespace

CUDA_KERNEL(add, nullptr, (run_binary<'+', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(sub, nullptr, (run_binary<'-', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(mul, nullptr, (run_binary<'*', TN_INTEGERS, TN_FLOATS, TN_COMPLEXES>), TN_INTEGERS, TN_FLOATS,
            TN_COMPLEXES);
CUDA_KERNEL(div, nullptr, (run_binary<'/', TN_INTEGERS, TN_FLOATS>), TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(abs, nullptr, run_abs, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(sqrt, nullptr, run_function<sqrt_of>, TN_FLOATS);
CUDA_KERNEL(exp, nullptr, run_function<exp_of>, TN_FLOATS);
CUDA_KERNEL(log, nullptr, run_function<log_of>, TN_FLOATS);
CUDA_KERNEL(cast, nullptr, convert, TN_BOOL, TN_INTEGERS, TN_FLOATS);
CUDA_KERNEL(quantize_linear, nullptr, convert, TN_I32, TN_F16, TN_BF16, TN_F32);
CUDA_KERNEL(dequantize_linear, nullptr, convert, TN_I8, TN_U8, TN_I32);

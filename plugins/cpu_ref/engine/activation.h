/* The activations, for their operators and for the epilogues of linear and conv. */
#ifndef CPU_REF_ACTIVATION_H
#define CPU_REF_ACTIVATION_H

#include "ref.h"

/* 1 / (1 + exp(-x)), arranged so that exp never overflows. */
static inline double sigmoid(double x) {
    if (x < 0)
        return exp(x) / (1 + exp(x));
    return 1 / (1 + exp(-x));
}

/* x factor, where a factor of 0 gives -0 even for an x of -infinity. */
static inline double gated(double x, double factor) {
    return factor == 0 ? -0.0 : x * factor;
}

/* gelu(x) = x cdf(x), where cdf is the normal distribution function or its approximation:
 *   exact: erfc(-x / sqrt(2)) / 2
 *   tanh:  (1 + tanh u) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3) */
static inline double gelu(double x, bool by_tanh) {
    double cdf =
        by_tanh ? sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)) : erfc(-x * M_SQRT1_2) / 2;
    return gated(x, cdf);
}

/* `params` starts at the activation's. */
static inline double activate(const tn_value *params, double x) {
    switch (params[TN_ACTIVATION].i) {
    case TN_ACTIVATION_NONE:
        return x;
    case TN_ACTIVATION_RELU:
        return maximum(x, 0);
    case TN_ACTIVATION_SILU:
        return gated(x, sigmoid(x));
    case TN_ACTIVATION_HARD_SWISH:
        return gated(x, fmax(0, fmin(1, x / 6 + 0.5)));
    case TN_ACTIVATION_CLIP:
        return isnan(x) ? x : fmin(fmax(x, params[TN_ACTIVATION_MIN].f), params[TN_ACTIVATION_MAX].f);
    default:
        return gelu(x, params[TN_ACTIVATION].i == TN_ACTIVATION_GELU_TANH);
    }
}

/* activation(sum + bias) multiplier + residual, at a row-major position of y. Those three inputs are the
 * call's last, in the order bias, residual and multiplier. linear_integer lacks the third. */
static inline double linear_epilogue(const tn_call *call, uint32_t bias, int64_t position, double sum) {
    const tn_tensor *y = call->outputs[0];
    const tn_tensor *multiplier = bias + 2 < call->input_count ? call->inputs[bias + 2] : NULL;
    double activated = activate(call->params, sum + broadcast_float(call->inputs[bias], y, position, 0));
    return activated * broadcast_float(multiplier, y, position, 1) +
           broadcast_float(call->inputs[bias + 1], y, position, 0);
}

#endif

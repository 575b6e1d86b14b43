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

/* gelu(x) = x cdf(x), where cdf is the normal distribution function or its approximation:
 *   exact: erfc(-x / sqrt(2)) / 2
 *   tanh:  (1 + tanh u) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3) */
static inline double gelu(double x, bool by_tanh) {
    double cdf =
        by_tanh ? sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)) : erfc(-x * M_SQRT1_2) / 2;
    return cdf == 0 ? -0.0 : x * cdf; /* -infinity gives -0, and not NaN. */
}

static inline double activate(int64_t activation, double x) {
    if (activation == TN_ACTIVATION_NONE)
        return x;
    if (activation == TN_ACTIVATION_RELU)
        return maximum(x, 0);
    return gelu(x, activation == TN_ACTIVATION_GELU_TANH);
}

#endif

/* The activations that other operators can end with. */
#ifndef CPU_REF_ACTIVATION_H
#define CPU_REF_ACTIVATION_H

#include "ref.h"

/* Neither form overflows. */
static inline double sigmoid(double x) {
    if (x < 0)
        return exp(x) / (1 + exp(x));
    return 1 / (1 + exp(-x));
}

/* Both forms are x times a distribution function, since (1 + tanh u) / 2 is the sigmoid of 2u. */
static inline double gelu(double x, bool by_tanh) {
    double weight =
        by_tanh ? sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)) : erfc(-x * M_SQRT1_2) / 2;
    return weight == 0 ? -0.0 : x * weight;
}

static inline double activate(int64_t activation, double x) {
    if (activation == TN_ACTIVATION_NONE)
        return x;
    if (activation == TN_ACTIVATION_RELU)
        return maximum(x, 0);
    return gelu(x, activation == TN_ACTIVATION_GELU_TANH);
}

#endif

// The activations that other operators can end with. R is float or double.
#pragma once

#include "elements.cuh"

// Neither form overflows.
template <class R>
DEVICE R sigmoid(R x) {
    R small = exp(-fabs(x));
    return (x < 0 ? small : R(1)) / (1 + small);
}

// Both forms are x times a distribution function, since (1 + tanh u) / 2 is the sigmoid of 2u.
template <class R>
DEVICE R gelu(R x, bool by_tanh) {
    R weight;
    if (by_tanh)
        weight = sigmoid(R(2 * M_2_SQRTPI * M_SQRT1_2) * (x + R(0.044715) * x * x * x));
    else
        weight = (1 + erf(x * R(M_SQRT1_2))) / 2;
    return weight == 0 ? R(-0.0) : x * weight;
}

template <class R>
DEVICE R activate(R x, int activation) {
    if (activation == TN_ACTIVATION_NONE)
        return x;
    if (activation == TN_ACTIVATION_RELU)
        return maximum(x, R(0));
    return gelu(x, activation == TN_ACTIVATION_GELU_TANH);
}

// The activations, which an epilogue can apply too. R is float or double.
#pragma once

#include "elements.cuh"

// 1 / (1 + e^-x), or for a negative x, e^x / (1 + e^x), so that the exponential cannot overflow.
template <class R>
DEVICE R sigmoid(R x) {
    R small = exp(-fabs(x));
    return (x < 0 ? small : R(1)) / (1 + small);
}

// Both forms are x times a distribution function, since (1 + tanh u) / 2 is the sigmoid of 2u.
template <class R>
DEVICE R gelu(R x, bool by_tanh) {
    constexpr double CUBIC_WEIGHT = 0.044715; // From the paper of Hendrycks and Gimpel.
    R weight;
    if (by_tanh)
        weight = sigmoid(R(2 * M_2_SQRTPI * M_SQRT1_2) * (x + R(CUBIC_WEIGHT) * x * x * x));
    else
        weight = (1 + erf(x * R(M_SQRT1_2))) / 2;

    // Minus infinity times 0 would be NaN.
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

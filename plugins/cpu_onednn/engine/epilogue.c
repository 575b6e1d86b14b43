#include "epilogue.h"

#include <math.h>
#include <string.h>

#include <tenon/params.h>

void add_floats(float *acc, const char *terms, int64_t stride, int64_t count) {
    if (stride == sizeof(float)) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            acc[i] += ((const float *)terms)[i];
        return;
    }
    for (int64_t i = 0; i < count; i++)
        acc[i] += *(const float *)(terms + i * stride);
}

/* gelu(x) = x cdf(x). The tanh form's (1 + tanh u) / 2 is written as 1 / (1 + exp(-2 u)), which keeps the
 * negative tail. */
static double gelu_cdf(double x, int64_t activation) {
    if (activation == TN_ACTIVATION_GELU)
        return erfcf((float)(-x * M_SQRT1_2)) / 2;
    return 1 / (1 + exp(-2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

void activate_floats(float *values, int64_t activation, int64_t count) {
    if (activation == TN_ACTIVATION_NONE)
        return;
    if (activation == TN_ACTIVATION_RELU) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            values[i] = values[i] <= 0 ? 0 : values[i];
        return;
    }

    for (int64_t i = 0; i < count; i++) {
        double cdf = gelu_cdf(values[i], activation);
        values[i] = cdf == 0 ? -0.0f : (float)(values[i] * cdf);
    }
}

void copy_floats(void *target, int64_t target_stride, const void *source, int64_t source_stride,
                 int64_t count) {
    if (target_stride == sizeof(float) && source_stride == sizeof(float)) {
        memcpy(target, source, (size_t)count * sizeof(float));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        *(float *)((char *)target + i * target_stride) =
            *(const float *)((const char *)source + i * source_stride);
}

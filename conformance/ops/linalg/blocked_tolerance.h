/* The tolerance of linear_blocked. */
#ifndef CONFORMANCE_OPS_LINALG_BLOCKED_TOLERANCE_H
#define CONFORMANCE_OPS_LINALG_BLOCKED_TOLERANCE_H

#include "conformance/suite/op_check.h"

enum {
    BLOCKED_X,
    BLOCKED_W,
    BLOCKED_SCALES,
    BLOCKED_ZERO_POINTS,
    BLOCKED_BIAS,
    BLOCKED_RESIDUAL,
    BLOCKED_MULTIPLIER
};

/* With quantize_x, a kernel gives one scale to an aligned group of x, of this many values up to a block. */
enum { MIN_GROUP = 16 };

static inline int64_t bits_of(const test_case *test) {
    return (int64_t)number_of(test, "bits", 4);
}

bool compare_linear_blocked(const case_result *result);

#endif

/* The tolerance of gelu, which an epilogue's gelu, silu and hard_swish get too. */
#ifndef CONFORMANCE_OPS_ACTIVATION_ACTIVATIONS_H
#define CONFORMANCE_OPS_ACTIVATION_ACTIVATIONS_H

#include "conformance/suite/op_check.h"

/* How far gelu's result for a finite x may be off, where y is that result or anything larger. NaN if a
 * declared error may make it overflow. */
double gelu_bound(const case_result *result, double x, double y);

#endif

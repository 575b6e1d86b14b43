/* The tolerance of the smooth activations, which a fused epilogue gets too. */
#ifndef CONFORMANCE_OPS_ACTIVATION_ACTIVATIONS_H
#define CONFORMANCE_OPS_ACTIVATION_ACTIVATIONS_H

#include "conformance/suite/op_check.h"

/* How far an activation's result y may be off. `tail_x` is gelu's x where that is negative, and else 0. */
double activation_bound(tn_dtype dtype, double y, double tail_x);

#endif

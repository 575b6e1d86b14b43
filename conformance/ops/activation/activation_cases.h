/* The cases and the bounds of the smooth activations. */
#ifndef CONFORMANCE_OPS_ACTIVATION_ACTIVATION_CASES_H
#define CONFORMANCE_OPS_ACTIVATION_ACTIVATION_CASES_H

#include "conformance/suite/op_check.h"

/* Ordinary values are in [-6, 6), where the functions bend. */
test_case bending_case(case_suite *suite, shape dims);

/* `model` with each x of `inputs` must give the same entry of `known`. */
void add_known_values(case_suite *suite, test_case model, literals inputs, literals known);

/* `model` on values of every size, from the subnormals to where an argument's reduction gets hard. */
void add_activation_ranges(case_suite *suite, test_case model);

/* Both of those without attributes, and all that an elementwise operator gets. */
void add_activation_cases(case_suite *suite, literals inputs, literals known);

/* For sin and cos: the values nearest to (k + `phase`) pi, where only an accurate reduction keeps the
 * relative error small. */
void add_near_zeros(case_suite *suite, double phase);

/* How far a result y may be off. `tail_x` is a negative x of gelu, or else 0. */
double activation_bound(tn_dtype dtype, double y, double tail_x);

bool judge_activation(const case_result *result);

/* These functions cost the reference more than arithmetic does. */
double activation_work(const test_case *test, const call_outline *outline);

#define ACTIVATION_TIMES                                                                                     \
    .work = activation_work,                                                                                 \
    .benchmarks = BENCHMARKS({"f32", "T[128,1536]@-4:4"}, {"f32", "T[16777216]@-4:4"}),                      \
    .tuning_call = "T[262144]"

#endif

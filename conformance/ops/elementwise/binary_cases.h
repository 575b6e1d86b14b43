/* The cases of the operators of two inputs that broadcast. */
#ifndef CONFORMANCE_OPS_ELEMENTWISE_BINARY_CASES_H
#define CONFORMANCE_OPS_ELEMENTWISE_BINARY_CASES_H

#include "conformance/suite/op_check.h"

/* `known` is the result for a = 7, 9 and b = 2, 0. A complex dtype takes each pair as one number. */
void add_binary_cases(case_suite *suite, literals known);

/* `make` gives the first two inputs the shape that it is given. They are then broadcast in every way. */
void add_broadcasting_cases(case_suite *suite, case_maker make);

/* Inputs that are often equal, or neighbours. */
test_case close_pair(case_suite *suite, shape dims);

/* For an operator that compares. `known` is the result for a = 0, 1, 1 and b = 1, 1, 0. The other is that for
 * a = NaN, 1, NaN, -0, 0, -infinity and b = 1, NaN, NaN, 0, -0, -infinity. */
void add_ordering_cases(case_suite *suite, literals known, literals known_for_floats);

#endif

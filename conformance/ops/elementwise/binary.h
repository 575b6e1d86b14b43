/* The cases that the broadcasting operators of two inputs share. */
#ifndef CONFORMANCE_OPS_ELEMENTWISE_BINARY_H
#define CONFORMANCE_OPS_ELEMENTWISE_BINARY_H

#include "conformance/suite/op_check.h"

/* Catches a kernel that takes one way to broadcast for another. `make` must give the first two inputs the
 * shape that it is asked for. They are then broadcast in every way, and get the standard elementwise cases.
 */
void add_broadcasting_cases(case_suite *suite, case_maker make);

/* A case_maker whose two inputs are often equal, or one ulp apart. */
test_case close_pair(case_suite *suite, shape dims);

/* For an operator that orders its inputs. `known` is the result for a = 0, 1, 1 and b = 1, 1, 0.
 * `known_for_floats` is the result for a = NaN, 1, NaN, -0, 0, -infinity and b = 1, NaN, NaN, 0, -0,
 * -infinity. */
void add_ordering_cases(case_suite *suite, literals known, literals known_for_floats);

#endif

/* The cases and the bound of the operators of one input. */
#ifndef CONFORMANCE_OPS_ELEMENTWISE_UNARY_CASES_H
#define CONFORMANCE_OPS_ELEMENTWISE_UNARY_CASES_H

#include "conformance/suite/op_check.h"

/* Ordinary values are in [-100, 100), or from 0 if the dtype has no sign. */
test_case signed_case(case_suite *suite, shape dims);

/* Ordinary values are in [0, 100). */
test_case positive_case(case_suite *suite, shape dims);

/* Random bits, and then `make` at every length, layout and threshold. */
void add_unary_cases(case_suite *suite, case_maker make);

/* For a function of floats: its values at 0, 1, 2, infinity and minus infinity, and the ranges where such
 * functions go wrong. */
void add_function_cases(case_suite *suite, literals known);

bool judge_function(const case_result *result);

#endif

/* The cases that the elementwise operators of one input share. */
#ifndef CONFORMANCE_OPS_ELEMENTWISE_UNARY_H
#define CONFORMANCE_OPS_ELEMENTWISE_UNARY_H

#include "conformance/suite/op_check.h"

/* A case_maker whose ordinary values are in [-100, 100), or start at 0 if the dtype has no sign. */
test_case signed_case(case_suite *suite, shape dims);

/* A case of random bits, and then the standard elementwise cases from `make`. */
void add_unary_cases(case_suite *suite, case_maker make);

#endif

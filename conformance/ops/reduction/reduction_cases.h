/* The cases of the reductions and of cumsum. */
#ifndef CONFORMANCE_OPS_REDUCTION_REDUCTION_CASES_H
#define CONFORMANCE_OPS_REDUCTION_REDUCTION_CASES_H

#include "conformance/suite/op_check.h"

/* `known` is the result along axis 0 of the matrix (1 2; 4 3). */
void add_reduction_cases(case_suite *suite, literals known);

#endif

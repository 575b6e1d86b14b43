/* The cases of the reductions and of cumsum. */
#ifndef CORE_OPS_REDUCTION_CASES_REDUCTION_CASES_H
#define CORE_OPS_REDUCTION_CASES_REDUCTION_CASES_H

#include "check/op_check.h"

/* `known` is the result along axis 0 of the matrix (1 2; 4 3). */
void add_reduction_cases(case_suite *suite, literals known);

#endif

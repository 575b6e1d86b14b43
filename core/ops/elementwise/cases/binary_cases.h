/* The cases of the operators of two inputs that broadcast. */
#ifndef CORE_OPS_ELEMENTWISE_CASES_BINARY_CASES_H
#define CORE_OPS_ELEMENTWISE_CASES_BINARY_CASES_H

#include "check/op_check.h"

/* `known` is the result for a = 7, 9 and b = 2, 0. A complex dtype takes each pair as one number. */
void add_binary_cases(case_suite *suite, literals known);

#endif

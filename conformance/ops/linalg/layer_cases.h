/* The cases of linear and linear_integer. */
#ifndef CONFORMANCE_OPS_LINALG_LAYER_CASES_H
#define CONFORMANCE_OPS_LINALG_LAYER_CASES_H

#include "conformance/ops/activation/ending_judge.h"

/* Where each has its bias. */
enum { LINEAR_BIAS = 2, LINEAR_INTEGER_BIAS = 6 };

void add_layer_cases(case_suite *suite);

double layer_work(const test_case *test, const call_outline *outline);

#endif

/* The cases and the bound of the Fourier transforms. */
#ifndef CONFORMANCE_OPS_SIGNAL_FOURIER_CASES_H
#define CONFORMANCE_OPS_SIGNAL_FOURIER_CASES_H

#include "conformance/suite/op_check.h"

/* The transform of `x` to length n must start with `known`. Complex values are pairs. */
void add_known_transform(case_suite *suite, literals x, int64_t n, literals known);

void add_fourier_cases(case_suite *suite);
bool judge_fourier(const case_result *result);
double fourier_work(const test_case *test, const call_outline *outline);

#endif

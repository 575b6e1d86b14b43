/* The cost of checking a matrix product, which linear shares with matmul. */
#ifndef CONFORMANCE_OPS_LINALG_MATMUL_H
#define CONFORMANCE_OPS_LINALG_MATMUL_H

#include "conformance/suite/op_check.h"

double matmul_work(const test_case *test, const call_outline *outline);
double matmul_operations(const test_case *test, const call_outline *outline);

void add_matmul_combinations(case_suite *suite);
void add_linear_combinations(case_suite *suite);

#endif

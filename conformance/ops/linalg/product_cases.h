/* The cases of matmul and matmul_integer. */
#ifndef CONFORMANCE_OPS_LINALG_PRODUCT_CASES_H
#define CONFORMANCE_OPS_LINALG_PRODUCT_CASES_H

#include "conformance/suite/op_check.h"

void add_product_cases(case_suite *suite);
double product_work(const test_case *test, const call_outline *outline);

#endif

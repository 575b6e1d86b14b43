/* The cases of matmul and matmul_integer. */
#ifndef CORE_OPS_LINALG_CASES_PRODUCT_CASES_H
#define CORE_OPS_LINALG_CASES_PRODUCT_CASES_H

#include "check/op_check.h"

void add_product_cases(case_suite *suite);
double product_work(const test_case *test, const call_outline *outline);

#endif

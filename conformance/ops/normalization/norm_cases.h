/* The cases and the bound of layer_normalization and rms_normalization. */
#ifndef CONFORMANCE_OPS_NORMALIZATION_NORM_CASES_H
#define CONFORMANCE_OPS_NORMALIZATION_NORM_CASES_H

#include "conformance/suite/op_check.h"

enum { NORM_X, NORM_SCALE, NORM_BIAS, NORM_RESIDUAL };
enum { NORM_Y, NORM_MEAN, NORM_INV_STD_DEV, NORM_SUM };

void add_norm_cases(case_suite *suite);

/* For any of the outputs. */
bool judge_norm_output(const case_result *result, int output);
bool judge_norm(const case_result *result);

double norm_work(const test_case *test, const call_outline *outline);

#endif

/* The cases of quantize_linear and dequantize_linear. */
#ifndef CONFORMANCE_OPS_QUANTIZATION_SCALE_CASES_H
#define CONFORMANCE_OPS_QUANTIZATION_SCALE_CASES_H

#include "conformance/suite/op_check.h"

/* `known` is the result for x = 1, 3, 5, 120 with the scale 2 and the zero point 99. */
void add_scale_cases(case_suite *suite, literals known);

/* Halves of the input's `high`. */
void fill_ties(const test_case *test, const tn_tensor *x, random_source *random);

#endif

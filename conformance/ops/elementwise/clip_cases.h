/* The cases of clip and clip_grad. */
#ifndef CONFORMANCE_OPS_ELEMENTWISE_CLIP_CASES_H
#define CONFORMANCE_OPS_ELEMENTWISE_CLIP_CASES_H

#include "conformance/suite/op_check.h"

enum { LOWER, UPPER };
extern const char *const bound_names[];

/* The kind of the cases whose gradient is also checked by finite differences. */
enum { FINITE_DIFFERENCES = 1 };

/* For clip_grad, it also has a dy. */
test_case with_bounds(const case_suite *suite, input_spec x, tn_value min, tn_value max);

void add_clip_cases(case_suite *suite);

#endif

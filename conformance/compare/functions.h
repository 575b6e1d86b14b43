/* Comparing the result of an elementwise function, which a plan may take from a table. */
#ifndef CONFORMANCE_COMPARE_FUNCTIONS_H
#define CONFORMANCE_COMPARE_FUNCTIONS_H

#include "compare.h"

/* Requires |actual - expected| <= (relative + the declared function_error) |expected| + absolute. Where the
 * expected value is not finite, the actual value must match it. */
bool compare_function(const case_result *result, int output, double relative, double absolute);

/* For sqrt and div, which are exact unless the plan declares a function_error. */
bool compare_exact_function(const case_result *result);

#endif

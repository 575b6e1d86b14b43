/* The cases that conv and the pools share. */
#ifndef CONFORMANCE_OPS_WINDOW_WINDOW_H
#define CONFORMANCE_OPS_WINDOW_WINDOW_H

#include "conformance/suite/op_check.h"

/* The call on an x and a window of those shapes, with the operator's other options at random. */
typedef test_case (*window_maker)(case_suite *suite, shape x, shape kernel);

void set_list(test_case *test, const char *name, shape entries);

/* Makes every image among the operands NHWC. */
test_case with_channels_last(test_case test);

/* Sets one stride for all spatial axes, and SAME_UPPER padding. */
test_case with_same_padding(test_case test, int64_t stride);

/* Adds base cases, every width and channel count, layouts, and windows with random strides, dilations and
 * pads. */
void add_window_cases(case_suite *suite, window_maker make);

void add_conv_combinations(case_suite *suite);
void add_pool_combinations(case_suite *suite);

#endif

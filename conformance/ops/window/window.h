/* The cases that the convolutions and the pools share. */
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

/* The index of a convolution's residual. A pool has no input there. */
static inline uint32_t residual_input(const test_case *test) {
    enum { OF_CONV = 3, OF_CONV_INTEGER = 7 };
    return tn_dtype_is_integer(test->inputs[0].dtype) ? OF_CONV_INTEGER : OF_CONV;
}

/* A call of conv with the suite's dtype, and its filters and groups at random. */
test_case random_conv(case_suite *suite, shape x, shape kernel);

/* The same window, shapes and layouts in a call of conv_integer, with its own further inputs at random. */
test_case as_conv_integer(case_suite *suite, test_case conv);

/* Keeps a depthwise case depthwise when it is resized. */
void fit_conv(test_case *test);

double conv_operations(const test_case *test, const call_outline *outline);
double conv_work(const test_case *test, const call_outline *outline);

/* For both convolutions. */
void add_conv_combinations(case_suite *suite);
void add_pool_combinations(case_suite *suite);

#endif

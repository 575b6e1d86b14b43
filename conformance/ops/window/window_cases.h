/* The cases that conv and the pools share. */
#ifndef CONFORMANCE_OPS_WINDOW_WINDOW_CASES_H
#define CONFORMANCE_OPS_WINDOW_WINDOW_CASES_H

#include "conformance/suite/op_check.h"

/* The call on an x and a window of those shapes, with the operator's other options at random. */
typedef test_case (*window_maker)(case_suite *suite, shape x, shape kernel);

void set_list(test_case *test, const char *name, shape entries);

/* Every image among the operands. */
test_case with_channels_last(test_case test);

/* A stride for all spatial axes, and pads that leave a window for each stride. */
test_case with_same_padding(test_case test, int64_t stride);

/* Models, lengths, layouts, and windows that are placed in every way. */
void add_window_cases(case_suite *suite, window_maker make);

/* A pool on x, with no other attribute. */
test_case pool_of(input_spec x, shape kernel);

/* Those of add_window_cases, and the pools of real models. */
void add_pool_cases(case_suite *suite, window_maker make);

double pool_taps(const test_case *test);
double pool_work(const test_case *test, const call_outline *outline);

#endif

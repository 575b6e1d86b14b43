/* The combinations of an operator whose first input may have any shape: the activations of real models, in
 * the layouts that their views give. */
#ifndef CONFORMANCE_SUITE_TENSOR_COMBINATIONS_H
#define CONFORMANCE_SUITE_TENSOR_COMBINATIONS_H

#include "combinations.h"

/* For an operator that add_elementwise has been given a maker for. If its inputs broadcast, they do so in
 * each pattern. */
void add_elementwise_combinations(case_suite *suite);

/* The factors of an operator that works along axes. Its own factors follow. */
enum { TENSOR_SHAPE, TENSOR_LAYOUT, TENSOR_OUTPUT, TENSOR_VALUES, TENSOR_AXIS, TENSOR_FACTORS };

/* A space with those factors. The caller adds its own, and `make`. */
combination_space space_along_axes(void);

/* A case with only its first input, and the layout of its output. */
test_case case_along_axes(const case_suite *suite, const int *level);

/* The axis that the levels choose, counted from 0. It is most often the last. */
int32_t chosen_axis(const int *level);

/* If the levels ask for it, gives assorted values to the groups that span the axes with a bit. */
void assort_if_chosen(test_case *test, const int *level, uint32_t spanned_axes);

#endif

/* The bound of a sum whose plan declares TN_PRECISION_NORMWISE or TN_PRECISION_MIXES. */
#ifndef CONFORMANCE_SUITE_NORMWISE_H
#define CONFORMANCE_SUITE_NORMWISE_H

#include "op_check.h"

/* Where the terms of an operator's sums come from. */
typedef enum sum_kind {
    PLAIN_SUM,      /* Elements of the first input. */
    MEAN,           /* The same, and the operator divides their sum by their number. */
    MATRIX_PRODUCT, /* A row of the first input times a column of the second. */
    CONVOLUTION     /* A window of the first input times a filter of the second. */
} sum_kind;

/* Adds to `errors` the error of each sum of `count` terms. An error is NaN where anything passes. */
bool add_normwise_errors(const case_result *result, sum_kind kind, double count, double *errors);

#endif

/* Totals over the terms of each sum, from which the bounds of sums are made. */
#ifndef CONFORMANCE_SUITE_MEASURES_H
#define CONFORMANCE_SUITE_MEASURES_H

#include "op_check.h"

/* An element of a factor, and what the backend may do to it. */
typedef struct factor_value {
    double value;
    tn_dtype dtype;
    const tn_precision *declared;
} factor_value;

/* Maps an element to the value that stands for it in a bound, such as its magnitude. */
typedef double (*measure_fn)(factor_value element);

static inline double finite_magnitude(double value) {
    return isfinite(value) ? fabs(value) : 0;
}

static inline double measure_magnitude(factor_value element) {
    return finite_magnitude(element.value);
}

static inline double measure_one(factor_value element) {
    (void)element;
    return 1;
}

/* Runs the case's operator on the reference in f64, with a measure applied to the elements of each factor. A
 * plain sum has only a `first`. If the reference fails, the case is rejected and the result is NULL. */
tn_tensor *sum_measures(const case_result *result, measure_fn first, measure_fn second);

/* Adds to `losses`, for each sum, what it can lose where a factor is flushed or is rounded to the declared
 * bits. A loss is NaN where that can give any result. */
bool add_operand_losses(const case_result *result, int factors, double *losses);

#endif

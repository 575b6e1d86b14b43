/* The data and the bound of float sums, which may be taken in any order. */
#ifndef CONFORMANCE_SUITE_SUMS_H
#define CONFORMANCE_SUITE_SUMS_H

#include "op_check.h"

/* Terms to add. One NaN or infinity would hide every other term, so long sums mostly go without. */
input_spec terms(case_suite *suite, tn_dtype dtype, shape dims);

/* For an operator that adds up to `count` elements of its first input. Integer results must be exact. */
bool judge_sum(const case_result *result, double count);

/* The same, where each term is a product of elements of the first two inputs. */
bool judge_sum_of_products(const case_result *result, double count);

/* For an operator that also divides that sum by the number of its terms. */
bool judge_mean(const case_result *result, double count);

/* The largest power of two that divides every finite element, or 0 if that is tiny. NULL gives a huge one. */
double common_step(const tn_tensor *input);

/* Terms that are added to each sum of products, in any order with it. */
typedef struct further_terms {
    const double *sizes; /* For each sum. */
    double step;
} further_terms;

/* The bound of each sum of the case's operator, whose exact values are `sums`. NULL, after rejecting, if the
 * reference fails. */
double *bound_sums_of_products(const case_result *result, const tn_tensor *sums, double count,
                               further_terms further);

static inline double finite_size(double value) {
    return isfinite(value) ? fabs(value) : 0;
}

/* Adds an f32 case once more for each 16-bit dtype of its second input, which is ordinary and then constant.
 */
void add_with_narrow_weights(case_suite *suite, test_case test);

#endif

/* The data and the bound of float sums, which may be taken in any order. */
#ifndef CONFORMANCE_SUITE_SUMS_H
#define CONFORMANCE_SUITE_SUMS_H

#include "measures.h"
#include "normwise.h"

/* An input of terms to add. One NaN or infinity would hide every other term, so only some short float inputs
 * have special values. */
input_spec sum_terms(case_suite *suite, tn_dtype dtype, shape dims);

/* For an operator that adds up to `count` elements of its first input. Integer results must be exact. */
bool compare_sum(const case_result *result, double count);

/* Like compare_sum, where each term is a product of elements of the first two inputs. */
bool compare_sum_of_products(const case_result *result, double count);

/* Like compare_sum, for an operator that divides the sum by the number of its terms. */
bool compare_mean(const case_result *result, double count);

/* For an elementwise product, whose only error comes from factors that the plan rounds or flushes. */
bool compare_rounded_products(const case_result *result);

/* The largest power of two that divides every finite element, or 0 if that is below FLT_MIN. A NULL input
 * gives a huge step. */
double common_step(const tn_tensor *input);

/* Up to two terms such as a bias, which are added to each sum of products in any order with the products. */
typedef struct further_terms {
    const double *magnitudes; /* For each sum, the total magnitude of its further terms. */
    double step;              /* Their common_step. */
} further_terms;

/* Allocates and returns the bound of each sum of `count` products, whose exact values are `sums`. If the
 * reference fails, the case is rejected and the result is NULL. */
double *bound_sums_of_products(const case_result *result, const tn_tensor *sums, sum_kind kind, double count,
                               further_terms further);

/* Catches fixed point that has not declared its bits. Each factor in turn has one large value along its axis
 * of OUTLIER_DEPTH, and small ones of one sign that 16 bits would round to zero. At this depth, their loss
 * stands out most from a bound by norms. */
enum { OUTLIER_DEPTH = 1024 };
void add_with_outliers(case_suite *suite, test_case test);

/* In an f32 suite, adds the case with f16 and with bf16 weights as its second input, each as an ordinary
 * input and as a constant. */
void add_with_narrow_weights(case_suite *suite, test_case test);

#endif

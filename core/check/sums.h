/* The data and the bound of float sums, which may be taken in any order. */
#ifndef CORE_CHECK_SUMS_H
#define CORE_CHECK_SUMS_H

#include "op_check.h"

/* Terms to add. One NaN or infinity would hide every other term, so long sums mostly go without. */
input_spec terms(case_suite *suite, tn_dtype dtype, shape dims);

/* For an operator that adds up to `count` elements of its first input. Integer results must be exact. */
bool judge_sum(const case_result *result, double count);

/* The same, where each term is a product of elements of the first two inputs. */
bool judge_sum_of_products(const case_result *result, double count);

#endif

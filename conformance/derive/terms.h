/* Giving a large case values on which its result can be compared tightly. */
#ifndef CONFORMANCE_DERIVE_TERMS_H
#define CONFORMANCE_DERIVE_TERMS_H

#include "conformance/suite/op_check.h"

/* Ways to fill the terms of a sum so that it is exact in any order. patterns.h describes the fillings. */
enum {
    EXACT_STEPS,
    EXACT_CANCELLING,
    EXACT_LARGE_AND_SMALL,
    EXACT_FEW_TERMS,

    /* For a sum of products: the same fillings in the second factor rather than the first. */
    EXACT_CANCELLING_SWAPPED,
    EXACT_LARGE_AND_SMALL_SWAPPED,
    EXACT_KINDS
};

/* From this much work on, a case gets give_plain_values. */
enum { MAX_WORK_WITH_SPECIAL_VALUES = 4000 };

/* The terms lie along the axes of `length`. Returns false if the kind does not apply to the operator or the
 * dtype. */
bool give_exact_terms(const op_check *check, test_case *test, int64_t length, double term_count, int kind);

/* Takes the special values out of a case. One of them in a long sum would hide every other term, and in any
 * large case they are slow. */
void give_plain_values(test_case *test);

#endif

/* Giving a large case values on which its result can be judged closely. */
#ifndef CONFORMANCE_DERIVE_TERMS_H
#define CONFORMANCE_DERIVE_TERMS_H

#include "conformance/suite/op_check.h"

/* Ways to fill the terms of a sum so that it is exact in any order. The last two swap the factors of a
 * product. */
enum { EXACT_KINDS = 5 };

/* The terms lie along the axes of `length`. Returns false if the kind does not apply to the operator or the
 * dtype. */
bool give_exact_terms(const op_check *check, test_case *test, int64_t length, double term_count, int kind);

/* One special value in a long sum would hide every other term, and elsewhere they are slow. */
void give_plain_values(test_case *test);

#endif

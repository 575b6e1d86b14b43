/* What the cases of gather and gather_nd share. */
#ifndef CORE_OPS_MOVEMENT_CASES_INDEX_CASES_H
#define CORE_OPS_MOVEMENT_CASES_INDEX_CASES_H

#include "check/op_check.h"

/* Gives the indices, unless they are literals, every value that an axis of `length` takes. */
void set_index_range(test_case *test, int64_t length);

/* Cases with one bad index, early or late among good ones. Each axis that `test` indexes has `length`, and
 * its indices number at most CASE_LITERALS. */
void add_bad_indices(case_suite *suite, test_case test, int64_t length);

/* How the output follows from the indices: it is tuples of `depth` indices, each of which gives `slice`
 * elements, and all that repeated. */
typedef struct indexing {
    int32_t first_axis; /* Of data. */
    int64_t depth, slice;
} indexing;

/* The reference's result, with zeros for each tuple that is out of range. */
tn_status expect_zeros(const case_result *result, indexing form);

#endif

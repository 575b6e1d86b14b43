/* What the cases of gather and gather_nd share. */
#ifndef CONFORMANCE_OPS_MOVEMENT_INDEX_CASES_H
#define CONFORMANCE_OPS_MOVEMENT_INDEX_CASES_H

#include "conformance/suite/op_check.h"

/* Gives the indices, unless they are literals, every value that an axis of `length` takes. */
void set_index_range(test_case *test, int64_t length);

/* Cases with one bad index, early or late among good ones. Each axis that `test` indexes has `length`, and
 * its indices number at most CASE_LITERALS. */
void add_bad_indices(case_suite *suite, test_case test, int64_t length);

#endif

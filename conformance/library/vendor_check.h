/* The cases and the tolerance of a vendor's operator, which come from its definition. */
#ifndef CONFORMANCE_LIBRARY_VENDOR_CHECK_H
#define CONFORMANCE_LIBRARY_VENDOR_CHECK_H

#include "conformance/suite/op_check.h"

extern const op_check vendor_check;

/* Gives each input the values that it has in the first sample, unless the call gives it values or a range. */
void give_first_samples_ranges(const tn_operator *definition, test_case *test);

/* Whether a call that names its dtypes outright is ranked by `dtype`. */
bool is_call_of_dtype(const tn_operator *definition, const test_case *test, tn_dtype dtype);

#endif

/* The cases and the bound of a vendor's operator, which come from its definition. */
#ifndef CORE_CHECK_VENDOR_CHECK_H
#define CORE_CHECK_VENDOR_CHECK_H

#include "op_check.h"

extern const op_check vendor_check;

/* Gives a case's inputs the sample's range, except those that have values or a range of their own. */
void give_sample_range(const tn_sample *sample, test_case *test);

/* Whether a call that names its dtypes outright is one of this dtype. */
bool is_call_of_dtype(const tn_operator *definition, const test_case *test, tn_dtype dtype);

#endif

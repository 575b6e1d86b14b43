/* The tolerance of eigvals. A case has its matrix family in `kind`, and its scale in the input's `high`. */
#ifndef CONFORMANCE_OPS_LINALG_EIGVALS_TOLERANCE_H
#define CONFORMANCE_OPS_LINALG_EIGVALS_TOLERANCE_H

#include "conformance/compare/dense_call.h"
#include "matrices.h"

bool compare_eigvals(const case_result *result);

#endif

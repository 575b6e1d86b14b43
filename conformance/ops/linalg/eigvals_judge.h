/* An eigvals case has its family in `kind`, and its scale in the input's `high`. */
#ifndef CONFORMANCE_OPS_LINALG_EIGVALS_JUDGE_H
#define CONFORMANCE_OPS_LINALG_EIGVALS_JUDGE_H

#include "conformance/compare/dense_call.h"
#include "matrices.h"

bool judge_eigvals(const case_result *result);

#endif

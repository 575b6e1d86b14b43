/* An eigvals case has its family in `kind`, and its scale in the input's `high`. */
#ifndef CORE_OPS_LINALG_CASES_EIGVALS_JUDGE_H
#define CORE_OPS_LINALG_CASES_EIGVALS_JUDGE_H

#include "check/dense_call.h"
#include "matrices.h"

bool judge_eigvals(const case_result *result);

#endif

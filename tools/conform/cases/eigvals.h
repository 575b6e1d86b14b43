/* An eigvals case has its family in `kind`, and its scale in the input's `high`. */
#ifndef CONFORM_CASES_EIGVALS_H
#define CONFORM_CASES_EIGVALS_H

#include "../judge.h"
#include "matrices.h"

bool judge_eigvals(const trial *on);

#endif

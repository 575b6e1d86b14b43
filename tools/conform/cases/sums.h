#ifndef CONFORM_CASES_SUMS_H
#define CONFORM_CASES_SUMS_H

#include "../suite.h"

/* For reduce_sum, cumsum and matmul. */
bool judge_sum(const trial *on);

#endif

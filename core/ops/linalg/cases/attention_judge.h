/* The bound of attention. */
#ifndef CORE_OPS_LINALG_CASES_ATTENTION_JUDGE_H
#define CORE_OPS_LINALG_CASES_ATTENTION_JUDGE_H

#include "check/op_check.h"

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEEP };
enum { BATCH_AXIS, HEAD_AXIS, SEQUENCE_AXIS, WIDTH_AXIS };

bool judge_attention(const case_result *result);

#endif

/* The tolerance of attention. */
#ifndef CONFORMANCE_OPS_LINALG_ATTENTION_TOLERANCE_H
#define CONFORMANCE_OPS_LINALG_ATTENTION_TOLERANCE_H

#include "conformance/suite/op_check.h"

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEEP, KEY_LENGTHS };
enum { SCORE_FACTORS = 1 << QUERIES | 1 << KEYS | 1 << PAST_KEYS };
enum { BATCH_AXIS, HEAD_AXIS, SEQUENCE_AXIS, WIDTH_AXIS };

bool compare_attention(const case_result *result);

#endif

/* The tolerance of attention. */
#ifndef CONFORMANCE_OPS_LINALG_ATTENTION_TOLERANCE_H
#define CONFORMANCE_OPS_LINALG_ATTENTION_TOLERANCE_H

#include "conformance/suite/op_check.h"

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEEP };
enum { BATCH_AXIS, HEAD_AXIS, SEQUENCE_AXIS, WIDTH_AXIS };

bool compare_attention(const case_result *result);

#endif

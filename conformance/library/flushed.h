/* Comparing the result of a plan that may read a subnormal operand as zero. */
#ifndef CONFORMANCE_LIBRARY_FLUSHED_H
#define CONFORMANCE_LIBRARY_FLUSHED_H

#include "conformance/suite/op_check.h"

typedef bool (*outputs_comparison)(const op_check *check, const case_result *result);

/* Passes a result if each element is right for some choice of the operands that are flushed. */
bool compare_allowing_flushed_operands(const op_check *check, const case_result *result,
                                       outputs_comparison compare);

#endif

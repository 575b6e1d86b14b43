/* The cases and the bound of softmax and log_softmax. */
#ifndef CONFORMANCE_OPS_NORMALIZATION_SOFTMAX_CASES_H
#define CONFORMANCE_OPS_NORMALIZATION_SOFTMAX_CASES_H

#include "conformance/suite/op_check.h"

void add_softmax_cases(case_suite *suite);
bool judge_softmax(const case_result *result);
double softmax_work(const test_case *test, const call_outline *outline);

#define SOFTMAX_CHECK                                                                                        \
    .selects = true, .generate = add_softmax_cases, .judge = judge_softmax, .work = softmax_work,            \
    .benchmarks = BENCHMARKS({"f32", "T[128,1536]"}, {"f32", "T[8192,2048]"}), .tuning_call = "T[512,512]"

#endif

/* The cases of and, or and not: their truth tables, and the standard elementwise cases. */
#include "conformance/ops/elementwise/binary.h"
#include "conformance/ops/elementwise/unary.h"

static void generate_and(case_suite *suite) {
    test_case table = {.inputs = {literal_vector(TN_BOOL, LITERALS(0, 0, 1, 1)),
                                  literal_vector(TN_BOOL, LITERALS(0, 1, 0, 1))}};
    add_known(suite, table, LITERALS(0, 0, 0, 1), 0);
    add_broadcasting_cases(suite, close_pair);
}

OP_CHECK(and, .generate = generate_and, .benchmarks = BENCHMARKS({"bool", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_or(case_suite *suite) {
    test_case table = {.inputs = {literal_vector(TN_BOOL, LITERALS(0, 0, 1, 1)),
                                  literal_vector(TN_BOOL, LITERALS(0, 1, 0, 1))}};
    add_known(suite, table, LITERALS(0, 1, 1, 1), 0);
    add_broadcasting_cases(suite, close_pair);
}

OP_CHECK(or, .generate = generate_or, .benchmarks = BENCHMARKS({"bool", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_not(case_suite *suite) {
    add_known(suite, (test_case){.inputs = {literal_vector(TN_BOOL, LITERALS(0, 1))}}, LITERALS(1, 0), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(not, .generate = generate_not, .benchmarks = BENCHMARKS({"bool", "T[16777216]"}),
         .tuning_call = "T[262144]");

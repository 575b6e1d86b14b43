/* The cases of the comparisons and of is_nan. They catch a wrong result for equal values, for signed zeros,
 * and for NaN, as when a >= b is computed as !(a < b). */
#include "conformance/ops/elementwise/binary.h"
#include "conformance/ops/elementwise/unary.h"

static void generate_equal(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(0, 1, 0), LITERALS(0, 0, 0, 1, 1, 1));
}

OP_CHECK(equal, .generate = generate_equal, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_less(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 0, 0), LITERALS(0, 0, 0, 0, 0, 0));
}

OP_CHECK(less, .generate = generate_less, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_less_or_equal(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 1, 0), LITERALS(0, 0, 0, 1, 1, 1));
}

OP_CHECK(less_or_equal, .generate = generate_less_or_equal,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}), .tuning_call = "T[262144] T[262144]");

static void generate_greater(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(0, 0, 1), LITERALS(0, 0, 0, 0, 0, 0));
}

OP_CHECK(greater, .generate = generate_greater, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_greater_or_equal(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(0, 1, 1), LITERALS(0, 0, 0, 1, 1, 1));
}

OP_CHECK(greater_or_equal, .generate = generate_greater_or_equal,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}), .tuning_call = "T[262144] T[262144]");

static void generate_is_nan(case_suite *suite) {
    test_case known = {
        .inputs = {literal_vector(suite->dtype, LITERALS(NAN, -NAN, INFINITY, -INFINITY, 0, 1))}};
    add_known(suite, known, LITERALS(1, 1, 0, 0, 0, 0), 0);
    add_unary_cases(suite, signed_case);
}

OP_CHECK(is_nan, .generate = generate_is_nan, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

#include "conformance/ops/elementwise/unary_cases.h"

static test_case make(case_suite *suite, shape dims) {
    test_case test = signed_case(suite, dims);
    set_attr(&test, "alpha", tn_f64(one_in(suite, 4) ? random_between(&suite->random, -3, 3) : 0.1));
    set_decoy(&test, "alpha", tn_f64(0.7));
    return test;
}

static void generate(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(-8, 0, 4, NAN, -INFINITY))}};
    set_attr(&known, "alpha", tn_f64(0.25));
    add_known(suite, known, LITERALS(-2, 0, 4, NAN, -INFINITY), 0);
    add_unary_cases(suite, make);
}

OP_CHECK(leaky_relu, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

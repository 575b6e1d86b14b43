#include "activation_cases.h"

static void generate(case_suite *suite) {
    add_near_zeros(suite, 0);
    add_activation_cases(
        suite, LITERALS(0, 1, -3, 22, INFINITY, NAN),
        LITERALS(0, 0.8414709848078965, -0.1411200080598672, -0.008851309290403876, NAN, NAN));
}

OP_CHECK(sin, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

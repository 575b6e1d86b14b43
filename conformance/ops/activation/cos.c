#include "activation_cases.h"

static void generate(case_suite *suite) {
    add_near_zeros(suite, 0.5);
    add_activation_cases(
        suite, LITERALS(0, 1, -3, 11, INFINITY, NAN),
        LITERALS(1, 0.5403023058681398, -0.9899924966004454, 0.004425697988050785, NAN, NAN));
}

OP_CHECK(cos, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

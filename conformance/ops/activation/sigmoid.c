#include "activation_cases.h"

static void generate(case_suite *suite) {
    add_activation_cases(suite, LITERALS(0, 1, -80, INFINITY, -INFINITY, NAN),
                         LITERALS(0.5, 0.7310585786300049, 1.8048513878454153e-35, 1, 0, NAN));
}

OP_CHECK(sigmoid, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

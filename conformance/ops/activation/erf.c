#include "activation_cases.h"

static void generate(case_suite *suite) {
    add_activation_cases(suite, LITERALS(NAN, 0.5, INFINITY, -INFINITY, 0),
                         LITERALS(NAN, 0.5204998778130465, 1, -1, 0));
}

OP_CHECK(erf, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

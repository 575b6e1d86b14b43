#include "activation_cases.h"

static void generate(case_suite *suite) {
    add_activation_cases(suite, LITERALS(46, 100, -100, INFINITY, -INFINITY, 0.5, NAN),
                         LITERALS(1, 1, -1, 1, -1, 0.46211715726000974, NAN));
}

OP_CHECK(tanh, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

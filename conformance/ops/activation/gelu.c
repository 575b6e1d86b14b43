#include "activation_cases.h"

static test_case make(case_suite *suite, shape dims) {
    test_case test = bending_case(suite, dims);
    set_attr(&test, "approximate", tn_string(one_in(suite, 2) ? "tanh" : "none"));
    return test;
}

static void generate(case_suite *suite) {
    double largest = suite->dtype == TN_F32 ? FLT_MAX : 49152;
    for (int is_tanh = 0; is_tanh < 2; is_tanh++) {
        test_case model = {0};
        set_attr(&model, "approximate", tn_string(is_tanh ? "tanh" : "none"));
        add_known_values(
            suite, model, LITERALS(INFINITY, largest, 12, 0, 1, NAN),
            LITERALS(INFINITY, largest, 12, 0, is_tanh ? 0.8411919906082768 : 0.841344746068543, NAN));
        add_activation_ranges(suite, model);
        model.inputs[0] = (input_spec){.dtype = suite->dtype, .shape = SHAPE(5000), .filling = ANY_BITS};
        add_case(suite, "special-values", model);
    }
    add_elementwise(suite, make);
}

OP_CHECK(gelu, .generate = generate, .judge = judge_activation, ACTIVATION_TIMES);

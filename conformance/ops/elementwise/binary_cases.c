#include "binary_cases.h"

/* Some axes become 1, and some leading ones go. */
static shape shrunk_for_broadcast(case_suite *suite, shape dims) {
    shape shrunk = {0};
    for (int32_t axis = (int32_t)random_whole(&suite->random, 0, dims.rank) / 2; axis < dims.rank; axis++)
        shrunk.lengths[shrunk.rank++] = one_in(suite, 2) ? 1 : dims.lengths[axis];
    return shrunk;
}

static test_case make_binary(case_suite *suite, shape dims) {
    return (test_case){
        .inputs = {special_input(suite->dtype, dims, 100), special_input(suite->dtype, dims, 12)}};
}

static void add_broadcast_models(case_suite *suite, case_maker make) {
    const shape pairs[][2] = {{SHAPE(7), SHAPE(7)},       {SHAPE(5, 7), SHAPE(5, 7)},
                              {SHAPE(5, 7), SHAPE(7)},    {SHAPE(5, 1), SHAPE(1, 7)},
                              {SHAPE(7), SCALAR},         {SCALAR, SHAPE(7)},
                              {SHAPE(5, 7), SHAPE(5, 1)}, {SHAPE(3, 5, 7), SHAPE(5, 1)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        test_case test = make(suite, pairs[i][0]);
        test.inputs[1].shape = pairs[i][1];
        add_model(suite, test);
    }
}

void add_broadcasting_cases(case_suite *suite, case_maker make) {
    add_broadcast_models(suite, make);
    const shape pairs[][2] = {
        {SHAPE(5, 5), SHAPE(5)},          {SHAPE(5, 1), SHAPE(1, 5)},     {SHAPE(4, 4, 4), SHAPE(4, 1)},
        {SHAPE(3, 70), SCALAR},           {SHAPE(3, 1, 67), SHAPE(5, 1)}, {SHAPE(0, 3), SHAPE(1, 3)},
        {SHAPE(150, 131), SHAPE(150, 1)}, {SHAPE(7001, 3), SHAPE(3)},     {SHAPE(20011), SHAPE(1)}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        test_case test = make(suite, pairs[i / 2][i % 2]);
        test.inputs[1].shape = pairs[i / 2][1 - i % 2];
        add_case(suite, "broadcast", test);
    }
    for (int i = 0; i < by_tier(suite, 24, 400); i++) {
        shape whole_shape = random_shape(suite, 1, 5, 40);
        test_case test =
            make(suite, one_in(suite, 2) ? whole_shape : shrunk_for_broadcast(suite, whole_shape));
        test.inputs[1].shape = shrunk_for_broadcast(suite, whole_shape);
        add_case(suite, "broadcast", with_random_layouts(suite, test));
    }
    add_case(suite, "special-values", make(suite, SHAPE(8000)));
    add_elementwise(suite, make);
}

void add_binary_cases(case_suite *suite, literals known) {
    test_case seven_and_nine = {.inputs = {literal_vector(suite->dtype, LITERALS(7, 9)),
                                           literal_vector(suite->dtype, LITERALS(2, 0))}};
    add_known(suite, seven_and_nine, known, 0);
    add_broadcasting_cases(suite, make_binary);
}

test_case close_pair(case_suite *suite, shape dims) {
    input_spec input = special_input(suite->dtype, dims, 3);
    input.literals = LITERALS(0, 1, -1, 2);
    return (test_case){.inputs = {input, input}};
}

void add_ordering_cases(case_suite *suite, literals known, literals known_for_floats) {
    test_case pairs = {.inputs = {literal_vector(suite->dtype, LITERALS(0, 1, 1)),
                                  literal_vector(suite->dtype, LITERALS(1, 1, 0))}};
    add_known(suite, pairs, known, 0);
    if (tn_dtype_is_float(suite->dtype)) {
        pairs.inputs[0] = literal_vector(suite->dtype, LITERALS(NAN, 1, NAN, -0.0, 0, -INFINITY));
        pairs.inputs[1] = literal_vector(suite->dtype, LITERALS(1, NAN, NAN, 0, -0.0, -INFINITY));
        add_known(suite, pairs, known_for_floats, 0);
    }
    add_broadcasting_cases(suite, close_pair);
}

#include "binary_cases.h"

static test_case make(case_suite *suite, shape dims) {
    return (test_case){
        .inputs = {special_input(suite->dtype, dims, 9), special_input(suite->dtype, dims, 9)}};
}

/* The signs of zeros choose the side of the cut, and no quotient of the inputs exists at the origin. */
static void add_known_angles(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    test_case known = {.inputs = {literal_vector(dtype, LITERALS(0, 0, -0.0, 1, INFINITY, -1, NAN, 0)),
                                  literal_vector(dtype, LITERALS(0, -0.0, -2, 0, -INFINITY, 1, 1, NAN))}};
    add_known(suite, known, LITERALS(0, M_PI, -M_PI, M_PI_2, 3 * M_PI_4, -M_PI_4, NAN, NAN),
              4 * epsilon_of(dtype));
}

static void generate(case_suite *suite) {
    add_known_angles(suite);
    shape dims = SHAPE(by_tier(suite, 4000, 400000));
    const double reaches[] = {1, greatest_of(suite->dtype) / 2, 4 * min_normal_of(suite->dtype)};
    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        input_spec coordinate = uniform_input(suite->dtype, dims, -reaches[i], reaches[i]);
        add_case(suite, "ranges", (test_case){.inputs = {coordinate, coordinate}});
    }
    test_case any = make(suite, dims);
    add_case(suite, "special-values", any);
    any.inputs[0].filling = any.inputs[1].filling = ANY_BITS;
    add_case(suite, "special-values", any);
    add_broadcasting_cases(suite, make);
}

static bool judge(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    return judge_close(result, 0, (tn_dtype_size(dtype) == 2 ? 1 : 4) * epsilon_of(dtype),
                       2 * tiniest_of(dtype));
}

OP_CHECK(atan2, .generate = generate, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[4194304] T[4194304]"}), .tuning_call = "T[65536] T[65536]");

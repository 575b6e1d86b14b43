/* The cases of add, sub, mul, div, mod, min, max and atan2. They catch wrong broadcasting, swapped operands,
 * and a wrong result for NaN, a signed zero or a division by zero. */
#include "binary.h"

#include "conformance/compare/functions.h"
#include "conformance/suite/sums.h"

/* A shape that broadcasts to `dims`: some axes become 1, and some leading axes are dropped. */
static shape shrunk_for_broadcast(case_suite *suite, shape dims) {
    shape shrunk = {0};
    for (int32_t axis = (int32_t)random_integer(&suite->random, 0, dims.rank) / 2; axis < dims.rank; axis++)
        shrunk.lengths[shrunk.rank++] = one_in(suite, 2) ? 1 : dims.lengths[axis];
    return shrunk;
}

static test_case make_binary(case_suite *suite, shape dims) {
    return (test_case){
        .inputs = {special_input(suite->dtype, dims, 100), special_input(suite->dtype, dims, 12)}};
}

static void add_broadcast_base_cases(case_suite *suite, case_maker make) {
    const shape pairs[][2] = {{SHAPE(7), SHAPE(7)},       {SHAPE(5, 7), SHAPE(5, 7)},
                              {SHAPE(5, 7), SHAPE(7)},    {SHAPE(5, 1), SHAPE(1, 7)},
                              {SHAPE(7), SCALAR},         {SCALAR, SHAPE(7)},
                              {SHAPE(5, 7), SHAPE(5, 1)}, {SHAPE(3, 5, 7), SHAPE(5, 1)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        test_case test = make(suite, pairs[i][0]);
        test.inputs[1].shape = pairs[i][1];
        add_base_case(suite, test);
    }
}

void add_broadcasting_cases(case_suite *suite, case_maker make) {
    add_broadcast_base_cases(suite, make);

    /* Each pair comes in both orders. With equal lengths, a broadcast along the wrong axis stays in bounds.
     */
    const shape pairs[][2] = {
        {SHAPE(5, 5), SHAPE(5)},          {SHAPE(5, 1), SHAPE(1, 5)},     {SHAPE(4, 4, 4), SHAPE(4, 1)},
        {SHAPE(3, 70), SCALAR},           {SHAPE(3, 1, 67), SHAPE(5, 1)}, {SHAPE(0, 3), SHAPE(1, 3)},
        {SHAPE(150, 131), SHAPE(150, 1)}, {SHAPE(7001, 3), SHAPE(3)},     {SHAPE(20011), SHAPE(1)}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        test_case test = make(suite, pairs[i / 2][i % 2]);
        test.inputs[1].shape = pairs[i / 2][1 - i % 2];
        add_case(suite, LABEL("broadcast"), test);
    }

    for (int i = 0; i < by_tier(suite, 24, 400); i++) {
        shape whole_shape = random_shape(suite, 1, 5, 40);
        test_case test =
            make(suite, one_in(suite, 2) ? whole_shape : shrunk_for_broadcast(suite, whole_shape));
        test.inputs[1].shape = shrunk_for_broadcast(suite, whole_shape);
        add_case(suite, LABEL("broadcast"), with_random_layouts(suite, test));
    }

    add_case(suite, LABEL("special-values"), make(suite, SHAPE(8000)));
    add_elementwise(suite, make);
}

/* `known` is the result for a = 7, 9 and b = 2, 0. A complex dtype takes each pair as one number. */
static void add_binary_cases(case_suite *suite, literals known) {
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

static void generate_add(case_suite *suite) {
    add_binary_cases(suite, LITERALS(9, 9));
}

OP_CHECK(add, .generate = generate_add, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_sub(case_suite *suite) {
    add_binary_cases(suite, LITERALS(5, 9));
}

OP_CHECK(sub, .generate = generate_sub, .benchmarks = BENCHMARKS({"f32", "T[4096,4096] T[4096]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_mul(case_suite *suite) {
    add_binary_cases(suite, tn_dtype_is_complex(suite->dtype) ? LITERALS(14, 18) : LITERALS(14, 0));
}

/* A real product must be exact unless a factor is not exact in the declared bits. Each part of a complex
 * product is a sum of two. */
static bool compare_mul(const case_result *result) {
    const tn_tensor *y = result->expected[0];
    if (tn_dtype_is_complex(y->dtype))
        return compare_exact_sum(result, 2);
    if (!tn_dtype_is_float(y->dtype) || float_operand_bits(&result->declared) == 0)
        return compare_exact(result, 0, false);
    return compare_rounded_products(result);
}

OP_CHECK(mul, .generate = generate_mul, .compare = compare_mul, .factor_inputs = 3,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] T[4096,1]"}), .tuning_call = "T[262144] T[262144]");

static void generate_div(case_suite *suite) {
    add_binary_cases(suite, tn_dtype_is_integer(suite->dtype) ? LITERALS(3, 0) : LITERALS(3.5, INFINITY));
}

OP_CHECK(div, .generate = generate_div, .compare = compare_exact_function,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}), .tuning_call = "T[262144] T[262144]");

static test_case make_mod(case_suite *suite, shape dims) {
    test_case test = make_binary(suite, dims);
    set_attr(&test, "fmod", tn_bool(one_in(suite, 2)));
    return test;
}

static void generate_mod(case_suite *suite) {
    test_case signs = {.inputs = {literal_vector(suite->dtype, LITERALS(7, -7, 7, -7)),
                                  literal_vector(suite->dtype, LITERALS(3, 3, -3, -3))}};
    for (int truncates = 0; truncates < 2 && suite->dtype != TN_U8; truncates++) {
        set_attr(&signs, "fmod", tn_bool(truncates));
        add_known(suite, signs, truncates ? LITERALS(1, -1, 1, -1) : LITERALS(1, 2, -2, -1), 0);
    }

    test_case by_zero = {.inputs = {literal_vector(suite->dtype, LITERALS(7, 9)),
                                    literal_vector(suite->dtype, LITERALS(4, 0))}};
    add_known(suite, by_zero, tn_dtype_is_integer(suite->dtype) ? LITERALS(3, 0) : LITERALS(3, NAN), 0);
    add_broadcasting_cases(suite, make_mod);
}

/* A remainder costs far more than other arithmetic. */
static double mod_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 8 * outline->output_elements;
}

OP_CHECK(mod, .generate = generate_mod, .work = mod_work,
         .benchmarks = BENCHMARKS({"i64", "T[4194304] T[4194304]"}), .tuning_call = "T[65536] T[65536]");

static void generate_min(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(0, 1, 0), LITERALS(NAN, NAN, NAN, 0, 0, -INFINITY));
}

OP_CHECK(min, .generate = generate_min, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static void generate_max(case_suite *suite) {
    add_ordering_cases(suite, LITERALS(1, 1, 1), LITERALS(NAN, NAN, NAN, 0, 0, -INFINITY));
}

OP_CHECK(max, .generate = generate_max, .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216]"}),
         .tuning_call = "T[262144] T[262144]");

static test_case make_atan2(case_suite *suite, shape dims) {
    return (test_case){
        .inputs = {special_input(suite->dtype, dims, 9), special_input(suite->dtype, dims, 9)}};
}

/* The signs of zeros choose the side of the branch cut, and at the origin the inputs have no quotient. */
static void add_known_angles(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    test_case known = {.inputs = {literal_vector(dtype, LITERALS(0, 0, -0.0, 1, INFINITY, -1, NAN, 0)),
                                  literal_vector(dtype, LITERALS(0, -0.0, -2, 0, -INFINITY, 1, 1, NAN))}};
    add_known(suite, known, LITERALS(0, M_PI, -M_PI, M_PI_2, 3 * M_PI_4, -M_PI_4, NAN, NAN),
              4 * epsilon_of(dtype));
}

static void generate_atan2(case_suite *suite) {
    add_known_angles(suite);

    /* Catches a quotient or a square that overflows or underflows. */
    shape dims = SHAPE(by_tier(suite, 4000, 400000));
    const double magnitudes[] = {1, max_finite_of(suite->dtype) / 2, 4 * min_normal_of(suite->dtype)};
    for (size_t i = 0; i < COUNT_OF(magnitudes); i++) {
        input_spec coordinate = uniform_input(suite->dtype, dims, -magnitudes[i], magnitudes[i]);
        add_case(suite, LABEL("ranges"), (test_case){.inputs = {coordinate, coordinate}});
    }

    test_case any = make_atan2(suite, dims);
    add_case(suite, LABEL("special-values"), any);
    any.inputs[0].filling = any.inputs[1].filling = ANY_BITS;
    add_case(suite, LABEL("special-values"), any);

    add_broadcasting_cases(suite, make_atan2);
}

static bool compare_atan2(const case_result *result) {
    tn_dtype dtype = result->expected[0]->dtype;
    double epsilons = tn_dtype_size(dtype) == 2 ? 1 : 4;
    return compare_function(result, 0, epsilons * epsilon_of(dtype), 2 * min_subnormal_of(dtype));
}

OP_CHECK(atan2, .generate = generate_atan2, .compare = compare_atan2,
         .benchmarks = BENCHMARKS({"f32", "T[4194304] T[4194304]"}), .tuning_call = "T[65536] T[65536]");

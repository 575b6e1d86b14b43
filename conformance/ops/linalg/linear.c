/* The cases of linear and linear_integer, y = activation(x w + bias) multiplier + residual. They catch an
 * epilogue that is applied in the wrong order, more than once, or not at all on an edge tile. */
#include "conformance/ops/activation/epilogue.h"
#include "conformance/suite/sums.h"
#include "matmul.h"

/* The index of each operator's bias input. */
enum { LINEAR_BIAS = 2, LINEAR_INTEGER_BIAS = 6 };

/* The inputs of linear_integer up to its bias. The scales keep most results in the range where the
 * activations bend. */
static void add_quantized_factors(case_suite *suite, test_case *test, shape x, shape w) {
    enum { X_SCALE = 2, X_ZERO_POINT = 4 };
    test->inputs[0] = special_input(suite->dtype, x, 128);
    test->inputs[1] = special_input(one_in(suite, 3) ? TN_U8 : TN_I8, w, 128);

    /* A scale or a zero point is a scalar, or has one value for each row of x or column of w. */
    const shape lines[] = {with_last_length(x, 1), SHAPE(w.lengths[1])};
    for (int k = 0; k < 2; k++) {
        int64_t chances = k == 0 ? 4 : 2;
        test->inputs[X_SCALE + k] =
            uniform_input(TN_F32, one_in(suite, chances) ? lines[k] : SCALAR, 0.002, 0.02);
        if (!one_in(suite, 3))
            test->inputs[X_ZERO_POINT + k] =
                special_input(test->inputs[k].dtype, one_in(suite, chances) ? lines[k] : SCALAR, 128);
    }
}

static test_case linear_case(case_suite *suite, shape x, int64_t columns) {
    bool is_integer = is_op(suite, "linear_integer");
    shape w = SHAPE(x.lengths[x.rank - 1], columns), y = with_last_length(x, columns);
    test_case test = {0};
    if (is_integer) {
        add_quantized_factors(suite, &test, x, w);
    } else {
        test.inputs[0] = sum_terms(suite, suite->dtype, x);
        test.inputs[1] = sum_terms(suite, suite->dtype, w);
    }

    /* The epilogue. Its bias and residual sometimes broadcast in an unusual way. */
    tn_dtype dtype = is_integer ? TN_F32 : suite->dtype;
    input_spec *bias = &test.inputs[is_integer ? LINEAR_INTEGER_BIAS : LINEAR_BIAS], *residual = bias + 1;
    if (!one_in(suite, 4)) {
        shape dims = SHAPE(columns);
        if (one_in(suite, 6))
            dims = PICK(suite, shape, SCALAR, y, with_last_length(x, 1));
        *bias = sum_terms(suite, dtype, dims);
    }
    if (one_in(suite, 3))
        *residual = sum_terms(suite, dtype, one_in(suite, 6) ? SHAPE(columns) : y);
    set_random_activation(suite, &test);
    return test;
}

/* The answer shows whether the residual comes after the activation, as it must. */
static void add_known_answer(case_suite *suite) {
    bool is_integer = is_op(suite, "linear_integer");
    tn_dtype dtype = is_integer ? TN_F32 : suite->dtype;
    test_case known = {
        .inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(1, 2, 3, 4)),
                   literal_input(is_integer ? TN_I8 : dtype, SHAPE(2, 2), LITERALS(5, -6, 7, -8))}};
    if (is_integer) {
        known.inputs[2] = literal_input(TN_F32, SCALAR, LITERALS(0.5));
        known.inputs[3] = literal_vector(TN_F32, LITERALS(2, 2));
    }

    input_spec *bias = &known.inputs[is_integer ? LINEAR_INTEGER_BIAS : LINEAR_BIAS];
    bias[0] = literal_vector(dtype, LITERALS(1, 30));
    bias[1] = literal_input(dtype, SHAPE(2, 2), LITERALS(-30, 1, 2, -3));
    set_attr(&known, "activation", tn_string("relu"));
    add_known(suite, known, LITERALS(-10, 9, 46, -3), 0);
}

/* Catches an i32 accumulator that wraps. Every term is near the largest possible, so that the sums leave i32.
 */
static void add_sums_past_i32(case_suite *suite) {
    enum { X_ZERO_POINT = 4 };
    const int64_t depths[] = {40000, 70000, 140001};
    for (size_t i = 0; i < 2 * COUNT_OF(depths); i++) {
        test_case test = linear_case(suite, SHAPE(i % 2 ? 7 : 1, depths[i / 2]), 17);
        for (int k = 0; k < 2; k++) {
            input_spec *factor = &test.inputs[k];
            double highest = (double)tn_integer_max(factor->dtype);
            double lowest = (double)tn_integer_min(factor->dtype);
            *factor = uniform_input(factor->dtype, factor->shape, highest - 3, highest);
            test.inputs[X_ZERO_POINT + k] = literal_input(factor->dtype, SCALAR, LITERALS(lowest));
        }
        test.inputs[1].is_constant = i % 2;
        add_case(suite, LABEL("one-sign"), test);
    }
}

/* The activations and the multiplier that came with version 3. */
static void add_version_3(case_suite *suite) {
    bool has_multiplier = is_op(suite, "linear");
    if (has_multiplier)
        add_known_epilogues(
            suite,
            (test_case){.inputs = {literal_input(suite->dtype, SHAPE(4, 1), LITERALS(-4, -1, 1, 8)),
                                   literal_input(suite->dtype, SHAPE(1, 1), LITERALS(1))}},
            LINEAR_BIAS);

    for (int i = 0; i < by_tier(suite, 40, 300); i++) {
        shape x = random_shape(suite, 1, 3, 30);
        int64_t columns = random_integer(&suite->random, 1, 90);
        test_case test = linear_case(suite, x, columns);
        if (!one_in(suite, 4))
            set_later_activation(suite, &test);
        if (has_multiplier && one_in(suite, 2))
            test.inputs[LINEAR_BIAS + 2] = sum_terms(
                suite, suite->dtype, one_in(suite, 4) ? SHAPE(columns) : with_last_length(x, columns));
        add_case(suite, LABEL("random"), i % 2 ? test : with_random_layouts(suite, test));
    }
}

static void add_linear_cases(case_suite *suite) {
    add_known_answer(suite);
    if (is_op(suite, "linear_integer"))
        add_sums_past_i32(suite);

    for (int draw = 0; draw < 24; draw++)
        add_base_case(suite, linear_case(suite, draw % 8 == 7 ? SHAPE(2, 3, 5) : SHAPE(3, 5), 7));

    /* Every remainder in m, k and n. */
    for (int64_t length = 1; length <= by_tier(suite, 66, 260); length++) {
        add_case(suite, LABEL("lengths"), linear_case(suite, SHAPE(length, 3), 5));
        add_case(suite, LABEL("lengths"), linear_case(suite, SHAPE(3, length), 5));
        add_case(suite, LABEL("lengths"), linear_case(suite, SHAPE(2, 3), length));
    }

    /* Vectors, empty and deep inputs, with one column (a gemv) and with several. */
    const shape inputs[] = {SHAPE(5),         SHAPE(3, 0),   SHAPE(0, 3), deep_shape(TN_MAX_RANK - 4),
                            SHAPE(2, 1, 300), SHAPE(259, 30)};
    for (size_t i = 0; i < 4 * COUNT_OF(inputs); i++)
        add_case(suite, LABEL("shapes"), linear_case(suite, inputs[i / 4], i % 2 ? 1 : 37));

    for (int i = 0; i < 2; i++) {
        add_layouts(suite, linear_case(suite, i ? SHAPE(2, 9, 6) : SHAPE(9, 17), 11 + 7 * i));
        add_far(suite, linear_case(suite, i ? SHAPE(2, 4, 3) : SHAPE(2, 3), 5));
    }
    add_stateful(suite, linear_case(suite, SHAPE(33, 200), 35));

    for (int i = 0; i < by_tier(suite, 20, 300); i++) {
        shape x = random_shape(suite, 1, 4, 50);
        add_case(suite, LABEL("random"),
                 with_random_layouts(suite, linear_case(suite, x, random_integer(&suite->random, 1, 70))));
    }

    for (size_t i = 0; i < 2 * COUNT_OF(inputs); i++)
        add_with_narrow_weights(suite, linear_case(suite, inputs[i / 2], i % 2 ? 1 : 70));

    test_case plain = {.inputs = {{.shape = SHAPE(2, OUTLIER_DEPTH)}, {.shape = SHAPE(OUTLIER_DEPTH, 2)}}};
    add_with_outliers(suite, plain);
    add_version_3(suite);
}

/* The comparison runs the product twice more. */
static double linear_work(const test_case *test, const call_outline *outline) {
    return 2 * matmul_work(test, outline) + 4 * outline->output_elements;
}

static bool compare_linear(const case_result *result) {
    double terms = fmax(1, (double)result->inputs[1]->shape[0]);
    return compare_with_epilogue(
        result, (epilogue_spec){.kind = MATRIX_PRODUCT, .terms = terms, .bias_input = LINEAR_BIAS});
}

OP_CHECK(linear, .summed_inputs = 2, .work = linear_work, .operations = matmul_operations,
         .generate = add_linear_cases, .combine = add_linear_combinations, .compare = compare_linear,
         .benchmarks = BENCHMARKS({"f32", "T[128,384] const:T[384,1536] T[1536] activation=gelu"}),
         .tuning_call = "T[256,256] const:T[256,256] T[256]");

static bool compare_linear_integer(const case_result *result) {
    return compare_with_epilogue(result, (epilogue_spec){.bias_input = LINEAR_INTEGER_BIAS});
}

OP_CHECK(linear_integer, .summed_inputs = 2, .work = linear_work, .operations = matmul_operations,
         .generate = add_linear_cases, .combine = add_linear_combinations, .compare = compare_linear_integer,
         .benchmarks = BENCHMARKS({"u8", "T[128,384] const:i8[384,1536] f32[] f32[1536] T[] - f32[1536]"}),
         .tuning_call = "T[256,256] const:i8[256,256] f32[] f32[256] T[]");

/* The cases of layer_normalization and rms_normalization. They catch a variance that cancels or overflows, a
 * misplaced epsilon, and a scale, bias or residual that is broadcast wrongly. */
#include "conformance/data/patterns.h"
#include "conformance/suite/sums.h"
#include "conformance/suite/tensor_combinations.h"
#include "norm_tolerance.h"

/* A scale or a bias. It mostly has the shape of the normalised axes, but may have any shape that broadcasts.
 */
static input_spec row_parameter(case_suite *suite, shape dims, int32_t axis) {
    shape parameter = {0};
    bool is_usual = !one_in(suite, 6);
    for (int32_t i = is_usual ? axis : 0; i < dims.rank; i++)
        parameter.lengths[parameter.rank++] = is_usual || one_in(suite, 2) ? dims.lengths[i] : 1;
    return uniform_input(suite->dtype, parameter, -2, 2);
}

static input_spec random_residual(case_suite *suite, shape dims, int32_t axis) {
    return one_in(suite, 5) ? row_parameter(suite, dims, axis) : uniform_input(suite->dtype, dims, -1, 3);
}

/* Asks for some optional outputs. The values of stash_type are ONNX's codes for f32, f64 and bf16. */
static void ask_for_outputs(case_suite *suite, test_case *test) {
    if (test->inputs[NORM_RESIDUAL].dtype && !one_in(suite, 3)) {
        test->extra_outputs = NORM_SUM;
        test->skipped_outputs = one_in(suite, 3) ? 0 : 1U << NORM_MEAN | 1U << NORM_INV_STD_DEV;
    } else if (one_in(suite, 3)) {
        test->extra_outputs = (uint32_t)random_integer(&suite->random, NORM_MEAN, NORM_SUM);
        set_attr(test, "stash_type", tn_i64(PICK(suite, int64_t, 1, 1, 11, 16)));
    }
}

static test_case make(case_suite *suite, shape dims) {
    test_case test = along_random_axis(suite, sum_terms(suite, suite->dtype, dims));
    dims = test.inputs[NORM_X].shape;
    int32_t axis = axis_of(&test, dims.rank, -1);
    test.inputs[NORM_SCALE] = row_parameter(suite, dims, axis);
    set_attr(&test, "epsilon", tn_f64(PICK(suite, double, 1e-5, 1e-12, 0.3)));
    set_decoy(&test, "epsilon", tn_f64(4));

    if (is_op(suite, "rms_normalization")) {
        if (suite->kernel_version >= 2 && one_in(suite, 3)) {
            test.inputs[RMS_RESIDUAL] = random_residual(suite, dims, axis);
            test.extra_outputs = one_in(suite, 3) ? NORM_Y : RMS_SUM;
        }
        return test;
    }

    if (!one_in(suite, 4))
        test.inputs[NORM_BIAS] = row_parameter(suite, dims, axis);
    if (one_in(suite, 3))
        test.inputs[NORM_RESIDUAL] = random_residual(suite, dims, axis);
    ask_for_outputs(suite, &test);
    return test;
}

static test_case of_rows(case_suite *suite, input_spec x) {
    shape row = SHAPE(x.shape.lengths[1]);
    test_case test = {.inputs = {x, uniform_input(suite->dtype, row, 0.5, 2)}};
    if (is_op(suite, "layer_normalization"))
        test.inputs[NORM_BIAS] = uniform_input(suite->dtype, row, -1, 1);
    return test;
}

/* Rows with a mean far above their spread, with squares beyond f16's range, with a variance near epsilon, and
 * with no variance. Long rows also come with one element that holds all of the variance. */
static void add_hard_rows(case_suite *suite, shape dims) {
    double large = tn_dtype_size(suite->dtype) == 2 ? 30 : 0.002 / sqrt(epsilon_of(suite->dtype)) * 200;
    const double ranges[][2] = {
        {large, large + 2}, {-3 * large - 2, -3 * large}, {-2000, 2000}, {-0.004, 0.004}, {0, 0},
        {0.1, 0.1},         {-1234.567, -1234.567}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, LABEL("ranges"),
                 of_rows(suite, uniform_input(suite->dtype, dims, ranges[i][0], ranges[i][1])));

    for (int32_t place = 0; place < NEEDLE_PLACES && dims.lengths[1] > 1000; place += 11) {
        input_spec x = uniform_input(suite->dtype, dims, 0, 0);
        x.filling = NEEDLE;
        x.line_axis = 1;
        x.needle = place;
        x.literals = LITERALS(place == 22 ? NAN : 50);
        add_case(suite, LABEL("needles"), of_rows(suite, x));
    }
}

static void add_norm_cases(case_suite *suite) {
    const shape shapes[] = {SHAPE(19, 7), SHAPE(5, 67), SHAPE(3, 768), SHAPE(11, 4200)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        add_hard_rows(suite, shapes[i]);

    add_base_case(suite, of_rows(suite, sum_terms(suite, suite->dtype, SHAPE(5, 7))));

    if (is_op(suite, "layer_normalization")) {
        test_case all = of_rows(suite, uniform_input(suite->dtype, SHAPE(19, 41), -2, 2));
        all.inputs[NORM_RESIDUAL] = all.inputs[NORM_X];
        all.extra_outputs = NORM_SUM;
        add_layouts(suite, all);

        test_case no_terms = of_rows(suite, uniform_input(suite->dtype, SHAPE(3, 0), 0, 0));
        no_terms.extra_outputs = NORM_INV_STD_DEV;
        add_case(suite, LABEL("empty"), no_terms);
    }

    add_elementwise(suite, make);
}

/* A parameter's pattern. ROW stands for the shape of the normalised axes. */
enum { ROW = -1, ABSENT = -2 };
static const int scales[] = {ROW, ROW, ROW, FIRST_AND_LAST, SECOND_AXIS, NO_AXES};
static const int biases[] = {ABSENT, ROW, ROW, FIRST_AND_LAST, SECOND_AXIS};
static const int residuals[] = {ABSENT, ABSENT, WHOLE_SHAPE, FIRST_AND_LAST, LAST_TWO_AXES};
static const double epsilons[] = {1e-5, 1e-12, 0.3};

enum { SCALE = TENSOR_FACTORS, IS_CONSTANT, EPSILON, RESIDUAL, FURTHER_OUTPUTS, BIAS };
enum { ONLY_Y, WITH_SUM, WITH_STATISTICS, WITH_ALL_OUTPUTS, OUTPUT_KINDS };

static input_spec parameter(const test_case *test, int pattern, bool is_constant) {
    if (pattern == ABSENT)
        return (input_spec){0};

    shape x = test->inputs[NORM_X].shape, dims = SCALAR;
    for (int32_t axis = axis_of(test, x.rank, -1); axis < x.rank; axis++)
        dims.lengths[dims.rank++] = x.lengths[axis];
    if (pattern != ROW)
        dims = broadcast_of(x, (broadcast_pattern)pattern);

    input_spec input = uniform_input(test->inputs[NORM_X].dtype, dims, -2, 2);
    input.is_constant = is_constant;
    return input;
}

static test_case make_combination(case_suite *suite, const int *level) {
    test_case test = case_along_axes(suite, level);
    shape x = test.inputs[NORM_X].shape;
    set_attr(&test, "axis", tn_i64(chosen_axis(level)));
    set_attr(&test, "epsilon", tn_f64(epsilons[level[EPSILON]]));
    assort_if_chosen(&test, level, last_axes(x, x.rank - chosen_axis(level)));
    test.inputs[NORM_SCALE] = parameter(&test, scales[level[SCALE]], level[IS_CONSTANT]);
    if (is_op(suite, "rms_normalization")) {
        if (suite->kernel_version >= 2) {
            test.inputs[RMS_RESIDUAL] = parameter(&test, residuals[level[RESIDUAL]], false);
            test.extra_outputs = level[FURTHER_OUTPUTS] == WITH_SUM ? RMS_SUM : NORM_Y;
        }
        return test;
    }

    test.inputs[NORM_BIAS] = parameter(&test, biases[level[BIAS]], level[IS_CONSTANT]);
    test.inputs[NORM_RESIDUAL] = parameter(&test, residuals[level[RESIDUAL]], false);
    if (level[FURTHER_OUTPUTS] != ONLY_Y)
        test.extra_outputs = level[FURTHER_OUTPUTS] == WITH_STATISTICS ? NORM_INV_STD_DEV : NORM_SUM;
    if (level[FURTHER_OUTPUTS] == WITH_SUM)
        test.skipped_outputs = 1U << NORM_MEAN | 1U << NORM_INV_STD_DEV;
    return test;
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.levels[SCALE] = COUNT_OF(scales);
    space.levels[IS_CONSTANT] = 2;
    space.levels[EPSILON] = COUNT_OF(epsilons);
    if (is_op(suite, "layer_normalization")) {
        space.levels[BIAS] = COUNT_OF(biases);
        space.levels[RESIDUAL] = COUNT_OF(residuals);
        space.levels[FURTHER_OUTPUTS] = OUTPUT_KINDS;
    } else if (suite->kernel_version >= 2) {
        space.levels[RESIDUAL] = COUNT_OF(residuals);
        space.levels[FURTHER_OUTPUTS] = WITH_SUM + 1;
    }
    space.make = make_combination;
    add_combinations(suite, &space);
}

static double norm_work(const test_case *test, const call_outline *outline) {
    (void)outline;
    return 5 * (double)shape_count(test->inputs[NORM_X].shape);
}

/* The known row has a mean far above its spread, which a variance from the mean square gets wrong. */
static void generate_layer_normalization(case_suite *suite) {
    double first = tn_dtype_size(suite->dtype) == 2 ? 40 : 40000;
    test_case known = {
        .inputs = {literal_vector(suite->dtype, LITERALS(first, first + 1, first + 2, first + 3)),
                   literal_vector(suite->dtype, LITERALS(1))}};
    add_known(suite, known, LITERALS(-1.341635, -0.447212, 0.447212, 1.341635),
              fmax(2e-6, epsilon_of(suite->dtype)));

    add_norm_cases(suite);
}

OP_CHECK(layer_normalization, .generate = generate_layer_normalization, .combine = combine,
         .compare = compare_norm, .compare_further = compare_norm_output, .work = norm_work,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536] T[1536] T[1536]"},
                                  {"f32", "T[8192,2048] T[2048] T[2048]"}),
         .tuning_call = "T[512,512] T[512] T[512]");

/* The squares of the known row overflow f16. */
static void generate_rms_normalization(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(300, -400, 1200, 0)),
                                  literal_vector(suite->dtype, LITERALS(1))}};
    add_known(suite, known, LITERALS(6 / 13.0, -8 / 13.0, 24 / 13.0, 0),
              fmax(1e-6, epsilon_of(suite->dtype)));

    test_case all = of_rows(suite, uniform_input(suite->dtype, SHAPE(19, 41), -2, 2));
    all.inputs[RMS_RESIDUAL] = all.inputs[NORM_X];
    all.extra_outputs = RMS_SUM;
    if (suite->kernel_version >= 2)
        add_layouts(suite, all);

    add_norm_cases(suite);
}

OP_CHECK(rms_normalization, .generate = generate_rms_normalization, .combine = combine,
         .compare = compare_norm, .work = norm_work,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536] T[1536]"}, {"f32", "T[8192,2048] T[2048]"}),
         .tuning_call = "T[512,512] T[512]");

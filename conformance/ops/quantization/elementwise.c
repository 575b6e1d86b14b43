/* The cases of qlinear_add, qlinear_mul and look_up. They catch a scale or a zero point of the wrong operand,
 * an i8 that is read as u8, a result that wraps, and arithmetic that rounds otherwise than the three plain
 * steps. */
#include "conformance/suite/combinations.h"

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, C_SCALE, C_ZERO_POINT };

static input_spec any_bytes(tn_dtype dtype, shape dims) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = ANY_BITS};
}

/* Most often the suite's dtype. */
static tn_dtype either_dtype(case_suite *suite) {
    return one_in(suite, 3) ? PICK(suite, tn_dtype, TN_I8, TN_U8) : suite->dtype;
}

/* Scales that are powers of two give many ties. Most results are within the range of c. */
static test_case make_qlinear(case_suite *suite, shape dims) {
    test_case test = {
        .inputs = {[A] = any_bytes(suite->dtype, dims), [B] = any_bytes(either_dtype(suite), dims)}};
    const tn_dtype dtypes[] = {suite->dtype, test.inputs[B].dtype, either_dtype(suite)};
    const int scales[] = {A_SCALE, B_SCALE, C_SCALE};
    const bool has_ties = one_in(suite, 3);

    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        double scale = scales[i] == C_SCALE ? 0x1p-3 : 0x1p-5;
        test.inputs[scales[i]] = has_ties ? literal_input(TN_F32, SCALAR, LITERALS(scale))
                                          : uniform_input(TN_F32, SCALAR, scale / 2, 2 * scale);
        if (!one_in(suite, 5))
            test.inputs[scales[i] + 1] = special_input(dtypes[i], SCALAR, 128);
    }
    return test;
}

/* Decimal scales bring many results within a rounding of a tie. Catches scales that are folded together, and
 * a multiply that is fused with the add. */
static void add_near_ties(case_suite *suite) {
    test_case test = {.inputs = {[A] = uniform_input(suite->dtype, SHAPE(2000), 0, 40),
                                 [A_SCALE] = literal_input(TN_F32, SCALAR, LITERALS(0.1)),
                                 [B] = uniform_input(suite->dtype, SHAPE(2000), 0, 20),
                                 [B_SCALE] = literal_input(TN_F32, SCALAR, LITERALS(0.3)),
                                 [C_SCALE] = literal_input(TN_F32, SCALAR, LITERALS(0.2))}};
    add_case(suite, LABEL("ties"), test);
}

/* Both operands in each of the broadcasts of models, as NCHW and as NHWC. */
static void add_broadcasts(case_suite *suite) {
    const shape images[] = {SHAPE(2, 72, 7, 9), SHAPE(1, 16, 30, 31), SHAPE(3, 5, 2, 70)};
    for (size_t i = 0; i < 4 * COUNT_OF(images); i++)
        for (broadcast_pattern pattern = WHOLE_SHAPE; pattern <= NO_AXES; pattern++) {
            test_case test = make_qlinear(suite, images[i / 4]);
            test.inputs[i % 2 ? A : B].shape = broadcast_of(images[i / 4], pattern);
            if (i / 2 % 2)
                test.inputs[i % 2 ? B : A].layout = test.output_layouts[0] = CHANNELS_LAST;
            add_case(suite, LABEL("broadcast"), test);
        }
}

/* a is 1, 2.5, 3 and 50, and b is 1.5, 1, -4 and 30. */
static void add_qlinear_cases(case_suite *suite, literals known) {
    test_case test = {
        .inputs = {literal_vector(suite->dtype, LITERALS(12, 15, 16, 110)),
                   literal_input(TN_F32, SCALAR, LITERALS(0.5)),
                   literal_input(suite->dtype, SCALAR, LITERALS(10)),
                   literal_vector(TN_I8, LITERALS(3, 1, -19, 117)),
                   literal_input(TN_F32, SCALAR, LITERALS(0.25)), literal_input(TN_I8, SCALAR, LITERALS(-3)),
                   literal_input(TN_F32, SCALAR, LITERALS(1)), literal_input(TN_U8, SCALAR, LITERALS(7))}};
    add_known(suite, test, known, 0);
    add_near_ties(suite);
    add_broadcasts(suite);
    add_elementwise(suite, make_qlinear);
}

static void generate_qlinear_add(case_suite *suite) {
    add_qlinear_cases(suite, LITERALS(9, 11, 6, 87));
}

static void generate_qlinear_mul(case_suite *suite) {
    add_qlinear_cases(suite, LITERALS(9, 9, 0, 255));
}

static const operand_layout layouts[] = {DENSE, CHANNELS_LAST, CHANNEL_SLICE};
static const int64_t channel_counts[] = {3, 32, 40, 130};
enum { CHANNELS, A_LAYOUT, B_LAYOUT, C_LAYOUT, IS_GATE };

static test_case make_combination(case_suite *suite, const int *level) {
    const shape image = SHAPE(2, channel_counts[level[CHANNELS]], 9, 11);
    test_case test = make_qlinear(suite, image);
    test.inputs[A].layout = layouts[level[A_LAYOUT]];
    test.inputs[B].layout = layouts[level[B_LAYOUT]];
    test.output_layouts[0] = layouts[level[C_LAYOUT]];
    if (level[IS_GATE])
        test.inputs[B].shape = broadcast_of(image, FIRST_TWO_AXES);
    return test;
}

static void combine(case_suite *suite) {
    const size_t count = COUNT_OF(layouts);
    add_combinations(suite, &(combination_space){.levels = {COUNT_OF(channel_counts), count, count, count, 2},
                                                 .make = make_combination,
                                                 .max_work = 0x1p18});
}

static double qlinear_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 4 * outline->output_elements;
}

#define QLINEAR_CHECK                                                                                        \
    .combine = combine, .work = qlinear_work,                                                                \
    .benchmarks = BENCHMARKS({"u8", "T[16777216] f32[] T[] T[16777216] f32[] T[] f32[] T[]"}),               \
    .tuning_call = "T[262144] f32[] T[] T[262144] f32[] T[] f32[] T[]"

OP_CHECK(qlinear_add, .generate = generate_qlinear_add, QLINEAR_CHECK);
OP_CHECK(qlinear_mul, .generate = generate_qlinear_mul, QLINEAR_CHECK);

static void fit_look_up(test_case *test) {
    test->inputs[1].shape = SHAPE(UINT8_MAX + 1);
}

static test_case make_look_up(case_suite *suite, shape dims) {
    test_case test = {.inputs = {any_bytes(suite->dtype, dims), any_bytes(either_dtype(suite), SCALAR)}};
    fit_look_up(&test);
    return test;
}

/* The table repeats 10, 20 and 30. */
static void generate_look_up(case_suite *suite) {
    const double lowest = (double)tn_integer_min(suite->dtype);
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(lowest, lowest + 128, lowest + 253)),
                                  literal_input(TN_U8, SCALAR, LITERALS(10, 20, 30))}};
    fit_look_up(&known);
    add_known(suite, known, LITERALS(10, 30, 20), 0);
    add_elementwise(suite, make_look_up);
}

OP_CHECK(look_up, .generate = generate_look_up, .fit = fit_look_up,
         .benchmarks = BENCHMARKS({"u8", "T[16777216] T[256]"}), .tuning_call = "T[262144] T[256]");

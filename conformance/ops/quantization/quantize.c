/* The cases of quantize_linear, dequantize_linear and dynamic_quantize_linear. They catch wrong rounding at
 * ties, missing saturation, and a per-channel scale that is taken along the wrong axis. */
#include "conformance/data/patterns.h"
#include "conformance/suite/sums.h"
#include "conformance/suite/tensor_combinations.h"

static bool quantizes(const case_suite *suite) {
    return is_op(suite, "quantize_linear");
}

/* One scale for each index of `axis`. If `axis` is negative, a single scale, as a scalar or as a vector of
 * length 1. */
static shape scale_shape(case_suite *suite, shape dims, int64_t axis) {
    if (axis >= 0)
        return SHAPE(dims.lengths[axis]);
    return one_in(suite, 2) ? SCALAR : SHAPE(1);
}

static test_case with_scales(case_suite *suite, shape dims, int64_t axis, shape channels) {
    tn_dtype scale, stored = suite->dtype;
    if (quantizes(suite)) {
        scale = PICK(suite, tn_dtype, TN_F32, suite->dtype);
        stored = PICK(suite, tn_dtype, TN_I8, TN_U8);
    } else {
        scale = PICK(suite, tn_dtype, TN_F32, TN_F16, TN_BF16);
    }

    test_case test = {.inputs = {special_input(suite->dtype, dims, 200),
                                 uniform_input(scale, channels, scale == TN_I32 ? 1 : 0.3, 4)}};
    if (one_in(suite, 3))
        test.inputs[1] = literal_input(scale, channels, LITERALS(2, 1, 6));
    else if (one_in(suite, 5))
        test.inputs[1].filling = SPECIAL;
    if (!one_in(suite, 4))
        test.inputs[2] = special_input(stored, channels, 128);

    if (quantizes(suite))
        set_attr(&test, "output_dtype", tn_dtype_value(stored));
    set_attr(&test, "axis", tn_i64(axis >= 0 && one_in(suite, 2) ? axis - dims.rank : axis));
    return test;
}

static test_case scaled_along(case_suite *suite, shape dims, int64_t axis) {
    return with_scales(suite, dims, axis, scale_shape(suite, dims, axis));
}

/* `dims` is the shape of the unpacked values. A block size of 0 is for no blocks. */
static test_case blocked_case(case_suite *suite, shape dims, int32_t axis, int64_t block_size, int64_t bits) {
    int64_t *last = &dims.lengths[dims.rank - 1];
    bool unpacks = bits == 4 && !quantizes(suite);
    if (unpacks)
        *last += *last % 2;

    shape blocks = dims;
    if (block_size > 0)
        blocks.lengths[axis] = (dims.lengths[axis] + block_size - 1) / block_size;
    test_case test = block_size > 0 ? with_scales(suite, dims, axis, blocks)
                                    : scaled_along(suite, dims, one_in(suite, 2) ? axis : -1);
    set_attr(&test, "block_size", tn_i64(block_size));
    set_attr(&test, "bits", tn_i64(bits));
    if (unpacks)
        test.inputs[0] = (input_spec){
            .dtype = suite->dtype, .shape = with_last_length(dims, *last / 2), .filling = ANY_BITS};

    /* So that not all values saturate. */
    for (input_spec *input = test.inputs; bits == 4 && input <= test.inputs + 2; input += 2) {
        input->low /= 16;
        input->high /= 16;
    }
    return test;
}

static void add_known_blocks(case_suite *suite) {
    if (quantizes(suite)) {
        /* -8, 1, 7 and a half byte of padding. */
        test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(-40, 2, 30)),
                                      literal_input(TN_F32, SCALAR, LITERALS(2))}};
        set_attr(&known, "output_dtype", tn_dtype_value(TN_I8));
        set_attr(&known, "bits", tn_i64(4));
        add_known(suite, known, LITERALS(0x18, 0x07), 0);
        return;
    }

    /* The last block is short. */
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(1, 1, 5), LITERALS(9)),
                                  literal_input(TN_F32, SHAPE(1, 1, 3), LITERALS(1, 2, 3)),
                                  literal_input(suite->dtype, SHAPE(1, 1, 3), LITERALS(1, 2, 3))}};
    set_attr(&known, "axis", tn_i64(2));
    set_attr(&known, "block_size", tn_i64(2));
    add_known(suite, known, LITERALS(8, 8, 14, 14, 18), 0);

    test_case halves = {
        .inputs = {literal_vector(suite->dtype, LITERALS(0x7f)), literal_input(TN_F32, SCALAR, LITERALS(2))}};
    set_attr(&halves, "bits", tn_i64(4));
    if (suite->dtype != TN_I32)
        add_known(suite, halves, LITERALS(suite->dtype == TN_I8 ? -2 : 30, 14), 0);
}

/* Blocks and 4-bit values, which came with a later version. They catch a scale from the wrong block, a short
 * last block, and the halves of a byte in the wrong order or without their sign. */
static void add_blocked_cases(case_suite *suite) {
    add_known_blocks(suite);
    bool may_have_4_bits = quantizes(suite) || suite->dtype != TN_I32;
    const shape weights[] = {SHAPE(64, 576), SHAPE(576, 70), SHAPE(3, 4099), SHAPE(2, 300, 128)};

    for (int i = 0; i < by_tier(suite, 96, 600); i++) {
        shape dims = i % 4 ? random_shape(suite, 1, 4, 70) : weights[i / 4 % COUNT_OF(weights)];
        int32_t axis = (int32_t)random_integer(&suite->random, 0, dims.rank - 1);
        int64_t bits = may_have_4_bits && one_in(suite, 2) ? 4 : 8;
        int64_t block_size =
            bits == 4 && one_in(suite, 4) ? 0 : PICK(suite, int64_t, 1, 2, 3, 16, 32, 32, 128);
        test_case test = blocked_case(suite, dims, axis, block_size, bits);
        add_case(suite, LABEL("blocks"), i % 3 ? test : with_random_layouts(suite, test));
    }
}

static test_case make(case_suite *suite, shape dims) {
    bool is_per_channel = dims.rank > 0 && one_in(suite, 2);
    return scaled_along(suite, dims, is_per_channel ? random_integer(&suite->random, 0, dims.rank - 1) : -1);
}

/* The factor of the values chooses between a scale for the tensor and one for each channel. */
static test_case make_combination(case_suite *suite, const int *level) {
    test_case laid_out = case_along_axes(suite, level);
    test_case test =
        scaled_along(suite, laid_out.inputs[0].shape, level[TENSOR_VALUES] > 0 ? chosen_axis(level) : -1);
    test.inputs[0].filling = UNIFORM;
    test.inputs[0].layout = laid_out.inputs[0].layout;
    test.output_layouts[0] = laid_out.output_layouts[0];
    return test;
}

static void combine(case_suite *suite) {
    combination_space space = space_along_axes();
    space.make = make_combination;
    add_combinations(suite, &space);
}

/* Values that fall on ties when divided by the scale. They catch a multiplication by the reciprocal, and a
 * zero point that is added before rounding. */
static void add_ties(case_suite *suite) {
    const double scales[] = {2, 6, 14, 0.4, 82, 0};
    const tn_dtype stored[] = {TN_U8, TN_I8};
    const double zero_points[] = {131, -7};
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        for (size_t k = 0; k < COUNT_OF(stored); k++) {
            test_case test = {
                .inputs = {
                    {.dtype = suite->dtype, .shape = SHAPE(1500), .filling = CUSTOM, .high = scales[i]},
                    literal_input(TN_F32, SCALAR, LITERALS(scales[i])),
                    literal_input(quantizes(suite) ? stored[k] : suite->dtype, SCALAR,
                                  LITERALS(zero_points[k]))}};
            add_case(suite, LABEL("ties"), test);
        }
}

/* `known` is the result for x = 1, 3, 5, 120 with the scale 2 and the zero point 99. */
static void add_scale_cases(case_suite *suite, literals known) {
    test_case test = {
        .inputs = {literal_vector(suite->dtype, LITERALS(1, 3, 5, 120)),
                   literal_input(TN_F32, SCALAR, LITERALS(2)),
                   literal_input(quantizes(suite) ? TN_I8 : suite->dtype, SCALAR, LITERALS(99))}};

    add_known(suite, test, known, 0);
    add_ties(suite);
    add_elementwise(suite, make);
    add_blocked_cases(suite);
}

/* Fills x with multiples of half the input's `high`, which holds the scale. */
static void fill_ties(const test_case *test, const tn_tensor *x, random_source *random) {
    for (int64_t i = 0; i < part_count(x); i++)
        set_part(x, i, (double)random_integer(random, -300, 300) / 2 * (float)test->inputs[0].high);
}

static void generate_quantize_linear(case_suite *suite) {
    add_scale_cases(suite, LITERALS(99, 101, 101, 127));
}

OP_CHECK(quantize_linear, .generate = generate_quantize_linear, .combine = combine, .fill = fill_ties,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] f32[1]"}), .tuning_call = "T[262144] f32[1]");

static void generate_dequantize_linear(case_suite *suite) {
    add_scale_cases(suite, LITERALS(-196, -192, -188, 42));
}

OP_CHECK(dequantize_linear, .generate = generate_dequantize_linear, .combine = combine, .fill = fill_ties,
         .benchmarks = BENCHMARKS({"u8", "T[16777216] f32[1]"}), .tuning_call = "T[262144] f32[1]");

static test_case of_input(input_spec x) {
    return (test_case){.inputs = {x}, .extra_outputs = 2};
}

static test_case make_dynamic_quantize_linear(case_suite *suite, shape dims) {
    input_spec x = sum_terms(suite, TN_F32, dims);
    x.high = 5;
    return of_input(x);
}

/* The scale comes from the extremes of x, so these cases catch a lost extreme, and a range that is empty,
 * tiny or huge. */
static void generate_dynamic_quantize_linear(case_suite *suite) {
    test_case known = of_input(literal_vector(TN_F32, LITERALS(0, 2, -3, -2.5, 1.34, 0.5)));
    add_known(suite, known, LITERALS(153, 255, 0, 26, 221, 179), 0);
    add_known(suite, of_input(literal_vector(TN_F32, LITERALS(0, 0, 0))), LITERALS(0, 0, 0), 0);

    /* The scale is 1 here, so these values are ties. */
    add_case(suite, LABEL("ties"),
             of_input(literal_input(TN_F32, SHAPE(200), LITERALS(-100.5, 154.5, 0.5, 1.5, 2.5, -0.5, -1.5))));

    const double ranges[][2] = {{1, 9}, {-9, -1}, {0, 0}, {-1e-44, 1e-44}, {-1e-40, 1e-39}, {-3e38, 3e38}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, LABEL("ranges"),
                 of_input(uniform_input(TN_F32, SHAPE(301), ranges[i][0], ranges[i][1])));

    for (int32_t place = 0; place < NEEDLE_PLACES; place++) {
        test_case test = of_input((input_spec){.dtype = TN_F32,
                                               .shape = SHAPE(66001),
                                               .filling = NEEDLE,
                                               .low = -1,
                                               .high = 1,
                                               .needle = place});
        test.inputs[0].literals = LITERALS(PICK(suite, double, 7, -7, 7, -7, NAN));
        test.scenario = place % 4 ? PLAIN : EVERY_BUDGET;
        add_case(suite, LABEL("needles"), test);
    }

    add_elementwise(suite, make_dynamic_quantize_linear);
}

/* If the plan flushes, a range so narrow that its scale is subnormal has no right answer. */
static bool compare_dynamic_output(const case_result *result, int output) {
    enum { Y_SCALE = 1 };
    const tn_tensor *scale = result->expected[Y_SCALE];
    if (flushes(&result->declared) && scale && has_subnormals(scale))
        return true;
    return compare_exact(result, output, false);
}

static bool compare_dynamic(const case_result *result) {
    return compare_dynamic_output(result, 0);
}

OP_CHECK(dynamic_quantize_linear, .generate = generate_dynamic_quantize_linear, .compare = compare_dynamic,
         .compare_further = compare_dynamic_output,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536]"}, {"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");

/* The cases of conv_integer. Beyond what conv's cases catch, they catch a pad that counts as 0 and not as the
 * zero point, pairs of products that saturate to 16 bits, and a requantisation that rounds otherwise or
 * wraps. */
#include "conformance/ops/activation/epilogue.h"
#include "window.h"

enum { X, W, X_ZERO_POINT, W_ZERO_POINT, SCALE, Y_ZERO_POINT, BIAS, RESIDUAL };

/* Over the whole range, or like trained weights, of which only a few neighbours are both large. */
static input_spec weights_like(case_suite *suite, input_spec like) {
    const tn_dtype dtype = one_in(suite, 4) ? TN_U8 : TN_I8;
    const double middle = dtype == TN_U8 ? -INT8_MIN : 0, reach = PICK(suite, double, 128, 128, 69, 60);
    input_spec w = uniform_input(dtype, like.shape, middle - reach, middle + reach);
    w.layout = like.layout;
    w.is_constant = like.is_constant || one_in(suite, 4);
    return w;
}

/* The scale keeps most results within 8 bits. A power of two gives ties. */
static void add_epilogue(case_suite *suite, test_case *test, shape each_filter) {
    const double terms =
        fmax(1, (double)shape_count(test->inputs[W].shape) / fmax(1, (double)each_filter.lengths[0]));
    const double scale = 0x1p-7 / sqrt(terms);
    test->inputs[SCALE] = uniform_input(TN_F32, one_in(suite, 3) ? SCALAR : each_filter, scale / 2, scale);
    if (one_in(suite, 4))
        test->inputs[SCALE] = literal_input(TN_F32, SCALAR, LITERALS(exp2(floor(log2(scale)))));
    if (!one_in(suite, 4))
        test->inputs[BIAS] = uniform_input(TN_F32, each_filter, -20, 20);

    if (one_in(suite, 3)) {
        set_activation(suite, test, random_integer(&suite->random, 0, ALL_ACTIVATIONS - 1));
        if (one_in(suite, 2))
            test->inputs[RESIDUAL] = uniform_input(TN_F32, SCALAR, -20, 20);
        return;
    }
    test->inputs[Y_ZERO_POINT] =
        special_input(PICK(suite, tn_dtype, suite->dtype, suite->dtype, TN_I8, TN_U8), SCALAR, 128);
    if (one_in(suite, 2))
        test->inputs[BIAS] = uniform_input(TN_I32, each_filter, -20 / scale, 20 / scale);
}

test_case as_conv_integer(case_suite *suite, test_case conv) {
    test_case test = conv;
    const shape each_filter = SHAPE(conv.inputs[W].shape.lengths[0]);
    memset(&test.inputs[X_ZERO_POINT], 0, (TN_MAX_INPUT_FIELDS - X_ZERO_POINT) * sizeof *test.inputs);
    set_activation(suite, &test, TN_ACTIVATION_NONE);
    test.inputs[X].filling = ANY_BITS;
    test.inputs[W] = weights_like(suite, conv.inputs[W]);

    if (!one_in(suite, 5))
        test.inputs[X_ZERO_POINT] = special_input(suite->dtype, SCALAR, 128);
    if (one_in(suite, 3))
        test.inputs[W_ZERO_POINT] =
            special_input(test.inputs[W].dtype, one_in(suite, 2) ? SCALAR : each_filter, 128);
    if (!one_in(suite, 4))
        add_epilogue(suite, &test, each_filter);
    return test;
}

static test_case make(case_suite *suite, shape x, shape kernel) {
    return as_conv_integer(suite, random_conv(suite, x, kernel));
}

/* x is 2 above its zero point, and the filters are 95 and 10 above theirs. */
static void add_known_answers(case_suite *suite) {
    const double zero = (double)tn_integer_min(suite->dtype) + 128;
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(1, 1, 2, 2), LITERALS(zero + 2)),
                                  literal_input(TN_U8, SHAPE(2, 1, 2, 2), LITERALS(100)),
                                  literal_input(suite->dtype, SCALAR, LITERALS(zero)),
                                  literal_vector(TN_U8, LITERALS(5, 90))}};
    test_case padded = known;
    set_list(&padded, "pads", SHAPE(0, 1, 0, 0));
    add_known(suite, padded, LITERALS(380, 760, 40, 80), 0);

    known.inputs[SCALE] = literal_input(TN_F32, SCALAR, LITERALS(0.125));
    add_known(suite, known, LITERALS(95, 10), 0);
    known.inputs[Y_ZERO_POINT] = literal_input(TN_U8, SCALAR, LITERALS(128));
    add_known(suite, known, LITERALS(223, 138), 0);
    known.inputs[BIAS] = literal_vector(TN_I32, LITERALS(800, 4));
    add_known(suite, known, LITERALS(255, 138), 0);
    known.inputs[BIAS] = literal_vector(TN_F32, LITERALS(-800, 1.5));
    add_known(suite, known, LITERALS(0, 140), 0);
}

/* Every product is near the largest possible, and the longest sums leave i32. */
static void add_extreme_sums(case_suite *suite) {
    const int64_t channel_counts[] = {2, 64, 520, 8000};
    const double highest = (double)tn_integer_max(suite->dtype);
    for (size_t i = 0; i < 2 * COUNT_OF(channel_counts); i++) {
        const int64_t channels = channel_counts[i / 2];
        test_case test = {
            .inputs = {
                uniform_input(suite->dtype, SHAPE(1, channels, 4, 4), highest - 3, highest),
                uniform_input(TN_I8, SHAPE(17, channels, 3, 3), i % 2 ? -128 : 124, i % 2 ? -125 : 127),
                literal_input(suite->dtype, SCALAR, LITERALS(highest - UINT8_MAX))}};
        test.inputs[W].is_constant = i % 2;
        add_case(suite, LABEL("one-sign"), with_channels_last(test));
    }
}

/* Small sums under a scale of 0.1, so that one in ten is a tie in f32 and not in double. Catches a product
 * that is fused or too wide, an i32 bias that is scaled apart, and a zero point that is added before
 * rounding. */
static void add_ties(case_suite *suite) {
    enum { CHANNELS = 20 };
    for (int variant = 0; variant < 12; variant++) {
        const int64_t groups = variant % 2 ? CHANNELS : 1;
        test_case test = {.inputs = {uniform_input(suite->dtype, SHAPE(1, CHANNELS, 5, 6), 0, 9),
                                     uniform_input(TN_I8, SHAPE(CHANNELS, CHANNELS / groups, 3, 3), -5, 6),
                                     [SCALE] = literal_input(TN_F32, SCALAR, LITERALS(0.1)),
                                     [Y_ZERO_POINT] = literal_input(suite->dtype, SCALAR, LITERALS(61))}};
        set_attr(&test, "group", tn_i64(groups));
        if (variant % 3 == 1)
            test.inputs[BIAS] = uniform_input(TN_I32, SHAPE(CHANNELS), -500, 500);
        if (variant % 3 == 2)
            test.inputs[BIAS] = literal_input(TN_F32, SHAPE(CHANNELS), LITERALS(-7, 3, 0.2));
        add_case(suite, LABEL("ties"), variant < 6 ? with_channels_last(test) : test);
    }
}

static void generate(case_suite *suite) {
    add_known_answers(suite);
    add_ties(suite);
    add_window_cases(suite, make);
    add_extreme_sums(suite);
    add_case(suite, LABEL("empty"),
             as_conv_integer(suite, (test_case){.inputs = {{suite->dtype, .shape = SHAPE(2, 0, 4, 4)},
                                                           {.shape = SHAPE(5, 0, 3, 3)}}}));

    /* Every remainder in the number of filters. */
    for (int64_t filters = 1; filters <= by_tier(suite, 66, 300); filters++) {
        test_case test =
            as_conv_integer(suite, (test_case){.inputs = {{suite->dtype, .shape = SHAPE(1, 7, 4, 5)},
                                                          {.shape = SHAPE(filters, 7, 2, 2)}}});
        add_case(suite, LABEL("lengths"), filters % 3 ? with_channels_last(test) : test);
    }
}

static bool compare(const case_result *result) {
    if (result->expected[0]->dtype != TN_F32)
        return compare_exact(result, 0, false);
    return compare_with_epilogue(result, (epilogue_spec){.bias_input = BIAS,
                                                         .axes_after_bias = result->inputs[W]->rank - 2,
                                                         .adds_residual_first = true});
}

OP_CHECK(conv_integer, .has_weights = true, .generate = generate, .combine = add_conv_combinations,
         .compare = compare, .fit = fit_conv, .work = conv_work, .operations = conv_operations,
         .benchmarks = BENCHMARKS(
             {"u8", "T[1,64,56,56]:[200704,1,3584,64] const:i8[64,64,3,3] T[] - f32[64] T[] i32[64] "
                    "pads=1,1,1,1 -o T[1,64,56,56]:[200704,1,3584,64]"}),
         .tuning_call = "T[1,32,28,28] const:i8[64,32,3,3] T[] - f32[64] T[] pads=1,1,1,1");

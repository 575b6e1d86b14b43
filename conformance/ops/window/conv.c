/* The cases of conv, y = activation(x * w + bias + residual). They catch wrong padding, strides and groups on
 * each of a backend's paths (im2col, 1x1, depthwise, NHWC), and an epilogue in the wrong order. */
#include "conformance/ops/activation/epilogue.h"
#include "conformance/suite/sums.h"
#include "window.h"

enum { X, W, BIAS, RESIDUAL };

/* The kinds of case. A DEPTHWISE case keeps one group for each channel when it is resized. */
enum { ORDINARY, DEPTHWISE };

void fit_conv(test_case *test) {
    if (test->kind == DEPTHWISE)
        set_attr(test, "group", tn_i64(test->inputs[X].shape.lengths[1]));
}

/* Small multiples of `step`, whose sums are exact in any order. A narrow partial sum stalls on them. */
static input_spec small_multiples(tn_dtype dtype, shape dims, double step) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = STEPS, .low = step, .high = 7 * step};
}

/* Any residual is a scalar here. add_window_cases gives it the shape of y. */
static test_case conv_case(case_suite *suite, shape x, shape kernel, int64_t filters, int64_t groups) {
    tn_dtype dtype = suite->dtype;
    shape w = {.rank = x.rank,
               .lengths = {filters, x.lengths[1] / groups, kernel.lengths[0], kernel.lengths[1]}};
    test_case test = {.inputs = {sum_terms(suite, dtype, x), uniform_input(dtype, w, -1, 1)}};

    if (!one_in(suite, 4))
        test.inputs[BIAS] = uniform_input(dtype, SHAPE(filters), -2, 2);
    if (one_in(suite, 3))
        test.inputs[RESIDUAL] = uniform_input(dtype, SCALAR, -2, 2);

    set_attr(&test, "group", tn_i64(groups));
    set_random_activation(suite, &test);
    test.kind = groups > 1 && groups == x.lengths[1] && groups == filters ? DEPTHWISE : ORDINARY;
    return test;
}

test_case random_conv(case_suite *suite, shape x, shape kernel) {
    int64_t channels = x.lengths[1];
    if (one_in(suite, 3))
        return conv_case(suite, x, kernel, channels, channels);

    /* Only the base cases have 5 channels. Their filters get a length that no other axis has. */
    if (channels == 5)
        return conv_case(suite, x, kernel, 4, 1);

    int64_t groups = PICK(suite, int64_t, 1, 1, 2, 3, channels);
    if (channels % groups != 0)
        groups = 1;
    return conv_case(suite, x, kernel, groups * PICK(suite, int64_t, 1, 2, 4, 11), groups);
}

/* The layers of ResNet, MobileNet, a vision transformer and Whisper, on small images, and banks of long
 * filters. */
static void add_real_layers(case_suite *suite) {
    const struct {
        shape x, kernel;
        int64_t filters, groups, stride;
    } layers[] = {
        {SHAPE(1, 3, 32, 32), SHAPE(7, 7), 64, 1, 2},    {SHAPE(1, 64, 10, 10), SHAPE(3, 3), 64, 1, 1},
        {SHAPE(2, 64, 8, 8), SHAPE(1, 1), 128, 1, 2},    {SHAPE(1, 256, 7, 7), SHAPE(1, 1), 64, 1, 1},
        {SHAPE(1, 512, 4, 4), SHAPE(3, 3), 32, 1, 1},    {SHAPE(1, 96, 28, 28), SHAPE(3, 3), 96, 96, 1},
        {SHAPE(1, 64, 14, 14), SHAPE(5, 5), 64, 64, 2},  {SHAPE(1, 128, 7, 7), SHAPE(3, 3), 128, 32, 1},
        {SHAPE(1, 3, 48, 48), SHAPE(16, 16), 96, 1, 16}, {SHAPE(1, 80, 100), SHAPE(3), 48, 1, 1},
        {SHAPE(1, 1, 3000), SHAPE(401), 1, 1, 1},        {SHAPE(1, 2, 90), SHAPE(9), 32, 2, 1},
        {SHAPE(2, 6, 9, 20), SHAPE(2, 8), 48, 3, 2},     {SHAPE(1, 96, 12, 12), SHAPE(3, 3), 96, 2, 1}};

    /* Each layer comes as NCHW and as NHWC, and one of the two has exact sums. */
    for (size_t i = 0; i < 2 * COUNT_OF(layers); i++) {
        test_case test = with_same_padding(conv_case(suite, layers[i / 2].x, layers[i / 2].kernel,
                                                     layers[i / 2].filters, layers[i / 2].groups),
                                           layers[i / 2].stride);
        add_with_narrow_weights(suite, i % 2 ? with_channels_last(test) : test);

        bool is_exact = i % 2 != i / 2 % 2;
        for (input_spec *input = test.inputs; is_exact && input <= test.inputs + RESIDUAL; input++)
            if (input->dtype)
                *input =
                    small_multiples(input->dtype, input->shape, input == test.inputs + W ? 0x1p-3 : 0x1p-5);
        add_case(suite, is_exact ? LABEL("exact-sums") : LABEL("real-shapes"),
                 i % 2 ? with_channels_last(test) : test);
    }
}

/* Catches a long sum that loses a chunk or keeps narrow partial sums, as derive/long_reductions.c does for
 * matrices. The channels are long, under a window of 1x1 and of 3x3. */
static void add_long_sums(case_suite *suite) {
    const int64_t channel_counts[] = {70, 520, 1031, 4100};
    for (size_t i = 0; i < 4 * COUNT_OF(channel_counts); i++) {
        int64_t side = i % 2 ? 3 : 1;
        test_case test =
            conv_case(suite, SHAPE(1, channel_counts[i / 4], side + 1, side + 1), SHAPE(side, side), 5, 1);
        test.inputs[BIAS].dtype = test.inputs[RESIDUAL].dtype = 0;
        set_attr(&test, "activation", tn_none());

        bool is_sparse = i / 2 % 2;
        for (input_spec *factor = test.inputs; factor <= test.inputs + W; factor++) {
            *factor = small_multiples(suite->dtype, factor->shape, 0x1p-5);
            if (!is_sparse)
                continue;
            factor->filling = FEW_TERMS;
            factor->high = 255 * factor->low;
            factor->line_axis = 1;
            factor->needle = (int32_t)i;
        }
        add_case(suite, LABEL("exact-sums"), i % 3 ? test : with_channels_last(test));
    }
}

static void generate(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    test_case known = {
        .inputs = {literal_input(dtype, SHAPE(1, 2, 5), LITERALS(1, 2, 3, 4, 5, 10, 20, 30, 40, 50)),
                   literal_input(dtype, SHAPE(2, 1, 3), LITERALS(1, 1, 1, 1, 0, -1))}};
    set_attr(&known, "group", tn_i64(2));
    set_list(&known, "dilations", SHAPE(2));
    set_list(&known, "pads", SHAPE(2, 2));
    add_known(suite, known, LITERALS(4, 6, 9, 6, 8, -30, -40, -40, 20, 30), 0);

    known.inputs[BIAS] = literal_vector(dtype, LITERALS(-1, 40));
    known.inputs[RESIDUAL] = literal_input(dtype, SCALAR, LITERALS(-5));
    set_attr(&known, "activation", tn_string("relu"));
    add_known(suite, known, LITERALS(0, 0, 3, 0, 2, 5, 0, 0, 55, 65), 0);

    add_window_cases(suite, random_conv);

    for (int i = 0; i < by_tier(suite, 18, 120); i++) {
        test_case test = random_conv(suite, SHAPE(1, 1 + i % 9 * 4, 5, 7), SHAPE(1 + i % 3, 1 + i % 3));
        set_later_activation(suite, &test);
        add_case(suite, LABEL("random"), i % 2 ? with_channels_last(test) : test);
    }

    /* Every remainder in the number of filters. */
    for (int64_t filters = 1; filters <= by_tier(suite, 66, 200); filters++) {
        test_case test = conv_case(suite, SHAPE(1, 3, 4, 5), SHAPE(2, 2), filters, 1);
        add_case(suite, LABEL("lengths"), filters % 2 ? with_channels_last(test) : test);
    }

    add_case(suite, LABEL("empty"), conv_case(suite, SHAPE(2, 0, 4, 4), SHAPE(3, 3), 5, 1));
    add_real_layers(suite);
    add_long_sums(suite);

    shape pointwise = SHAPE(2, OUTLIER_DEPTH, 1, 1);
    add_with_outliers(suite, (test_case){.inputs = {{.shape = pointwise}, {.shape = pointwise}}});
}

/* In y's shape: 1 for each filter with a weight that is not finite, and else 0. */
static tn_tensor *outputs_of_bad_filters(const case_result *result) {
    const tn_tensor *w = result->inputs[W];
    tn_tensor *filters = dense_make(TN_F64, w->rank - 1, (int64_t[]){w->shape[0], 1, 1});
    int64_t taps = count_between(w, 1, w->rank);
    for (int64_t i = 0, count = part_count(w); i < count; i++)
        if (!isfinite(get_part(w, i)))
            doubles_of(filters)[i / taps] = 1;

    tn_tensor *outputs = widened_like(filters, result->expected[0]);
    release(filters);
    return outputs;
}

/* A kernel may skip the pads, or multiply by their zeros. The two differ only where a weight is not finite,
 * so such a filter has no single right answer. */
static bool compare(const case_result *result) {
    const tn_tensor *w = result->inputs[W];
    if (is_identical(result, 0))
        return true;

    tn_tensor *undefined = outputs_of_bad_filters(result);
    bool passed =
        compare_with_epilogue(result, (epilogue_spec){.kind = CONVOLUTION,
                                                      .terms = fmax(1, (double)count_between(w, 1, w->rank)),
                                                      .bias_input = BIAS,
                                                      .axes_after_bias = w->rank - 2,
                                                      .adds_residual_first = true,
                                                      .undefined = undefined});
    release(undefined);
    return passed;
}

static double taps_of(const test_case *test) {
    shape w = test->inputs[W].shape;
    return (double)shape_count(w) / fmax((double)w.lengths[0], 1);
}

/* Those of the direct sum, whatever the algorithm. */
double conv_operations(const test_case *test, const call_outline *outline) {
    return 2 * outline->output_elements * taps_of(test);
}

double conv_work(const test_case *test, const call_outline *outline) {
    double filters = (double)test->inputs[W].shape.lengths[0], taps = taps_of(test);
    double patches = outline->output_elements * number_of(test, "group", 1) / fmax(filters, 1);
    return 2 * outline->input_elements + outline->output_elements * (6 + taps / 8) + patches * taps;
}

OP_CHECK(conv, .has_weights = true, .factor_inputs = 1 << X | 1 << W, .generate = generate,
         .combine = add_conv_combinations, .compare = compare, .fit = fit_conv, .work = conv_work,
         .operations = conv_operations,
         .benchmarks = BENCHMARKS({"f32", "T[1,64,56,56]:[200704,1,3584,64] const:T[64,64,3,3] T[64] "
                                          "pads=1,1,1,1 -o T[1,64,56,56]:[200704,1,3584,64]"}),
         .tuning_call = "T[1,32,28,28] const:T[64,32,3,3] T[64] pads=1,1,1,1");

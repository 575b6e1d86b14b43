/* The cases of pad. They catch a reflection or a wrap that fails once the border is longer than the data,
 * negative pads, and fast paths for image borders that mix up the axes. */
#include "conformance/suite/op_check.h"

static const char *const modes[] = {"constant", "reflect", "edge", "wrap"};

static test_case padded(input_spec x, const int64_t *pads, const char *mode) {
    test_case test = {.inputs = {x}};
    set_attr(&test, "pads", tn_list(pads, 2 * (uint32_t)x.shape.rank));
    set_attr(&test, "mode", tn_string(mode));
    return test;
}

static tn_value border_value(const case_suite *suite) {
    return tn_i64(suite->dtype == TN_BOOL ? 1 : 77);
}

/* Some borders are longer than the data, and some crop it. */
static int64_t random_pad(case_suite *suite, shape dims, int64_t length) {
    if (length > 4 && one_in(suite, 5))
        return -2;
    if (shape_count(dims) > 5000)
        return random_integer(&suite->random, 0, 2);
    return random_integer(&suite->random, 0, one_in(suite, 4) ? 19 : 3);
}

/* Pads the last axis, and one other: the height of a rank-4 image, or else the first axis. */
static test_case make(case_suite *suite, shape dims) {
    int64_t pads[TN_MAX_LIST] = {0};
    const int32_t axes[] = {dims.rank - 1, dims.rank == 4 ? 2 : 0};
    for (size_t i = 0; dims.rank > 0 && i < COUNT_OF(axes); i++) {
        pads[axes[i]] = random_pad(suite, dims, dims.lengths[axes[i]]);
        pads[dims.rank + axes[i]] = random_pad(suite, dims, dims.lengths[axes[i]]);
    }

    /* Empty data can only be padded with a constant. */
    const char *mode = modes[shape_count(dims) ? random_integer(&suite->random, 0, 3) : 0];
    test_case test = padded(special_input(suite->dtype, dims, 100), pads, mode);

    set_attr(&test, "constant_value", one_in(suite, 3) ? tn_none() : border_value(suite));
    set_decoy(&test, "constant_value", tn_i64(0));
    if (one_in(suite, 3))
        test.inputs[2] = special_input(suite->dtype, SCALAR, 100);
    return test;
}

/* Pads are an attribute, which the derived cases do not stretch, so long borders are added here. */
static void add_wide_borders(case_suite *suite) {
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        add_case(
            suite, LABEL("long-borders"),
            padded(special_input(suite->dtype, SHAPE(5003), 100), (int64_t[]){66001, 4100}, modes[mode]));
        add_case(suite, LABEL("long-borders"),
                 padded(special_input(suite->dtype, SHAPE(300, 3), 100), (int64_t[]){290, 0, 1030, 1},
                        modes[mode]));

        /* Base cases, of which the second pads a middle axis. */
        test_case test =
            padded(special_input(suite->dtype, SHAPE(5, 7), 100), (int64_t[]){0, 2, 0, 1}, modes[mode]);
        set_attr(&test, "constant_value", border_value(suite));
        add_base_case(suite, test);
        set_attr(&test, "pads", tn_list((int64_t[]){0, 1, 0, 0, 2, 1}, 6));
        test.inputs[0].shape = SHAPE(3, 5, 7);
        add_base_case(suite, test);
    }
}

/* A convolution's borders, for which kernels have paths of their own: on one or two axes of an NCHW or NHWC
 * image, and on both sides or on one. */
static void add_image_borders(case_suite *suite) {
    const int64_t padded_axes[][4] = {{0, 0, 1, 1}, {0, 1, 1, 0}, {0, 0, 0, 1}, {0, 1, 0, 0}};
    const int64_t widths[][2] = {{1, 1}, {2, 2}, {3, 3}, {0, 1}, {2, 0}};
    for (size_t axes = 0; axes < COUNT_OF(padded_axes); axes++)
        for (size_t width = 0; width < COUNT_OF(widths); width++)
            for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
                int64_t pads[8];
                for (int i = 0; i < 8; i++)
                    pads[i] = padded_axes[axes][i % 4] * widths[width][i / 4];

                test_case test =
                    padded(special_input(suite->dtype, SHAPE(2, 4, 8, 16), 100), pads, modes[mode]);
                set_attr(&test, "constant_value", border_value(suite));
                add_case(suite, LABEL("image-borders"), test);

                test.inputs[0].layout = test.output_layouts[0] = CHANNELS_LAST;
                add_case(suite, LABEL("image-borders"), test);
            }
}

/* For each mode: a known answer, the input `axes`, and borders that are many times longer than the data. */
static void add_modes(case_suite *suite) {
    const literals known[] = {LITERALS(0, 0, 0, 1, 2, 3, 0), LITERALS(2, 3, 2, 1, 2, 3, 2),
                              LITERALS(1, 1, 1, 1, 2, 3, 3), LITERALS(1, 2, 3, 1, 2, 3, 1)};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        test_case test =
            padded(literal_vector(suite->dtype, LITERALS(1, 2, 3)), (int64_t[]){3, 1}, modes[mode]);
        test.known = known[mode];
        if (suite->dtype != TN_BOOL && !tn_dtype_is_complex(suite->dtype))
            add_case(suite, LABEL("known"), test);

        test = padded(special_input(suite->dtype, SHAPE(3, 4, 2), 100), (int64_t[]){9, 2, 1, -1, 0, 0},
                      modes[mode]);
        set_attr(&test, "pads", tn_list((int64_t[]){9, 2, 1, -1}, 4));
        test.inputs[3] = literal_vector(TN_I32, LITERALS(-2, 0));
        add_case(suite, LABEL("axes"), test);

        add_case(
            suite, LABEL("long-borders"),
            padded(special_input(suite->dtype, SHAPE(1, 3), 100), (int64_t[]){2, 70, 3, 131}, modes[mode]));
    }
}

/* Empty data, and crops that remove all of the data or more. */
static void add_crops(case_suite *suite) {
    add_case(suite, LABEL("empty"),
             padded(special_input(suite->dtype, SHAPE(0, 3), 100), (int64_t[]){1, 0, 2, 1}, "constant"));
    add_case(suite, LABEL("empty"),
             padded(special_input(suite->dtype, SHAPE(3), 100), (int64_t[]){-3, 2}, "constant"));

    const int64_t past_the_data[][4] = {{0, -4, 1, 2}, {1, 5, 0, -7}, {-3, 0, 4, 1}};
    for (size_t i = 0; i < COUNT_OF(past_the_data); i++) {
        test_case test = padded(special_input(suite->dtype, SHAPE(2, 3), 100), past_the_data[i], "constant");
        set_attr(&test, "constant_value", tn_i64(1));
        test.known = LITERALS(1);
        add_case(suite, LABEL("long-crops"), test);
    }
}

static void generate(case_suite *suite) {
    add_modes(suite);
    add_crops(suite);
    add_wide_borders(suite);
    add_image_borders(suite);
    add_elementwise(suite, make);
}

OP_CHECK(pad, .generate = generate,
         .benchmarks = BENCHMARKS({"f32", "T[4096,4096] pads=3,3,3,3 mode=reflect"}),
         .tuning_call = "T[512,512] pads=3,3,3,3");

#include "window.h"

void set_list(test_case *test, const char *name, shape entries) {
    set_attr(test, name, tn_list(entries.lengths, (uint32_t)entries.rank));
}

test_case with_channels_last(test_case test) {
    test.inputs[0].layout = test.inputs[residual_input(&test)].layout = test.output_layouts[0] =
        CHANNELS_LAST;
    return test;
}

test_case with_same_padding(test_case test, int64_t stride) {
    set_list(&test, "strides", test.inputs[0].shape.rank == 3 ? SHAPE(stride) : SHAPE(stride, stride));
    set_attr(&test, "auto_pad", tn_string("SAME_UPPER"));
    return test;
}

/* Chooses strides, dilations and pads. Some pads are wider than the window, so that a window may hold nothing
 * of x. */
static void place_at_random(case_suite *suite, test_case *test, int32_t axes) {
    shape strides = {.rank = axes}, dilations = {.rank = axes}, pads = {.rank = 2 * axes};
    for (int32_t i = 0; i < axes; i++) {
        strides.lengths[i] = PICK(suite, int64_t, 1, 1, 1, 2, 2, 3, 5);
        dilations.lengths[i] = PICK(suite, int64_t, 1, 1, 1, 2, 3);
    }
    for (int32_t i = 0; i < pads.rank; i++)
        pads.lengths[i] = PICK(suite, int64_t, 0, 0, 1, 1, 1, 2, 2, 3, 5);

    set_list(test, "strides", strides);
    set_list(test, "dilations", dilations);

    static const char *const modes[] = {"VALID", "SAME_UPPER", "SAME_LOWER"};
    if (one_in(suite, 4))
        set_attr(test, "auto_pad", tn_string(modes[random_integer(&suite->random, 0, 2)]));
    else
        set_list(test, "pads", pads);
    if (!test->inputs[1].dtype) /* A pool has no weights. */
        set_attr(test, "ceil_mode", tn_bool(one_in(suite, 2)));
}

/* Gives conv's residual the shape of y. False if the call is invalid, as when the windows do not fit. */
static bool settle(case_suite *suite, test_case *test) {
    input_spec residual = test->inputs[residual_input(test)];
    test->inputs[residual_input(test)].dtype = 0;
    call_outline outline;
    if (outline_case(suite->context, suite->schema, test, &outline) != TN_OK)
        return false;

    residual.shape = outline.outputs[0];
    test->inputs[residual_input(test)] = residual;
    return true;
}

static void add_settled(case_suite *suite, case_label label, test_case test) {
    if (settle(suite, &test))
        add_case(suite, label, test);
}

static void add_random_windows(case_suite *suite, window_maker make) {
    for (int draw = 0; draw < by_tier(suite, 150, 1500); draw++) {
        shape x = {.rank = draw % 4 ? 4 : 3, .lengths = {random_integer(&suite->random, 1, 2)}};
        shape kernel = {.rank = x.rank - 2};
        x.lengths[1] = PICK(suite, int64_t, 1, 2, 3, 4, 6, 8, 12, 18, 32);
        for (int32_t i = 0; i < kernel.rank; i++) {
            bool is_long = i == kernel.rank - 1 && x.lengths[1] < 8;
            x.lengths[2 + i] = random_integer(&suite->random, 1, is_long ? 70 : 12);
            kernel.lengths[i] = PICK(suite, int64_t, 1, 2, 2, 3, 3, 3, 4, 5);
        }

        test_case test = make(suite, x, kernel);
        place_at_random(suite, &test, kernel.rank);
        if (!settle(suite, &test))
            continue;

        if (draw % 3 == 0)
            add_case(suite, LABEL("random"), with_random_layouts(suite, test));
        else
            add_case(suite, LABEL("windows"), draw % 3 == 1 ? with_channels_last(test) : test);
    }
}

/* Empty inputs, and a dilation so large that a tap's offset overflows 32 bits. */
static void add_extreme_windows(case_suite *suite, window_maker make) {
    add_settled(suite, LABEL("empty"), make(suite, SHAPE(0, 2, 4, 4), SHAPE(3, 3)));
    test_case only_pads = make(suite, SHAPE(2, 2, 0), SHAPE(2));
    set_list(&only_pads, "pads", SHAPE(2, 1));
    add_settled(suite, LABEL("empty"), only_pads);

    test_case spread = make(suite, SHAPE(1, 2, 40), SHAPE(3));
    set_list(&spread, "dilations", SHAPE(1 << 30));
    set_list(&spread, "pads", SHAPE(1 << 30, 1 << 30));
    add_settled(suite, LABEL("far-offsets"), spread);
}

void add_window_cases(case_suite *suite, window_maker make) {
    for (int draw = 0; draw < 12; draw++) {
        test_case image = with_same_padding(make(suite, SHAPE(2, 5, 7, 9), SHAPE(3, 3)), 1);
        if (settle(suite, &image))
            add_base_case(suite, draw % 2 ? with_channels_last(image) : image);
    }

    /* Every remainder along the innermost axis: the width in NCHW, and the channels in NHWC. */
    for (int64_t length = 1; length <= by_tier(suite, 66, 200); length++) {
        int64_t stride = 1 + length % 3 / 2;
        add_settled(suite, LABEL("lengths"),
                    with_same_padding(make(suite, SHAPE(1, 2, 3, length), SHAPE(3, 3)), stride));
        add_settled(
            suite, LABEL("lengths"),
            with_channels_last(with_same_padding(make(suite, SHAPE(1, length, 2, 5), SHAPE(2, 3)), stride)));
    }

    const shape inputs[] = {SHAPE(2, 6, 5, 19), SHAPE(2, 17, 21)};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        test_case test = with_same_padding(make(suite, inputs[i], i == 0 ? SHAPE(3, 3) : SHAPE(3)), 1);
        if (!settle(suite, &test))
            continue;
        add_layouts(suite, test);
        add_far(suite, test);
        add_stateful(suite, test);
    }

    add_extreme_windows(suite, make);
    add_random_windows(suite, make);
}

#include "window_cases.h"

#include "conformance/data/patterns.h"

void set_list(test_case *test, const char *name, shape entries) {
    set_attr(test, name, tn_list(entries.lengths, (uint32_t)entries.rank));
}

test_case with_channels_last(test_case test) {
    enum { RESIDUAL = 3 };
    test.inputs[0].layout = test.inputs[RESIDUAL].layout = test.output_layouts[0] = CHANNELS_LAST;
    return test;
}

test_case with_same_padding(test_case test, int64_t stride) {
    set_list(&test, "strides", test.inputs[0].shape.rank == 3 ? SHAPE(stride) : SHAPE(stride, stride));
    set_attr(&test, "auto_pad", tn_string("SAME_UPPER"));
    return test;
}

/* Some pads are wider than the window, so that it may hold nothing of x. */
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
        set_attr(test, "auto_pad", tn_string(modes[random_whole(&suite->random, 0, 2)]));
    else
        set_list(test, "pads", pads);
    if (!is_op(suite, "conv"))
        set_attr(test, "ceil_mode", tn_bool(one_in(suite, 2)));
}

/* conv's residual gets y's shape, once that is known. False if the windows do not fit. */
static bool settle(case_suite *suite, test_case *test) {
    enum { RESIDUAL = 3 };
    input_spec residual = test->inputs[RESIDUAL];
    test->inputs[RESIDUAL].dtype = 0;
    call_outline outline;
    if (outline_case(suite->context, suite->schema, test, &outline) != TN_OK)
        return false;
    residual.shape = outline.outputs[0];
    test->inputs[RESIDUAL] = residual;
    return true;
}

static void add_settled(case_suite *suite, const char *label, test_case test) {
    if (settle(suite, &test))
        add_case(suite, label, test);
}

static void add_random_windows(case_suite *suite, window_maker make) {
    for (int draw = 0; draw < by_tier(suite, 150, 1500); draw++) {
        shape x = {.rank = draw % 4 ? 4 : 3, .lengths = {random_whole(&suite->random, 1, 2)}},
              kernel = {.rank = x.rank - 2};
        x.lengths[1] = PICK(suite, int64_t, 1, 2, 3, 4, 6, 8, 12, 18, 32);
        for (int32_t i = 0; i < kernel.rank; i++) {
            bool is_long = i == kernel.rank - 1 && x.lengths[1] < 8;
            x.lengths[2 + i] = random_whole(&suite->random, 1, is_long ? 70 : 12);
            kernel.lengths[i] = PICK(suite, int64_t, 1, 2, 2, 3, 3, 3, 4, 5);
        }
        test_case test = make(suite, x, kernel);
        place_at_random(suite, &test, kernel.rank);
        if (!settle(suite, &test))
            continue;
        if (draw % 3 == 0)
            add_case(suite, "random", with_random_layouts(suite, test));
        else
            add_case(suite, "windows", draw % 3 == 1 ? with_channels_last(test) : test);
    }
}

void add_window_cases(case_suite *suite, window_maker make) {
    for (int draw = 0; draw < 12; draw++) {
        test_case image = with_same_padding(make(suite, SHAPE(2, 5, 7, 9), SHAPE(3, 3)), 1);
        if (settle(suite, &image))
            add_model(suite, draw % 2 ? with_channels_last(image) : image);
    }
    for (int64_t length = 1; length <= by_tier(suite, 66, 200); length++) {
        int64_t stride = 1 + length % 3 / 2;
        add_settled(suite, "lengths",
                    with_same_padding(make(suite, SHAPE(1, 2, 3, length), SHAPE(3, 3)), stride));
        add_settled(
            suite, "lengths",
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
    add_settled(suite, "empty", make(suite, SHAPE(0, 2, 4, 4), SHAPE(3, 3)));
    test_case only_pads = make(suite, SHAPE(2, 2, 0), SHAPE(2));
    set_list(&only_pads, "pads", SHAPE(2, 1));
    add_settled(suite, "empty", only_pads);
    test_case spread = make(suite, SHAPE(1, 2, 40), SHAPE(3));
    set_list(&spread, "dilations", SHAPE(1 << 30));
    set_list(&spread, "pads", SHAPE(1 << 30, 1 << 30));
    add_settled(suite, "far-offsets", spread);
    add_random_windows(suite, make);
}

test_case pool_of(input_spec x, shape kernel) {
    test_case test = {.inputs = {x}};
    set_list(&test, "kernel_shape", kernel);
    return test;
}

/* Each window is a whole line, in which one element counts. */
static void add_needles(case_suite *suite, test_case test) {
    input_spec *x = &test.inputs[0];
    *x = uniform_input(x->dtype, x->shape, 0, 0);
    x->filling = NEEDLE;
    x->line_axis = 2;
    x->literals = LITERALS(100);
    add_case(suite, "needles", test);
    add_case(suite, "needles", with_channels_last(test));
}

void add_pool_cases(case_suite *suite, window_maker make) {
    add_window_cases(suite, make);
    const struct {
        shape x, kernel;
        int64_t stride;
    } real[] = {{SHAPE(1, 16, 56, 56), SHAPE(3, 3), 2}, {SHAPE(2, 32, 28, 28), SHAPE(2, 2), 2},
                {SHAPE(2, 512, 7, 7), SHAPE(7, 7), 7},  {SHAPE(1, 16, 20, 20), SHAPE(5, 5), 1},
                {SHAPE(1, 40, 1500), SHAPE(2), 2},      {SHAPE(1, 3, 130, 130), SHAPE(130, 130), 130}};
    for (size_t i = 0; i < 2 * COUNT_OF(real); i++) {
        test_case test =
            with_same_padding(make(suite, real[i / 2].x, real[i / 2].kernel), real[i / 2].stride);
        add_case(suite, "real-shapes", i % 2 ? with_channels_last(test) : test);
    }
    add_needles(suite, make(suite, SHAPE(1, NEEDLE_PLACES, 4200), SHAPE(4200)));
}

double pool_taps(const test_case *test) {
    tn_value kernel = get_attr(test, "kernel_shape");
    if (kernel.type != TN_VALUE_LIST)
        return (double)kernel.i;
    return (double)kernel.list[0] * (kernel.count > 1 ? (double)kernel.list[1] : 1);
}

double pool_work(const test_case *test, const call_outline *outline) {
    return outline->input_elements + outline->output_elements * (2 + pool_taps(test) / 2);
}

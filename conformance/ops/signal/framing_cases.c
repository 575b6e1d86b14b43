#include "framing_cases.h"

typedef struct geometry {
    shape rest;
    int64_t frames, length, hop, spare; /* `spare` samples follow the last frame. */
    int64_t axis;
} geometry;

static bool is_gradient(const case_suite *suite) {
    return is_op(suite, "frame_grad");
}

static shape joined(shape first, shape second) {
    memcpy(first.lengths + first.rank, second.lengths, (size_t)second.rank * sizeof(int64_t));
    first.rank += second.rank;
    return first;
}

static shape around(shape rest, shape framed_axes, int64_t axis) {
    return axis == 0 ? joined(framed_axes, rest) : joined(rest, framed_axes);
}

static test_case make(case_suite *suite, geometry framing) {
    int64_t samples = (framing.frames - 1) * framing.hop + framing.length + framing.spare;
    test_case test = {0};
    if (!is_gradient(suite)) {
        test.inputs[0] = special_input(suite->dtype, around(framing.rest, SHAPE(samples), framing.axis), 100);
        set_attr(&test, "frame_length", tn_i64(framing.length));
    } else {
        shape framed_axes =
            framing.axis == 0 ? SHAPE(framing.frames, framing.length) : SHAPE(framing.length, framing.frames);
        test.inputs[0] = special_input(suite->dtype, around(framing.rest, framed_axes, framing.axis), 4);
        test.inputs[0].filling = one_in(suite, 3) ? SPECIAL : UNIFORM;
        set_attr(&test, "length", framing.spare ? tn_i64(samples) : tn_none());
    }
    set_attr(&test, "hop_length", tn_i64(framing.hop));
    set_attr(&test, "axis", tn_i64(framing.axis));
    if (shape_count(test.inputs[0].shape) > 100000)
        test.inputs[0].filling = UNIFORM;
    return test;
}

static void add_known_frames(case_suite *suite) {
    bool gradient = is_gradient(suite);
    for (int64_t axis = -1; axis <= 0 && suite->dtype != TN_BOOL && !tn_dtype_is_complex(suite->dtype);
         axis++) {
        test_case test = make(suite, (geometry){SCALAR, 2, 3, 2, 1, axis});
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape, LITERALS(1, 2, 3, 4, 5, 6));
        if (gradient)
            test.known = axis ? LITERALS(1, 3, 7, 4, 6, 0) : LITERALS(1, 2, 7, 5, 6, 0);
        else
            test.known = axis ? LITERALS(1, 3, 2, 4, 3, 5) : LITERALS(1, 2, 3, 3, 4, 5);
        add_case(suite, "known", test);
    }
}

static void add_special_values(case_suite *suite, int64_t axis) {
    double tiny = tn_dtype_is_float(tn_dtype_real(suite->dtype)) ? tiniest_of(suite->dtype) : 1;
    const input_spec fillings[] = {{.filling = LITERAL, .literals = LITERALS(-0.0)},
                                   {.filling = UNIFORM, .low = -99 * tiny, .high = 99 * tiny},
                                   {.filling = SPECIAL, .low = -4, .high = 4},
                                   {.filling = ANY_BITS},
                                   {.filling = UNIFORM, .low = 3e4, .high = 6e4}};
    for (size_t i = 0; i < 2 * COUNT_OF(fillings); i++) {
        test_case test = make(suite, (geometry){SHAPE(2), 21, 35, i % 2 ? 12 : 36, 0, axis});
        input_spec filled = fillings[i / 2];
        filled.dtype = suite->dtype;
        filled.shape = test.inputs[0].shape;
        test.inputs[0] = filled;
        add_case(suite, "special-values", test);
    }
    if (tn_dtype_size(suite->dtype) <= 2) {
        test_case test = make(suite, (geometry){SCALAR, 256, 256, 256, 0, axis});
        test.inputs[0].filling = COUNTING;
        add_case(suite, "every-value", test);
    }
}

/* The length of a frame and the hop are attributes, which the derived cases do not stretch. */
static void add_long_frames(case_suite *suite, int64_t axis) {
    const int64_t sizes_in_use[][3] = {{9, 512, 128}, {5, 2048, 512},    {4, 4096, 1024}, {3, 8200, 8200},
                                       {300, 260, 1}, {2, 66001, 33000}, {3, 7, 66001}};
    for (size_t i = 0; i < COUNT_OF(sizes_in_use); i++) {
        const int64_t *size = sizes_in_use[i];
        test_case test = make(suite, (geometry){SCALAR, size[0], size[1], size[2], 0, axis});
        test.inputs[0].filling = UNIFORM;
        add_case(suite, "production", test);
    }
}

static void add_axis(case_suite *suite, int64_t axis) {
    add_model(suite, make(suite, (geometry){SHAPE(5), 7, 3, 2, 0, axis}));
    add_long_frames(suite, axis);
    const shape rests[] = {SCALAR, SHAPE(8), SHAPE(4, 2)};
    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        test_case test = make(suite, (geometry){rests[i], 7, 50, 15, 10, axis});
        test.inputs[0] =
            uniform_input(suite->dtype, test.inputs[0].shape, 0, suite->dtype == TN_BOOL ? 1 : 100);
        test.kind = ADJOINT;
        add_case(suite, "paddle", test);
    }
    for (int64_t length = 1 - axis; length <= longest_tail(suite); length += 1 + !suite->full) {
        int64_t hop = PICK(suite, int64_t, 1, 2, 5, length, length + 3),
                few = random_whole(&suite->random, 1, 5);
        add_case(suite, "lengths",
                 make(suite,
                      (geometry){SCALAR, few, length, hop, random_whole(&suite->random, 0, hop - 1), axis}));
        add_case(suite, "lengths",
                 make(suite, (geometry){SCALAR, length, few, PICK(suite, int64_t, 1, 2, 3, 7), 0, axis}));
    }
    add_special_values(suite, axis);
    add_case(suite, "empty", make(suite, (geometry){SHAPE(2, 0), 3, 4, 2, 0, axis}));
    add_case(
        suite, "rank-16",
        with_random_layouts(suite, make(suite, (geometry){deep_shape(TN_MAX_RANK - 2), 2, 2, 1, 0, axis})));
    add_layouts(suite, make(suite, (geometry){SHAPE(2, 3), 19, 21, 6, 2, axis}));
    add_layouts(suite, make(suite, (geometry){SCALAR, 5, 9, 11, 3, axis}));
    add_far(suite, make(suite, axis ? (geometry){SHAPE(2), 5, 9, 4, 0, axis}
                                    : (geometry){SHAPE(7), 2, 2, 1, 0, axis}));
    for (int i = 0; i < by_tier(suite, 12, 300); i++) {
        int64_t hop = random_whole(&suite->random, 1, 40), frames = random_whole(&suite->random, 1, 40),
                length = random_whole(&suite->random, 1, 50);
        add_case(suite, "random",
                 with_random_layouts(
                     suite, make(suite, (geometry){random_shape(suite, 0, 2, 4), frames, length, hop,
                                                   random_whole(&suite->random, 0, hop - 1), axis})));
    }
    add_case(suite, "many-rows",
             make(suite, axis ? (geometry){SHAPE(65539), 1, 2, 1, 0, axis}
                              : (geometry){SCALAR, 65539, 2, 1, 0, axis}));
    length_list large = threshold_sizes(suite);
    for (const int64_t *size = large.lengths; *size; size++) {
        test_case test = make(suite, (geometry){SHAPE(2), *size / 800 + 1, 400, 160, 33, axis});
        test.costly = *size > 1 << 21;
        if (suite->full || *size < 1 << 17 || axis)
            add_case(suite, "thresholds", test);
    }
    add_case(suite, "thresholds", make(suite, (geometry){SCALAR, 9, 2500, 1100, 7, axis}));
}

void add_framing_cases(case_suite *suite) {
    add_known_frames(suite);
    add_axis(suite, -1);
    add_axis(suite, 0);
    /* The decoy has the same shapes with another hop. */
    test_case test = make(suite, (geometry){SHAPE(20), 3, 50, 15, 4, -1});
    test.inputs[0].filling = UNIFORM;
    set_decoy(&test, "hop_length", tn_i64(13));
    add_stateful(suite, test);
}

/* The cases of frame and frame_grad, which share their geometries. They catch a wrong offset where frames
 * overlap or leave gaps, and samples after the last frame that frame_grad leaves unwritten. */
#include "conformance/suite/op_check.h"

/* The kind of the cases that also check the adjoint identity. */
enum { ADJOINT = 1 };

/* One call of frame or frame_grad. */
typedef struct geometry {
    shape rest;                         /* The axes that are not framed. */
    int64_t frames, length, hop, spare; /* `spare` samples follow the last frame. */
    int64_t axis;                       /* 0 or -1. */
} geometry;

static bool is_gradient(const case_suite *suite) {
    return is_op(suite, "frame_grad");
}

static shape joined(shape first, shape second) {
    memcpy(first.lengths + first.rank, second.lengths, (size_t)second.rank * sizeof(int64_t));
    first.rank += second.rank;
    return first;
}

/* The framed axes come first for axis 0, and last for axis -1. */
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
    if (suite->dtype == TN_BOOL || tn_dtype_is_complex(suite->dtype))
        return;

    bool gradient = is_gradient(suite);
    for (int64_t axis = -1; axis <= 0; axis++) {
        test_case test = make(suite, (geometry){SCALAR, 2, 3, 2, 1, axis});
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape, LITERALS(1, 2, 3, 4, 5, 6));
        if (gradient)
            test.known = axis ? LITERALS(1, 3, 7, 4, 6, 0) : LITERALS(1, 2, 7, 5, 6, 0);
        else
            test.known = axis ? LITERALS(1, 3, 2, 4, 3, 5) : LITERALS(1, 2, 3, 3, 4, 5);
        add_case(suite, LABEL("known"), test);
    }
}

/* With and without overlap: -0, subnormals, special values, random bits, and sums that overflow f16. */
static void add_special_values(case_suite *suite, int64_t axis) {
    double tiny = tn_dtype_is_float(tn_dtype_real(suite->dtype)) ? min_subnormal_of(suite->dtype) : 1;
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
        add_case(suite, LABEL("special-values"), test);
    }

    if (tn_dtype_size(suite->dtype) <= 2) {
        test_case test = make(suite, (geometry){SCALAR, 256, 256, 256, 0, axis});
        test.inputs[0].filling = COUNTING;
        add_case(suite, LABEL("every-value"), test);
    }
}

/* The frame's length and the hop are attributes, which the derived cases do not stretch. Each row has the
 * number of frames, their length and the hop. */
static void add_long_frames(case_suite *suite, int64_t axis) {
    const int64_t sizes_in_use[][3] = {{9, 512, 128}, {5, 2048, 512},    {4, 4096, 1024}, {3, 8200, 8200},
                                       {300, 260, 1}, {2, 66001, 33000}, {3, 7, 66001}};
    for (size_t i = 0; i < COUNT_OF(sizes_in_use); i++) {
        const int64_t *size = sizes_in_use[i];
        test_case test = make(suite, (geometry){SCALAR, size[0], size[1], size[2], 0, axis});
        test.inputs[0].filling = UNIFORM;
        add_case(suite, LABEL("production"), test);
    }
}

static void add_paddle_cases(case_suite *suite, int64_t axis) {
    const shape rests[] = {SCALAR, SHAPE(8), SHAPE(4, 2)};
    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        test_case test = make(suite, (geometry){rests[i], 7, 50, 15, 10, axis});
        test.inputs[0] =
            uniform_input(suite->dtype, test.inputs[0].shape, 0, suite->dtype == TN_BOOL ? 1 : 100);
        test.kind = ADJOINT;
        add_case(suite, LABEL("paddle"), test);
    }
}

/* Every remainder in the length of a frame, and in the number of frames. Without --full, each axis takes
 * every other length. */
static void add_lengths(case_suite *suite, int64_t axis) {
    for (int64_t length = 1 - axis; length <= longest_tail(suite); length += 1 + !suite->full) {
        int64_t hop = PICK(suite, int64_t, 1, 2, 5, length, length + 3);
        int64_t few = random_integer(&suite->random, 1, 5);
        int64_t spare = random_integer(&suite->random, 0, hop - 1);
        add_case(suite, LABEL("lengths"), make(suite, (geometry){SCALAR, few, length, hop, spare, axis}));

        hop = PICK(suite, int64_t, 1, 2, 3, 7);
        add_case(suite, LABEL("lengths"), make(suite, (geometry){SCALAR, length, few, hop, 0, axis}));
    }
}

static void add_random_framings(case_suite *suite, int64_t axis) {
    for (int i = 0; i < by_tier(suite, 12, 300); i++) {
        geometry framing = {.axis = axis};
        framing.hop = random_integer(&suite->random, 1, 40);
        framing.frames = random_integer(&suite->random, 1, 40);
        framing.length = random_integer(&suite->random, 1, 50);
        framing.rest = random_shape(suite, 0, 2, 4);
        framing.spare = random_integer(&suite->random, 0, framing.hop - 1);
        add_case(suite, LABEL("random"), with_random_layouts(suite, make(suite, framing)));
    }
}

static void add_large_framings(case_suite *suite, int64_t axis) {
    add_case(suite, LABEL("many-rows"),
             make(suite, axis ? (geometry){SHAPE(65539), 1, 2, 1, 0, axis}
                              : (geometry){SCALAR, 65539, 2, 1, 0, axis}));

    length_list large = threshold_sizes(suite);
    for (const int64_t *size = large.lengths; *size; size++) {
        test_case test = make(suite, (geometry){SHAPE(2), *size / 800 + 1, 400, 160, 33, axis});
        test.costly = *size > 1 << 21;
        if (suite->full || *size < 1 << 17 || axis)
            add_case(suite, LABEL("thresholds"), test);
    }

    add_case(suite, LABEL("thresholds"), make(suite, (geometry){SCALAR, 9, 2500, 1100, 7, axis}));
}

static void add_axis(case_suite *suite, int64_t axis) {
    add_base_case(suite, make(suite, (geometry){SHAPE(5), 7, 3, 2, 0, axis}));
    add_long_frames(suite, axis);
    add_paddle_cases(suite, axis);
    add_lengths(suite, axis);
    add_special_values(suite, axis);

    add_case(suite, LABEL("empty"), make(suite, (geometry){SHAPE(2, 0), 3, 4, 2, 0, axis}));
    test_case deep = make(suite, (geometry){deep_shape(TN_MAX_RANK - 2), 2, 2, 1, 0, axis});
    add_case(suite, LABEL("rank-16"), with_random_layouts(suite, deep));

    add_layouts(suite, make(suite, (geometry){SHAPE(2, 3), 19, 21, 6, 2, axis}));
    add_layouts(suite, make(suite, (geometry){SCALAR, 5, 9, 11, 3, axis}));
    add_far(suite, make(suite, axis ? (geometry){SHAPE(2), 5, 9, 4, 0, axis}
                                    : (geometry){SHAPE(7), 2, 2, 1, 0, axis}));

    add_random_framings(suite, axis);
    add_large_framings(suite, axis);
}

static void add_framing_cases(case_suite *suite) {
    add_known_frames(suite);
    add_axis(suite, -1);
    add_axis(suite, 0);

    /* The decoy call has the same shapes with another hop, which catches a cache that is keyed by shape
     * alone. */
    test_case test = make(suite, (geometry){SHAPE(20), 3, 50, 15, 4, -1});
    test.inputs[0].filling = UNIFORM;
    set_decoy(&test, "hop_length", tn_i64(13));
    add_stateful(suite, test);
}

OP_CHECK(frame, .generate = add_framing_cases,
         .benchmarks = BENCHMARKS({"f32", "T[16,480000] frame_length=400 hop_length=160"}),
         .tuning_call = "T[2,100000] frame_length=400 hop_length=160");

static long double inner_product(const tn_tensor *a, const tn_tensor *b) {
    long double sum = 0;
    for (int64_t i = 0; i < part_count(a); i++)
        sum += (long double)get_part(a, i) * get_part(b, i);
    return sum;
}

/* <frame(x), dy> = <x, frame_grad(dy)> for a random x. All values are positive, so the bound is relative: a
 * sample is a sum of at most four terms and one more rounding. */
static bool compare_adjoint(const case_result *result) {
    const tn_tensor *dy = result->inputs[0], *dx = result->actual[0];
    tn_value axis = get_attr(result->test, "axis");
    tn_tensor *x = dense_copy(dx), *framed = NULL;
    fill_input(x, &(input_spec){.high = 1}, &(random_source){result->test->seed});

    const tn_attr attrs[] = {{"frame_length", tn_i64(dy->shape[axis.i ? dy->rank - 2 : 1])},
                             {"hop_length", get_attr(result->test, "hop_length")},
                             {"axis", axis}};
    dense_call framing = {.schema = shipped_schema("frame"),
                          .inputs = (tn_tensor *[TN_MAX_INPUT_FIELDS]){x},
                          .attrs = attrs,
                          .attr_count = COUNT_OF(attrs),
                          .output_count = 1};
    bool passed = call_dense(&result->reference, &framing, &framed) == TN_OK;

    long double left = passed ? inner_product(framed, dy) : NAN, right = inner_product(x, dx);
    if (!(fabsl(left - right) <= 4 * epsilon_of(dx->dtype) * left))
        passed =
            reject(result, "it is not the adjoint of frame: <frame(x), dy> is %.17Lg, and <x, dx> is %.17Lg",
                   left, right);

    release(x);
    release(framed);
    return passed;
}

static bool compare_frame_grad(const case_result *result) {
    if (!compare_exact_sum(result, (double)tn_tensor_count(result->inputs[0])))
        return false;
    return result->test->kind != ADJOINT || flushes(&result->declared) || compare_adjoint(result);
}

OP_CHECK(frame_grad, .generate = add_framing_cases, .compare = compare_frame_grad,
         .benchmarks = BENCHMARKS({"f32", "T[16,400,2998] hop_length=160"}),
         .tuning_call = "T[2,400,623] hop_length=160");

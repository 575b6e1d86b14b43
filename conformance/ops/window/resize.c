/* The cases of resize. They catch a wrong position under each transformation, a tie that rounds the wrong
 * way, and a wrong weight at an edge. */
#include "conformance/compare/dense_call.h"
#include "window.h"

enum { X, SCALES };

static const char *const modes[] = {"nearest", "linear", "cubic"};
static const char *const transformations[] = {"half_pixel",         "half_pixel_symmetric",
                                              "pytorch_half_pixel", "align_corners",
                                              "asymmetric",         "tf_half_pixel_for_nn"};
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};

static void set_any(case_suite *suite, test_case *test, const char *name, const char *const *choices,
                    size_t count) {
    set_attr(test, name, tn_string(choices[random_integer(&suite->random, 0, (int64_t)count - 1)]));
}

/* By scales, with the other options at random. */
static test_case make(case_suite *suite, shape x) {
    test_case test = {.inputs = {special_input(suite->dtype, x, 100)}};
    if (!one_in(suite, 4))
        test.inputs[X].filling = UNIFORM;
    set_any(suite, &test, "mode", modes, tn_dtype_is_float(suite->dtype) ? COUNT_OF(modes) : 1);
    set_any(suite, &test, "coordinate_transformation_mode", transformations, COUNT_OF(transformations));
    set_any(suite, &test, "nearest_mode", roundings, COUNT_OF(roundings));
    set_attr(&test, "cubic_coeff_a", tn_f64(one_in(suite, 2) ? -0.5 : -0.75));
    set_attr(&test, "exclude_outside", tn_bool(one_in(suite, 3)));

    literals scales = {.count = x.rank - 2};
    for (int32_t i = 0; i < scales.count; i++)
        scales.values[i] = PICK(suite, double, 1, 2, 2, 3, 1.5, 1.3, 0.7, 0.5, 1 / 3.0);
    test.inputs[SCALES] = literal_vector(TN_F32, scales);
    return test;
}

static test_case with_sizes(test_case test, shape sizes) {
    test.inputs[SCALES].dtype = 0;
    set_list(&test, "sizes", sizes);
    return test;
}

static void add_known_answers(case_suite *suite) {
    /* 4.5 and 14.5 are exact ties. */
    literals counting = {.count = 20};
    for (int i = 0; i < counting.count; i++)
        counting.values[i] = i;
    test_case known =
        with_sizes((test_case){.inputs = {literal_input(suite->dtype, SHAPE(1, 1, 20), counting)}}, SHAPE(6));
    add_known(suite, known, LITERALS(1, 4, 8, 11, 14, 18), 0);
    set_attr(&known, "nearest_mode", tn_string("round_prefer_ceil"));
    add_known(suite, known, LITERALS(1, 5, 8, 11, 15, 18), 0);
    if (!tn_dtype_is_float(suite->dtype))
        return;

    known = with_sizes((test_case){.inputs = {literal_input(suite->dtype, SHAPE(1, 1, 2), LITERALS(0, 12))}},
                       SHAPE(4));
    set_attr(&known, "mode", tn_string("linear"));
    add_known(suite, known, LITERALS(0, 3, 9, 12), 0);
    set_attr(&known, "coordinate_transformation_mode", tn_string("align_corners"));
    add_known(suite, known, LITERALS(0, 4, 8, 12), 4 * epsilon_of(suite->dtype));

    /* Halfway, the weights are -3, 19, 19 and -3 in 32. */
    set_attr(&known, "coordinate_transformation_mode", tn_string("asymmetric"));
    set_attr(&known, "mode", tn_string("cubic"));
    add_known(suite, known, LITERALS(0, 6, 12, 13.125), 0);
}

static void generate(case_suite *suite) {
    add_known_answers(suite);
    for (int draw = 0; draw < 8; draw++) {
        test_case test = make(suite, SHAPE(2, 5, 7, 9));
        add_base_case(suite, draw % 2 ? with_channels_last(test) : test);
    }
    add_layouts(suite, make(suite, SHAPE(2, 6, 5, 19)));
    add_far(suite, with_sizes(make(suite, SHAPE(2, 17, 21)), SHAPE(30)));
    add_stateful(suite, make(suite, SHAPE(2, 20, 15, 40)));
    add_case(suite, LABEL("empty"), with_sizes(make(suite, SHAPE(2, 3, 4)), SHAPE(0)));

    /* Axes that cost too much to be derived. Catches an index of 16 bits, and a table of taps that is full.
     */
    add_case(suite, LABEL("past-16-bits"), with_sizes(make(suite, SHAPE(1, 1, 66001)), SHAPE(70003)));
    add_case(suite, LABEL("past-16-bits"), with_sizes(make(suite, SHAPE(1, 1, 70003, 1)), SHAPE(66001, 1)));
    add_case(suite, LABEL("past-16-bits"),
             with_channels_last(with_sizes(make(suite, SHAPE(1, 66001, 1, 2)), SHAPE(1, 3))));

    for (int64_t length = 1; length <= by_tier(suite, 70, 200); length++) {
        add_case(suite, LABEL("lengths"), with_sizes(make(suite, SHAPE(1, 2, 3, 12)), SHAPE(4, length)));
        add_case(suite, LABEL("lengths"), with_channels_last(make(suite, SHAPE(1, length, 3, 5))));
    }

    for (int draw = 0; draw < by_tier(suite, 240, 2400); draw++) {
        shape x = {.rank = draw % 5 ? 4 : 3, .lengths = {1 + draw % 2}}, sizes = {.rank = x.rank - 2};
        x.lengths[1] = PICK(suite, int64_t, 1, 3, 8, 21);
        for (int32_t i = 0; i < sizes.rank; i++) {
            x.lengths[2 + i] = random_integer(&suite->random, 1, 14);
            sizes.lengths[i] = random_integer(&suite->random, 1, 20);
        }
        test_case test = one_in(suite, 2) ? with_sizes(make(suite, x), sizes) : make(suite, x);
        add_case(suite, LABEL("random"),
                 draw % 3 ? with_random_layouts(suite, test) : with_channels_last(test));
    }
}

/* For each element of a plane of x, the largest finite magnitude among it and its neighbours within a cubic's
 * reach. */
static tn_tensor *local_maxima(const tn_tensor *x) {
    enum { REACH = 3 };
    const int64_t width = x->shape[x->rank - 1], height = x->rank == 4 ? x->shape[2] : 1;
    tn_tensor *maxima = widened_like(NULL, x);
    for (int64_t i = 0, count = part_count(x); i < count; i++) {
        const double magnitude = isfinite(get_part(x, i)) ? fabs(get_part(x, i)) : 0;
        const int64_t row = i / width % height, column = i % width;
        for (int64_t down = row < REACH ? -row : -REACH; down <= REACH && row + down < height; down++)
            for (int64_t across = column < REACH ? -column : -REACH;
                 across <= REACH && column + across < width; across++) {
                double *maximum = &doubles_of(maxima)[i + down * width + across];
                *maximum = fmax(*maximum, magnitude);
            }
    }
    return maxima;
}

/* A result is a sum of up to 16 terms, whose weights have magnitudes that add up to less than 4. The bound
 * also allows for weights that are computed in the working dtype, from a position's exact fraction. */
static bool compare(const case_result *result) {
    const tn_tensor *y = result->expected[0];
    if (is_identical(result, 0) ||
        !(attr_is(result->test, "mode", "linear") || attr_is(result->test, "mode", "cubic")))
        return compare_exact(result, 0, false);

    /* The maximum around each result's nearest element. */
    test_case nearest = *result->test;
    set_attr(&nearest, "mode", tn_string("nearest"));
    case_result around = *result;
    around.test = &nearest;
    around.inputs[X] = local_maxima(result->inputs[X]);
    tn_tensor *bounds = call_like_case(&around, &around.reference, around.schema, around.inputs);
    release(around.inputs[X]);
    if (!bounds)
        return false;

    for (int64_t i = 0, count = part_count(y); i < count; i++) {
        double *bound = &doubles_of(bounds)[i];
        if (*bound > max_finite_of(y->dtype) / 4)
            *bound = NAN; /* A partial sum may overflow. */
        else if (isfinite(get_part(y, i)))
            *bound = after_rounding(result,
                                    64 * unit_error_of(y->dtype) * *bound +
                                        16 * underflow_of(&result->declared, y->dtype),
                                    get_part(y, i), y->dtype);
        else
            *bound =
                y->dtype == working_dtype(y->dtype) ? 0 : after_rounding(result, 0, 4 * *bound, y->dtype);
    }
    const bool passed = compare_within(result, 0, doubles_of(bounds));
    release(bounds);
    return passed;
}

static double work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 16 * (outline->input_elements + outline->output_elements);
}

OP_CHECK(resize, .generate = generate, .compare = compare, .work = work,
         .benchmarks = BENCHMARKS({"f32", "T[1,64,64,64]:[262144,1,4096,64] sizes=128,128 mode=linear "
                                          "-o T[1,64,128,128]:[1048576,1,8192,64]"}),
         .tuning_call = "T[1,32,40,40] sizes=80,80");

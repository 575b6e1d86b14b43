/* The cases of clip and clip_grad. They catch a swallowed NaN, a bound that is rounded or read wrongly, and a
 * wrong result where x equals a bound or the bounds cross. */
#include "conformance/suite/op_check.h"

enum { LOWER, UPPER };

/* The kind of the cases whose gradient is also checked by finite differences. */
enum { FINITE_DIFFERENCES = 1 };

static const char *const bound_names[] = {"min", "max"};

static bool is_gradient(const case_suite *suite) {
    return is_op(suite, "clip_grad");
}

static test_case without_bounds(const case_suite *suite, input_spec x) {
    test_case test = {.inputs = {x}};
    if (is_gradient(suite) && x.filling == SPECIAL)
        test.inputs[1] = special_input(x.dtype, x.shape, 4);
    else if (is_gradient(suite))
        test.inputs[1] = uniform_input(x.dtype, x.shape, 1, 2);
    return test;
}

/* Gives one bound as a tensor input. In the decoy calls, the lower bound is 1 and the upper bound is 2. */
static void set_tensor_bound(const case_suite *suite, test_case *test, int side, tn_dtype dtype,
                             double value) {
    input_spec *bound = &test->inputs[1 + is_gradient(suite) + side];
    *bound = literal_input(dtype, side == UPPER ? SCALAR : SHAPE(1), LITERALS(value));
    bound->low = 1 + side;
}

static double usual_bound(case_suite *suite, int side) {
    if (side == UPPER)
        return random_between(&suite->random, 3, 40);
    return random_between(&suite->random, tn_dtype_is_unsigned(suite->dtype) ? 1 : -40, 3);
}

/* Most bounds are ordinary. The rest are outside the dtype's range, or are hard to round to it. */
static double random_bound(case_suite *suite, int side) {
    double usual = usual_bound(suite, side);
    if (tn_dtype_is_integer(suite->dtype)) {
        if (!one_in(suite, 4))
            return floor(usual);
        double extreme = PICK(suite, double, 0, 127, 300, 0x1p31, 0x1p53, 1e30, INFINITY);
        return side == UPPER ? extreme : -extreme;
    }

    double epsilon = epsilon_of(suite->dtype), tiny = min_subnormal_of(suite->dtype);
    if (one_in(suite, 3))
        return PICK(suite, double, 0, -0.0, INFINITY, -INFINITY, 3 * tiny, -5 * tiny, 1 + epsilon / 2,
                    1 + epsilon * 1.5, 1e30, -65520);
    return usual;
}

static void set_random_tensor_bound(case_suite *suite, test_case *test, int side, double value) {
    bool is_float = tn_dtype_is_float(suite->dtype);
    if (is_float && one_in(suite, 16))
        value = NAN;
    tn_dtype dtype = is_float && one_in(suite, 2) ? TN_F32 : suite->dtype;
    set_tensor_bound(suite, test, side, dtype, value);
}

/* Each bound is absent, an attribute or a tensor. Bounds may cross only if the upper bound is a tensor. */
static test_case make(case_suite *suite, shape dims) {
    double bounds[2];
    bounds[LOWER] = random_bound(suite, LOWER);
    bounds[UPPER] = random_bound(suite, UPPER);
    test_case test = without_bounds(suite, special_input(suite->dtype, dims, 50));
    test.inputs[0].literals = LITERALS(bounds[LOWER], bounds[UPPER]);

    if (is_gradient(suite) && one_in(suite, 4))
        set_attr(&test, "inclusive", tn_bool(true));

    for (int side = LOWER; side <= UPPER; side++) {
        /* Of 8 draws, 1 leaves the bound out, 4 make it an attribute and 3 a tensor. */
        int64_t draw = random_integer(&suite->random, 0, 7);
        if (draw >= 5 || (side == UPPER && bounds[LOWER] > bounds[UPPER])) {
            set_random_tensor_bound(suite, &test, side, bounds[side]);
        } else if (draw > 0) {
            set_attr(&test, bound_names[side], tn_f64(bounds[side]));
            set_decoy(&test, bound_names[side], tn_f64(1 + side));
        }
    }
    return test;
}

/* A case with both bounds as attributes. For clip_grad, the case also has a dy. */
static test_case with_bounds(const case_suite *suite, input_spec x, tn_value min, tn_value max) {
    test_case test = without_bounds(suite, x);
    set_attr(&test, "min", min);
    set_attr(&test, "max", max);
    return test;
}

/* PaddlePaddle's tests, in which a tensor bound overrides the attribute. In `tensors`, 0 stands for no
 * tensor. */
static void add_paddle_cases(case_suite *suite) {
    const double tensors[][2] = {{0, 0}, {6.8, 0}, {0, 9.1}, {7.1, 8.5}};
    for (int i = 0; i < 5; i++) {
        test_case test =
            with_bounds(suite, uniform_input(suite->dtype, i == 4 ? SCALAR : SHAPE(10, 10), 0, 25),
                        tn_f64(7.2), tn_f64(9.6));
        for (int side = 0; side < 2; side++)
            if (tensors[i % 4][side] != 0)
                set_tensor_bound(suite, &test, side, TN_F32, tensors[i % 4][side]);
        test.kind = FINITE_DIFFERENCES;
        add_case(suite, LABEL("paddle"), test);
    }
}

typedef enum bound_source { ABSENT, ATTRIBUTE, TENSOR } bound_source;

static void add_bound_pair(case_suite *suite, const double bounds[2], const bound_source sources[2]) {
    bool are_ordered = bounds[LOWER] <= bounds[UPPER]; /* Attributes must be. */
    bool both_tensors = sources[LOWER] == TENSOR && sources[UPPER] == TENSOR;
    tn_dtype tensor_dtype = tn_dtype_is_float(suite->dtype) && !both_tensors ? TN_F32 : suite->dtype;

    test_case test = without_bounds(suite, special_input(suite->dtype, SHAPE(211), 8));
    test.inputs[0].literals = LITERALS(bounds[LOWER], bounds[UPPER]);
    for (int side = LOWER; side <= UPPER; side++) {
        if (sources[side] == ATTRIBUTE && are_ordered)
            set_attr(&test, bound_names[side], tn_f64(bounds[side]));
        else if (sources[side] != ABSENT)
            set_tensor_bound(suite, &test, side, tensor_dtype, bounds[side]);
    }
    add_case(suite, LABEL("bounds"), test);

    if (is_gradient(suite)) {
        set_attr(&test, "inclusive", tn_bool(true));
        add_case(suite, LABEL("bounds"), test);
    }
}

/* Each way of giving the bounds meets each awkward pair of bounds, whatever the seed. */
static void add_bound_cases(case_suite *suite) {
    bool is_float = tn_dtype_is_float(suite->dtype);
    double tiny = is_float ? min_subnormal_of(suite->dtype) : 1;
    double tie = is_float ? 1 + epsilon_of(suite->dtype) * 1.5 : 9;
    const double pairs[][2] = {{2, 5},
                               {0, 6},
                               {-6, 0},
                               {3, 3},
                               {-INFINITY, INFINITY},
                               {2 * tiny, 9 * tiny},
                               {-tie, tie},
                               {5, 2},
                               {is_float ? NAN : 1, 4},
                               {1, is_float ? NAN : 4}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (bound_source upper = ABSENT; upper <= TENSOR; upper++)
            for (bound_source lower = ABSENT; lower <= TENSOR; lower++)
                add_bound_pair(suite, pairs[i], (bound_source[]){lower, upper});
}

/* Catches bounds that are remembered from an earlier call. */
static void add_stale_bounds(case_suite *suite) {
    for (int as_tensors = 0; as_tensors < 2; as_tensors++) {
        test_case test =
            with_bounds(suite, uniform_input(suite->dtype, SHAPE(3, 1003), 0, 20), tn_i64(4), tn_i64(9));
        for (int side = 0; side < 2; side++) {
            set_decoy(&test, bound_names[side], tn_i64(side ? 17 : 12));
            if (as_tensors)
                set_tensor_bound(suite, &test, side, suite->dtype, 4 + 5 * side);
        }
        add_stateful(suite, test);
    }
}

static void add_clip_cases(case_suite *suite) {
    if (tn_dtype_is_float(suite->dtype)) {
        add_paddle_cases(suite);
    } else {
        /* Integer bounds that a double cannot hold. */
        add_case(suite, LABEL("bounds"),
                 with_bounds(suite, special_input(suite->dtype, SHAPE(300), 1e18), tn_i64(-(1LL << 53) - 1),
                             tn_i64(INT64_MAX - 1)));
    }

    add_bound_cases(suite);
    add_stale_bounds(suite);
    add_elementwise(suite, make);
}

static void generate_clip(case_suite *suite) {
    literals x = LITERALS(1, 2, 3, 5, 9), y = LITERALS(2, 2, 3, 5, 5);
    if (tn_dtype_is_float(suite->dtype)) {
        x = LITERALS(1, 2, 3, 5, 9, NAN, -INFINITY);
        y = LITERALS(2, 2, 3, 5, 5, NAN, 2);
    }

    add_known(suite, with_bounds(suite, literal_vector(suite->dtype, x), tn_i64(2), tn_i64(5)), y, 0);
    add_clip_cases(suite);
}

static bool is_zero_bound(const case_result *result, int side) {
    const tn_tensor *tensor = result->inputs[1 + side];
    if (tensor)
        return tn_round_float(get_part(tensor, 0), result->test->dtype) == 0;
    tn_value attribute = get_attr(result->test, bound_names[side]);
    if (attribute.type == TN_VALUE_F64)
        return tn_round_float(attribute.f, result->test->dtype) == 0;
    return attribute.type != TN_VALUE_NONE && attribute.i == 0;
}

/* At a zero bound, a zero may have either sign. */
static bool compare_clip(const case_result *result) {
    bool either_zero = tn_dtype_is_float(result->test->dtype) &&
                       (is_zero_bound(result, LOWER) || is_zero_bound(result, UPPER));
    return compare_exact(result, 0, either_zero);
}

OP_CHECK(clip, .generate = generate_clip, .compare = compare_clip,
         .benchmarks = BENCHMARKS({"f32 bf16", "T[16777216] min=1 max=2"}, {"f32", "T[65536] min=1 max=2"}),
         .tuning_call = "T[1048576] min=1 max=2");

/* Where x is clipped, dx must be 0 even if dy is not finite, so a kernel cannot multiply by a mask. */
static void generate_clip_grad(case_suite *suite) {
    input_spec x = literal_vector(suite->dtype, LITERALS(1, 2, 3, 5, 9, NAN, -INFINITY));
    test_case known = with_bounds(suite, x, tn_i64(2), tn_i64(5));
    known.inputs[1] = literal_vector(suite->dtype, LITERALS(INFINITY, 7, 7, 7, NAN, 7, 7));
    add_known(suite, known, LITERALS(0, 0, 7, 0, 0, 0, 0), 0);
    set_attr(&known, "inclusive", tn_bool(true));
    add_known(suite, known, LITERALS(0, 7, 7, 7, 0, 0, 0), 0);

    add_clip_cases(suite);
}

/* The reference's clip of x * `factor`. `moved` gets that scaled x. */
static tn_tensor *clip_nearby(const case_result *result, double factor, tn_tensor **moved) {
    *moved = dense_copy(result->inputs[0]);
    for (int64_t i = 0; i < part_count(*moved); i++)
        set_part(*moved, i, get_part(*moved, i) * factor);
    return call_like_case(result, &result->reference, shipped_schema("clip"),
                          (tn_tensor *[TN_MAX_INPUT_FIELDS]){*moved, result->inputs[2], result->inputs[3]});
}

/* Away from the bounds, clip's difference quotient is exactly 0 or 1, and dx must be dy times that. */
static bool compare_differences(const case_result *result) {
    double step = 4 * epsilon_of(result->test->dtype);
    tn_tensor *x_below, *x_above;
    tn_tensor *below = clip_nearby(result, 1 - step, &x_below);
    tn_tensor *above = clip_nearby(result, 1 + step, &x_above);

    bool passed = below && above;
    for (int64_t i = 0; passed && i < part_count(below); i++) {
        double slope =
            (get_part(above, i) - get_part(below, i)) / (get_part(x_above, i) - get_part(x_below, i));
        if ((slope == 0 || slope == 1) &&
            get_part(result->actual[0], i) != slope * get_part(result->inputs[1], i))
            passed = reject_part(result, 0, i, slope ? "dy" : "0", 0,
                                 "the gradient disagrees with finite differences of clip");
    }

    release(x_below);
    release(x_above);
    release(below);
    release(above);
    return passed;
}

static bool compare_clip_grad(const case_result *result) {
    return compare_exact(result, 0, true) && (result->test->kind != FINITE_DIFFERENCES ||
                                              flushes(&result->declared) || compare_differences(result));
}

OP_CHECK(clip_grad, .generate = generate_clip_grad, .compare = compare_clip_grad,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216] min=1 max=2"}),
         .tuning_call = "T[1048576] T[1048576] min=1 max=2");

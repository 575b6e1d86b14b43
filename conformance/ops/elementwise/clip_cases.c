#include "clip_cases.h"

const char *const bound_names[] = {"min", "max"};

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

/* The decoy calls have the bounds 1 and 2. */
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

static double random_bound(case_suite *suite, int side) {
    double usual = usual_bound(suite, side);
    if (tn_dtype_is_integer(suite->dtype)) {
        if (!one_in(suite, 4))
            return floor(usual);
        double extreme = PICK(suite, double, 0, 127, 300, 0x1p31, 0x1p53, 1e30, INFINITY);
        return side == UPPER ? extreme : -extreme;
    }
    double epsilon = epsilon_of(suite->dtype), tiny = tiniest_of(suite->dtype);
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

/* Each bound is absent, an attribute or a tensor. Only tensors may cross. */
static test_case make(case_suite *suite, shape dims) {
    double bounds[2];
    bounds[LOWER] = random_bound(suite, LOWER);
    bounds[UPPER] = random_bound(suite, UPPER);
    test_case test = without_bounds(suite, special_input(suite->dtype, dims, 50));
    test.inputs[0].literals = LITERALS(bounds[LOWER], bounds[UPPER]);
    if (is_gradient(suite) && one_in(suite, 4))
        set_attr(&test, "inclusive", tn_bool(true));
    for (int side = LOWER; side <= UPPER; side++) {
        int64_t form = random_whole(&suite->random, 0, 7);
        if (form >= 5 || (side == UPPER && bounds[LOWER] > bounds[UPPER])) {
            set_random_tensor_bound(suite, &test, side, bounds[side]);
        } else if (form > 0) {
            set_attr(&test, bound_names[side], tn_f64(bounds[side]));
            set_decoy(&test, bound_names[side], tn_f64(1 + side));
        }
    }
    return test;
}

test_case with_bounds(const case_suite *suite, input_spec x, tn_value min, tn_value max) {
    test_case test = without_bounds(suite, x);
    set_attr(&test, "min", min);
    set_attr(&test, "max", max);
    return test;
}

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
        add_case(suite, "paddle", test);
    }
}

/* Each way of giving the bounds meets the awkward bounds, whatever the seed. */
static void add_bound_cases(case_suite *suite) {
    bool is_float = tn_dtype_is_float(suite->dtype);
    double tiny = is_float ? tiniest_of(suite->dtype) : 1,
           tie = is_float ? 1 + epsilon_of(suite->dtype) * 1.5 : 9;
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
        for (int form = 0; form < 9; form++) {
            test_case test = without_bounds(suite, special_input(suite->dtype, SHAPE(211), 8));
            test.inputs[0].literals = LITERALS(pairs[i][0], pairs[i][1]);
            const int forms[] = {form % 3, form / 3};
            for (int side = 0; side < 2; side++)
                if (forms[side] == 2 || (forms[side] == 1 && !(pairs[i][0] <= pairs[i][1])))
                    set_tensor_bound(suite, &test, side, is_float && form != 8 ? TN_F32 : suite->dtype,
                                     pairs[i][side]);
                else if (forms[side] == 1)
                    set_attr(&test, bound_names[side], tn_f64(pairs[i][side]));
            add_case(suite, "bounds", test);
            if (!is_gradient(suite))
                continue;
            set_attr(&test, "inclusive", tn_bool(true));
            add_case(suite, "bounds", test);
        }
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

void add_clip_cases(case_suite *suite) {
    if (tn_dtype_is_float(suite->dtype))
        add_paddle_cases(suite);
    else
        add_case(suite, "bounds",
                 with_bounds(suite, special_input(suite->dtype, SHAPE(300), 1e18), tn_i64(-(1LL << 53) - 1),
                             tn_i64(INT64_MAX - 1)));
    add_bound_cases(suite);
    add_elementwise(suite, make);
}

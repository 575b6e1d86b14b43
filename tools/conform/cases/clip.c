/* clip and clip_grad. */
#include <stdlib.h>

#include "../suite.h"

enum { FINITE_DIFFERENCES = 1 };

static const char *const names[] = {"min", "max"};

static bool is_gradient(const char *op) {
    return strcmp(op, "clip_grad") == 0;
}

static test_case without_bounds(const suite *to, input_spec x) {
    test_case made = {.inputs = {x}};
    if (is_gradient(to->op))
        made.inputs[1] =
            x.filling == SPECIAL ? special_input(x.dtype, x.shape, 4) : uniform_input(x.dtype, x.shape, 1, 2);
    return made;
}

static void set_tensor_bound(const suite *to, test_case *in, int which, tn_dtype dtype, double value) {
    input_spec *bound = &in->inputs[1 + is_gradient(to->op) + which];
    *bound = literal_input(dtype, which ? SCALAR : SHAPE(1), LITERALS(value));
    bound->low = which ? 2 : 1;
}

static double random_bound(suite *to, int which) {
    double usual = which ? random_between(&to->random, 3, 40)
                         : random_between(&to->random, to->dtype == TN_U8 ? 1 : -40, 3);
    if (tn_dtype_is_integer(to->dtype))
        return one_in(to, 4)
                   ? (which ? 1 : -1) * PICK(to, double, 0, 127, 300, 0x1p31, 0x1p53, 1e30, INFINITY)
                   : floor(usual);
    double epsilon = epsilon_of(to->dtype), tiny = tiniest_of(to->dtype);
    if (one_in(to, 3))
        return PICK(to, double, 0, -0.0, INFINITY, -INFINITY, 3 * tiny, -5 * tiny, 1 + epsilon / 2,
                    1 + epsilon * 1.5, 1e30, -65520);
    return usual;
}

static test_case make(suite *to, shape of) {
    double bounds[] = {random_bound(to, 0), random_bound(to, 1)};
    test_case made = without_bounds(to, special_input(to->dtype, of, 50));
    made.inputs[0].literals = LITERALS(bounds[0], bounds[1]);
    for (int which = 0; which < 2; which++) {
        int64_t form = random_whole(&to->random, 0, 7);
        if (form >= 5 || (which && bounds[0] > bounds[1])) {
            bool is_float = tn_dtype_is_float(to->dtype);
            set_tensor_bound(to, &made, which, is_float && one_in(to, 2) ? TN_F32 : to->dtype,
                             is_float && one_in(to, 16) ? NAN : bounds[which]);
        } else if (form > 0) {
            set_attr(&made, names[which], tn_f64(bounds[which]));
            set_decoy(&made, names[which], tn_f64(which ? 2 : 1));
        }
    }
    return made;
}

static test_case with_bounds(const suite *to, input_spec x, tn_value min, tn_value max) {
    test_case made = without_bounds(to, x);
    set_attr(&made, "min", min);
    set_attr(&made, "max", max);
    return made;
}

static void add_paddle_cases(suite *to) {
    const double tensors[][2] = {{0, 0}, {6.8, 0}, {0, 9.1}, {7.1, 8.5}};
    for (int i = 0; i < 5; i++) {
        test_case made = with_bounds(to, uniform_input(to->dtype, i == 4 ? SCALAR : SHAPE(10, 10), 0, 25),
                                     tn_f64(7.2), tn_f64(9.6));
        for (int which = 0; which < 2; which++)
            if (tensors[i % 4][which] != 0)
                set_tensor_bound(to, &made, which, TN_F32, tensors[i % 4][which]);
        made.kind = FINITE_DIFFERENCES;
        add_case(to, "paddle", made);
    }
}

/* Each way of giving the bounds meets the awkward bounds, whatever the seed. */
static void add_bound_cases(suite *to) {
    bool is_float = tn_dtype_is_float(to->dtype);
    double tiny = is_float ? tiniest_of(to->dtype) : 1, tie = is_float ? 1 + epsilon_of(to->dtype) * 1.5 : 9;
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
            test_case made = without_bounds(to, special_input(to->dtype, SHAPE(211), 8));
            made.inputs[0].literals = LITERALS(pairs[i][0], pairs[i][1]);
            const int forms[] = {form % 3, form / 3};
            for (int which = 0; which < 2; which++)
                if (forms[which] == 2 || (forms[which] == 1 && !(pairs[i][0] <= pairs[i][1])))
                    set_tensor_bound(to, &made, which, is_float && form != 8 ? TN_F32 : to->dtype,
                                     pairs[i][which]);
                else if (forms[which] == 1)
                    set_attr(&made, names[which], tn_f64(pairs[i][which]));
            add_case(to, "bounds", made);
        }
    for (int as_tensors = 0; as_tensors < 2; as_tensors++) {
        test_case made =
            with_bounds(to, uniform_input(to->dtype, SHAPE(3, 1003), 0, 20), tn_i64(4), tn_i64(9));
        for (int which = 0; which < 2; which++) {
            set_decoy(&made, names[which], tn_i64(which ? 17 : 12));
            if (as_tensors)
                set_tensor_bound(to, &made, which, to->dtype, 4 + 5 * which);
        }
        add_stateful(to, made);
    }
}

static void generate(suite *to) {
    bool is_float = tn_dtype_is_float(to->dtype), gradient = is_gradient(to->op);
    test_case known = with_bounds(to,
                                  literal_vector(to->dtype, is_float ? LITERALS(1, 2, 3, 5, 9, NAN, -INFINITY)
                                                                     : LITERALS(1, 2, 3, 5, 9)),
                                  tn_i64(2), tn_i64(5));
    known.known = gradient   ? LITERALS(0, 0, 7, 0, 0, 0, 0)
                  : is_float ? LITERALS(2, 2, 3, 5, 5, NAN, 2)
                             : LITERALS(2, 2, 3, 5, 5);
    if (gradient)
        known.inputs[1] = literal_vector(to->dtype, LITERALS(INFINITY, 7, 7, 7, NAN, 7, 7));
    add_case(to, "known", known);
    if (is_float)
        add_paddle_cases(to);
    else
        add_case(to, "bounds",
                 with_bounds(to, special_input(to->dtype, SHAPE(300), 1e18), tn_i64(-(1LL << 53) - 1),
                             tn_i64(INT64_MAX - 1)));
    add_bound_cases(to);
    add_elementwise(to, make);
}

static bool is_zero_bound(const trial *on, int which) {
    tn_value attribute = get_attr(on->of, names[which]);
    const tn_tensor *tensor = on->inputs[1 + which];
    if (!tensor && attribute.type == TN_VALUE_NONE)
        return false;
    double bound = tensor                           ? get_part(tensor, 0)
                   : attribute.type == TN_VALUE_F64 ? attribute.f
                                                    : (double)attribute.i;
    return tn_round_float(bound, on->of->dtype) == 0;
}

static bool judge_clip(const trial *on) {
    return judge_exact(on, 0,
                       tn_dtype_is_float(on->of->dtype) && (is_zero_bound(on, 0) || is_zero_bound(on, 1)));
}

static tn_tensor *clip_nearby(const trial *on, double factor, tn_tensor **moved) {
    *moved = dense_copy(on->inputs[0]);
    for (int64_t i = 0; i < part_count(*moved); i++)
        set_part(*moved, i, get_part(*moved, i) * factor);
    return call_like_case(on, &on->reference, "clip",
                          (tn_tensor *[CASE_INPUTS]){*moved, on->inputs[2], on->inputs[3]});
}

/* Away from the bounds, clip's difference quotient is exactly 0 or 1, and dx must be dy times that. */
static bool judge_differences(const trial *on) {
    double step = 4 * epsilon_of(on->of->dtype);
    tn_tensor *x_below, *x_above, *below = clip_nearby(on, 1 - step, &x_below),
                                  *above = clip_nearby(on, 1 + step, &x_above);
    bool passed = below && above;
    for (int64_t i = 0; passed && i < part_count(below); i++) {
        double slope =
            (get_part(above, i) - get_part(below, i)) / (get_part(x_above, i) - get_part(x_below, i));
        if ((slope == 0 || slope == 1) && get_part(on->actual[0], i) != slope * get_part(on->inputs[1], i))
            passed = reject_part(on, 0, i, slope ? "dy" : "0", 0,
                                 "the gradient disagrees with finite differences of clip");
    }
    free(x_below);
    free(x_above);
    free(below);
    free(above);
    return passed;
}

static bool judge_gradient(const trial *on) {
    return judge_exact(on, 0, true) && (on->of->kind != FINITE_DIFFERENCES || judge_differences(on));
}

OP_CASES(clip, .generate = generate, .judge = judge_clip);
OP_CASES(clip_grad, .generate = generate, .judge = judge_gradient);

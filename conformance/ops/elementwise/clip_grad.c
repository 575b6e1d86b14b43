#include "clip_cases.h"

static void generate(case_suite *suite) {
    input_spec x = literal_vector(suite->dtype, LITERALS(1, 2, 3, 5, 9, NAN, -INFINITY));
    test_case known = with_bounds(suite, x, tn_i64(2), tn_i64(5));
    known.inputs[1] = literal_vector(suite->dtype, LITERALS(INFINITY, 7, 7, 7, NAN, 7, 7));
    add_known(suite, known, LITERALS(0, 0, 7, 0, 0, 0, 0), 0);
    set_attr(&known, "inclusive", tn_bool(true));
    add_known(suite, known, LITERALS(0, 7, 7, 7, 0, 0, 0), 0);
    add_clip_cases(suite);
}

static tn_tensor *clip_nearby(const case_result *result, double factor, tn_tensor **moved) {
    *moved = dense_copy(result->inputs[0]);
    for (int64_t i = 0; i < part_count(*moved); i++)
        set_part(*moved, i, get_part(*moved, i) * factor);
    return call_like_case(result, &result->reference, shipped_schema("clip"),
                          (tn_tensor *[TN_MAX_INPUT_FIELDS]){*moved, result->inputs[2], result->inputs[3]});
}

/* Away from the bounds, clip's difference quotient is exactly 0 or 1, and dx must be dy times that. */
static bool judge_differences(const case_result *result) {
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

static bool judge(const case_result *result) {
    return judge_exact(result, 0, true) &&
           (result->test->kind != FINITE_DIFFERENCES || judge_differences(result));
}

OP_CHECK(clip_grad, .generate = generate, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[16777216] T[16777216] min=1 max=2"}),
         .tuning_call = "T[1048576] T[1048576] min=1 max=2");

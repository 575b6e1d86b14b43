#include "clip_cases.h"

static void generate(case_suite *suite) {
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
static bool judge(const case_result *result) {
    bool either_zero = tn_dtype_is_float(result->test->dtype) &&
                       (is_zero_bound(result, LOWER) || is_zero_bound(result, UPPER));
    return judge_exact(result, 0, either_zero);
}

OP_CHECK(clip, .generate = generate, .judge = judge,
         .benchmarks = BENCHMARKS({"f32 bf16", "T[16777216] min=1 max=2"}, {"f32", "T[65536] min=1 max=2"}),
         .tuning_call = "T[1048576] min=1 max=2");

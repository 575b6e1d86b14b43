#include "framing_cases.h"

static long double inner_product(const tn_tensor *a, const tn_tensor *b) {
    long double sum = 0;
    for (int64_t i = 0; i < part_count(a); i++)
        sum += (long double)get_part(a, i) * get_part(b, i);
    return sum;
}

/* <frame(x), dy> = <x, frame_grad(dy)> for a random x. All values are positive, so the bound is relative: a
 * sample is a sum of at most four terms and one more rounding. */
static bool judge_adjoint(const case_result *result) {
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

static bool judge(const case_result *result) {
    return judge_exact(result, 0, false) && (result->test->kind != ADJOINT || judge_adjoint(result));
}

OP_CHECK(frame_grad, .generate = add_framing_cases, .judge = judge,
         .benchmarks = BENCHMARKS({"f32", "T[16,400,2998] hop_length=160"}),
         .tuning_call = "T[2,400,623] hop_length=160");

#include "terms.h"

void give_plain_values(test_case *test) {
    for (input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->filling == SPECIAL)
            input->filling = UNIFORM;
}

static void set_pattern(input_spec *input, filling pattern, int64_t length, double step, double steps) {
    input->filling = pattern;
    input->line_axis = axis_with_length(input->shape, length);
    input->low = step;
    input->high = step * steps;
}

/* Integer sums are exact anyway. Terms of one sign near the top of the range soonest pass 2^24, where an f32
 * accumulator fails, and then wrap. */
static bool give_integer_terms(const op_check *check, test_case *test, int kind) {
    for (int i = 0; i < check->summed_inputs; i++) {
        input_spec *input = &test->inputs[i];
        input->filling = kind == EXACT_STEPS ? UNIFORM : ANY_BITS;
        input->high = (double)tn_integer_max(input->dtype);
        input->low = 0.75 * input->high;
    }
    return kind <= EXACT_CANCELLING;
}

/* Three products of so many steps stay within the range of f16. */
enum { FEW_TERMS_STEPS = 2047 };

bool give_exact_terms(const op_check *check, test_case *test, int64_t length, double term_count, int kind) {
    tn_dtype dtype = test->inputs[0].dtype;
    bool is_product = check->summed_inputs == 2;
    bool swapped = kind >= EXACT_CANCELLING_SWAPPED;
    if (!tn_dtype_is_float(dtype))
        return give_integer_terms(check, test, kind);
    for (int i = 0; i < check->summed_inputs; i++)
        if (axis_with_length(test->inputs[i].shape, length) < 0 || (swapped && !is_product))
            return false;

    /* The step is small enough to keep an f16 sum in range. The other values count steps. */
    const double step = 0x1p-10;
    double accumulator_steps = dtype == TN_F64 ? 0x1p53 : 0x1p24;
    double element_steps = 2 / epsilon_of(dtype);
    double max_factor = is_product ? 3 : 1;
    double affordable = fmin(accumulator_steps / max_factor / term_count, element_steps - 1);

    input_spec *varied = &test->inputs[swapped], *other = &test->inputs[!swapped];
    filling other_pattern = LINE_CONSTANT;
    if (kind == EXACT_STEPS) {
        set_pattern(varied, STEPS, length, step, affordable);
        other_pattern = STEPS;
    } else if (kind == EXACT_CANCELLING || kind == EXACT_CANCELLING_SWAPPED) {
        set_pattern(varied, CANCELLING, length, step, affordable);
    } else if (kind == EXACT_FEW_TERMS) {
        max_factor = fmin(element_steps - 1, FEW_TERMS_STEPS);
        set_pattern(varied, FEW_TERMS, length, step, max_factor);
        other_pattern = FEW_TERMS;
    } else {
        set_pattern(varied, LARGE_AND_SMALL, length, step, accumulator_steps / 4);
        max_factor = 1;
    }
    if (is_product)
        set_pattern(other, other_pattern, length, 1, max_factor);

    /* A bias is one more term. */
    for (input_spec *input = test->inputs + 2; is_product && input < test->inputs + TN_MAX_INPUT_FIELDS;
         input++)
        if (input->dtype)
            set_pattern(input, STEPS, length, step, 3);
    return true;
}

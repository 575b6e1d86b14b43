#include "gain.h"

/* With fewer elements, the rounding of a few of them could move the whole result. */
enum { MIN_FACTOR_ELEMENTS = 256, MIN_RESULT_ELEMENTS = 1024 };

static bool is_random(const input_spec *input) {
    bool repeats = input->layout == BROADCAST || input->layout == REPEATED || input->layout == OVERLAPPING ||
                   input->layout == GIVEN;
    bool has_wide_range = input->low < 0 ? input->high > 0 : input->high > 2 * input->low;
    return input->filling == UNIFORM && !repeats && has_wide_range &&
           shape_count(input->shape) >= MIN_FACTOR_ELEMENTS;
}

/* An application's call has no description of its inputs. */
static bool has_random_factors(const op_check *check, const case_result *result) {
    uint32_t factors = factor_inputs_of(check);
    for (int k = 0; k < TN_MAX_INPUT_FIELDS; k++)
        if (factors >> k & 1 && result->inputs[k] && !is_random(&result->test->inputs[k]))
            return false;
    return factors != 0;
}

bool compare_gain(const op_check *check, const case_result *result) {
    const tn_precision *declared = &result->declared;
    const tn_tensor *y = result->expected[0];
    bool rounds_transforms = mixes(declared) && declared->operand_bits > 0 && !is_fixed_point(declared);
    if (!rounds_transforms || !tn_dtype_is_float(y->dtype) || !has_random_factors(check, result))
        return true;

    int64_t count = 0;
    double squares = 0, products = 0, squared_errors = 0;
    for (int64_t i = 0, end = part_count(y); i < end; i++) {
        double value = get_part(y, i), error = get_part(result->actual[0], i) - value;
        if (!isfinite(error) || fabs(value) < min_normal_of(y->dtype))
            continue;
        count++;
        squares += value * value;
        products += error * value;
        squared_errors += error * error;
    }
    if (count < MIN_RESULT_ELEMENTS)
        return true;

    /* The errors are `excess` times the result, plus noise. Truncating both factors can cost up to 2w. */
    double excess = products / squares;
    double noise = sqrt(fmax(squared_errors / squares - excess * excess, 0));
    double bound = 4 * operand_unit(declared) + 2 * epsilon_of(y->dtype) + 2 * noise;
    if (!(fabs(excess) > bound))
        return true;
    return reject(result,
                  "as a whole, the result is %.3g times the reference's, and rounding explains 1 +- %.2g",
                  1 + excess, bound);
}

#include "sums.h"

#include <float.h>

input_spec terms(case_suite *suite, tn_dtype dtype, shape dims) {
    input_spec input = special_input(dtype, dims, tn_dtype_is_float(dtype) ? 2 : 100);
    if (tn_dtype_is_float(dtype) && (shape_count(dims) > 5000 || !one_in(suite, 4)))
        input.filling = UNIFORM;
    return input;
}

typedef struct sum_bound {
    tn_dtype dtype;
    double count; /* Of the terms. */
    int factors;  /* In a term. */
    bool flushes; /* A bf16 product may lose what is subnormal in f32, as the instructions for it do. */
    double step;  /* Every finite term is a multiple of it. */
} sum_bound;

enum { NO_INPUT = -1 };

/* The finite magnitudes, in f64. */
static tn_tensor *magnitudes(const tn_tensor *input, bool subnormals_only) {
    tn_tensor *sizes_of_parts = dense_make(TN_F64, input->rank, input->shape);
    for (int64_t i = 0, parts = part_count(input); i < parts; i++) {
        double size = fabs(get_part(input, i));
        if (isfinite(size) && (!subnormals_only || size < FLT_MIN))
            ((double *)sizes_of_parts->data)[i] = size;
    }
    return sizes_of_parts;
}

/* The same operator on the magnitudes. The input `flushable` keeps only its subnormals. */
static tn_tensor *sum_magnitudes(const case_result *result, int factors, int flushable) {
    tn_tensor *inputs[CASE_INPUTS];
    memcpy(inputs, result->inputs, sizeof inputs);
    for (int k = 0; k < factors; k++)
        inputs[k] = magnitudes(result->inputs[k], k == flushable);
    tn_tensor *sums = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = 0; k < factors; k++)
        release(inputs[k]);
    return sums;
}

/* The largest power of two that divides every finite element. */
static double common_step(const tn_tensor *input) {
    double step = 0x1p100;
    for (int64_t i = 0, count = part_count(input); i < count && step >= FLT_MIN; i++) {
        double value = get_part(input, i);
        while (isfinite(value) && step >= FLT_MIN && floor(value / step) * step != value)
            step /= 2;
    }
    return step >= FLT_MIN ? step : 0;
}

static tn_dtype accumulator_dtype(const sum_bound *rule) {
    return rule->dtype == TN_F64 ? TN_F64 : TN_F32;
}

/* What products can lose by underflow. */
static double underflow(const sum_bound *rule) {
    if (rule->factors == 1)
        return 0;
    if (rule->flushes)
        return (2 * rule->count + 1) * FLT_MIN;
    return rule->count * tiniest_of(accumulator_dtype(rule)) + tiniest_of(rule->dtype);
}

/* n terms summed in any order, in f32 or f64, err by at most n u sum|t|, where u is eps / 2. An f64 reference
 * errs as much again, and both sides round once more. Where sum|t| overflows the accumulator, anything goes,
 * and the bound is NaN. */
static double bound_for(const sum_bound *rule, double value, double sum_of_sizes, double flushed) {
    bool in_f64 = accumulator_dtype(rule) == TN_F64;
    if (sum_of_sizes > (in_f64 ? DBL_MAX : FLT_MAX) / 2)
        return NAN;
    if (!isfinite(value))
        return 0;
    /* No partial sum is rounded while the accumulator can count it in steps, whatever the order. */
    if (rule->step >= FLT_MIN && sum_of_sizes < rule->step * (in_f64 ? 0x1p53 : 0x1p24))
        return 0;
    double unit = in_f64 ? DBL_EPSILON : FLT_EPSILON / 2;
    double bound = rule->count * unit * sum_of_sizes + flushed + underflow(rule);

    /* Rounding to the dtype can turn any error at all into a whole step, or into infinity. */
    double tiniest = tiniest_of(rule->dtype);
    bool may_cross_a_step = rule->factors == 1 && bound >= tiniest / 2;
    bound += epsilon_of(rule->dtype) * (fabs(value) + bound);
    if (may_cross_a_step)
        bound += tiniest;
    return isinf(tn_round_float(fabs(value) + bound, rule->dtype)) ? NAN : bound;
}

/* `flushed` has the sums of the terms with a subnormal first factor, and with a subnormal second. */
static bool judge_by_sizes(const case_result *result, const sum_bound *rule, const tn_tensor *sums_of_sizes,
                           tn_tensor *const flushed[2]) {
    int64_t count = part_count(result->expected[0]);
    double *bounds = allocate((size_t)count * sizeof *bounds);
    for (int64_t i = 0; i < count; i++) {
        double value = get_part(result->expected[0], i);
        double lost = rule->flushes ? get_part(flushed[0], i) + get_part(flushed[1], i) : 0;
        bounds[i] = bound_for(rule, value, get_part(sums_of_sizes, i), lost);
        /* A flushed subnormal times infinity is NaN. */
        if (rule->flushes && isinf(value) && isnan(get_part(result->actual[0], i)))
            bounds[i] = NAN;
    }
    bool passed = judge_within(result, 0, bounds);
    release(bounds);
    return passed;
}

static bool judge_terms(const case_result *result, double count, int factors) {
    const tn_tensor *y = result->expected[0];
    if (!tn_dtype_is_float(y->dtype) || tn_tensor_count(y) == 0)
        return judge_exact(result, 0, false);
    if (memcmp(result->actual[0]->data, y->data, dense_bytes(y)) == 0)
        return true;
    sum_bound rule = {.dtype = y->dtype,
                      .count = count,
                      .factors = factors,
                      .flushes = factors == 2 && y->dtype == TN_BF16};
    rule.step = common_step(result->inputs[0]);
    if (factors == 2)
        rule.step *= common_step(result->inputs[1]);
    tn_tensor *sums_of_sizes = sum_magnitudes(result, factors, NO_INPUT), *flushed[2] = {0};
    bool passed = sums_of_sizes;
    for (int k = 0; rule.flushes && passed && k < 2; k++) {
        flushed[k] = sum_magnitudes(result, factors, k);
        passed = flushed[k];
    }
    passed = passed && judge_by_sizes(result, &rule, sums_of_sizes, flushed);
    release(sums_of_sizes);
    release(flushed[0]);
    release(flushed[1]);
    return passed;
}

bool judge_sum(const case_result *result, double count) {
    return judge_terms(result, count, 1);
}

bool judge_sum_of_products(const case_result *result, double count) {
    return judge_terms(result, count, 2);
}

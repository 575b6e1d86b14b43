#include "sums.h"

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
    bool is_mean;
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

double common_step(const tn_tensor *input) {
    double step = 0x1p100;
    for (int64_t i = 0, count = input ? part_count(input) : 0; i < count && step >= FLT_MIN; i++) {
        double value = get_part(input, i);
        while (isfinite(value) && step >= FLT_MIN && floor(value / step) * step != value)
            step /= 2;
    }
    return step >= FLT_MIN ? step : 0;
}

/* What products can lose by underflow. */
static double underflow(const sum_bound *rule) {
    if (rule->factors == 1)
        return 0;
    if (rule->flushes)
        return (2 * rule->count + 1) * FLT_MIN;
    return rule->count * tiniest_of(working_dtype(rule->dtype)) + tiniest_of(rule->dtype);
}

/* n terms summed in any order, in f32 or f64, err by at most n u sum|t|, where u is eps / 2. An f64 reference
 * errs as much again, and both sides round once more. Where sum|t| overflows the accumulator, anything goes,
 * and the bound is NaN. */
static double bound_for(const sum_bound *rule, double value, double sum_of_sizes, double flushed) {
    if (sum_of_sizes > greatest_of(rule->dtype) / 2)
        return NAN;
    if (!isfinite(value))
        return 0;
    /* No partial sum is rounded while the accumulator can count it in steps, whatever the order. */
    bool is_exact =
        rule->step >= FLT_MIN && sum_of_sizes < rule->step * 2 / epsilon_of(working_dtype(rule->dtype));
    double unit = unit_error_of(rule->dtype);
    if (rule->is_mean)
        return after_rounding((is_exact ? 0 : unit * sum_of_sizes) + 4 * unit * fabs(value), value,
                              rule->dtype);
    if (is_exact)
        return 0;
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
static double *bounds_by_sizes(const case_result *result, const sum_bound *rule, const tn_tensor *sums,
                               const tn_tensor *sums_of_sizes, tn_tensor *const flushed[2],
                               const double *further_sizes) {
    int64_t count = part_count(sums);
    double *bounds = allocate((size_t)count * sizeof *bounds);
    for (int64_t i = 0; i < count; i++) {
        double value = get_part(sums, i);
        double sizes = get_part(sums_of_sizes, i) * (rule->is_mean ? rule->count : 1);
        double lost = rule->flushes ? get_part(flushed[0], i) + get_part(flushed[1], i) : 0;
        bounds[i] = bound_for(rule, value, sizes + (further_sizes ? further_sizes[i] : 0), lost);
        /* A flushed subnormal times infinity is NaN. */
        if (rule->flushes && isinf(value) && isnan(get_part(result->actual[0], i)))
            bounds[i] = NAN;
    }
    return bounds;
}

static bool has_subnormals(const tn_tensor *input) {
    for (int64_t i = 0, count = part_count(input); i < count; i++)
        if (fabs(get_part(input, i)) < FLT_MIN && get_part(input, i) != 0)
            return true;
    return false;
}

/* `rule` has its count, its factors and whether it is a mean. */
static double *bound_sums(const case_result *result, const tn_tensor *sums, sum_bound rule,
                          further_terms further) {
    rule.dtype = result->actual[0]->dtype;
    rule.flushes = rule.factors == 2 && rule.dtype == TN_BF16;
    rule.step = common_step(result->inputs[0]);
    if (rule.factors == 2)
        rule.step *= common_step(result->inputs[1]);
    if (further.sizes)
        rule.step = fmin(rule.step, further.step);
    tn_tensor *sums_of_sizes = sum_magnitudes(result, rule.factors, NO_INPUT), *flushed[2] = {0};
    bool has_all = sums_of_sizes;
    for (int k = 0; rule.flushes && has_all && k < 2; k++) {
        flushed[k] = has_subnormals(result->inputs[k]) ? sum_magnitudes(result, rule.factors, k)
                                                       : widened_like(NULL, sums);
        has_all = flushed[k];
    }
    double *bounds =
        has_all ? bounds_by_sizes(result, &rule, sums, sums_of_sizes, flushed, further.sizes) : NULL;
    release(sums_of_sizes);
    release(flushed[0]);
    release(flushed[1]);
    return bounds;
}

static bool judge_terms(const case_result *result, sum_bound rule) {
    const tn_tensor *y = result->expected[0];
    if (!tn_dtype_is_float(y->dtype) || tn_tensor_count(y) == 0)
        return judge_exact(result, 0, false);
    if (is_identical(result, 0))
        return true;
    double *bounds = bound_sums(result, y, rule, (further_terms){0});
    bool passed = bounds && judge_within(result, 0, bounds);
    release(bounds);
    return passed;
}

bool judge_sum(const case_result *result, double count) {
    return judge_terms(result, (sum_bound){.count = count, .factors = 1});
}

bool judge_mean(const case_result *result, double count) {
    return judge_terms(result, (sum_bound){.count = count, .factors = 1, .is_mean = true});
}

bool judge_sum_of_products(const case_result *result, double count) {
    return judge_terms(result, (sum_bound){.count = count, .factors = 2});
}

double *bound_sums_of_products(const case_result *result, const tn_tensor *sums, double count,
                               further_terms further) {
    return bound_sums(result, sums, (sum_bound){.count = count, .factors = 2}, further);
}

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

/* What an element of a factor becomes in a sum that goes into a bound. */
typedef double (*measure_fn)(double value);

static double subnormal_size(double value) {
    return fabs(value) < FLT_MIN ? fabs(value) : 0;
}

static double one_if_infinite(double value) {
    return isinf(value) != 0;
}

/* The same operator in f64, on a measure of each factor's elements. */
static tn_tensor *sum_measures(const case_result *result, int factors, const measure_fn measures[2]) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, result->inputs, sizeof inputs);
    for (int k = 0; k < factors; k++) {
        inputs[k] = dense_make(TN_F64, inputs[k]->rank, inputs[k]->shape);
        for (int64_t i = 0, count = part_count(inputs[k]); i < count; i++)
            doubles_of(inputs[k])[i] = measures[k](get_part(result->inputs[k], i));
    }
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

static bool has_subnormals(const tn_tensor *input) {
    for (int64_t i = 0, count = part_count(input); i < count; i++)
        if (fabs(get_part(input, i)) < FLT_MIN && get_part(input, i) != 0)
            return true;
    return false;
}

/* Adds to `totals`, for each sum, its terms that have a subnormal factor, with the other factor measured. */
static bool add_flushable_terms(const case_result *result, measure_fn of_other_factor, double *totals) {
    for (int k = 0; k < 2; k++) {
        if (!has_subnormals(result->inputs[k]))
            continue;
        measure_fn measures[2] = {of_other_factor, of_other_factor};
        measures[k] = subnormal_size;
        tn_tensor *sums = sum_measures(result, 2, measures);
        if (!sums)
            return false;
        for (int64_t i = 0, count = part_count(sums); i < count; i++)
            totals[i] += doubles_of(sums)[i];
        release(sums);
    }
    return true;
}

static double *bounds_by_sizes(const case_result *result, const sum_bound *rule, const tn_tensor *sums,
                               const tn_tensor *sums_of_sizes, const double *further_sizes) {
    int64_t count = part_count(sums);
    double *flushed = allocate(2 * (size_t)count * sizeof *flushed), *beside_infinity = flushed + count;
    bool has_all = !rule->flushes || (add_flushable_terms(result, finite_size, flushed) &&
                                      add_flushable_terms(result, one_if_infinite, beside_infinity));
    double *bounds = has_all ? allocate((size_t)count * sizeof *bounds) : NULL;
    for (int64_t i = 0; bounds && i < count; i++) {
        double sizes = get_part(sums_of_sizes, i) * (rule->is_mean ? rule->count : 1);
        bounds[i] =
            bound_for(rule, get_part(sums, i), sizes + (further_sizes ? further_sizes[i] : 0), flushed[i]);
        /* A flushed subnormal times infinity is NaN. */
        if (beside_infinity[i] > 0 && isnan(get_part(result->actual[0], i)))
            bounds[i] = NAN;
    }
    release(flushed);
    return bounds;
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
    tn_tensor *sums_of_sizes = sum_measures(result, rule.factors, (measure_fn[]){finite_size, finite_size});
    double *bounds =
        sums_of_sizes ? bounds_by_sizes(result, &rule, sums, sums_of_sizes, further.sizes) : NULL;
    release(sums_of_sizes);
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

void add_with_narrow_weights(case_suite *suite, test_case test) {
    for (int form = 0; form < 4 && suite->dtype == TN_F32; form++) {
        layout placed = test.inputs[1].layout;
        test.inputs[1] = uniform_input(form % 2 ? TN_BF16 : TN_F16, test.inputs[1].shape, -2, 2);
        test.inputs[1].layout = placed;
        test.inputs[1].is_constant = form >= 2;
        add_case(suite, "narrow-weights", test);
    }
}

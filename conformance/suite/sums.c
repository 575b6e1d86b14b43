#include "sums.h"

input_spec sum_terms(case_suite *suite, tn_dtype dtype, shape dims) {
    enum { MAX_SPECIAL_ELEMENTS = 5000 };
    input_spec input = special_input(dtype, dims, tn_dtype_is_float(dtype) ? 2 : 100);
    if (tn_dtype_is_float(dtype) && (shape_count(dims) > MAX_SPECIAL_ELEMENTS || !one_in(suite, 4)))
        input.filling = UNIFORM;
    return input;
}

typedef struct sum_bound {
    tn_dtype dtype;
    double count; /* The number of terms. */
    int factors;  /* The number of factors in a term: 1 or 2. */
    bool flushes; /* A bf16 product may lose what is subnormal in f32, as the bf16 instructions do. */
    double step;  /* Every finite term is a multiple of this. */
    bool is_mean;
} sum_bound;

/* Maps an input element to the value that stands for it in a bound, such as its magnitude. */
typedef double (*measure_fn)(double value);

static double subnormal_magnitude(double value) {
    return fabs(value) < FLT_MIN ? fabs(value) : 0;
}

static double one_if_infinite(double value) {
    return isinf(value) != 0;
}

/* Runs the case's operator on the reference in f64, with a measure applied to each factor's elements. */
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
    return rule->count * min_subnormal_of(working_dtype(rule->dtype)) + min_subnormal_of(rule->dtype);
}

/* n terms summed in any order, in f32 or f64, err by at most n u sum|t|, where u is eps / 2. An f64 reference
 * errs as much again, and both sides round once more. Where sum|t| overflows the accumulator, anything goes,
 * and the bound is NaN. */
static double bound_for(const sum_bound *rule, double value, double sum_of_magnitudes, double flushed) {
    if (sum_of_magnitudes > max_finite_of(rule->dtype) / 2)
        return NAN;
    if (!isfinite(value))
        return 0;

    /* No partial sum is rounded while the accumulator can count it in steps, whatever the order. */
    bool is_exact =
        rule->step >= FLT_MIN && sum_of_magnitudes < rule->step * 2 / epsilon_of(working_dtype(rule->dtype));
    double unit = unit_error_of(rule->dtype);

    if (rule->is_mean)
        return after_rounding((is_exact ? 0 : unit * sum_of_magnitudes) + 4 * unit * fabs(value), value,
                              rule->dtype);
    if (is_exact)
        return 0;

    double bound = rule->count * unit * sum_of_magnitudes + flushed + underflow(rule);

    /* Rounding to the dtype can turn any error at all into a whole step, or into infinity. */
    double min_subnormal = min_subnormal_of(rule->dtype);
    bool may_cross_a_step = rule->factors == 1 && bound >= min_subnormal / 2;
    bound += epsilon_of(rule->dtype) * (fabs(value) + bound);
    if (may_cross_a_step)
        bound += min_subnormal;
    return isinf(tn_round_float(fabs(value) + bound, rule->dtype)) ? NAN : bound;
}

static bool has_subnormals(const tn_tensor *input) {
    for (int64_t i = 0, count = part_count(input); i < count; i++)
        if (fabs(get_part(input, i)) < FLT_MIN && get_part(input, i) != 0)
            return true;
    return false;
}

/* Adds to `totals`, for each sum, the terms that have a subnormal factor. `of_other_factor` measures the
 * other factor of such a term. */
static bool add_flushable_terms(const case_result *result, measure_fn of_other_factor, double *totals) {
    for (int k = 0; k < 2; k++) {
        if (!has_subnormals(result->inputs[k]))
            continue;

        measure_fn measures[2] = {of_other_factor, of_other_factor};
        measures[k] = subnormal_magnitude;
        tn_tensor *sums = sum_measures(result, 2, measures);
        if (!sums)
            return false;
        for (int64_t i = 0, count = part_count(sums); i < count; i++)
            totals[i] += doubles_of(sums)[i];
        release(sums);
    }
    return true;
}

static double *bounds_by_magnitudes(const case_result *result, const sum_bound *rule, const tn_tensor *sums,

                                    const tn_tensor *sums_of_magnitudes, const double *further_magnitudes) {
    int64_t count = part_count(sums);

    /* For each sum: what flushing may lose, and whether a subnormal meets an infinity. */
    double *flushed = allocate(2 * (size_t)count * sizeof *flushed), *beside_infinity = flushed + count;
    bool has_all = !rule->flushes || (add_flushable_terms(result, finite_magnitude, flushed) &&
                                      add_flushable_terms(result, one_if_infinite, beside_infinity));
    double *bounds = has_all ? allocate((size_t)count * sizeof *bounds) : NULL;

    for (int64_t i = 0; bounds && i < count; i++) {
        double magnitude = get_part(sums_of_magnitudes, i) * (rule->is_mean ? rule->count : 1);
        bounds[i] = bound_for(rule, get_part(sums, i),
                              magnitude + (further_magnitudes ? further_magnitudes[i] : 0), flushed[i]);

        /* A flushed subnormal times infinity is NaN. */
        if (beside_infinity[i] > 0 && isnan(get_part(result->actual[0], i)))
            bounds[i] = NAN;
    }
    release(flushed);
    return bounds;
}

/* The caller sets `count`, `factors` and `is_mean` in `rule`. */
static double *bound_sums(const case_result *result, const tn_tensor *sums, sum_bound rule,
                          further_terms further) {
    rule.dtype = result->actual[0]->dtype;
    rule.flushes = rule.factors == 2 && rule.dtype == TN_BF16;
    rule.step = common_step(result->inputs[0]);
    if (rule.factors == 2)
        rule.step *= common_step(result->inputs[1]);

    if (further.magnitudes)
        rule.step = fmin(rule.step, further.step);

    tn_tensor *sums_of_magnitudes =
        sum_measures(result, rule.factors, (measure_fn[]){finite_magnitude, finite_magnitude});
    double *bounds = sums_of_magnitudes
                         ? bounds_by_magnitudes(result, &rule, sums, sums_of_magnitudes, further.magnitudes)
                         : NULL;
    release(sums_of_magnitudes);
    return bounds;
}

static bool compare_terms(const case_result *result, sum_bound rule) {
    const tn_tensor *y = result->expected[0];
    if (!tn_dtype_is_float(y->dtype) || tn_tensor_count(y) == 0)
        return compare_exact(result, 0, false);

    if (is_identical(result, 0))
        return true;

    double *bounds = bound_sums(result, y, rule, (further_terms){0});
    bool passed = bounds && compare_within(result, 0, bounds);
    release(bounds);
    return passed;
}

bool compare_sum(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.count = count, .factors = 1});
}

bool compare_mean(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.count = count, .factors = 1, .is_mean = true});
}

bool compare_sum_of_products(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.count = count, .factors = 2});
}

double *bound_sums_of_products(const case_result *result, const tn_tensor *sums, double count,
                               further_terms further) {
    return bound_sums(result, sums, (sum_bound){.count = count, .factors = 2}, further);
}

void add_with_narrow_weights(case_suite *suite, test_case test) {
    if (suite->dtype != TN_F32)
        return;

    const tn_dtype dtypes[] = {TN_F16, TN_BF16};
    input_spec *weights = &test.inputs[1];
    operand_layout kept = weights->layout;
    for (int is_constant = 0; is_constant < 2; is_constant++)
        for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
            *weights = uniform_input(dtypes[i], weights->shape, -2, 2);
            weights->layout = kept;
            weights->is_constant = is_constant;
            add_case(suite, LABEL("narrow-weights"), test);
        }
}

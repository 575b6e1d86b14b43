#include "sums.h"

#include "conformance/data/patterns.h"

input_spec sum_terms(case_suite *suite, tn_dtype dtype, shape dims) {
    enum { MAX_SPECIAL_ELEMENTS = 5000 };
    input_spec input = special_input(dtype, dims, tn_dtype_is_float(dtype) ? 2 : 100);
    if (tn_dtype_is_float(dtype) && (shape_count(dims) > MAX_SPECIAL_ELEMENTS || !one_in(suite, 4)))
        input.filling = UNIFORM;
    return input;
}

typedef struct sum_bound {
    sum_kind kind;
    double count; /* The number of terms, without any further terms. */
    further_terms further;
    tn_dtype dtype;
    double step; /* Every finite term is a multiple of this. */
} sum_bound;

static int factors_of(const sum_bound *rule) {
    return rule->kind == PLAIN_SUM || rule->kind == MEAN ? 1 : 2;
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

/* What products and partial sums can lose by underflow. */
static double underflow(const case_result *result, const sum_bound *rule, double count) {
    if (flushes(&result->declared))
        return (2 * count + 1) * min_normal_of(rule->dtype);
    if (factors_of(rule) == 1)
        return 0;
    return count * min_subnormal_of(working_dtype(rule->dtype)) + min_subnormal_of(rule->dtype);
}

/* n terms summed in any order, in f32 or f64, err by at most n u sum|t|, where u is eps / 2. An f64 reference
 * errs as much again, and both sides round once more. Where sum|t| overflows the accumulator, anything goes,
 * and the bound is NaN. `declared_error` is what the plan's declared precision adds. */
static double bound_for(const case_result *result, const sum_bound *rule, double value,
                        double sum_of_magnitudes, double declared_error) {
    if (!(sum_of_magnitudes + declared_error <= max_finite_of(rule->dtype) / 2))
        return NAN;
    if (!isfinite(value))
        return 0;

    /* No partial sum is rounded while the accumulator can count it in steps, whatever the order. */
    bool is_exact = declared_error == 0 && rule->step >= FLT_MIN &&
                    sum_of_magnitudes < rule->step * 2 / epsilon_of(working_dtype(rule->dtype));
    double unit = unit_error_of(rule->dtype);

    if (rule->kind == MEAN) {
        double summing = is_exact ? 0 : unit * sum_of_magnitudes + underflow(result, rule, 1);
        return after_rounding(result, summing + declared_error + 4 * unit * fabs(value), value, rule->dtype);
    }
    if (is_exact)
        return 0;

    double count = rule->count + (rule->further.magnitudes ? 2 : 0);
    double bound = count * unit * sum_of_magnitudes + declared_error + underflow(result, rule, count);

    /* Rounding to the dtype can turn any error at all into a whole step, or into infinity. */
    double min_subnormal = min_subnormal_of(rule->dtype);
    bool may_cross_a_step = factors_of(rule) == 1 && bound >= min_subnormal / 2;
    bound += epsilon_of(rule->dtype) * (fabs(value) + bound);
    if (may_cross_a_step || flushes(&result->declared))
        bound += min_subnormal;
    return isinf(tn_round_float(fabs(value) + bound, rule->dtype)) ? NAN : bound;
}

/* Turns `bounds` from zeros into the bound of each sum. */
static bool fill_bounds(const case_result *result, const sum_bound *rule, const tn_tensor *sums,
                        double *bounds) {
    if (!add_operand_losses(result, factors_of(rule), bounds))
        return false;
    if (is_normwise(&result->declared) && !add_normwise_errors(result, rule->kind, rule->count, bounds))
        return false;

    tn_tensor *magnitudes =
        sum_measures(result, measure_magnitude, factors_of(rule) == 2 ? measure_magnitude : NULL);
    if (!magnitudes)
        return false;

    for (int64_t i = 0, count = part_count(sums); i < count; i++) {
        double magnitude = doubles_of(magnitudes)[i] * (rule->kind == MEAN ? rule->count : 1);
        if (rule->further.magnitudes)
            magnitude += rule->further.magnitudes[i];

        /* The mean of no terms is NaN, and so are its measures. */
        if (isnan(magnitude))
            bounds[i] = 0;
        else
            bounds[i] = bound_for(result, rule, get_part(sums, i), magnitude, bounds[i]);
    }
    release(magnitudes);
    return true;
}

/* The caller sets `kind`, `count` and `further` in `rule`. */
static double *bound_sums(const case_result *given, const tn_tensor *sums, sum_bound rule) {
    rule.dtype = given->actual[0]->dtype;
    rule.step = common_step(given->inputs[0]);
    if (factors_of(&rule) == 2)
        rule.step *= common_step(given->inputs[1]);
    if (rule.further.magnitudes)
        rule.step = fmin(rule.step, rule.further.step);

    /* Any bf16 product may flush, as the bf16 instructions do. */
    case_result result = *given;
    if (factors_of(&rule) == 2 && rule.dtype == TN_BF16)
        result.declared.flags |= TN_PRECISION_FLUSH;

    double *bounds = allocate((size_t)part_count(sums) * sizeof *bounds);
    if (fill_bounds(&result, &rule, sums, bounds))
        return bounds;
    release(bounds);
    return NULL;
}

static bool compare_terms(const case_result *result, sum_bound rule) {
    const tn_tensor *y = result->expected[0];
    if (!tn_dtype_is_float(y->dtype) || tn_tensor_count(y) == 0)
        return compare_exact(result, 0, false);

    if (is_identical(result, 0))
        return true;

    double *bounds = bound_sums(result, y, rule);
    bool passed = bounds && compare_within(result, 0, bounds);
    release(bounds);
    return passed;
}

bool compare_sum(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.kind = PLAIN_SUM, .count = count});
}

bool compare_mean(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.kind = MEAN, .count = count});
}

bool compare_sum_of_products(const case_result *result, double count) {
    return compare_terms(result, (sum_bound){.kind = MATRIX_PRODUCT, .count = count});
}

double *bound_sums_of_products(const case_result *result, const tn_tensor *sums, sum_kind kind, double count,
                               further_terms further) {
    return bound_sums(result, sums, (sum_bound){.kind = kind, .count = count, .further = further});
}

bool compare_rounded_products(const case_result *result) {
    const tn_tensor *y = result->expected[0];
    double *bounds = allocate((size_t)part_count(y) * sizeof *bounds);
    bool passed = add_operand_losses(result, 2, bounds);

    bool has_losses = false;
    for (int64_t i = 0, count = part_count(y); i < count; i++) {
        has_losses |= bounds[i] != 0;
        if (bounds[i] > 0)
            bounds[i] =
                isnan(get_part(y, i)) ? 0 : after_rounding(result, bounds[i], get_part(y, i), y->dtype);
    }

    passed = passed && (has_losses ? compare_within(result, 0, bounds) : compare_exact(result, 0, false));
    release(bounds);
    return passed;
}

void add_with_outliers(case_suite *suite, test_case test) {
    if (!tn_dtype_is_float(suite->dtype))
        return;

    /* The small values are just under half of a step, where the large one has 2^15 steps. */
    const double step = 0x1p-10;
    for (int varied = 0; varied < 2; varied++) {
        input_spec *factor = &test.inputs[varied], *other = &test.inputs[!varied];
        *factor = needle_input(uniform_input(suite->dtype, factor->shape, 0.4 * step, 0.48 * step),
                               axis_with_length(factor->shape, OUTLIER_DEPTH), 0x1p15 * step, 0);
        *other = uniform_input(suite->dtype, other->shape, 0.9, 1);
        add_case(suite, LABEL("outliers"), test);
    }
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

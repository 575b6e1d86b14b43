#include "activation_cases.h"

#include "conformance/ops/elementwise/unary_cases.h"

test_case bending_case(case_suite *suite, shape dims) {
    return (test_case){.inputs = {special_input(suite->dtype, dims, 6)}};
}

void add_known_values(case_suite *suite, test_case model, literals inputs, literals known) {
    model.inputs[0] = literal_vector(suite->dtype, inputs);
    model.known_absolute = 2 * tiniest_of(suite->dtype);
    add_known(suite, model, known, 4 * epsilon_of(suite->dtype));
}

void add_activation_ranges(case_suite *suite, test_case model) {
    const double reaches[] = {
        100 * tiniest_of(suite->dtype), 1e-20, 1e-4, 0.1, 1, 4, 12, 30, 110, 760, 4e4, 4e6, 1e13};
    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        model.inputs[0] =
            uniform_input(suite->dtype, SHAPE(by_tier(suite, 3000, 300000)), -reaches[i], reaches[i]);
        add_case(suite, "ranges", model);
    }
}

void add_activation_cases(case_suite *suite, literals inputs, literals known) {
    add_known_values(suite, (test_case){0}, inputs, known);
    add_activation_ranges(suite, (test_case){0});
    add_unary_cases(suite, bending_case);
}

void add_near_zeros(case_suite *suite, double phase) {
    for (int64_t most = 40; most < 1LL << 45; most *= 30) {
        literals zeros = {.count = CASE_LITERALS};
        for (int i = 0; i < zeros.count; i++)
            zeros.values[i] = ((double)random_whole(&suite->random, -most, most) + phase) * M_PI;
        test_case test = {.inputs = {literal_vector(suite->dtype, zeros)}};
        add_case(suite, "ranges", test);
    }
}

/* In f16 and bf16 the function's error can only move the final rounding by one step. In gelu's tail, 1 + erf
 * cancels. */
double activation_bound(tn_dtype dtype, double y, double tail_x) {
    double epsilons = tn_dtype_size(dtype) == 2 ? 1 : 4;
    return epsilons * epsilon_of(dtype) * fabs(y) + 2 * epsilon_of(working_dtype(dtype)) * fmin(-tail_x, 10) +
           2 * tiniest_of(dtype);
}

bool judge_activation(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    if (is_identical(result, 0))
        return true;
    bool has_tail = strcmp(result->schema->name, "gelu") == 0;
    double *bounds = allocate((size_t)part_count(y) * sizeof *bounds);
    for (int64_t i = 0, count = part_count(y); i < count; i++) {
        double value = get_part(y, i);
        if (isfinite(value))
            bounds[i] = activation_bound(y->dtype, value, has_tail ? fmin(get_part(x, i), 0) : 0);
    }
    bool passed = judge_within(result, 0, bounds);
    release(bounds);
    return passed;
}

double activation_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 2 * outline->output_elements;
}

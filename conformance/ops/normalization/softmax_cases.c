#include "softmax_cases.h"

#include "conformance/suite/sums.h"

static test_case make(case_suite *suite, shape dims) {
    input_spec x = terms(suite, suite->dtype, dims);
    x.high = PICK(suite, double, 2, 2, 10, 70);
    x.low = -x.high;
    return along_random_axis(suite, x);
}

static void add_known_row(case_suite *suite, literals row, literals probabilities) {
    test_case test = {.inputs = {literal_vector(suite->dtype, row)}};
    for (int32_t i = 0; is_op(suite, "log_softmax") && i < probabilities.count; i++)
        probabilities.values[i] = log(probabilities.values[i]);
    add_known(suite, test, probabilities, 4 * epsilon_of(suite->dtype));
}

void add_softmax_cases(case_suite *suite) {
    bool is_f16 = suite->dtype == TN_F16;
    add_known_row(suite, LITERALS(-INFINITY, -INFINITY, -INFINITY), LITERALS(NAN, NAN, NAN));
    add_known_row(suite, LITERALS(0, -INFINITY, 0), LITERALS(0.5, 0, 0.5));
    add_known_row(suite, is_f16 ? LITERALS(6e4, 6e4) : LITERALS(1e8, 1e8), LITERALS(0.5, 0.5));
    add_known_row(suite, is_f16 ? LITERALS(-6e4, -6e4) : LITERALS(-1e20, -1e20), LITERALS(0.5, 0.5));
    /* Far from 0, far apart, and masked. A sum that goes on as the maximum rises first meets only masked
     * values. */
    const double ranges[][2] = {{990, 1000}, {-1000, -990}, {-1000, 1000}, {0, 1e-3}};
    const shape shapes[] = {SHAPE(9, 5), SHAPE(37, 70), SHAPE(3, 4100)};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        test_case test = {0};
        set_attr(&test, "axis", tn_i64((int64_t)i % 2));
        for (size_t range = 0; range < COUNT_OF(ranges); range++) {
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 2], ranges[range][0], ranges[range][1]);
            add_case(suite, "ranges", test);
        }
        test.inputs[0] = literal_input(suite->dtype, shapes[i / 2], (literals){.count = 31});
        for (int place = 0; place < 29; place++)
            test.inputs[0].literals.values[place] = -INFINITY;
        add_case(suite, "special-values", test);
    }
    add_elementwise(suite, make);
}

/* A term that is below the sum's last place can cost it no more than itself, so such terms count only in
 * part. */
static void bound_line(const case_result *result, tensor_line row, bool is_logarithm, double *bounds) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    double unit = unit_error_of(y->dtype), largest = -INFINITY, terms = 0;
    int64_t end = row.first + row.length * row.stride;
    for (int64_t i = row.first; i < end; i += row.stride)
        largest = fmax(largest, get_part(x, i));
    double min_counted = log(unit);
    for (int64_t i = row.first; i < end; i += row.stride) {
        double below = get_part(x, i) - largest - min_counted;
        terms += below >= 0 ? 1 : exp(below);
    }
    for (int64_t i = row.first; i < end; i += row.stride) {
        double value = get_part(y, i), distance = largest - get_part(x, i);
        if (!isfinite(value) || isinf(get_part(x, i)))
            continue;
        double error = (terms + 16 + 2 * fmin(distance, greatest_of(y->dtype))) * unit;
        bounds[i] =
            after_rounding(is_logarithm ? error : error * value + min_normal_of(y->dtype), value, y->dtype);
    }
}

bool judge_softmax(const case_result *result) {
    const tn_tensor *x = result->inputs[0];
    if (is_identical(result, 0))
        return true;
    int32_t axis = axis_of(result->test, x->rank, -1);
    bool is_logarithm = strcmp(result->schema->name, "log_softmax") == 0;
    double *bounds = allocate((size_t)part_count(x) * sizeof *bounds);
    for (int64_t number = 0; number < part_count(x) / x->shape[axis]; number++)
        bound_line(result, line_of(x, axis, number), is_logarithm, bounds);
    bool passed = judge_within(result, 0, bounds);
    release(bounds);
    return passed;
}

double softmax_work(const test_case *test, const call_outline *outline) {
    (void)test;
    return 5 * outline->output_elements;
}

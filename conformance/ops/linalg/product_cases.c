#include "product_cases.h"

#include "conformance/suite/sums.h"

/* None, one in all, or one for each row of a or column of b: as a vector, or in the factor's own rank. */
static input_spec random_zero_point(case_suite *suite, const input_spec *factor, bool is_b) {
    enum { ABSENT, SINGLE, VECTOR, FULL_RANK };
    shape dims = factor->shape;
    switch (random_whole(&suite->random, ABSENT, dims.rank > 1 ? FULL_RANK : SINGLE)) {
    case ABSENT:
        return (input_spec){0};
    case SINGLE:
        return special_input(factor->dtype, SCALAR, 128);
    case VECTOR:
        return special_input(factor->dtype, SHAPE(dims.lengths[dims.rank - 2 + is_b]), 128);
    default:
        dims.lengths[dims.rank - 1 - is_b] = 1;
        return special_input(factor->dtype, dims, 128);
    }
}

static test_case product(case_suite *suite, shape a, shape b) {
    test_case test = {0};
    if (is_op(suite, "matmul")) {
        test.inputs[0] = terms(suite, suite->dtype, a);
        test.inputs[1] = terms(suite, suite->dtype, b);
        return test;
    }
    test.inputs[0] = special_input(suite->dtype, a, 128);
    test.inputs[1] = special_input(one_in(suite, 3) ? TN_U8 : TN_I8, b, 128);
    test.inputs[2] = random_zero_point(suite, &test.inputs[0], false);
    test.inputs[3] = random_zero_point(suite, &test.inputs[1], true);
    return test;
}

static void add_product_extremes(case_suite *suite) {
    const double ends[][2] = {{255, 127}, {255, -128}, {-128, -128}};
    const int64_t depths[] = {70, 1023, 2051};
    for (size_t i = 0; i < 3 * COUNT_OF(ends); i++) {
        int64_t k = depths[i % 3];
        test_case test = product(suite, SHAPE(17, k), SHAPE(k, 19));
        if (is_op(suite, "matmul_integer")) {
            test.inputs[0] = literal_input(suite->dtype, SHAPE(17, k),
                                           LITERALS(ends[i / 3][0], ends[i / 3][0], ends[i / 3][0], 125));
            test.inputs[1] = literal_input(TN_I8, SHAPE(k, 19), LITERALS(ends[i / 3][1]));
            test.inputs[2].dtype = test.inputs[3].dtype = 0;
        } else {
            double scale = i < 6 || !tn_dtype_is_float(suite->dtype) ? 1 : 60 * tiniest_of(suite->dtype);
            test.inputs[0] = uniform_input(suite->dtype, SHAPE(17, k), 0.5 * scale, 1.5 * scale);
            test.inputs[1] = uniform_input(suite->dtype, SHAPE(k, 19), 0.5, 1.5);
        }
        add_case(suite, "one-sign", test);
    }
}

/* Instructions that take the inner axis in pairs or fours must fill up its end with zeros on both sides,
 * since zero times infinity is NaN. So one factor ends in an infinity, and the other has no zero. */
static void add_infinite_tails(case_suite *suite) {
    const int64_t depths[] = {3, 33, 65, 130};
    const layout layouts[] = {DENSE, SLICED, TRANSPOSED};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        for (size_t form = 0; form < 2 * COUNT_OF(layouts); form++) {
            test_case test = {.inputs = {uniform_input(suite->dtype, SHAPE(64, depths[i]), 0.5, 1.5),
                                         uniform_input(suite->dtype, SHAPE(depths[i], 80), 0.5, 1.5)}};
            test.inputs[form % 2].spoiled = SPOIL_LAST_WITH_INFINITY;
            test.inputs[form % 2].layout = layouts[form / 2];
            add_case(suite, "special-values", test);
        }
}

/* The reference multiplies floats and 8-bit integers through BLAS, and other integers in a plain loop. Many
 * backends make a call for each matrix. */
double product_work(const test_case *test, const call_outline *outline) {
    const input_spec *a = &test->inputs[0];
    double products = outline->output_elements * (double)a->shape.lengths[a->shape.rank - 1];
    bool is_plain_loop = a->dtype == TN_I32 || a->dtype == TN_I64;
    double matrices = 1;
    for (int32_t axis = 0; axis < a->shape.rank - 2; axis++)
        matrices *= (double)a->shape.lengths[axis];
    return fmax(outline->input_elements, outline->output_elements) + products / (is_plain_loop ? 16 : 100) +
           6 * matrices;
}

/* Zero points come in every form, and each form with both dtypes of b. */
static void add_product_models(case_suite *suite) {
    const shape pairs[][2] = {{SHAPE(3, 5), SHAPE(5, 7)},
                              {SHAPE(2, 3, 5), SHAPE(2, 5, 7)},
                              {SHAPE(5), SHAPE(5)},
                              {SHAPE(2, 3, 5), SHAPE(5, 7)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (int form = 0; form < 6; form++) {
            test_case test = product(suite, pairs[i][0], pairs[i][1]);
            if (is_op(suite, "matmul_integer")) {
                bool per_line = form / 2 == 2 && i == 0;
                test.inputs[1] = special_input(form % 2 ? TN_U8 : TN_I8, pairs[i][1], 128);
                test.inputs[2] = special_input(test.inputs[0].dtype, per_line ? SHAPE(3) : SCALAR, 128);
                test.inputs[3] = special_input(test.inputs[1].dtype, per_line ? SHAPE(7) : SCALAR, 128);
            }
            if (form < 2)
                test.inputs[2].dtype = test.inputs[3].dtype = 0;
            add_model(suite, test);
        }
}

void add_product_cases(case_suite *suite) {
    add_product_models(suite);
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(1, 2, 3, 4)),
                                  literal_input(suite->dtype == TN_U8 ? TN_I8 : suite->dtype, SHAPE(2, 2),
                                                LITERALS(5, 6, 7, 8))},
                       .known = LITERALS(19, 22, 43, 50)};
    add_case(suite, "known", known);
    shape deep = deep_shape(TN_MAX_RANK);
    deep.lengths[0] = deep.lengths[1] = deep.lengths[3] = deep.lengths[4] = 1;
    const shape pairs[][2] = {{SHAPE(5), SHAPE(5)},
                              {SHAPE(5), SHAPE(2, 5, 3)},
                              {SHAPE(2, 3, 5), SHAPE(5)},
                              {SHAPE(3, 0), SHAPE(0, 4)},
                              {SHAPE(0, 3), SHAPE(3, 4)},
                              {SHAPE(3, 1, 4, 4), SHAPE(3, 4, 4)},
                              {SHAPE(2, 2, 1, 6), SHAPE(6, 1)},
                              {deep, SHAPE(2, 3)},
                              {SHAPE(65539, 2), SHAPE(2, 1)},
                              {SHAPE(259, 30), SHAPE(30, 261)},
                              {SHAPE(40, 300), SHAPE(300, 37)}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++)
        add_case(suite, "shapes", product(suite, pairs[i / 2][0], pairs[i / 2][1]));
    for (int64_t length = 1; length <= by_tier(suite, 66, 260); length++) {
        add_case(suite, "lengths", product(suite, SHAPE(length, 3), SHAPE(3, 5)));
        add_case(suite, "lengths", product(suite, SHAPE(3, length), SHAPE(length, 5)));
        add_case(suite, "lengths", product(suite, SHAPE(2, 3), SHAPE(3, length)));
    }
    add_product_extremes(suite);
    if (tn_dtype_is_float(suite->dtype))
        add_infinite_tails(suite);
    add_layouts(suite, product(suite, SHAPE(9, 17), SHAPE(17, 11)));
    add_layouts(suite, product(suite, SHAPE(2, 9, 6), SHAPE(2, 6, 18)));
    add_far(suite, product(suite, SHAPE(2, 3), SHAPE(3, 5)));
    add_far(suite, product(suite, SHAPE(2, 4, 3), SHAPE(2, 3, 5)));
    test_case repeated = product(suite, SHAPE(33, 40), SHAPE(40, 35));
    repeated.inputs[0].filling = repeated.inputs[1].filling = UNIFORM;
    add_stateful(suite, repeated);
    for (int i = 0; i < by_tier(suite, 12, 300); i++) {
        int64_t m = random_whole(&suite->random, 1, 50), k = random_whole(&suite->random, 1, 70),
                n = random_whole(&suite->random, 1, 50);
        add_case(suite, "random",
                 with_random_layouts(suite, product(suite, one_in(suite, 2) ? SHAPE(m, k) : SHAPE(3, m, k),
                                                    one_in(suite, 2) ? SHAPE(k, n) : SHAPE(2, 1, k, n))));
    }
    if (suite->full)
        add_case(suite, "thresholds", product(suite, SHAPE(515, 520), SHAPE(520, 513)));
    for (size_t i = 0; i < COUNT_OF(pairs) - 3; i++)
        add_with_narrow_weights(suite, product(suite, pairs[i][0], pairs[i][1]));
    for (int i = 0; i < 18; i++) {
        const int64_t sides[] = {1, 4, 70};
        test_case test = product(suite, SHAPE(sides[i % 3], 270), SHAPE(270, sides[i / 3 % 3]));
        add_with_narrow_weights(suite, i < 9 ? test : with_random_layouts(suite, test));
    }
}

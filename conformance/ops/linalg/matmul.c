/* The cases of matmul and matmul_integer, c[m, n] = sum over k of a[m, k] b[k, n]. They catch wrong edge
 * tiles, wrong batch broadcasting, narrow accumulators and misapplied zero points. */
#include "matmul.h"

#include "conformance/suite/sums.h"

/* A zero point that is absent, a scalar, or one for each row of a or column of b: either as a vector, or in
 * the factor's own rank. */
static input_spec random_zero_point(case_suite *suite, const input_spec *factor, bool is_b) {
    enum { ABSENT, SINGLE, VECTOR, FULL_RANK };
    shape dims = factor->shape;
    switch (random_integer(&suite->random, ABSENT, dims.rank > 1 ? FULL_RANK : SINGLE)) {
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

static test_case matmul_case(case_suite *suite, shape a, shape b) {
    test_case test = {0};
    if (is_op(suite, "matmul")) {
        test.inputs[0] = sum_terms(suite, suite->dtype, a);
        test.inputs[1] = sum_terms(suite, suite->dtype, b);
        return test;
    }

    test.inputs[0] = special_input(suite->dtype, a, 128);
    test.inputs[1] = special_input(one_in(suite, 3) ? TN_U8 : TN_I8, b, 128);
    test.inputs[2] = random_zero_point(suite, &test.inputs[0], false);
    test.inputs[3] = random_zero_point(suite, &test.inputs[1], true);
    return test;
}

/* Terms of one sign. They catch a narrow accumulator, 8-bit products that are added in pairs with 16-bit
 * saturation, and flushed subnormals. */
static void add_one_sign_products(case_suite *suite) {
    const double ends[][2] = {{255, 127}, {255, -128}, {-128, -128}};
    const int64_t depths[] = {70, 1023, 2051};
    for (size_t i = 0; i < 3 * COUNT_OF(ends); i++) {
        int64_t k = depths[i % 3];
        test_case test = matmul_case(suite, SHAPE(17, k), SHAPE(k, 19));
        if (is_op(suite, "matmul_integer")) {
            test.inputs[0] = literal_input(suite->dtype, SHAPE(17, k),
                                           LITERALS(ends[i / 3][0], ends[i / 3][0], ends[i / 3][0], 125));
            test.inputs[1] = literal_input(TN_I8, SHAPE(k, 19), LITERALS(ends[i / 3][1]));
            test.inputs[2].dtype = test.inputs[3].dtype = 0;
        } else {
            bool is_tiny = i / 3 == 2 && tn_dtype_is_float(suite->dtype);
            double scale = is_tiny ? 60 * min_subnormal_of(suite->dtype) : 1;
            test.inputs[0] = uniform_input(suite->dtype, SHAPE(17, k), 0.5 * scale, 1.5 * scale);
            test.inputs[1] = uniform_input(suite->dtype, SHAPE(k, 19), 0.5, 1.5);
        }
        add_case(suite, LABEL("one-sign"), test);
    }
}

/* Instructions that take k in pairs or fours must pad its end with zeros in both factors, since zero times
 * infinity is NaN. So one factor ends in an infinity, and the other has no zero. */
static void add_infinite_tails(case_suite *suite) {
    const int64_t depths[] = {3, 33, 65, 130};
    const operand_layout layouts[] = {DENSE, SLICED, TRANSPOSED};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        for (size_t way = 0; way < 2 * COUNT_OF(layouts); way++) {
            test_case test = {.inputs = {uniform_input(suite->dtype, SHAPE(64, depths[i]), 0.5, 1.5),
                                         uniform_input(suite->dtype, SHAPE(depths[i], 80), 0.5, 1.5)}};
            test.inputs[way % 2].spoiled = SPOIL_LAST_WITH_INFINITY;
            test.inputs[way % 2].layout = layouts[way / 2];
            add_case(suite, LABEL("special-values"), test);
        }
}

/* The reference multiplies floats and 8-bit integers through BLAS, and other integers in a plain loop. Many
 * backends pay for a call on each matrix of a batch. */
double matmul_work(const test_case *test, const call_outline *outline) {
    const input_spec *a = &test->inputs[0];
    double products = outline->output_elements * (double)a->shape.lengths[a->shape.rank - 1];
    bool is_plain_loop = a->dtype == TN_I32 || a->dtype == TN_I64;
    double matrices = 1;
    for (int32_t axis = 0; axis < a->shape.rank - 2; axis++)
        matrices *= (double)a->shape.lengths[axis];

    return fmax(outline->input_elements, outline->output_elements) + products / (is_plain_loop ? 16 : 100) +
           6 * matrices;
}

/* For matmul_integer, the zero points are absent, scalars or vectors, each with both dtypes of b. */
static void add_matmul_base_cases(case_suite *suite) {
    const shape pairs[][2] = {{SHAPE(3, 5), SHAPE(5, 7)},
                              {SHAPE(2, 3, 5), SHAPE(2, 5, 7)},
                              {SHAPE(5), SHAPE(5)},
                              {SHAPE(2, 3, 5), SHAPE(5, 7)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (int way = 0; way < 6; way++) {
            test_case test = matmul_case(suite, pairs[i][0], pairs[i][1]);
            if (is_op(suite, "matmul_integer")) {
                bool per_line = way / 2 == 2 && i == 0;
                test.inputs[1] = special_input(way % 2 ? TN_U8 : TN_I8, pairs[i][1], 128);
                test.inputs[2] = special_input(test.inputs[0].dtype, per_line ? SHAPE(3) : SCALAR, 128);
                test.inputs[3] = special_input(test.inputs[1].dtype, per_line ? SHAPE(7) : SCALAR, 128);
            }
            if (way < 2)
                test.inputs[2].dtype = test.inputs[3].dtype = 0;
            add_base_case(suite, test);
        }
}

/* Vectors, empty matrices and broadcast batches, and then three large products. */
enum { SHAPE_PAIRS = 11, LARGE_SHAPE_PAIRS = 3 };

static test_case shaped_matmul(case_suite *suite, size_t index) {
    shape deep = deep_shape(TN_MAX_RANK);
    deep.lengths[0] = deep.lengths[1] = deep.lengths[3] = deep.lengths[4] = 1;
    const shape pairs[SHAPE_PAIRS][2] = {{SHAPE(5), SHAPE(5)},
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
    return matmul_case(suite, pairs[index][0], pairs[index][1]);
}

static void add_random_products(case_suite *suite) {
    for (int i = 0; i < by_tier(suite, 12, 300); i++) {
        int64_t m = random_integer(&suite->random, 1, 50);
        int64_t k = random_integer(&suite->random, 1, 70);
        int64_t n = random_integer(&suite->random, 1, 50);
        shape b = one_in(suite, 2) ? SHAPE(k, n) : SHAPE(2, 1, k, n);
        shape a = one_in(suite, 2) ? SHAPE(m, k) : SHAPE(3, m, k);
        add_case(suite, LABEL("random"), with_random_layouts(suite, matmul_case(suite, a, b)));
    }
}

/* 16-bit weights on the gemv and gemm paths, first dense and then in random layouts. */
static void add_narrow_products(case_suite *suite) {
    for (size_t i = 0; i < SHAPE_PAIRS - LARGE_SHAPE_PAIRS; i++)
        add_with_narrow_weights(suite, shaped_matmul(suite, i));

    const int64_t sides[] = {1, 4, 70};
    for (int i = 0; i < 18; i++) {
        test_case test = matmul_case(suite, SHAPE(sides[i % 3], 270), SHAPE(270, sides[i / 3 % 3]));
        add_with_narrow_weights(suite, i < 9 ? test : with_random_layouts(suite, test));
    }
}

static void add_matmul_cases(case_suite *suite) {
    add_matmul_base_cases(suite);

    tn_dtype b_dtype = suite->dtype == TN_U8 ? TN_I8 : suite->dtype;
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(1, 2, 3, 4)),
                                  literal_input(b_dtype, SHAPE(2, 2), LITERALS(5, 6, 7, 8))}};
    add_known(suite, known, LITERALS(19, 22, 43, 50), 0);

    for (size_t i = 0; i < SHAPE_PAIRS; i++)
        for (int draw = 0; draw < 2; draw++)
            add_case(suite, LABEL("shapes"), shaped_matmul(suite, i));

    /* Every remainder in m, k and n. */
    for (int64_t length = 1; length <= by_tier(suite, 66, 260); length++) {
        add_case(suite, LABEL("lengths"), matmul_case(suite, SHAPE(length, 3), SHAPE(3, 5)));
        add_case(suite, LABEL("lengths"), matmul_case(suite, SHAPE(3, length), SHAPE(length, 5)));
        add_case(suite, LABEL("lengths"), matmul_case(suite, SHAPE(2, 3), SHAPE(3, length)));
    }

    add_one_sign_products(suite);
    if (tn_dtype_is_float(suite->dtype))
        add_infinite_tails(suite);

    add_layouts(suite, matmul_case(suite, SHAPE(9, 17), SHAPE(17, 11)));
    add_layouts(suite, matmul_case(suite, SHAPE(2, 9, 6), SHAPE(2, 6, 18)));
    add_far(suite, matmul_case(suite, SHAPE(2, 3), SHAPE(3, 5)));
    add_far(suite, matmul_case(suite, SHAPE(2, 4, 3), SHAPE(2, 3, 5)));

    test_case repeated = matmul_case(suite, SHAPE(33, 40), SHAPE(40, 35));
    repeated.inputs[0].filling = repeated.inputs[1].filling = UNIFORM;
    add_stateful(suite, repeated);

    add_random_products(suite);
    if (suite->full)
        add_case(suite, LABEL("thresholds"), matmul_case(suite, SHAPE(515, 520), SHAPE(520, 513)));
    add_narrow_products(suite);
    add_with_outliers(suite, matmul_case(suite, SHAPE(2, OUTLIER_DEPTH), SHAPE(OUTLIER_DEPTH, 2)));
}

static bool compare_matmul(const case_result *result) {
    const tn_tensor *a = result->inputs[0];
    return compare_sum_of_products(result, (double)a->shape[a->rank - 1]);
}

double matmul_operations(const test_case *test, const call_outline *outline) {
    shape a = test->inputs[0].shape;
    return 2 * (double)shape_count(outline->outputs[0]) * (double)a.lengths[a.rank - 1];
}

OP_CHECK(matmul, .summed_inputs = 2, .work = matmul_work, .operations = matmul_operations,
         .generate = add_matmul_cases, .combine = add_matmul_combinations, .compare = compare_matmul,
         .benchmarks = BENCHMARKS({"f32 bf16", "T[1024,1024] T[1024,1024]"},
                                  {"f32", "T[128,768] const:T[768,3072]"}),
         .tuning_call = "T[256,256] T[256,256]");

OP_CHECK(matmul_integer, .summed_inputs = 2, .work = matmul_work, .operations = matmul_operations,
         .generate = add_matmul_cases, .combine = add_matmul_combinations,
         .benchmarks = BENCHMARKS({"u8", "T[1024,1024] i8[1024,1024]"}),
         .tuning_call = "T[256,256] i8[256,256]");

/* The cases of eigvals. They catch an iteration that stalls or deflates too early on a hard matrix, scaling
 * that overflows, and one matrix of a batch disturbing another. matrices.h lists the kinds of matrix. */
#include "conformance/suite/op_check.h"
#include "eigvals_tolerance.h"

static test_case make(case_suite *suite, shape batch, int64_t n, matrix_family kind, double scale) {
    batch.lengths[batch.rank++] = n;
    batch.lengths[batch.rank++] = n;
    test_case test = {.inputs = {{.dtype = suite->dtype, .shape = batch, .filling = CUSTOM, .high = scale}},
                      .kind = (int32_t)kind};
    test.extra_outputs = kind == SOME_NOT_FINITE || one_in(suite, 2);
    test.costly = n > 64;
    return test;
}

/* The orders at which a family is tried. The list ends with 0. */
static const int64_t *orders_for(const case_suite *suite, matrix_family kind) {
    static const int64_t four[] = {4, 0}, quick[] = {3, 5, 10, 0};
    static const int64_t full[] = {1, 2, 3, 4, 5, 6, 7, 10, 16, 20, 31, 32, 33, 50, 0};
    if (kind >= FAMILY_COUNT)
        return four;
    return suite->full ? full : quick;
}

static int64_t batch_for(const case_suite *suite, matrix_family kind, int64_t n) {
    if (kind == NEARLY_DOUBLE)
        return 20;
    return n > 10 ? 2 : by_tier(suite, 2, 20);
}

static case_label family_label(matrix_family kind) {
    const case_label labels[MIXED] = {
        [ZEROS] = LABEL("zeros"),
        [IDENTITY] = LABEL("identity"),
        [JORDAN] = LABEL("jordan"),
        [DIAGONAL] = LABEL("diagonal"),
        [UNITARY_SIMILAR] = LABEL("unitary-similar"),
        [ILL_SIMILAR] = LABEL("ill-similar"),
        [RANDOM] = LABEL("random"),
        [SOME_ZERO_LINES] = LABEL("zero-lines"),
        [POSITIVE] = LABEL("positive"),
        [SYMMETRIC] = LABEL("symmetric"),
        [SKEW] = LABEL("skew"),
        [TRIANGULAR] = LABEL("triangular"),
        [SPARSE] = LABEL("sparse"),
        [GRADED] = LABEL("graded"),
        [COMPANION] = LABEL("companion"),
        [CYCLIC] = LABEL("cyclic"),
        [HESSENBERG] = LABEL("hessenberg"),
        [GRADED_SPECTRUM] = LABEL("graded-spectrum"),
        [BLOCKS] = LABEL("blocks"),
        [NEARLY_SPLIT_SKEW] = LABEL("nearly-split-skew"),
        [NEARLY_DOUBLE] = LABEL("nearly-double"),
        [FOURFOLD] = LABEL("fourfold"),
    };
    return labels[kind];
}

/* Every family, scaled to near underflow, to 1, and to near overflow. */
static void add_families(case_suite *suite) {
    double extreme = tn_dtype_real(suite->dtype) == TN_F32 ? 1e30 : 1e300;
    for (matrix_family kind = ZEROS; kind < MIXED; kind++)
        for (int power = -1; power <= 1; power++)
            for (const int64_t *n = orders_for(suite, kind); *n; n++)
                add_case(suite, family_label(kind),
                         make(suite, SHAPE(batch_for(suite, kind, *n)), *n, kind, pow(extreme, power)));

    for (int power = -1; power <= 1; power++)
        add_case(suite, LABEL("cyclic"), make(suite, SCALAR, 34, CYCLIC, pow(extreme, power)));
    add_case(suite, LABEL("graded"), make(suite, SCALAR, 35, GRADED, 1));
    add_case(suite, LABEL("subnormal"),
             make(suite, SHAPE(5), 4, RANDOM, 1000 * min_subnormal_of(suite->dtype)));
}

/* Every remainder of the batch, for kernels that solve one matrix in each vector lane, and every small order.
 */
static void add_sizes(case_suite *suite) {
    for (int64_t count = 1; count <= 33; count++)
        add_case(suite, LABEL("lengths"), make(suite, SHAPE(count), 1 + count % 4, MIXED, 1));
    for (int64_t n = 1; n <= by_tier(suite, 34, 70); n++)
        add_case(suite, LABEL("orders"), make(suite, SHAPE(n <= 8 || suite->full ? 3 : 1), n, RANDOM, 1));

    add_case(suite, LABEL("empty"), make(suite, SHAPE(0), 3, RANDOM, 1));
    test_case order_zero = make(suite, SHAPE(3), 0, RANDOM, 1);
    order_zero.extra_outputs = true;
    add_case(suite, LABEL("empty"), order_zero);

    add_case(
        suite, LABEL("rank-16"),
        with_random_layouts(suite, make(suite, deep_shape(TN_MAX_RANK - 2), 1 + suite->full, RANDOM, 1)));

    add_case(suite, LABEL("many-rows"), make(suite, SHAPE(65539), 1 + suite->full, RANDOM, 1));
    add_case(suite, LABEL("thresholds"),
             make(suite, SHAPE(by_tier(suite, 1031, 5003)), by_tier(suite, 3, 8), MIXED, 1));
    add_case(suite, LABEL("thresholds"),
             make(suite, SHAPE(by_tier(suite, 3, 9)), 36, suite->full ? MIXED : RANDOM, 1));
    if (suite->full)
        add_case(suite, LABEL("thresholds"), make(suite, SCALAR, 260, RANDOM, 1));
}

static void add_paddle_cases(case_suite *suite) {
    const shape batches[] = {SCALAR,         SCALAR,         SHAPE(6, 9), SHAPE(1, 2, 3),
                             SHAPE(3, 1, 4), SHAPE(6, 2, 9), SCALAR};
    const int64_t orders[] = {5, 6, 2, 4, 5, 6, 128};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        add_case(suite, LABEL("paddle"), make(suite, batches[i], orders[i], POSITIVE, 1));
}

/* With the output `info` a bad matrix is reported, and without it the call must fail. */
static void add_not_finite(case_suite *suite) {
    const int64_t orders[] = {1, 2, 3, 4, 5, 6, 36};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        int64_t n = orders[i];
        test_case test = make(suite, SHAPE(n < 36 ? 21 : 3), n, SOME_NOT_FINITE, 1);
        add_case(suite, LABEL("not-finite"), test);
        test.extra_outputs = false;
        add_case(suite, LABEL("not-finite"), test);
    }
}

static void generate(case_suite *suite) {
    add_paddle_cases(suite);
    add_families(suite);
    add_not_finite(suite);

    test_case test = make(suite, SHAPE(20), 5, MIXED, 1);
    test.extra_outputs = true;
    add_case(suite, LABEL("independence"), test);

    test = make(suite, SHAPE(2, 3), 3, RANDOM, 1);
    test.extra_outputs = true;
    add_layouts(suite, test);
    add_far(suite, test);
    add_far(suite, make(suite, SCALAR, 2, RANDOM, 1));
    add_case(suite, LABEL("layouts"), with_random_layouts(suite, make(suite, SHAPE(2), 33, RANDOM, 1)));
    add_stateful(suite, make(suite, SHAPE(40), 4, RANDOM, 1));

    add_sizes(suite);
}

static double work(const test_case *test, const call_outline *outline) {
    shape dims = test->inputs[0].shape;
    double order = (double)dims.lengths[dims.rank - 1];
    return outline->input_elements * (order < 2 ? 10 : 20 + order / 2);
}

static void fill(const test_case *test, const tn_tensor *input, random_source *random) {
    fill_matrices(input, (matrix_family)test->kind, test->inputs[0].high, random);
}

OP_CHECK(eigvals, .reports_items = true, .work = work, .needs_plain_values = true, .generate = generate,
         .compare = compare_eigvals, .fill = fill,
         .benchmarks = BENCHMARKS({"f32 f64 c64", "T[10000,8,8]"}, {"f32", "T[1000,32,32]"},
                                  {"f64", "T[128,128]"}),
         .tuning_call = "T[1000,8,8]");

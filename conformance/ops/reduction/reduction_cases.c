#include "reduction_cases.h"

#include "conformance/suite/sums.h"

static test_case reduction(case_suite *suite, shape dims, uint64_t mask) {
    test_case test = {.inputs = {terms(suite, suite->dtype, dims)}};
    int64_t axes[TN_MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 0; axis < dims.rank; axis++)
        if (mask >> axis & 1)
            axes[count++] = one_in(suite, 2) ? axis : axis - dims.rank;
    if (is_op(suite, "cumsum")) {
        test.inputs[0].shape = dims.rank ? dims : SHAPE(1);
        set_attr(&test, "axis", tn_i64(count ? axes[random_whole(&suite->random, 0, count - 1)] : -1));
        set_attr(&test, "exclusive", tn_bool(one_in(suite, 2)));
        set_attr(&test, "reverse", tn_bool(one_in(suite, 2)));
        return test;
    }
    set_attr(&test, "axes", tn_list(axes, count));
    set_attr(&test, "keepdims", tn_bool(one_in(suite, 2)));
    set_attr(&test, "noop_with_empty_axes", tn_bool(dims.rank > 1 && one_in(suite, 2)));
    return test;
}

static test_case make_reduction(case_suite *suite, shape dims) {
    return reduction(suite, dims, random_bits(&suite->random));
}

void add_reduction_cases(case_suite *suite, literals known) {
    test_case square = {.inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(1, 2, 4, 3)),
                                   literal_vector(TN_I64, LITERALS(0))}};
    add_known(suite, square, known, 0);
    const shape shapes[] = {SHAPE(3, 0),   SHAPE(0, 70),    SHAPE(3, 1100), SHAPE(1100, 3),
                            SHAPE(70, 67), SHAPE(2, 40001), SHAPE(9001, 17)};
    for (size_t i = 0; i < 3 * COUNT_OF(shapes); i++) {
        test_case test = reduction(suite, shapes[i / 3], i % 3 + 1);
        add_case(suite, "axes", test);
        /* Terms of one sign, on which a narrow accumulator stalls. */
        if (is_op(suite, "reduce_max"))
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 3], -9, -1);
        else
            test.inputs[0] = uniform_input(suite->dtype, shapes[i / 3], 0.5, 1.5);
        if (i / 3 < 5)
            add_case(suite, "one-sign", test);
    }
    const literals odd_ones[] = {LITERALS(-0.0, -0.0, 0, -0.0, -0.0), LITERALS(-0.0),
                                 LITERALS(1, 2, NAN, 3, 4), LITERALS(-INFINITY),
                                 LITERALS(INFINITY, 1, -INFINITY)};
    for (size_t i = 0; tn_dtype_is_float(suite->dtype) && i < 4 * COUNT_OF(odd_ones); i++) {
        test_case test = reduction(suite, i % 4 < 2 ? SHAPE(7, 3) : SHAPE(4, 67), 1 + i % 2);
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape, odd_ones[i / 4]);
        add_case(suite, "special-values", test);
        test.inputs[0] = uniform_input(suite->dtype, test.inputs[0].shape, 0, 50 * tiniest_of(suite->dtype));
        add_case(suite, "special-values", test);
    }
    add_elementwise(suite, make_reduction);
}

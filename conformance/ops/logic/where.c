/* The cases of where. They catch a kernel that broadcasts only some of its three inputs. */
#include "conformance/ops/elementwise/binary.h"

static test_case make(case_suite *suite, shape dims) {
    test_case test = {.inputs = {special_input(TN_BOOL, dims, 1), special_input(suite->dtype, dims, 100),
                                 special_input(suite->dtype, dims, 100)}};
    for (int32_t axis = 0; axis < dims.rank; axis++)
        if (one_in(suite, 5))
            test.inputs[2].shape.lengths[axis] = 1;
    return test;
}

static void generate(case_suite *suite) {
    test_case known = {.inputs = {literal_vector(TN_BOOL, LITERALS(1, 0, 0)),
                                  literal_input(suite->dtype, SHAPE(3), LITERALS(1)),
                                  literal_input(suite->dtype, SCALAR, LITERALS(0))}};
    add_known(suite, known, tn_dtype_is_complex(suite->dtype) ? LITERALS(1, 1, 0, 0) : LITERALS(1, 0, 0), 0);

    /* As in masked_fill: one mask for all heads, and one value to fill in. */
    test_case masking = make(suite, SHAPE(3, 5, 7));
    masking.inputs[0].shape = SHAPE(5, 7);
    masking.inputs[2].shape = SCALAR;
    add_layouts(suite, masking);

    add_broadcasting_cases(suite, make);
}

OP_CHECK(where, .generate = generate,
         .benchmarks = BENCHMARKS({"f32", "bool[16777216] T[16777216] T[16777216]"}),
         .tuning_call = "bool[262144] T[262144] T[262144]");

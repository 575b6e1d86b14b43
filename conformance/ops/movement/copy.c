/* The cases of copy. They catch a strided or broadcasting copy that takes a dense path, or that changes the
 * bits of a special value. */
#include "conformance/suite/op_check.h"

/* A third of the calls broadcast x to the shape: an axis of x becomes 1, or its first axis is dropped. */
static test_case make(case_suite *suite, shape dims) {
    test_case test = {.inputs = {special_input(suite->dtype, dims, 100)}};
    if (dims.rank == 0 || !one_in(suite, 3))
        return test;

    set_attr(&test, "shape", tn_list(dims.lengths, (uint32_t)dims.rank));
    shape *x_shape = &test.inputs[0].shape;
    if (one_in(suite, 3))
        memcpy(x_shape->lengths, dims.lengths + 1, (size_t)--x_shape->rank * sizeof(int64_t));
    else
        x_shape->lengths[random_integer(&suite->random, 0, dims.rank - 1)] = 1;
    return test;
}

static void generate(case_suite *suite) {
    bool is_complex = tn_dtype_is_complex(suite->dtype);
    literals column = is_complex ? LITERALS(1, 1, 0, 0) : LITERALS(1, 0);
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 1), column)}};
    set_attr(&known, "shape", tn_list((int64_t[]){2, 2}, 2));
    add_known(suite, known, is_complex ? LITERALS(1, 1, 1, 1, 0, 0) : LITERALS(1, 1, 0, 0), 0);

    add_elementwise(suite, make);
}

OP_CHECK(copy, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[4096,4096]:[1,4096]"}),
         .tuning_call = "T[512,512]:[1,512]");

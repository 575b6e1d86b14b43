#include "conformance/suite/op_check.h"

/* Some calls broadcast to the shape: an axis of x becomes 1, or its first one goes. */
static test_case make(case_suite *suite, shape dims) {
    test_case test = {.inputs = {special_input(suite->dtype, dims, 100)}};
    if (dims.rank == 0 || !one_in(suite, 3))
        return test;
    set_attr(&test, "shape", tn_list(dims.lengths, (uint32_t)dims.rank));
    shape *own = &test.inputs[0].shape;
    if (one_in(suite, 3))
        memcpy(own->lengths, dims.lengths + 1, (size_t)--own->rank * sizeof(int64_t));
    else
        own->lengths[random_whole(&suite->random, 0, dims.rank - 1)] = 1;
    return test;
}

static void generate(case_suite *suite) {
    test_case known = {
        .inputs = {literal_input(suite->dtype, SHAPE(2, 1),
                                 tn_dtype_is_complex(suite->dtype) ? LITERALS(1, 1, 0, 0) : LITERALS(1, 0))}};
    set_attr(&known, "shape", tn_list((int64_t[]){2, 2}, 2));
    add_known(suite, known,
              tn_dtype_is_complex(suite->dtype) ? LITERALS(1, 1, 1, 1, 0, 0) : LITERALS(1, 1, 0, 0), 0);
    add_elementwise(suite, make);
}

OP_CHECK(copy, .generate = generate, .benchmarks = BENCHMARKS({"f32", "T[4096,4096]:[1,4096]"}),
         .tuning_call = "T[512,512]:[1,512]");

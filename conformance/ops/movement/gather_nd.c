#include "index_cases.h"

static int32_t batch_dims_of(const test_case *test) {
    return (int32_t)number_of(test, "batch_dims", 0);
}

/* A case's kind is the length of its tuples, which must outlast a resizing. */
static void fit(test_case *test) {
    shape data = test->inputs[0].shape, *indices = &test->inputs[1].shape;
    int64_t *tuple_length = &indices->lengths[indices->rank - 1];
    if (test->kind)
        *tuple_length = test->kind;
    int64_t shortest = INT64_MAX;
    for (int32_t axis = batch_dims_of(test); axis < batch_dims_of(test) + *tuple_length; axis++)
        if (data.lengths[axis] < shortest)
            shortest = data.lengths[axis];
    set_index_range(test, shortest);
}

static test_case gathering(case_suite *suite, shape data, shape indices, int64_t batch_dims) {
    test_case test = {.inputs = {special_input(suite->dtype, data, 100),
                                 {.dtype = one_in(suite, 3) ? TN_I32 : TN_I64, .shape = indices}},
                      .kind = (int32_t)indices.lengths[indices.rank - 1]};
    set_attr(&test, "batch_dims", tn_i64(batch_dims));
    fit(&test);
    return test;
}

static test_case random_gathering(case_suite *suite) {
    shape data = random_shape(suite, 1, 5, 30), indices = random_shape(suite, 0, 2, 12);
    int32_t batch_dims = (int32_t)random_whole(&suite->random, 0, data.rank - 1);
    memmove(indices.lengths + batch_dims, indices.lengths, (size_t)indices.rank * sizeof(int64_t));
    memcpy(indices.lengths, data.lengths, (size_t)batch_dims * sizeof(int64_t));
    indices.rank += batch_dims;
    indices.lengths[indices.rank++] = random_whole(&suite->random, 1, data.rank - batch_dims);
    return gathering(suite, data, indices, batch_dims);
}

static void generate(case_suite *suite) {
    /* Each index has the range of its own axis. */
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 3), LITERALS(1, 2, 3, 4, 5, 6)),
                                  literal_input(TN_I64, SHAPE(3, 2), LITERALS(1, 2, -2, -3, -1, 1))}};
    if (suite->dtype != TN_BOOL && !tn_dtype_is_complex(suite->dtype))
        add_known(suite, known, LITERALS(6, 1, 5), 0);
    known.inputs[1].literals.values[4] = 2;
    add_case(suite, "bad-indices", known);
    add_bad_indices(suite, gathering(suite, SHAPE(2, 6, 6, 500), SHAPE(2, 7, 2), 1), 6);
    add_layouts(suite, gathering(suite, SHAPE(9, 9, 19), SHAPE(6, 2), 0));
    add_layouts(suite, gathering(suite, SHAPE(3, 17), SHAPE(3, 21, 1), 1));
    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 16, 1)) {
        add_case(suite, "lengths", gathering(suite, SHAPE(3, 3, length), SHAPE(4, 2), 0));
        add_case(suite, "lengths", gathering(suite, SHAPE(5, 5), SHAPE(length, 2), 0));
    }
    add_case(suite, "rank-0", gathering(suite, SHAPE(4, 4), SHAPE(2), 0));
    add_case(suite, "empty", gathering(suite, SHAPE(3, 4), SHAPE(0, 1), 0));
    add_case(suite, "rank-16", gathering(suite, deep_shape(TN_MAX_RANK), SHAPE(3, 1), 0));
    add_case(suite, "rank-16", gathering(suite, deep_shape(TN_MAX_RANK), SHAPE(3, TN_MAX_RANK), 0));
    add_far(suite, gathering(suite, SHAPE(3, 3, 21), SHAPE(2, 5, 2), 0));
    add_stateful(suite, gathering(suite, SHAPE(20, 20, 30), SHAPE(50, 2), 0));
    for (int i = 0; i < by_tier(suite, 20, 300); i++)
        add_case(suite, "random", with_random_layouts(suite, random_gathering(suite)));
}

OP_CHECK(gather_nd, .generate = generate, .fit = fit,
         .benchmarks = BENCHMARKS({"f32", "T[256,256,64] i64[65536,2]"}),
         .tuning_call = "T[64,64,64] i64[4096,2]");

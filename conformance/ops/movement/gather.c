/* The cases of gather, gather_nd and scatter_nd. They catch a negative index that is not wrapped, a bad index
 * that is not reported, and a wrong offset along the other axes. */
#include "conformance/suite/combinations.h"

/* Lets the indices, unless they are literals, take every valid value for an axis of `length`: -length to
 * length - 1. */
static void set_index_range(test_case *test, int64_t length) {
    input_spec *indices = &test->inputs[1];
    if (indices->filling == LITERAL)
        return;

    /* Values are truncated towards 0, so the range reaches almost 1 further at each end. */
    if (indices->filling != CUSTOM)
        indices->filling = UNIFORM;
    indices->confinement = IN_RANGE;
    indices->low = -(double)length - 0.99;
    indices->high = (double)length - 0.01;
}

/* Catches an index that goes unchecked, or is checked after truncation to 32 bits. Each case has one bad
 * index among good ones. Each axis that `test` indexes must have `length`, and `test` may have at most
 * CASE_LITERALS indices. */
static void add_bad_indices(case_suite *suite, test_case test, int64_t length) {
    const double bad[] = {(double)length, (double)(-length - 1), 0x1p31 - 1, -0x1p31, 0x1p32, -0x1p62};
    int32_t count = (int32_t)shape_count(test.inputs[1].shape);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        literals indices = {.count = count};
        for (int32_t place = 0; place < count; place++)
            indices.values[place] = (double)random_integer(&suite->random, -length, length - 1);
        int64_t bad_place = i % 2 ? count - 1 : random_integer(&suite->random, 0, count - 1);
        indices.values[bad_place] = bad[i];

        tn_dtype dtype = fabs(bad[i]) > 0x1p31 || i == 0 ? TN_I64 : TN_I32;
        test.inputs[1] = literal_input(dtype, test.inputs[1].shape, indices);
        add_case(suite, LABEL("bad-indices"), test);
    }
}

static void fit_gather(test_case *test) {
    shape data = test->inputs[0].shape;
    set_index_range(test, data.lengths[axis_of(test, data.rank, 0)]);
}

static test_case gather_case(case_suite *suite, shape data, shape indices, int64_t axis) {
    test_case test = {.inputs = {special_input(suite->dtype, data, 100),
                                 {.dtype = one_in(suite, 3) ? TN_I32 : TN_I64, .shape = indices}}};
    set_attr(&test, "axis", tn_i64(axis));
    fit_gather(&test);
    return test;
}

/* A kernel may copy a run of indices in one piece, or reuse the last row. So these indices rise, fall or
 * stay, and in half of the cases one or two in the middle break the pattern. */
static void fill_orderly_indices(const test_case *test, const tn_tensor *indices, random_source *random) {
    shape data = test->inputs[0].shape;
    int64_t length = data.lengths[axis_of(test, data.rank, 0)], count = tn_tensor_count(indices);
    int64_t step = (const int64_t[]){1, 1, 0, -1}[random_integer(random, 0, 3)];
    int64_t first = random_integer(random, 0, length > count ? length - count : 0);
    for (int64_t i = 0; i < count; i++)
        set_part(indices, i, (double)((first + (step < 0 ? count - 1 - i : step * i)) % length));

    if (count < 4 || random_integer(random, 0, 1))
        return;
    int64_t place = random_integer(random, 1, count - 3);
    double displaced = get_part(indices, place);
    set_part(indices, place, fmod(displaced + 1, (double)length));
    if (random_integer(random, 0, 1))
        set_part(indices, place + 1, displaced);
}

static void add_known_gather(case_suite *suite) {
    if (suite->dtype == TN_BOOL || tn_dtype_is_complex(suite->dtype))
        return;
    test_case known = {.inputs = {literal_vector(suite->dtype, LITERALS(10, 20, 30, 40, 50)),
                                  literal_vector(TN_I64, LITERALS(-1, -5, 4))}};
    add_known(suite, known, LITERALS(50, 10, 50), 0);
}

static void generate_gather(case_suite *suite) {
    add_known_gather(suite);
    add_layouts(suite, gather_case(suite, SHAPE(9, 35), SHAPE(6), 0));
    add_layouts(suite, gather_case(suite, SHAPE(5, 19), SHAPE(21), -1));
    add_base_case(suite, gather_case(suite, SHAPE(7), SHAPE(5), 0));
    add_base_case(suite, gather_case(suite, SHAPE(3, 7, 4), SHAPE(2, 5), 1));

    add_bad_indices(suite, gather_case(suite, SHAPE(5), SHAPE(1), 0), 5);
    add_bad_indices(suite, gather_case(suite, SHAPE(3, 9, 1100), SHAPE(2, 15), 1), 9);

    /* Every remainder in the length of a copied row, and in the number of indices. */
    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 32, 1)) {
        add_case(suite, LABEL("lengths"), gather_case(suite, SHAPE(4, length), SHAPE(3), 0));
        add_case(suite, LABEL("lengths"), gather_case(suite, SHAPE(2, 11), SHAPE(length), 1));
    }

    add_case(suite, LABEL("rank-0"), gather_case(suite, SHAPE(7), SCALAR, 0));
    add_case(suite, LABEL("rank-0"), gather_case(suite, SHAPE(3, 7, 20), SCALAR, 1));
    add_case(suite, LABEL("empty"), gather_case(suite, SHAPE(3, 4), SHAPE(0), 1));

    test_case nothing_to_take = gather_case(suite, SHAPE(3, 0), SHAPE(1), 1);
    nothing_to_take.inputs[1] = literal_vector(TN_I64, LITERALS(0));
    add_case(suite, LABEL("bad-indices"), nothing_to_take);

    add_case(suite, LABEL("rank-16"), gather_case(suite, deep_shape(8), deep_shape(9), 3));
    if (suite->dtype == TN_F32 || suite->dtype == TN_F16)
        add_case(suite, LABEL("real-shapes"), gather_case(suite, SHAPE(70000, 128), SHAPE(2, 80), 0));
    add_far(suite, gather_case(suite, SHAPE(3, 21), SHAPE(2, 5), 0));
    add_stateful(suite, gather_case(suite, SHAPE(40, 70), SHAPE(50), 0));

    for (int i = 0; i < by_tier(suite, 20, 300); i++) {
        shape data = random_shape(suite, 1, 4, 30);
        shape indices = random_shape(suite, 0, 2, 12);
        int64_t axis = random_integer(&suite->random, -data.rank, data.rank - 1);
        add_case(suite, LABEL("random"), with_random_layouts(suite, gather_case(suite, data, indices, axis)));
    }
}

/* The lengths of the indexed axis and of each row that is taken. The last two are vocabularies. */
static const int64_t tables[][2] = {{9, 1},    {50, 64},   {32, 100},  {300, 16},
                                    {12, 768}, {70000, 4}, {70000, 32}};
enum { LARGE_TABLES = 1 };

/* The axes before the indexed axis, and the axes of the indices. */
static const shape outer_shapes[] = {{0}, {0}, {1, {2}}, {2, {2, 3}}};
static const shape index_shapes[] = {{0}, {1, {5}}, {2, {2, 16}}, {1, {140}}};
static const operand_layout layouts[] = {DENSE, DENSE, SWAPPED, PADDED_ROWS};

enum { TABLE, OUTER_AXES, INDEX_AXES, DATA_LAYOUT, INDEX_DTYPE, CONSTANT_INPUT, OWN_FACTOR };
enum { ORDERLY_INDICES = OWN_FACTOR, TUPLE_LENGTH = OWN_FACTOR };

static shape joined(shape first, shape second) {
    for (int32_t axis = 0; axis < second.rank; axis++)
        first.lengths[first.rank++] = second.lengths[axis];
    return first;
}

static shape table_shape(const int *level) {
    const int64_t *table = tables[level[TABLE]];
    return table[1] > 1 ? SHAPE(table[0], table[1]) : SHAPE(table[0]);
}

static test_case with_levels(test_case test, const int *level) {
    test.inputs[0].filling = ANY_BITS;
    test.inputs[0].layout = layouts[level[DATA_LAYOUT]];
    test.inputs[1].dtype = level[INDEX_DTYPE] ? TN_I32 : TN_I64;
    if (level[CONSTANT_INPUT] > 0)
        test.inputs[level[CONSTANT_INPUT] - 1].is_constant = true;
    return test;
}

static combination_space lookup_space(test_case (*make)(case_suite *suite, const int *level)) {
    return (combination_space){.levels = {[TABLE] = COUNT_OF(tables) - LARGE_TABLES,
                                          [OUTER_AXES] = COUNT_OF(outer_shapes),
                                          [INDEX_AXES] = COUNT_OF(index_shapes),
                                          [DATA_LAYOUT] = COUNT_OF(layouts),
                                          [INDEX_DTYPE] = 2,
                                          [CONSTANT_INPUT] = 3},
                               .make = make,
                               .max_work = 0x1p18 * 1.25,
                               .large = {TABLE, LARGE_TABLES, .cases = 6}};
}

static test_case make_gather_combination(case_suite *suite, const int *level) {
    shape outer = outer_shapes[level[OUTER_AXES]];
    test_case test =
        gather_case(suite, joined(outer, table_shape(level)), index_shapes[level[INDEX_AXES]], outer.rank);
    if (level[ORDERLY_INDICES])
        test.inputs[1].filling = CUSTOM;
    return with_levels(test, level);
}

static void combine_gather(case_suite *suite) {
    combination_space space = lookup_space(make_gather_combination);
    space.levels[ORDERLY_INDICES] = 2;
    space.cases = 400;
    add_combinations(suite, &space);
}

/* A lookup reads no more than it writes. */
static int64_t untouched_bytes(const test_case *test, const call_outline *outline) {
    int64_t unread = shape_count(test->inputs[0].shape) - shape_count(outline->outputs[0]);
    return unread > 0 ? unread * tn_dtype_size(test->inputs[0].dtype) : 0;
}

OP_CHECK(gather, .generate = generate_gather, .combine = combine_gather, .fit = fit_gather,
         .untouched_bytes = untouched_bytes, .fill = fill_orderly_indices,
         .benchmarks = BENCHMARKS({"f32", "T[30522,384] i64[8,512]"}),
         .tuning_call = "T[4096,128] i64[2048]");

static int32_t batch_dims_of(const test_case *test) {
    return (int32_t)number_of(test, "batch_dims", 0);
}

/* A case's kind is the length of its index tuples, which must survive resizing. */
static void fit_gather_nd(test_case *test) {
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

static test_case gather_nd_case(case_suite *suite, shape data, shape indices, int64_t batch_dims) {
    test_case test = {.inputs = {special_input(suite->dtype, data, 100),
                                 {.dtype = one_in(suite, 3) ? TN_I32 : TN_I64, .shape = indices}},
                      .kind = (int32_t)indices.lengths[indices.rank - 1]};
    if (is_op(suite, "gather_nd"))
        set_attr(&test, "batch_dims", tn_i64(batch_dims));
    fit_gather_nd(&test);
    return test;
}

static test_case random_gather_nd_case(case_suite *suite) {
    shape data = random_shape(suite, 1, 5, 30), indices = random_shape(suite, 0, 2, 12);
    int32_t batch_dims = (int32_t)random_integer(&suite->random, 0, data.rank - 1);

    /* The indices start with the data's batch axes, and end with the tuple's axis. */
    memmove(indices.lengths + batch_dims, indices.lengths, (size_t)indices.rank * sizeof(int64_t));
    memcpy(indices.lengths, data.lengths, (size_t)batch_dims * sizeof(int64_t));
    indices.rank += batch_dims;

    indices.lengths[indices.rank++] = random_integer(&suite->random, 1, data.rank - batch_dims);
    return gather_nd_case(suite, data, indices, batch_dims);
}

static void generate_gather_nd(case_suite *suite) {
    /* Each index has the range of its own axis. */
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 3), LITERALS(1, 2, 3, 4, 5, 6)),
                                  literal_input(TN_I64, SHAPE(3, 2), LITERALS(1, 2, -2, -3, -1, 1))}};
    if (suite->dtype != TN_BOOL && !tn_dtype_is_complex(suite->dtype))
        add_known(suite, known, LITERALS(6, 1, 5), 0);
    known.inputs[1].literals.values[4] = 2;
    add_case(suite, LABEL("bad-indices"), known);

    add_bad_indices(suite, gather_nd_case(suite, SHAPE(2, 6, 6, 500), SHAPE(2, 7, 2), 1), 6);
    add_layouts(suite, gather_nd_case(suite, SHAPE(9, 9, 19), SHAPE(6, 2), 0));
    add_layouts(suite, gather_nd_case(suite, SHAPE(3, 17), SHAPE(3, 21, 1), 1));

    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 16, 1)) {
        add_case(suite, LABEL("lengths"), gather_nd_case(suite, SHAPE(3, 3, length), SHAPE(4, 2), 0));
        add_case(suite, LABEL("lengths"), gather_nd_case(suite, SHAPE(5, 5), SHAPE(length, 2), 0));
    }

    add_case(suite, LABEL("rank-0"), gather_nd_case(suite, SHAPE(4, 4), SHAPE(2), 0));
    add_case(suite, LABEL("empty"), gather_nd_case(suite, SHAPE(3, 4), SHAPE(0, 1), 0));
    add_case(suite, LABEL("rank-16"), gather_nd_case(suite, deep_shape(TN_MAX_RANK), SHAPE(3, 1), 0));
    add_case(suite, LABEL("rank-16"),
             gather_nd_case(suite, deep_shape(TN_MAX_RANK), SHAPE(3, TN_MAX_RANK), 0));

    add_far(suite, gather_nd_case(suite, SHAPE(3, 3, 21), SHAPE(2, 5, 2), 0));
    add_stateful(suite, gather_nd_case(suite, SHAPE(20, 20, 30), SHAPE(50, 2), 0));
    for (int i = 0; i < by_tier(suite, 20, 300); i++)
        add_case(suite, LABEL("random"), with_random_layouts(suite, random_gather_nd_case(suite)));
}

static test_case make_gather_nd_combination(case_suite *suite, const int *level) {
    shape batch = outer_shapes[level[OUTER_AXES]];
    shape indices = joined(joined(batch, index_shapes[level[INDEX_AXES]]), SHAPE(1 + level[TUPLE_LENGTH]));
    shape data = joined(batch, table_shape(level));
    if (data.rank == batch.rank + 1)
        data = joined(data, SHAPE(7));
    return with_levels(gather_nd_case(suite, data, indices, batch.rank), level);
}

static void combine_gather_nd(case_suite *suite) {
    combination_space space = lookup_space(make_gather_nd_combination);
    space.levels[TUPLE_LENGTH] = 2;
    add_combinations(suite, &space);
}

OP_CHECK(gather_nd, .generate = generate_gather_nd, .combine = combine_gather_nd, .fit = fit_gather_nd,
         .untouched_bytes = untouched_bytes, .benchmarks = BENCHMARKS({"f32", "T[256,256,64] i64[65536,2]"}),
         .tuning_call = "T[64,64,64] i64[4096,2]");

/* The updates have the shape that gather_nd would give. */
static void fit_scatter_nd(test_case *test) {
    fit_gather_nd(test);
    const shape data = test->inputs[0].shape;
    shape *updates = &test->inputs[2].shape;
    *updates = test->inputs[1].shape;
    for (int64_t axis = updates->lengths[--updates->rank]; axis < data.rank; axis++)
        updates->lengths[updates->rank++] = data.lengths[axis];
}

static const char *const reductions[] = {"none", "none", "add", "mul", "max", "min"};

static test_case scatter_nd_case(case_suite *suite, shape data, shape indices) {
    test_case test = gather_nd_case(suite, data, indices, 0);
    test.inputs[2] = test.inputs[0];
    set_attr(&test, "reduction",
             tn_string(reductions[random_integer(&suite->random, 0, COUNT_OF(reductions) - 1)]));
    fit_scatter_nd(&test);
    return test;
}

/* Two of the tuples are equal. */
static void add_known_scatters(case_suite *suite) {
    const literals results[] = {LITERALS(5, 4, 7, 5),   LITERALS(5, 4, 7, 5), LITERALS(5, 12, 12, 5),
                                LITERALS(5, 60, 35, 5), LITERALS(5, 5, 7, 5), LITERALS(5, 3, 5, 5)};
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 2), LITERALS(5)),
                                  literal_input(TN_I64, SHAPE(3, 2), LITERALS(0, 1, -2, -1, 1, 0)),
                                  literal_vector(suite->dtype, LITERALS(3, 4, 7))}};
    for (size_t i = 1; i < COUNT_OF(reductions) && suite->dtype != TN_BOOL; i++) {
        set_attr(&known, "reduction", tn_string(reductions[i]));
        add_known(suite, known, results[i], 0);
    }
}

static void generate_scatter_nd(case_suite *suite) {
    add_known_scatters(suite);
    add_bad_indices(suite, scatter_nd_case(suite, SHAPE(6, 6, 50), SHAPE(2, 7, 2)), 6);
    add_layouts(suite, scatter_nd_case(suite, SHAPE(9, 9, 19), SHAPE(6, 2)));
    add_layouts(suite, scatter_nd_case(suite, SHAPE(17), SHAPE(3, 21, 1)));

    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 16, 1)) {
        add_case(suite, LABEL("lengths"), scatter_nd_case(suite, SHAPE(3, 3, length), SHAPE(4, 2)));
        add_case(suite, LABEL("lengths"), scatter_nd_case(suite, SHAPE(5, 5), SHAPE(length, 2)));
    }

    add_case(suite, LABEL("rank-0"), scatter_nd_case(suite, SHAPE(4, 4), SHAPE(2)));
    add_case(suite, LABEL("empty"), scatter_nd_case(suite, SHAPE(3, 4), SHAPE(0, 1)));
    add_case(suite, LABEL("rank-16"), scatter_nd_case(suite, deep_shape(TN_MAX_RANK), SHAPE(3, 1)));
    add_far(suite, scatter_nd_case(suite, SHAPE(3, 3, 21), SHAPE(2, 5, 2)));
    add_stateful(suite, scatter_nd_case(suite, SHAPE(20, 20, 30), SHAPE(50, 2)));

    for (int i = 0; i < by_tier(suite, 60, 600); i++) {
        shape data = random_shape(suite, 1, 5, 30), indices = random_shape(suite, 0, 2, 12);
        indices.lengths[indices.rank++] = random_integer(&suite->random, 1, data.rank);
        add_case(suite, LABEL("random"), with_random_layouts(suite, scatter_nd_case(suite, data, indices)));
    }
}

OP_CHECK(scatter_nd, .generate = generate_scatter_nd, .fit = fit_scatter_nd,
         .benchmarks = BENCHMARKS({"f32", "T[256,256,64] i64[16384,2] T[16384,64]"}),
         .tuning_call = "T[64,64,64] i64[1024,2] T[1024,64]");

/* The cases of tensor_scatter. They catch one batch item's index used for all, a wrap that is missed, and a
 * cache that is not copied, or is changed outside the new rows. */
#include "conformance/suite/combinations.h"

enum { PAST_CACHE, UPDATE, WRITE_INDICES };

/* Lets the indices take every valid value. In a circular cache, they go round it several times. */
static void fit(test_case *test) {
    shape cache = test->inputs[PAST_CACHE].shape;
    int32_t axis = axis_of(test, cache.rank, -2);
    int64_t *rows = &test->inputs[UPDATE].shape.lengths[axis], capacity = cache.lengths[axis];
    if (*rows > capacity)
        *rows = capacity;

    input_spec *indices = &test->inputs[WRITE_INDICES];
    if (indices->filling == LITERAL)
        return;
    indices->confinement = IN_RANGE;
    indices->low = 0;
    indices->high = (double)(attr_is(test, "mode", "circular") ? 3 * capacity : capacity - *rows) + 0.99;
}

static test_case scatter_case(const case_suite *suite, shape cache, int32_t axis, int64_t rows,
                              tn_dtype index_dtype, bool is_circular) {
    input_spec values = special_input(suite->dtype, cache, 100);
    test_case test = {.inputs = {values, values, {.dtype = index_dtype, .shape = SHAPE(cache.lengths[0])}}};
    test.inputs[UPDATE].shape.lengths[axis < 0 ? axis + cache.rank : axis] = rows;
    set_attr(&test, "axis", tn_i64(axis));
    set_attr(&test, "mode", tn_string(is_circular ? "circular" : "linear"));
    fit(&test);
    return test;
}

static test_case random_case(case_suite *suite, shape cache, int32_t axis) {
    int64_t rows = one_in(suite, 3) ? 1 : random_integer(&suite->random, 0, cache.lengths[axis]);
    tn_dtype index_dtype = PICK(suite, tn_dtype, TN_I64, TN_I64, TN_I32, 0);
    test_case test = scatter_case(suite, cache, axis, rows, index_dtype, one_in(suite, 3));
    test.in_place = one_in(suite, 2);
    return test;
}

static void add_known_answers(case_suite *suite) {
    if (suite->dtype == TN_BOOL || tn_dtype_is_complex(suite->dtype))
        return;
    test_case known = {.inputs = {literal_input(suite->dtype, SHAPE(2, 3, 1), LITERALS(9)),
                                  literal_input(suite->dtype, SHAPE(2, 2, 1), LITERALS(1, 2, 3, 4)),
                                  literal_vector(TN_I64, LITERALS(1, 0))}};
    add_known(suite, known, LITERALS(9, 1, 2, 3, 4, 9), 0);
    set_attr(&known, "mode", tn_string("circular"));
    known.inputs[WRITE_INDICES].literals = LITERALS(2, 4);
    add_known(suite, known, LITERALS(2, 9, 1, 9, 3, 4), 0);
}

static void generate(case_suite *suite) {
    add_known_answers(suite);
    add_layouts(suite, scatter_case(suite, SHAPE(2, 3, 9, 19), -2, 1, TN_I64, false));
    add_layouts(suite, scatter_case(suite, SHAPE(3, 11, 5), 1, 4, TN_I64, true));
    add_far(suite, scatter_case(suite, SHAPE(2, 7, 5), 1, 3, TN_I32, false));
    add_stateful(suite, scatter_case(suite, SHAPE(3, 2, 40, 16), 2, 5, TN_I64, false));

    for (int64_t length = 1; length <= longest_tail(suite); length += by_tier(suite, 1 + length / 16, 1))
        add_case(suite, LABEL("lengths"), random_case(suite, SHAPE(2, 5, length), 1));
    add_case(suite, LABEL("empty"), scatter_case(suite, SHAPE(2, 5, 3), 1, 0, TN_I64, false));
    add_case(suite, LABEL("empty"), scatter_case(suite, SHAPE(2, 0, 3), 1, 0, TN_I64, true));
    add_case(suite, LABEL("rank-16"), random_case(suite, deep_shape(TN_MAX_RANK), 8));

    for (int i = 0; i < by_tier(suite, 20, 300); i++) {
        shape cache = random_shape(suite, 2, 5, 30);
        test_case test =
            random_case(suite, cache, (int32_t)random_integer(&suite->random, 1, cache.rank - 1));
        add_case(suite, LABEL("random"), with_random_layouts(suite, test));
    }
}

/* The capacity and the new rows. */
static const int64_t sequences[][2] = {{16, 1}, {300, 1}, {300, 7}, {64, 64}, {130, 100}};
static const int64_t widths[] = {64, 8, 80};
static const operand_layout layouts[] = {DENSE, HEADS_INSIDE, FUSED_HEADS};

enum {
    HAS_BATCH,
    HAS_HEADS,
    SEQUENCE,
    WIDTH,
    CACHE_LAYOUT,
    UPDATE_LAYOUT,
    IS_IN_PLACE,
    IS_CIRCULAR,
    HAS_I32
};

static test_case make_combination(case_suite *suite, const int *level) {
    const int64_t *sequence = sequences[level[SEQUENCE]];
    shape cache =
        SHAPE(1 + 2 * level[HAS_BATCH], 1 + 3 * level[HAS_HEADS], sequence[0], widths[level[WIDTH]]);
    test_case test =
        scatter_case(suite, cache, -2, sequence[1], level[HAS_I32] ? TN_I32 : TN_I64, level[IS_CIRCULAR]);
    test.inputs[PAST_CACHE].filling = test.inputs[UPDATE].filling = ANY_BITS;
    test.inputs[PAST_CACHE].layout = layouts[level[CACHE_LAYOUT]];
    test.inputs[UPDATE].layout = layouts[level[UPDATE_LAYOUT]];
    test.in_place = level[IS_IN_PLACE];
    return test;
}

static void combine(case_suite *suite) {
    add_combinations(suite, &(combination_space){.levels = {[HAS_BATCH] = 2,
                                                            [HAS_HEADS] = 2,
                                                            [SEQUENCE] = COUNT_OF(sequences),
                                                            [WIDTH] = COUNT_OF(widths),
                                                            [CACHE_LAYOUT] = 2,
                                                            [UPDATE_LAYOUT] = COUNT_OF(layouts),
                                                            [IS_IN_PLACE] = 2,
                                                            [IS_CIRCULAR] = 2,
                                                            [HAS_I32] = 2},
                                                 .make = make_combination,
                                                 .max_work = 0x1p17});
}

/* In place, the cache is not read, and only the update's rows are written. */
static int64_t untouched_bytes(const test_case *test, const call_outline *outline) {
    if (!test->in_place)
        return 0;
    int64_t elements = 2 * shape_count(outline->outputs[0]) - shape_count(test->inputs[1].shape);
    return elements * tn_dtype_size(outline->dtypes[0]);
}

OP_CHECK(tensor_scatter, .generate = generate, .combine = combine, .fit = fit,
         .untouched_bytes = untouched_bytes,
         .benchmarks = BENCHMARKS({"f32", "T[1,8,4096,128] T[1,8,512,128] i64[1]"}),
         .tuning_call = "T[1,4,1024,64] T[1,4,256,64] i64[1]");

/* The cases of rotary_embedding. They catch the wrong pairing or sign, a position from another batch item,
 * a rest of the head that is not copied, and a pair that is overwritten in place before it is read. */
#include "conformance/suite/combinations.h"
#include "conformance/suite/measures.h"

enum { X, COS_CACHE, SIN_CACHE, POSITION_IDS };
enum { BATCH, HEADS, SEQUENCE, WIDTH };

/* Where the angles come from. */
typedef enum angles { OWN_POSITIONS, SHARED_POSITIONS, OWN_ANGLES, SHARED_ANGLES, ANGLE_KINDS } angles;

/* A case's kind is how many quarters of a head are rotated. */
static void fit(test_case *test) {
    for (int input = COS_CACHE; input <= SIN_CACHE && test->kind; input++)
        test->inputs[input].shape = with_last_length(test->inputs[input].shape,
                                                     test->inputs[X].shape.lengths[WIDTH] * test->kind / 8);

    input_spec *positions = &test->inputs[POSITION_IDS];
    if (positions->filling == LITERAL)
        return;
    positions->confinement = IN_RANGE;
    positions->low = 0;
    positions->high = (double)test->inputs[COS_CACHE].shape.lengths[0] - 0.01;
}

static test_case rotary_case(case_suite *suite, shape x, angles kind, int32_t quarters, bool is_interleaved) {
    enum { POSITIONS = 131 };
    bool has_positions = kind == OWN_POSITIONS || kind == SHARED_POSITIONS;
    int64_t items = kind == OWN_POSITIONS || kind == OWN_ANGLES ? x.lengths[BATCH] : 1;
    input_spec cache = uniform_input(
        suite->dtype, has_positions ? SHAPE(POSITIONS, 1) : SHAPE(items, x.lengths[SEQUENCE], 1), -1, 1);

    test_case test = {.inputs = {uniform_input(suite->dtype, x, -4, 4), cache, cache}, .kind = quarters};
    if (has_positions)
        test.inputs[POSITION_IDS] = (input_spec){.dtype = one_in(suite, 3) ? TN_I32 : TN_I64,
                                                 .shape = SHAPE(items, x.lengths[SEQUENCE])};
    set_attr(&test, "interleaved", tn_bool(is_interleaved));
    fit(&test);
    return test;
}

static test_case random_case(case_suite *suite, shape x) {
    angles kind = (angles)random_integer(&suite->random, 0, ANGLE_KINDS - 1);
    int32_t quarters = PICK(suite, int32_t, 4, 4, 4, 3, 2, 1);
    test_case test = rotary_case(suite, x, kind, quarters, one_in(suite, 2));
    test.in_place = one_in(suite, 3);
    if (one_in(suite, 4))
        test.inputs[X].filling = SPECIAL;
    return test;
}

static void add_known_answers(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    test_case known = {.inputs = {literal_input(dtype, SHAPE(2, 1, 1, 2), LITERALS(1, 2)),
                                  literal_input(dtype, SHAPE(3, 1), LITERALS(1, 0, -1)),
                                  literal_input(dtype, SHAPE(3, 1), LITERALS(0, 1, 0)),
                                  literal_input(TN_I64, SHAPE(2, 1), LITERALS(1, 2))}};
    add_known(suite, known, LITERALS(-2, 1, -1, -2), 0);

    /* A quarter turn of two pairs, and a fifth value that stays. */
    test_case pairs = {.inputs = {literal_input(dtype, SHAPE(1, 1, 1, 5), LITERALS(1, 2, 3, 4, 5)),
                                  literal_input(dtype, SHAPE(1, 1, 2), LITERALS(0)),
                                  literal_input(dtype, SHAPE(1, 1, 2), LITERALS(1))}};
    add_known(suite, pairs, LITERALS(-3, -4, 1, 2, 5), 0);
    set_attr(&pairs, "interleaved", tn_bool(true));
    add_known(suite, pairs, LITERALS(-2, 1, -4, 3, 5), 0);
}

static void generate(case_suite *suite) {
    add_known_answers(suite);

    /* A head of 2 has one pair, so the pairs are no axis of their own. */
    for (int i = 0; i < 4; i++)
        add_base_case(suite,
                      rotary_case(suite, SHAPE(1, 3, 5, 2), i / 2 ? OWN_ANGLES : OWN_POSITIONS, 4, i % 2));

    for (int64_t length = 1; length <= by_tier(suite, 140, 520); length++)
        add_case(suite, LABEL("lengths"), random_case(suite, SHAPE(1, 1 + length % 19, 2, length)));
    add_case(suite, LABEL("empty"), random_case(suite, SHAPE(2, 3, 0, 8)));

    for (int i = 0; i < 2; i++) {
        test_case test = rotary_case(suite, SHAPE(2, 3, 5, 44), i ? OWN_ANGLES : OWN_POSITIONS, 3, i);
        add_layout_cases(suite, test);
        add_stateful(suite, test);
    }
    add_far(suite, rotary_case(suite, SHAPE(2, 3, 5, 12), OWN_ANGLES, 4, false));

    for (int i = 0; i < by_tier(suite, 20, 300); i++)
        add_case(suite, LABEL("random"),
                 with_random_layouts(suite, random_case(suite, random_shape(suite, 4, 4, 70))));
}

static const int64_t head_counts[] = {1, 3, 12, 40};
static const int64_t sequences[] = {1, 1, 5, 64, 300};
static const int64_t widths[] = {64, 32, 80, 128, 256};
static const int32_t rotated_quarters[] = {4, 4, 2, 1};
static const operand_layout layouts[] = {DENSE, HEADS_INSIDE, FUSED_HEADS, PADDED_MATRICES};

enum {
    ITEMS,
    HEAD_COUNT,
    TOKENS,
    HEAD_WIDTH,
    QUARTERS,
    ANGLES,
    IS_INTERLEAVED,
    LAYOUT,
    OUTPUT,
    IS_CONSTANT,
    IS_POISONED
};
enum { IN_PLACE = COUNT_OF(layouts) }; /* A further level of OUTPUT. */

static test_case make_combination(case_suite *suite, const int *level) {
    shape x = SHAPE(1 + 2 * level[ITEMS], head_counts[level[HEAD_COUNT]], sequences[level[TOKENS]],
                    widths[level[HEAD_WIDTH]]);
    test_case test = rotary_case(suite, x, (angles)level[ANGLES], rotated_quarters[level[QUARTERS]],
                                 level[IS_INTERLEAVED]);
    test.inputs[X].layout = layouts[level[LAYOUT]];
    test.inputs[COS_CACHE].is_constant = test.inputs[SIN_CACHE].is_constant = level[IS_CONSTANT];
    if (level[OUTPUT] == IN_PLACE)
        test.in_place = 1;
    else
        test.output_layouts[0] = layouts[level[OUTPUT]];
    if (level[IS_POISONED])
        poison(&test.inputs[X], last_axes(x, 1));
    return test;
}

static void combine(case_suite *suite) {
    add_combinations(suite, &(combination_space){.levels = {[ITEMS] = 2,
                                                            [HEAD_COUNT] = COUNT_OF(head_counts),
                                                            [TOKENS] = COUNT_OF(sequences),
                                                            [HEAD_WIDTH] = COUNT_OF(widths),
                                                            [QUARTERS] = COUNT_OF(rotated_quarters),
                                                            [ANGLES] = ANGLE_KINDS,
                                                            [IS_INTERLEAVED] = 2,
                                                            [LAYOUT] = COUNT_OF(layouts),
                                                            [OUTPUT] = IN_PLACE + 1,
                                                            [IS_CONSTANT] = 2,
                                                            [IS_POISONED] = 2},
                                                 .make = make_combination,
                                                 .max_work = 0x1p18});
}

/* The magnitude of each result's term with the cosine, or with the sine. NULL if the reference fails. */
static tn_tensor *terms_with(const case_result *result, int cache) {
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {[POSITION_IDS] = result->inputs[POSITION_IDS]};
    for (int k = X; k <= SIN_CACHE; k++) {
        inputs[k] = widened_like(k == X || k == cache ? result->inputs[k] : NULL, result->inputs[k]);
        for (int64_t i = 0, count = part_count(inputs[k]); i < count; i++)
            doubles_of(inputs[k])[i] = finite_magnitude(doubles_of(inputs[k])[i]);
    }

    tn_tensor *terms = call_like_case(result, &result->reference, result->schema, inputs);
    for (int k = X; k <= SIN_CACHE; k++)
        release(inputs[k]);
    return terms;
}

/* A kernel may round each of the two products to the dtype, as the separate operators would. */
static double product_error(const case_result *result, double term) {
    double rounding = operand_unit(&result->declared);
    return after_rounding(result, rounding * (2 + rounding) * fabs(term), term, result->expected[0]->dtype);
}

static bool compare(const case_result *result) {
    const tn_tensor *y = result->expected[0], *cache = result->inputs[COS_CACHE];
    if (is_identical(result, 0))
        return true;

    tn_tensor *bounds = terms_with(result, COS_CACHE), *sine_terms = terms_with(result, SIN_CACHE);
    for (int64_t i = 0, count = bounds && sine_terms ? part_count(y) : 0; i < count; i++) {
        double *bound = &doubles_of(bounds)[i];
        if (i % y->shape[WIDTH] >= 2 * cache->shape[cache->rank - 1])
            *bound = 0;
        else
            *bound = after_rounding(
                result, product_error(result, *bound) + product_error(result, doubles_of(sine_terms)[i]),
                *bound + fabs(doubles_of(sine_terms)[i]), y->dtype);
    }

    bool passed = bounds && sine_terms && compare_within(result, 0, doubles_of(bounds));
    release(bounds);
    release(sine_terms);
    return passed;
}

static double work(const test_case *test, const call_outline *outline) {
    (void)test;
    return outline->input_elements + 6 * outline->output_elements;
}

/* Each position reads one row of each table. */
static int64_t untouched_bytes(const test_case *test, const call_outline *outline) {
    (void)outline;
    const input_spec *table = &test->inputs[1], *positions = &test->inputs[3];
    int64_t unread_rows = table->shape.lengths[0] - shape_count(positions->shape);
    if (!positions->dtype || unread_rows < 0)
        return 0;
    return 2 * unread_rows * table->shape.lengths[1] * tn_dtype_size(table->dtype);
}

OP_CHECK(rotary_embedding, .generate = generate, .combine = combine, .compare = compare, .fit = fit,
         .untouched_bytes = untouched_bytes, .work = work,
         .benchmarks = BENCHMARKS({"f32", "T[1,32,512,128] T[4096,64] T[4096,64] i64[1,512]"}),
         .tuning_call = "T[1,12,256,64] T[2048,32] T[2048,32] i64[1,256]");

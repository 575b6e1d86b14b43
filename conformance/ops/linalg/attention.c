/* The cases of attention, y = softmax(scale q k^T + mask) v. They catch a causal mask that ignores the past,
 * a wrong key head for a group of queries, and an online softmax that fails while its running maximum is
 * minus infinity. */
#include "attention.h"

#include "conformance/data/assorted.h"
#include "conformance/data/patterns.h"

int64_t key_count(const test_case *test) {
    int64_t past = test->inputs[PAST_KEYS].dtype ? test->inputs[PAST_KEYS].shape.lengths[SEQUENCE_AXIS] : 0;
    return past + test->inputs[KEYS].shape.lengths[SEQUENCE_AXIS];
}

static void fit_mask(const test_case *test, shape *mask) {
    if (mask->rank > 0 && mask->lengths[mask->rank - 1] != 1)
        mask->lengths[mask->rank - 1] = key_count(test);
    if (mask->rank > 2 && mask->lengths[mask->rank - 3] != 1)
        mask->lengths[mask->rank - 3] = test->inputs[QUERIES].shape.lengths[HEAD_AXIS];
}

/* A case's kind is the number of query heads for each key head. */
static void fit(test_case *test) {
    input_spec *key_lengths = &test->inputs[KEY_LENGTHS];
    if (key_lengths->filling == UNIFORM) {
        key_lengths->confinement = IN_RANGE;
        key_lengths->low = (double)key_count(test) / 2;
        key_lengths->high = (double)key_count(test) + 0.99;
    }

    if (test->kind == 0)
        return;
    test->inputs[QUERIES].shape.lengths[HEAD_AXIS] = test->kind * test->inputs[KEYS].shape.lengths[HEAD_AXIS];
    fit_mask(test, &test->inputs[MASK].shape);
    fit_mask(test, &test->inputs[KEEP].shape);
}

test_case attention_case(case_suite *suite, lengths size) {
    tn_dtype dtype = suite->dtype;
    test_case test = {
        .inputs = {uniform_input(dtype, SHAPE(size.batch, size.heads, size.queries, size.width), -2, 2),
                   uniform_input(dtype, SHAPE(size.batch, size.key_heads, size.keys, size.width), -2, 2),
                   uniform_input(dtype, SHAPE(size.batch, size.key_heads, size.keys, size.value_width), -2,
                                 2)},
        .kind = (int32_t)(size.heads / size.key_heads)};
    for (int k = 0; k < 2 && size.past != NO_PAST; k++) {
        test.inputs[PAST_KEYS + k] = test.inputs[KEYS + k];
        test.inputs[PAST_KEYS + k].shape.lengths[SEQUENCE_AXIS] = size.past;
    }
    return test;
}

void set_mask(test_case *test, masking kind, shape dims) {
    tn_dtype dtype = test->inputs[QUERIES].dtype;
    input_spec *mask = &test->inputs[MASK];
    if (kind == BOOLEAN)
        *mask = uniform_input(TN_BOOL, dims, 0, 1.5);
    else if (kind == ADDITIVE)
        *mask = uniform_input(dtype, dims, -3, 3);
    else if (kind == HIDING)
        *mask = literal_input(dtype, dims,
                              LITERALS(-INFINITY, -INFINITY, 0, -1e4, 0, -INFINITY,
                                       dtype == TN_F16 ? -6e4 : -3e38, 0, 1, -INFINITY, -INFINITY));
}

test_case with_random_options(case_suite *suite, lengths size) {
    test_case test = attention_case(suite, size);

    int64_t keys = key_count(&test);
    shape mask_shape = PICK(suite, shape, SHAPE(size.queries, keys), SHAPE(size.batch, 1, 1, keys),
                            SHAPE(size.batch, size.heads, size.queries, keys),
                            SHAPE(size.heads, size.queries, keys), SHAPE(size.queries, 1));
    set_mask(&test, PICK(suite, masking, UNMASKED, UNMASKED, BOOLEAN, ADDITIVE, HIDING), mask_shape);

    set_attr(&test, "is_causal", tn_bool(one_in(suite, 3)));
    if (one_in(suite, 3))
        set_attr(&test, "scale", tn_f64(random_between(&suite->random, -0.3, 1.5)));
    if (one_in(suite, size.past == NO_PAST ? 8 : 2))
        test.extra_outputs = 2;

    if (one_in(suite, 3))
        test.inputs[QUERIES].layout = test.inputs[KEYS].layout = test.inputs[VALUES].layout =
            test.output_layouts[0] = HEADS_INSIDE;
    return test;
}

/* All scores are 0, so each result is the mean of the values that its query can see. */
static void add_known_answers(case_suite *suite) {
    test_case known = attention_case(suite, (lengths){1, 1, 1, 2, 3, 1, 1, NO_PAST});
    known.inputs[QUERIES] = literal_input(suite->dtype, known.inputs[QUERIES].shape, LITERALS(0));
    known.inputs[KEYS] = literal_input(suite->dtype, known.inputs[KEYS].shape, LITERALS(0));
    known.inputs[VALUES] = literal_input(suite->dtype, known.inputs[VALUES].shape, LITERALS(1, 2, 6));
    double relative = 4 * epsilon_of(suite->dtype);

    /* A query that sees no key gives 0. */
    test_case masked = known;
    masked.inputs[MASK] = literal_input(TN_BOOL, SHAPE(2, 3), LITERALS(0, 0, 0, 1, 0, 1));
    add_known(suite, masked, LITERALS(0, 3.5), relative);
    masked.inputs[MASK] =
        literal_input(suite->dtype, SHAPE(2, 3), LITERALS(-INFINITY, -INFINITY, -INFINITY, 0, -INFINITY, 0));
    add_known(suite, masked, LITERALS(0, 3.5), relative);

    /* The causal mask counts the past keys too. */
    set_attr(&known, "is_causal", tn_bool(true));
    add_known(suite, known, LITERALS(1, 1.5), relative);
    known.inputs[PAST_KEYS] = literal_input(suite->dtype, SHAPE(1, 1, 1, 1), LITERALS(0));
    known.inputs[PAST_VALUES] = literal_input(suite->dtype, SHAPE(1, 1, 1, 1), LITERALS(9));
    add_known(suite, known, LITERALS(5, 4), relative);
}

/* Calls like an encoder's, a decoder's on its prompt, and a decoder's on one token with its cache. */
static void add_base_cases(case_suite *suite) {
    for (masking kind = UNMASKED; kind <= ADDITIVE; kind++) {
        test_case test = attention_case(suite, (lengths){1, 2, 2, 5, 7, 4, 4, NO_PAST});
        set_mask(&test, kind, SHAPE(5, 7));
        add_base_case(suite, test);
        set_attr(&test, "is_causal", tn_bool(true));
        test.inputs[QUERIES].layout = test.inputs[KEYS].layout = test.inputs[VALUES].layout = HEADS_INSIDE;
        add_base_case(suite, test);
    }

    test_case cached = attention_case(suite, (lengths){3, 4, 2, 1, 1, 5, 5, 7});
    set_attr(&cached, "is_causal", tn_bool(true));
    add_base_case(suite, cached);
    cached.extra_outputs = 2;
    add_base_case(suite, cached);
}

/* The mask leaves each query one key, at the places where kernels cut the keys into blocks. Until a kernel
 * reaches that key, its running maximum is minus infinity or very low. */
static void add_needles(case_suite *suite) {
    const lengths calls[] = {{1, 1, 1, NEEDLE_PLACES, 4200, 4, 4, NO_PAST},
                             {1, NEEDLE_PLACES, 1, 1, 1, 4, 4, 4199}};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        test_case test = attention_case(suite, calls[i / 2]);
        shape dims = SHAPE(calls[i / 2].heads, calls[i / 2].queries, 4200);
        test.inputs[MASK] =
            i % 2 ? uniform_input(TN_BOOL, dims, 0, 0) : uniform_input(suite->dtype, dims, -300, -200);
        test.inputs[MASK].filling = NEEDLE;
        test.inputs[MASK].line_axis = 2;
        test.inputs[MASK].literals = LITERALS(1);
        test.scenario = EVERY_BUDGET;
        add_case(suite, LABEL("needles"), test);
    }
}

/* Catches a maximum over only a part of the scores. Query i reads column i of k, in which one key has a score
 * that overflows exp. Each column has that key at another of the places where kernels cut the keys. */
static void add_score_needles(case_suite *suite) {
    enum { WIDTH = NEEDLE_PLACES, QUERY = 32 };
    const lengths calls[] = {{1, 1, 1, WIDTH, 300, WIDTH, 8, NO_PAST},
                             {1, 1, 1, WIDTH, 4200, WIDTH, WIDTH, NO_PAST},
                             {1, WIDTH, 1, 1, 1100, WIDTH, WIDTH, NO_PAST},
                             {1, WIDTH, 1, 1, 1, WIDTH, WIDTH, 4199},
                             {1, 1, 1, WIDTH, WIDTH, WIDTH, WIDTH, 600}};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        test_case test = attention_case(suite, calls[i / 2]);
        input_spec *q = &test.inputs[QUERIES];
        *q = needle_input(uniform_input(suite->dtype, q->shape, 0, 0), WIDTH_AXIS, QUERY, EVERY_PLACE);

        bool is_in_past = calls[i / 2].past != NO_PAST;
        input_spec *k = &test.inputs[is_in_past ? PAST_KEYS : KEYS];
        *k = needle_input(uniform_input(suite->dtype, k->shape, -0.25, 0.25), SEQUENCE_AXIS,
                          4 * OVERFLOWS_EXP / QUERY, 0);

        set_attr(&test, "scale", tn_f64(0.25));
        set_attr(&test, "is_causal", tn_bool(is_in_past && i % 2));
        if (!is_in_past && i % 2)
            set_mask(&test, ADDITIVE, SHAPE(key_count(&test)));
        add_case(suite, LABEL("needles"), test);
    }
}

/* A NaN in each of q, k and v, and then values that make the scores or the sums large. */
static void add_hard_values(case_suite *suite) {
    for (int input = QUERIES; input <= VALUES; input++)
        for (int draw = 0; draw < 3; draw++) {
            test_case test =
                with_random_options(suite, (lengths){2, 2, 2, 9, draw ? 21 : 300, 5, 3, NO_PAST});
            test.inputs[input].spoiled = draw == 1 ? SPOIL_EARLY : SPOIL_LATE;
            add_case(suite, LABEL("special-values"), test);
            test.inputs[input] =
                uniform_input(suite->dtype, test.inputs[input].shape, draw ? -200 : 100, 200);
            add_case(suite, LABEL("ranges"), test);
        }
}

lengths random_lengths(case_suite *suite) {
    random_source *random = &suite->random;
    lengths size = {.batch = random_integer(random, 1, 2)};
    size.key_heads = random_integer(random, 1, 3);
    size.heads = size.key_heads * PICK(suite, int64_t, 1, 1, 2, 3);
    size.queries = one_in(suite, 4) ? 1 : random_integer(random, 1, 40);
    size.keys = one_in(suite, 2) ? size.queries : random_integer(random, 1, 70);
    size.width = random_integer(random, 1, 40);
    size.value_width = one_in(suite, 2) ? size.width : random_integer(random, 1, 40);
    size.past = one_in(suite, 2) ? NO_PAST : random_integer(random, 0, one_in(suite, 4) ? 300 : 30);
    return size;
}

/* The first query keeps only the middle key, and the second keeps none. */
static void add_known_fills(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    double relative = 4 * epsilon_of(dtype);
    test_case known = attention_case(suite, (lengths){1, 1, 1, 2, 3, 1, 1, NO_PAST});
    known.inputs[QUERIES] = literal_input(dtype, known.inputs[QUERIES].shape, LITERALS(1));
    known.inputs[KEYS] = literal_input(dtype, known.inputs[KEYS].shape, LITERALS(NAN, 0, INFINITY));
    known.inputs[VALUES] = literal_input(dtype, known.inputs[VALUES].shape, LITERALS(1, 2, 6));

    test_case kept = known;
    kept.inputs[KEEP] = literal_input(TN_BOOL, SHAPE(2, 3), LITERALS(0, 1, 0, 0, 0, 0));
    add_known(suite, kept, LITERALS(2, 0), relative);
    set_attr(&kept, "softmax", tn_string("plain"));
    add_known(suite, kept, LITERALS(2, NAN), relative);
    set_attr(&kept, "fill", tn_f64(-FLT_MAX));
    add_known(suite, kept, LITERALS(2, 3), relative);

    known.inputs[MASK] = literal_input(dtype, SHAPE(3), LITERALS(-INFINITY, 0, -INFINITY));
    set_attr(&known, "softmax", tn_string("plain"));
    add_known(suite, known, LITERALS(NAN, NAN), relative);
    set_attr(&known, "softmax", tn_string("guarded"));
    add_known(suite, known, LITERALS(0, 0), relative);
}

/* The input `keep`, and the attributes `fill` and `softmax`, which came with version 2 of the schema. */
static void add_version_2(case_suite *suite) {
    add_known_fills(suite);
    for (int i = 0; i < by_tier(suite, 24, 200); i++) {
        lengths size = random_lengths(suite);
        test_case test = with_random_options(suite, size);
        shape dims = PICK(suite, shape, SHAPE(size.queries, key_count(&test)),
                          SHAPE(size.batch, 1, 1, key_count(&test)), SHAPE(size.heads, size.queries, 1));
        if (i % 3 > 0)
            test.inputs[KEEP] = uniform_input(TN_BOOL, dims, 0, 1.5);

        set_attr(&test, "fill", tn_f64(PICK(suite, double, -INFINITY, -FLT_MAX, -1e4, 2)));
        set_attr(&test, "softmax", tn_string(PICK(suite, const char *, "masked", "plain", "guarded")));

        add_case(suite, LABEL("random"), i % 2 ? test : with_random_layouts(suite, test));
    }
}

/* Every remainder in the number of queries, the number of keys, and the widths. */
static void add_lengths(case_suite *suite) {
    for (int64_t length = 1; length <= by_tier(suite, 66, 260); length++) {
        add_case(suite, LABEL("lengths"),
                 with_random_options(suite, (lengths){1, 2, 1, length, 9, 3, 2, NO_PAST}));
        add_case(
            suite, LABEL("lengths"),
            with_random_options(suite, (lengths){1, 1, 1, 1 + length % 7, length, 3, 2, length % 3 - 1}));
        add_case(suite, LABEL("lengths"),
                 with_random_options(
                     suite, (lengths){1, 1, 1, length % 2 ? 1 : 14, 9, length, 67 - length % 66, NO_PAST}));
    }
}

static void add_empty_calls(case_suite *suite) {
    const lengths empty[] = {{1, 2, 2, 3, 0, 4, 4, NO_PAST},
                             {1, 2, 2, 3, 0, 4, 4, 5},
                             {1, 2, 2, 0, 3, 4, 4, 2},
                             {1, 2, 2, 3, 5, 0, 4, 1},
                             {1, 2, 2, 3, 5, 4, 0, 1}};
    for (size_t i = 0; i < 2 * COUNT_OF(empty); i++) {
        test_case test = with_random_options(suite, empty[i / 2]);
        test.extra_outputs = i % 2 ? 2 : 0;
        add_case(suite, LABEL("empty"), test);
    }
}

/* Prompts, decoding steps and cross attention, with and without the causal mask. */
static void add_real_calls(case_suite *suite) {
    const lengths real[] = {{1, 2, 2, 128, 128, 64, 64, NO_PAST},
                            {1, 1, 1, 520, 520, 8, 8, NO_PAST},
                            {1, 8, 2, 1, 1, 128, 128, 511},
                            {1, 2, 1, 70, 70, 16, 16, 250},
                            {2, 3, 3, 1, 1500, 64, 64, NO_PAST}};
    for (size_t i = 0; i < COUNT_OF(real) * (size_t)by_tier(suite, 2, 8); i++) {
        test_case test = with_random_options(suite, real[i % COUNT_OF(real)]);
        set_attr(&test, "is_causal", tn_bool(i / COUNT_OF(real) % 2 == 1));
        add_case(suite, LABEL("real-shapes"), test);
    }
}

static void generate(case_suite *suite) {
    add_known_answers(suite);
    add_base_cases(suite);
    add_needles(suite);
    add_score_needles(suite);
    add_hard_values(suite);
    add_lengths(suite);
    add_empty_calls(suite);
    add_real_calls(suite);

    test_case all = attention_case(suite, (lengths){2, 4, 2, 9, 11, 6, 10, 5});
    set_mask(&all, ADDITIVE, SHAPE(2, 1, 9, 16));
    all.extra_outputs = 2;
    add_layouts(suite, all);
    add_far(suite, all);
    add_stateful(suite, all);

    for (int i = 0; i < by_tier(suite, 30, 400); i++) {
        test_case test = with_random_options(suite, random_lengths(suite));
        add_case(suite, LABEL("random"), i % 2 ? test : with_random_layouts(suite, test));
    }

    add_version_2(suite);
    add_key_limit_cases(suite);
}

static double score_count(const test_case *test) {
    shape q = test->inputs[QUERIES].shape;
    return (double)(q.lengths[BATCH_AXIS] * q.lengths[HEAD_AXIS] * q.lengths[SEQUENCE_AXIS]) *
           (double)key_count(test);
}

/* Those of both products, with the masked scores. */
static double operations(const test_case *test, const call_outline *outline) {
    (void)outline;
    int64_t widths =
        test->inputs[QUERIES].shape.lengths[WIDTH_AXIS] + test->inputs[VALUES].shape.lengths[WIDTH_AXIS];
    return 2 * score_count(test) * (double)widths;
}

static double work(const test_case *test, const call_outline *outline) {
    return 3 * (outline->input_elements + outline->output_elements + score_count(test)) +
           operations(test, outline) / 16;
}

OP_CHECK(attention, .generate = generate, .combine = add_attention_combinations, .compare = compare_attention,
         .fit = fit, .fill = fill_cache_or_lengths, .work = work, .operations = operations,
         .needs_plain_values = true, .factor_inputs = SCORE_FACTORS | 1 << VALUES | 1 << PAST_VALUES,
         .scaled_factors = SCORE_FACTORS,
         .benchmarks = BENCHMARKS({"f32", "T[1,12,128,64] T[1,12,128,64] T[1,12,128,64] is_causal=true"},
                                  {"f32", "T[1,12,1,64] T[1,12,512,64] T[1,12,512,64]"}),
         .tuning_call = "T[1,4,128,64] T[1,4,128,64] T[1,4,128,64]");

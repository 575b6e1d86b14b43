/* The cases of attention's key lengths, windows and softcap. They catch a kernel that reads a cache past its
 * length, a causal mask or a window that is off by one, and a hidden NaN that reaches the result. */
#include "attention.h"

/* The keys that a batch item uses. Both the lengths and the cache are filled from this. */
static int64_t length_of_item(const test_case *test, int64_t item) {
    enum { CUT = 32 }; /* Kernels cut the keys at multiples of this. */
    random_source random = {test->seed + (uint64_t)item};
    int64_t capacity = test->inputs[KEYS].shape.lengths[SEQUENCE_AXIS];
    int64_t length = random_integer(&random, 0, capacity);
    const int64_t choices[] = {length,
                               length,
                               (length + capacity) / 2,
                               capacity,
                               length / CUT * CUT,
                               length / CUT * CUT + 1,
                               test->inputs[QUERIES].shape.lengths[SEQUENCE_AXIS]};
    length = choices[random_integer(&random, 0, COUNT_OF(choices) - 1)];
    return length < capacity ? length : capacity;
}

void fill_cache_or_lengths(const test_case *test, const tn_tensor *input, random_source *random) {
    if (tn_dtype_is_integer(input->dtype)) {
        for (int64_t item = 0; item < part_count(input); item++)
            set_part(input, item, (double)length_of_item(test, item));
        return;
    }

    const double trash[] = {NAN, NAN, INFINITY, -INFINITY, 6e4};
    double unused = trash[random_integer(random, 0, COUNT_OF(trash) - 1)];
    int64_t head_size = count_between(input, SEQUENCE_AXIS, input->rank);
    for (int64_t head = 0; head < count_between(input, BATCH_AXIS, SEQUENCE_AXIS); head++) {
        int64_t used = length_of_item(test, head / input->shape[HEAD_AXIS]) * input->shape[WIDTH_AXIS];
        for (int64_t i = 0; i < head_size; i++)
            set_part(input, head * head_size + i, i < used ? random_between(random, -2, 2) : unused);
    }
}

void use_part_of_cache(case_suite *suite, test_case *test) {
    test->inputs[KEY_LENGTHS] = (input_spec){.dtype = one_in(suite, 2) ? TN_I32 : TN_I64,
                                             .shape = SHAPE(test->inputs[QUERIES].shape.lengths[BATCH_AXIS]),
                                             .filling = CUSTOM};
    test->inputs[KEYS].filling = test->inputs[VALUES].filling = CUSTOM;
}

/* All scores are 0, so each result is the mean of the values that its query can see. */
static test_case means_of(case_suite *suite, lengths size, literals values) {
    test_case test = attention_case(suite, size);
    test.inputs[QUERIES] = literal_input(suite->dtype, test.inputs[QUERIES].shape, LITERALS(0));
    test.inputs[KEYS] = literal_input(suite->dtype, test.inputs[KEYS].shape, LITERALS(0));
    test.inputs[VALUES] = literal_input(suite->dtype, test.inputs[VALUES].shape, values);
    return test;
}

static void add_known_answers(case_suite *suite) {
    tn_dtype dtype = suite->dtype;
    double relative = 4 * epsilon_of(dtype);

    test_case window = means_of(suite, (lengths){1, 2, 1, 4, 4, 1, 1, NO_PAST}, LITERALS(1, 2, 4, 8));
    set_attr(&window, "left_window_size", tn_i64(1));
    set_attr(&window, "right_window_size", tn_i64(1));
    add_known(suite, window, LITERALS(1.5, 7 / 3.0, 14 / 3.0, 6), relative);
    set_attr(&window, "is_causal", tn_bool(true));
    add_known(suite, window, LITERALS(1, 1.5, 3, 6, 1, 1.5, 3, 6), relative);

    /* The queries are the last of the keys in use. */
    test_case cache =
        means_of(suite, (lengths){1, 1, 1, 2, 8, 1, 1, NO_PAST}, LITERALS(1, 2, 6, NAN, NAN, NAN, NAN, NAN));
    cache.inputs[KEYS].literals = cache.inputs[VALUES].literals;
    cache.inputs[KEY_LENGTHS] = literal_vector(TN_I64, LITERALS(3));
    add_known(suite, cache, LITERALS(3, 3), relative);
    set_attr(&cache, "is_causal", tn_bool(true));
    add_known(suite, cache, LITERALS(1.5, 3), relative);

    /* The scores 0 and 100 become 0 and 1, and the mask is added after that. */
    test_case capped = means_of(suite, (lengths){1, 1, 1, 1, 2, 1, 1, NO_PAST}, LITERALS(2, 4));
    capped.inputs[QUERIES].literals = LITERALS(1);
    capped.inputs[KEYS].literals = LITERALS(0, 100);
    capped.inputs[MASK] = literal_vector(dtype, LITERALS(1, 0));
    set_attr(&capped, "softcap", tn_f64(1));
    add_known(suite, capped, LITERALS(3), 2 * relative);
}

static void set_random_limits(case_suite *suite, test_case *test) {
    if (!test->inputs[PAST_KEYS].dtype && !one_in(suite, 3))
        use_part_of_cache(suite, test);
    if (one_in(suite, 2))
        set_attr(test, "left_window_size", tn_i64(random_integer(&suite->random, 0, key_count(test))));
    if (one_in(suite, 4))
        set_attr(test, "right_window_size", tn_i64(random_integer(&suite->random, 0, 9)));
    if (one_in(suite, 4))
        set_attr(test, "softcap", tn_f64(PICK(suite, double, 0.5, 3, 50)));
}

/* A NaN in the first or the last key or value, which only some queries see. The wide window asks for version
 * 3, and hides nothing itself. */
static void add_hidden_nans(case_suite *suite) {
    for (int i = 0; i < 32; i++) {
        int64_t keys = i / 16 ? 300 : 21;
        test_case test = with_random_options(suite, (lengths){1, 2, 1, i % 3 ? 19 : 1, keys, 5, 3, NO_PAST});
        test.inputs[i % 2 ? KEYS : VALUES].spoiled = i / 2 % 2 ? SPOIL_EARLY : SPOIL_LATE;
        set_attr(&test, "left_window_size", tn_i64(i / 4 % 2 ? 4 : keys));
        add_case(suite, LABEL("special-values"), test);
    }
}

void add_key_limit_cases(case_suite *suite) {
    add_known_answers(suite);
    add_hidden_nans(suite);

    /* A decoding step and a prompt, on a cache with room to spare. */
    for (int64_t queries = 1; queries <= 5; queries += 4) {
        test_case test = attention_case(suite, (lengths){3, 4, 2, queries, 7, 6, 6, NO_PAST});
        use_part_of_cache(suite, &test);
        set_attr(&test, "is_causal", tn_bool(true));
        add_stateful(suite, test);
        if (suite->kernel_version >= 3)
            add_base_case(suite, test);
    }

    for (int i = 0; i < by_tier(suite, 60, 500); i++) {
        lengths size = random_lengths(suite);
        if (i % 4 == 0)
            size.keys = random_integer(&suite->random, 250, 800);
        test_case test = with_random_options(suite, size);
        set_random_limits(suite, &test);
        add_case(suite, LABEL("random"), i % 3 ? test : with_random_layouts(suite, test));
    }
}

/* The combinations of attention: prompts, decoding steps and cross attention, with each way to group, cache,
 * mask and lay out the heads. */
#include "attention.h"
#include "conformance/suite/combinations.h"

/* The batch, the heads and the key heads. */
static const int64_t head_counts[][3] = {{1, 1, 1}, {1, 2, 2}, {2, 2, 2}, {1, 2, 1},
                                         {2, 4, 2}, {1, 3, 3}, {1, 12, 4}};

/* The queries and the new keys. */
static const int64_t sequences[][2] = {{1, 1},
                                       {1, 1},
                                       {4, 4},
                                       {16, 16},
                                       {1, 77},
                                       {1, 600},
                                       {16, 160},
                                       {49, 49},
                                       {64, 64},
                                       {130, 77},
                                       {128, 128},
                                       {272, 272},
                                       /* The large ones. */
                                       {197, 197},
                                       {520, 520},
                                       {1, 4200},
                                       {5, 1500},
                                       {1100, 77}};
enum { LARGE_SEQUENCES = 5 };

static const int64_t pasts[] = {NO_PAST, NO_PAST, NO_PAST, 21, 128, 530};

/* Of the keys and of the values. */
static const int64_t widths[][2] = {{16, 16}, {32, 32}, {64, 64}, {40, 40}, {96, 64}, {128, 128}};

static const masking maskings[] = {UNMASKED, UNMASKED, BOOLEAN, ADDITIVE, HIDING};
static const broadcast_pattern mask_patterns[] = {LAST_TWO_AXES, FIRST_AND_LAST,  ALL_BUT_SECOND,
                                                  ALL_BUT_FIRST, SECOND_AND_LAST, WHOLE_SHAPE};

/* Of q, k, v, the past, the mask and y. */
static const operand_layout layouts[][6] = {
    {DENSE, DENSE, DENSE, DENSE, DENSE, DENSE},
    {DENSE, DENSE, DENSE, DENSE, DENSE, DENSE},
    {HEADS_INSIDE, HEADS_INSIDE, HEADS_INSIDE, DENSE, DENSE, HEADS_INSIDE},
    {FUSED_HEADS, FUSED_HEADS, FUSED_HEADS, HEADS_INSIDE, DENSE, DENSE},
    {DENSE, PADDED_MATRICES, PADDED_MATRICES, PADDED_MATRICES, PADDED_ROWS, HEADS_INSIDE},
    {HEADS_INSIDE, SWAPPED, DENSE, DENSE, PADDED_ROWS, DENSE},
    {DENSE, PADDED_COLUMNS, PADDED_COLUMNS, PADDED_COLUMNS, SWAPPED, DENSE}};

enum {
    PLAIN_VALUES,
    LARGE_SCORES,
    PEAKED_SCORES,
    POISONED_QUERY,
    POISONED_KEY_HEAD,
    POISONED_VALUE_HEAD,
    POISONED_ITEM,
    KEYS_ARE_QUERIES,
    VALUE_KINDS
};

/* The scale, the present, and what version 2 adds. */
enum { DEFAULT_OPTIONS, GIVEN_SCALE, WITH_PRESENT, UNIT_SCALE_AND_PRESENT, WITH_KEEP, OPTION_KINDS };

/* What version 3 adds. With key lengths, the past is part of k and v. */
enum { NO_LIMITS, WITH_LENGTHS, WITH_WINDOW, WITH_LENGTHS_AND_WINDOW, WITH_SOFTCAP, LIMIT_KINDS };

enum { HEADS, SEQUENCE, PAST, WIDTH, MASKING, MASK_PATTERN, IS_CAUSAL, LAYOUT, VALUE_KIND, OPTIONS, LIMITS };

static void give_limits(case_suite *suite, test_case *test, int kind) {
    if (kind == WITH_LENGTHS || kind == WITH_LENGTHS_AND_WINDOW) {
        int64_t keys = key_count(test);
        test->inputs[KEYS].shape.lengths[SEQUENCE_AXIS] = test->inputs[VALUES].shape.lengths[SEQUENCE_AXIS] =
            keys;
        test->inputs[PAST_KEYS] = test->inputs[PAST_VALUES] = (input_spec){0};
        use_part_of_cache(suite, test);
    }
    if (kind == WITH_WINDOW || kind == WITH_LENGTHS_AND_WINDOW)
        set_attr(test, "left_window_size", tn_i64(PICK(suite, int64_t, 3, 31, 64, 255, 300)));
    if (kind == WITH_WINDOW && one_in(suite, 2))
        set_attr(test, "right_window_size", tn_i64(PICK(suite, int64_t, 0, 5, 64)));
    if (kind == WITH_SOFTCAP)
        set_attr(test, "softcap", tn_f64(PICK(suite, double, 2, 50)));
}

static void give_values(test_case *test, int kind) {
    input_spec *q = &test->inputs[QUERIES], *k = &test->inputs[KEYS], *v = &test->inputs[VALUES];
    if (kind == LARGE_SCORES) {
        /* Before the scale, such a score overflows f16. */
        q->low = k->low = 30;
        q->high = k->high = 40;
    } else if (kind == PEAKED_SCORES) {
        q->low *= 30;
        q->high *= 30;
    } else if (kind == POISONED_QUERY) {
        poison(q, last_axes(q->shape, 1));
    } else if (kind == POISONED_KEY_HEAD) {
        poison(k, last_axes(k->shape, 2));
    } else if (kind == POISONED_VALUE_HEAD) {
        poison(v, last_axes(v->shape, 2));
    } else if (kind == POISONED_ITEM) {
        poison(q, last_axes(q->shape, q->shape.lengths[BATCH_AXIS] > 1 ? 3 : 2));
    }
}

static void give_options(case_suite *suite, test_case *test, shape scores, int kind) {
    if (kind == GIVEN_SCALE || kind == UNIT_SCALE_AND_PRESENT)
        set_attr(test, "scale", tn_f64(kind == GIVEN_SCALE ? 0.3 : 1));
    if (kind == WITH_PRESENT || kind == UNIT_SCALE_AND_PRESENT)
        test->extra_outputs = 2;
    if (kind != WITH_KEEP || suite->kernel_version < 2)
        return;

    test->inputs[KEEP] = uniform_input(
        TN_BOOL, broadcast_of(scores, PICK(suite, broadcast_pattern, LAST_TWO_AXES, FIRST_AND_LAST)), 0, 1.5);
    set_attr(test, "fill", tn_f64(PICK(suite, double, -INFINITY, -1e4)));
    set_attr(test, "softmax", tn_string(PICK(suite, const char *, "masked", "plain", "guarded")));
}

static test_case make(case_suite *suite, const int *level) {
    const int64_t *heads = head_counts[level[HEADS]], *sequence = sequences[level[SEQUENCE]];
    const int64_t *width = widths[level[WIDTH]];
    test_case test = attention_case(suite, (lengths){heads[0], heads[1], heads[2], sequence[0], sequence[1],
                                                     width[0], width[1], pasts[level[PAST]]});

    shape scores = SHAPE(heads[0], heads[1], sequence[0], key_count(&test));
    set_mask(&test, maskings[level[MASKING]], broadcast_of(scores, mask_patterns[level[MASK_PATTERN]]));
    set_attr(&test, "is_causal", tn_bool(level[IS_CAUSAL]));
    give_options(suite, &test, scores, level[OPTIONS]);
    if (suite->kernel_version >= 3)
        give_limits(suite, &test, level[LIMITS]);
    give_values(&test, level[VALUE_KIND]);

    const operand_layout *chosen = layouts[level[LAYOUT]];
    for (int input = QUERIES; input <= VALUES; input++)
        test.inputs[input].layout = chosen[input];
    test.inputs[PAST_KEYS].layout = test.inputs[PAST_VALUES].layout = chosen[3];
    test.inputs[MASK].layout = chosen[4];
    test.output_layouts[0] = chosen[5];
    if (level[VALUE_KIND] == KEYS_ARE_QUERIES &&
        shapes_equal(test.inputs[QUERIES].shape, test.inputs[KEYS].shape))
        view_first_input(&test, KEYS, false);
    return test;
}

void add_attention_combinations(case_suite *suite) {
    add_combinations(suite,
                     &(combination_space){.levels = {[HEADS] = COUNT_OF(head_counts),
                                                     [SEQUENCE] = COUNT_OF(sequences) - LARGE_SEQUENCES,
                                                     [PAST] = COUNT_OF(pasts),
                                                     [WIDTH] = COUNT_OF(widths),
                                                     [MASKING] = COUNT_OF(maskings),
                                                     [MASK_PATTERN] = COUNT_OF(mask_patterns),
                                                     [IS_CAUSAL] = 2,
                                                     [LAYOUT] = COUNT_OF(layouts),
                                                     [VALUE_KIND] = VALUE_KINDS,
                                                     [OPTIONS] = OPTION_KINDS,
                                                     [LIMITS] = suite->kernel_version >= 3 ? LIMIT_KINDS : 0},
                                          .make = make,
                                          .cases = 1200,
                                          .max_work = 0x1p19,
                                          .large = {SEQUENCE, LARGE_SEQUENCES, .cases = 12}});
}

/* Each axis large in turn while the others stay tiny, and then several of a middling size at once. */
#include "derive.h"
#include "terms.h"

/* Sizes from real models, and common tiles with their neighbours. Every dtype gets the first few. */
static const int64_t lengths[] = {128,  255,  768,   1024,  1025,  4096,  4099,  64,    80,   96,   127,
                                  129,  192,  224,   256,   257,   384,   400,   511,   512,  513,  640,
                                  1000, 1023, 1280,  1500,  1536,  2047,  2048,  2049,  3000, 3072, 4095,
                                  4097, 8192, 11008, 16384, 30522, 32768, 50257, 65535, 65536};
enum { LENGTHS_FOR_ALL = 7, PLAIN_FROM = 4000 };

/* Many forms have axes that are alike, so the costlier lengths go only to the first of each kind. An axis's
 * role is the set of operands that have it. */
typedef struct axis_of_form {
    const form *form;
    int axis;
    bool is_main;      /* It is the first axis of all, or one of a new role in a reduction. */
    bool is_new_role;  /* Among the vectors, or among the forms of several axes. */
    bool is_new_place; /* Its role is new at its distance from the last axis. */
} axis_of_form;

static bool is_matrix_axis(const axis_of_form *chosen) {
    return chosen->is_new_place && chosen->form->models[0]->axes.count == 2;
}

static void give_values(derivation *plan, test_case *test, int64_t length) {
    if (test->work >= PLAIN_FROM || plan->check->summed_inputs)
        give_plain_values(test);
    if (plan->check->summed_inputs && test->work >= PLAIN_FROM)
        give_exact_terms(plan->check, test, length, max_terms(plan, test, length), 0);
}

/* A kernel merges the axes of dense operands, so some cases have gaps between their rows. */
static void leave_gaps(const derivation *plan, test_case *test) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(plan, test, i))
            test->inputs[i].layout = SLICED;
    test->output_layouts[0] = SLICED;
}

static bool stretch(derivation *plan, const axis_of_form *chosen, int64_t length, int64_t others,
                    double max_work, test_case *test) {
    if (!stretch_form(plan, chosen->form, chosen->axis, length, others, max_work, test))
        return false;
    give_values(plan, test, length);
    return true;
}

static int64_t odd_length_past(derivation *plan, int64_t length) {
    return length + 2 * random_whole(&plan->suite->random, 20, 400) + 1;
}

static void add_lengths(derivation *plan, const axis_of_form *chosen) {
    size_t count = LENGTHS_FOR_ALL;
    if (plan->thorough && (chosen->is_new_role || is_matrix_axis(chosen)))
        count = COUNT_OF(lengths);
    test_case test;
    for (size_t i = 0; i < count; i++)
        if (stretch(plan, chosen, lengths[i], lengths[i] < 5000 ? 3 : 2, 0x1p19, &test))
            add_case(plan->suite, "production", test);
}

static void add_limits(derivation *plan, const axis_of_form *chosen) {
    case_suite *suite = plan->suite;
    test_case test;
    bool gets_16_bits = plan->thorough || chosen->is_new_role || is_matrix_axis(chosen);
    if (gets_16_bits && stretch(plan, chosen, odd_length_past(plan, 1 << 16), 2, 0x1p20, &test)) {
        add_case(suite, "past-16-bits", test);
        leave_gaps(plan, &test);
        if (plan->thorough && chosen->is_new_place)
            add_case(suite, "past-16-bits", test);
    }
    bool gets_20_bits = chosen->is_main || (plan->thorough && chosen->is_new_role);
    if (gets_20_bits && stretch(plan, chosen, odd_length_past(plan, 1 << 20), 1 + plan->thorough,
                                plan->thorough ? 0x1p23 : 0x1p21 * 1.1, &test))
        add_case(suite, "past-20-bits", test);
    if (plan->thorough && chosen->is_main &&
        stretch(plan, chosen, odd_length_past(plan, 1 << 24), 1, 0x1p26 * 1.1, &test))
        add_case(suite, "past-24-bits", test);
}

/* Where a kernel starts its threads is unknown, so one length is just past each likely place. */
static void add_thread_ladder(derivation *plan, const axis_of_form *chosen) {
    test_case test;
    for (int64_t power = 6; power <= 17; power += plan->thorough ? 1 : 5) {
        if (!stretch(plan, chosen, (1 << power) + 1 + power % 3 * 2, 1 + power % 2, 0x1p19, &test))
            continue;
        test.scenario = EVERY_BUDGET;
        add_case(plan->suite, "threads", test);
    }
}

static void add_wide_strides(derivation *plan, const axis_of_form *chosen) {
    enum { ROWS = 5 };
    test_case test;
    if (!stretch(plan, chosen, ROWS, 3, 0x1p12, &test))
        return;
    for (layout wide = WIDE; wide <= WIDE_BYTES; wide++) {
        test_case varied = test;
        varied.output_layouts[0] = wide;
        add_case(plan->suite, "far-offsets", varied);
        for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
            varied = test;
            varied.inputs[i].layout = wide;
            if (is_data_input(plan, &test, i) && test.inputs[i].shape.lengths[0] == ROWS)
                add_case(plan->suite, "far-offsets", varied);
        }
    }
}

/* With its further output the operator reports on each item of a batch, and without it fails on the first
 * that is bad. */
static void add_failing_items(derivation *plan, const axis_of_form *chosen) {
    const tn_schema *schema = plan->suite->schema;
    uint32_t further = count_fields(schema->outputs) - 1;
    if (!plan->check->reports_items)
        return;
    const uint32_t places[] = {SPOIL_EARLY, SPOIL_MIDWAY, SPOIL_LATE, SPOIL_MIDWAY | SPOIL_LATE,
                               SPOIL_EARLY | SPOIL_MIDWAY | SPOIL_LATE};
    const int64_t batches[] = {301, 4099, 66001};
    for (size_t size = 0; size < COUNT_OF(batches); size++)
        for (size_t i = size < 2 ? 0 : 3; i < COUNT_OF(places) - (size == 2); i++) {
            test_case test;
            if (!stretch(plan, chosen, batches[size], 2, 0x1p21, &test))
                return;
            test.inputs[0].spoiled = places[i];
            test.scenario = size == 0 ? EVERY_BUDGET : PLAIN;
            test.extra_outputs = further;
            test.skipped_outputs = 0;
            add_case(plan->suite, "failing-items", test);
            test.extra_outputs = required_outputs(schema) - 1;
            add_case(plan->suite, "failing-items", test);
        }
}

static void add_axis(derivation *plan, const axis_of_form *chosen) {
    if (plan->thorough || chosen->is_new_role)
        add_lengths(plan, chosen);
    add_limits(plan, chosen);
    if (!chosen->is_new_place)
        return;
    if (chosen->is_main || (plan->thorough && chosen->is_new_role))
        add_thread_ladder(plan, chosen);
    add_failing_items(plan, chosen);
    if (chosen->axis == 0)
        add_wide_strides(plan, chosen);
}

/* The lengths go to a form's last axes, and any before those are 2. */
typedef struct block {
    int count;
    int64_t lengths[3];
    bool for_all; /* For every dtype. */
    scenario scenario;
} block;

static const block blocks[] = {
    {2, {64, 64}, true, PLAIN},
    {2, {128, 768}, true, PLAIN},
    {2, {257, 129}, true, PLAIN},
    {2, {17, 4099}, true, EVERY_BUDGET},
    {2, {101, 1031}, false, EVERY_BUDGET},
    {2, {1031, 67}, false, EVERY_BUDGET},
    {2, {512, 512}, false, PLAIN},
    {2, {1025, 1040}, false, PLAIN},
    {3, {64, 64, 64}, true, PLAIN},
    {3, {32, 512, 48}, true, PLAIN},
    {3, {65, 129, 33}, true, EVERY_BUDGET},
    {3, {1, 11008, 64}, true, PLAIN},
    {3, {3, 224, 224}, false, PLAIN},
    {3, {128, 384, 256}, false, PLAIN},
    {3, {257, 513, 129}, false, EVERY_BUDGET},
    {3, {1, 768, 3072}, false, PLAIN},
    {3, {16, 4096, 64}, false, PLAIN},
    {3, {1030, 40, 1040}, false, PLAIN},
    {3, {512, 512, 512}, false, PLAIN},
};

static void add_block(derivation *plan, const form *chosen, const block *sizes_wanted, double max_work) {
    const model *original = chosen->models[plan->turn++ % (uint32_t)chosen->count];
    axis_set wanted = original->axes;
    int leading = wanted.count - sizes_wanted->count;
    if (leading < 0 || (leading > 0 && sizes_wanted->count == 2))
        return;
    int64_t summed = 0;
    for (int axis = 0; axis < wanted.count; axis++) {
        wanted.lengths[axis] = axis < leading ? 2 : sizes_wanted->lengths[axis - leading];
        if (!summed || !(axis_role(original, axis) & IN_OUTPUT))
            summed = wanted.lengths[axis];
    }
    test_case test;
    if (!resize_model(plan, original, wanted, max_work, &test))
        return;
    give_plain_values(&test);
    if (plan->check->summed_inputs && plan->turn % 3 == 0)
        give_values(plan, &test, summed);
    test.scenario = sizes_wanted->scenario;
    add_case(plan->suite, "production", test);
}

static void add_blocks(derivation *plan, const form *chosen) {
    const model *first = chosen->models[0];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].for_all || plan->thorough)
            add_block(plan, chosen, &blocks[i],
                      plan->thorough ? 0x1p21 * 1.2 : 0x1p18 + 0x1p19 * (plan->check->summed_inputs == 2));
    /* An output that is far larger than its inputs makes a very large case cheap to set up. */
    bool is_outer =
        first->outline.output_elements > 2 * first->outline.input_elements && first->axes.count == 2;
    if (is_outer && plan->thorough)
        add_block(plan, chosen, &(block){.count = 2, .lengths = {4099, 4101}}, 0x1p25);
}

typedef struct seen_axes {
    bool anywhere, among[2], at_place[2][3];
} seen_axes;

static axis_of_form classify(const derivation *plan, const form *chosen, int axis, seen_axes *seen) {
    int count = chosen->models[0]->axes.count, from_end = count - 1 - axis;
    bool *among = &seen->among[count > 1],
         *at_place = &seen->at_place[count > 1][from_end < 2 ? from_end : 2];
    bool reduces = plan->check->summed_inputs || plan->check->selects;
    bool is_first = chosen == plan->forms && axis == 0;
    axis_of_form kind = {.form = chosen,
                         .axis = axis,
                         .is_main = is_first || (reduces && !seen->anywhere),
                         .is_new_role = !*among,
                         .is_new_place = !*at_place};
    seen->anywhere = *among = *at_place = true;
    return kind;
}

void add_production_shapes(derivation *plan) {
    seen_axes seen[2 * IN_OUTPUT] = {0};
    for (const form *each = plan->forms; each < plan->forms + plan->form_count; each++) {
        const model *first = each->models[0];
        bool gets_blocks = false;
        for (int axis = 0; axis < first->axes.count; axis++) {
            axis_of_form chosen = classify(plan, each, axis, &seen[axis_role(first, axis)]);
            add_axis(plan, &chosen);
            gets_blocks |= plan->thorough ? chosen.is_new_place : chosen.is_new_role;
        }
        if (gets_blocks)
            add_blocks(plan, each);
    }
}

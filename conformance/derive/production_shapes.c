/* Catches faults that only size brings out: a fixed buffer, a narrow index, a wrong split among threads, a
 * last partial block. Each axis is made large in turn while the others stay tiny, and then several axes take
 * a middling size at once. */
#include "derive.h"
#include "terms.h"

/* Lengths from real models, and common tiles with their neighbours. Every dtype gets the first
 * LENGTHS_FOR_ALL. */
static const int64_t lengths[] = {128,  255,  768,   1024,  1025,  4096,  4099,  64,    80,   96,   127,
                                  129,  192,  224,   256,   257,   384,   400,   511,   512,  513,  640,
                                  1000, 1023, 1280,  1500,  1536,  2047,  2048,  2049,  3000, 3072, 4095,
                                  4097, 8192, 11008, 16384, 30522, 32768, 50257, 65535, 65536};
enum { LENGTHS_FOR_ALL = 7 };

/* Many shape classes have axes that are alike, so the costlier lengths go only to the first axis of each
 * kind. See axis_role for an axis's role. */
typedef struct class_axis {
    const shape_class *shape_class;
    int axis;
    bool is_main;      /* The first axis of all, or in a reduction the first axis with its role. */
    bool is_new_role;  /* The first with its role among the vectors, or among the classes of several axes. */
    bool is_new_place; /* The first with its role at this distance from the last axis. */
} class_axis;

static bool is_matrix_axis(const class_axis *chosen) {
    return chosen->is_new_place && chosen->shape_class->base_cases[0]->axes.count == 2;
}

static void give_values(derivation *job, test_case *test, int64_t length) {
    if (test->work >= MAX_WORK_WITH_SPECIAL_VALUES || job->check->summed_inputs)
        give_plain_values(test);
    if (job->check->summed_inputs && test->work >= MAX_WORK_WITH_SPECIAL_VALUES)
        give_exact_terms(job->check, test, length, max_terms(job, test, length), EXACT_STEPS);
}

/* A kernel merges the axes of dense operands, so some cases have gaps between their rows. */
static void leave_gaps(const derivation *job, test_case *test) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(job, test, i))
            test->inputs[i].layout = SLICED;
    test->output_layouts[0] = SLICED;
}

static bool stretch(derivation *job, const class_axis *chosen, int64_t length, int64_t others,
                    double max_work, test_case *test) {
    if (!stretch_shape_class(job, chosen->shape_class, chosen->axis, length, others, max_work, test))
        return false;
    give_values(job, test, length);
    return true;
}

static int64_t odd_length_past(derivation *job, int64_t length) {
    return length + 2 * random_integer(&job->suite->random, 20, 400) + 1;
}

static void add_lengths(derivation *job, const class_axis *chosen) {
    size_t count = LENGTHS_FOR_ALL;
    if (job->thorough && (chosen->is_new_role || is_matrix_axis(chosen)))
        count = COUNT_OF(lengths);

    test_case test;
    for (size_t i = 0; i < count; i++)
        if (stretch(job, chosen, lengths[i], lengths[i] < 5000 ? 3 : 2, 0x1p19, &test))
            add_case(job->suite, LABEL("production"), test);
}

/* Catches an index or a count that is kept in 16 bits, in a grid's dimension, or in a float. */
static void add_limits(derivation *job, const class_axis *chosen) {
    case_suite *suite = job->suite;
    test_case test;

    bool gets_16_bits = job->thorough || chosen->is_new_role || is_matrix_axis(chosen);
    if (gets_16_bits && stretch(job, chosen, odd_length_past(job, 1 << 16), 2, 0x1p20, &test)) {
        add_case(suite, LABEL("past-16-bits"), test);
        leave_gaps(job, &test);
        if (job->thorough && chosen->is_new_place)
            add_case(suite, LABEL("past-16-bits"), test);
    }

    bool gets_20_bits = chosen->is_main || (job->thorough && chosen->is_new_role);
    double max_20_bit_work = job->thorough ? 0x1p23 : 0x1p21 * 1.1;
    if (gets_20_bits &&
        stretch(job, chosen, odd_length_past(job, 1 << 20), 1 + job->thorough, max_20_bit_work, &test))
        add_case(suite, LABEL("past-20-bits"), test);

    bool gets_24_bits = job->thorough && chosen->is_main;
    if (gets_24_bits && stretch(job, chosen, odd_length_past(job, 1 << 24), 1, 0x1p26 * 1.1, &test))
        add_case(suite, LABEL("past-24-bits"), test);
}

/* The size at which a kernel starts its threads is unknown, so there is a length just past each likely size.
 */
static void add_thread_ladder(derivation *job, const class_axis *chosen) {
    test_case test;
    for (int64_t power = 6; power <= 17; power += job->thorough ? 1 : 5) {
        int64_t length = (1 << power) + 1 + power % 3 * 2;
        if (!stretch(job, chosen, length, 1 + power % 2, 0x1p19, &test))
            continue;
        test.scenario = EVERY_BUDGET;
        add_case(job->suite, LABEL("threads"), test);
    }
}

/* Catches row * stride being computed in 32 bits, although the stride itself fits. */
static void add_wide_strides(derivation *job, const class_axis *chosen) {
    enum { ROWS = 5 };
    test_case test;
    if (!stretch(job, chosen, ROWS, 3, 0x1p12, &test))
        return;

    for (operand_layout wide = WIDE; wide <= WIDE_BYTES; wide++) {
        test_case varied = test;
        varied.output_layouts[0] = wide;
        add_case(job->suite, LABEL("far-offsets"), varied);

        for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
            varied = test;
            varied.inputs[i].layout = wide;
            if (is_data_input(job, &test, i) && test.inputs[i].shape.lengths[0] == ROWS)
                add_case(job->suite, LABEL("far-offsets"), varied);
        }
    }
}

/* Catches a lost or misplaced report of a bad item. With its last output, the operator reports on each item
 * of a batch. Without that output, it must fail and name the first bad item. */
static void add_failing_items(derivation *job, const class_axis *chosen) {
    const tn_schema *schema = job->suite->schema;
    uint32_t further = count_fields(schema->outputs) - 1;
    if (!job->check->reports_items)
        return;

    const uint32_t places[] = {SPOIL_EARLY, SPOIL_MIDWAY, SPOIL_LATE, SPOIL_MIDWAY | SPOIL_LATE,
                               SPOIL_EARLY | SPOIL_MIDWAY | SPOIL_LATE};
    const struct {
        int64_t items;
        size_t first_place, end_place;
        scenario scenario;
    } batches[] = {
        {301, 0, COUNT_OF(places), EVERY_BUDGET}, {4099, 0, COUNT_OF(places), PLAIN}, {66001, 3, 4, PLAIN}};

    for (size_t size = 0; size < COUNT_OF(batches); size++)
        for (size_t i = batches[size].first_place; i < batches[size].end_place; i++) {
            test_case test;
            if (!stretch(job, chosen, batches[size].items, 2, 0x1p21, &test))
                return;
            test.inputs[0].spoiled = places[i];
            test.scenario = batches[size].scenario;

            test.extra_outputs = further;
            test.skipped_outputs = 0;
            add_case(job->suite, LABEL("failing-items"), test);

            test.extra_outputs = required_outputs(schema) - 1;
            add_case(job->suite, LABEL("failing-items"), test);
        }
}

static void add_axis(derivation *job, const class_axis *chosen) {
    if (job->thorough || chosen->is_new_role)
        add_lengths(job, chosen);
    add_limits(job, chosen);

    if (!chosen->is_new_place)
        return;
    if (chosen->is_main || (job->thorough && chosen->is_new_role))
        add_thread_ladder(job, chosen);
    add_failing_items(job, chosen);
    if (chosen->axis == 0)
        add_wide_strides(job, chosen);
}

/* Lengths for the last `count` axes of a shape class. Any earlier axes get length 2. */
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

static void add_block(derivation *job, const shape_class *chosen, const block *sizes, double max_work) {
    const base_case *original = chosen->base_cases[job->turn++ % (uint32_t)chosen->count];
    axis_set wanted = original->axes;
    int leading = wanted.count - sizes->count;
    if (leading < 0 || (leading > 0 && sizes->count == 2))
        return;

    int64_t summed_length = 0;
    for (int axis = 0; axis < wanted.count; axis++) {
        wanted.lengths[axis] = axis < leading ? 2 : sizes->lengths[axis - leading];
        if (!summed_length || !(axis_role(original, axis) & IN_OUTPUT))
            summed_length = wanted.lengths[axis];
    }

    test_case test;
    if (!resize_base_case(job, original, wanted, max_work, &test))
        return;

    give_plain_values(&test);
    if (job->check->summed_inputs && job->turn % 3 == 0)
        give_values(job, &test, summed_length);
    test.scenario = sizes->scenario;
    add_case(job->suite, LABEL("production"), test);
}

static double max_block_work(const derivation *job) {
    if (job->thorough)
        return 0x1p21 * 1.2;
    bool is_matrix_product = job->check->summed_inputs == 2;
    return is_matrix_product ? 0x1p18 * 3 : 0x1p18;
}

static void add_blocks(derivation *job, const shape_class *chosen) {
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].for_all || job->thorough)
            add_block(job, chosen, &blocks[i], max_block_work(job));

    /* An output that is far larger than its inputs makes a very large case cheap to set up. */
    const base_case *first = chosen->base_cases[0];
    bool is_outer =
        first->outline.output_elements > 2 * first->outline.input_elements && first->axes.count == 2;
    if (is_outer && job->thorough)
        add_block(job, chosen, &(block){.count = 2, .lengths = {4099, 4101}}, 0x1p25);
}

/* Where axes of one role have been met so far. */
typedef struct seen_axes {
    bool anywhere;
    bool among[2];       /* [whether the shape class has several axes] */
    bool at_place[2][3]; /* [several axes][the distance from the last axis, at most 2] */
} seen_axes;

static class_axis classify(const derivation *job, const shape_class *chosen, int axis, seen_axes *seen) {
    int count = chosen->base_cases[0]->axes.count;
    int from_end = count - 1 - axis;
    bool *among = &seen->among[count > 1];
    bool *at_place = &seen->at_place[count > 1][from_end < 2 ? from_end : 2];

    bool reduces = job->check->summed_inputs || job->check->selects;
    bool is_first = chosen == job->classes && axis == 0;
    class_axis kind = {.shape_class = chosen,
                       .axis = axis,
                       .is_main = is_first || (reduces && !seen->anywhere),
                       .is_new_role = !*among,
                       .is_new_place = !*at_place};

    seen->anywhere = *among = *at_place = true;
    return kind;
}

void add_production_shapes(derivation *job) {
    seen_axes seen[2 * IN_OUTPUT] = {0}; /* By role. */
    for (const shape_class *each = job->classes; each < job->classes + job->class_count; each++) {
        const base_case *first = each->base_cases[0];
        bool gets_blocks = false;
        for (int axis = 0; axis < first->axes.count; axis++) {
            class_axis chosen = classify(job, each, axis, &seen[axis_role(first, axis)]);
            add_axis(job, &chosen);
            gets_blocks |= job->thorough ? chosen.is_new_place : chosen.is_new_role;
        }

        if (gets_blocks)
            add_blocks(job, each);
    }
}

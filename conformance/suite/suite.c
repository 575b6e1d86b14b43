#include "suite.h"

#include <stdio.h>

case_suite suite_start(const tn_schema *schema, tn_dtype dtype, bool full, uint64_t seed) {
    case_suite suite = {.schema = schema, .dtype = dtype, .full = full, .random = {seed}};

    /* Each operator and dtype gets a random stream of its own. */
    suite.random.state = random_bits(&suite.random) ^ dtype;
    for (const char *c = schema->name; *c; c++)
        suite.random.state = random_bits(&suite.random) ^ (uint8_t)*c;
    return suite;
}

static void grow(case_suite *suite) {
    suite->capacity = 2 * suite->capacity + 8;
    test_case *larger = allocate(suite->capacity * sizeof *larger);
    if (suite->count > 0)
        memcpy(larger, suite->cases, suite->count * sizeof *larger);
    release(suite->cases);
    suite->cases = larger;
}

void add_case(case_suite *suite, case_label label, test_case test) {
    if (suite->count == suite->capacity)
        grow(suite);

    snprintf(test.op, sizeof test.op, "%s", suite->schema->name);
    snprintf(test.label, sizeof test.label, "%s", label.name);
    test.dtype = suite->dtype;
    test.seed = random_bits(&suite->random);
    test.number = suite->count;
    suite->cases[suite->count++] = test;
}

void add_base_case(case_suite *suite, test_case test) {
    if (!suite->base_cases)
        suite->base_cases = allocate(MAX_BASE_CASES * sizeof test);
    if (suite->base_case_count < MAX_BASE_CASES)
        suite->base_cases[suite->base_case_count++] = test;
}

void add_known(case_suite *suite, test_case test, literals values, double relative) {
    test.known = values;
    test.known_relative = relative;
    add_case(suite, LABEL("known"), test);
}

/* Operands are counted through the inputs and then the outputs. */
enum { OPERANDS = TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS };

static bool is_input(uint32_t operand) {
    return operand < TN_MAX_INPUT_FIELDS;
}

/* Where the case holds an operand's layout. NULL if the backend does not get the operand. */
static operand_layout *layout_of(const case_suite *suite, test_case *test, uint32_t operand) {
    if (is_input(operand)) {
        bool sent = test->inputs[operand].dtype && !is_host_input(suite->schema, operand);
        return sent ? &test->inputs[operand].layout : NULL;
    }

    uint32_t output = operand - TN_MAX_INPUT_FIELDS;
    return has_output(test, output) ? &test->output_layouts[output] : NULL;
}

static operand_layout last_layout_for(uint32_t operand) {
    return is_input(operand) ? OVERLAPPING : FLIPPED;
}

static bool has_one_element(const test_case *test, uint32_t operand) {
    return is_input(operand) && shape_count(test->inputs[operand].shape) == 1;
}

/* The worker runs the case out of place after all, if the input's shape or dtype is not the output's. */
static bool may_be_in_place(const case_suite *suite, uint32_t input) {
    const tn_schema *schema = suite->schema;
    return input < count_fields(schema->inputs) && schema->inputs[input]->flags & TN_FIELD_IN_PLACE;
}

test_case with_random_layouts(case_suite *suite, test_case test) {
    test.in_place = 0;
    for (uint32_t operand = 0; operand < OPERANDS; operand++) {
        operand_layout *chosen = layout_of(suite, &test, operand);
        if (!chosen)
            continue;
        *chosen = (operand_layout)random_integer(&suite->random, DENSE, last_layout_for(operand));
        if (*chosen < BROADCAST && may_be_in_place(suite, operand) && one_in(suite, 4))
            test.in_place = (int32_t)operand + 1;
    }
    return test;
}

static void add_layout(case_suite *suite, test_case test, uint32_t operand, operand_layout chosen) {
    *layout_of(suite, &test, operand) = chosen;
    if (chosen == OFFSET || (chosen != DENSE && !has_one_element(&test, operand)))
        add_case(suite, LABEL("layouts"), test);

    test.in_place = (int32_t)operand + 1;
    if (chosen < BROADCAST && may_be_in_place(suite, operand))
        add_case(suite, LABEL("in-place"), test);
}

void add_layouts(case_suite *suite, test_case test) {
    add_base_case(suite, test);
    add_layout_cases(suite, test);
}

void add_layout_cases(case_suite *suite, test_case test) {
    for (uint32_t operand = 0; operand < OPERANDS; operand++) {
        if (!layout_of(suite, &test, operand))
            continue;
        for (operand_layout chosen = DENSE; chosen <= last_layout_for(operand); chosen++)
            add_layout(suite, test, operand, chosen);
    }

    for (int i = 0; i < by_tier(suite, 3, 16); i++)
        add_case(suite, LABEL("layouts"), with_random_layouts(suite, test));
}

void add_far(case_suite *suite, test_case test) {
    for (uint32_t operand = 0; operand < OPERANDS; operand++) {
        test_case varied = test;
        operand_layout *chosen = layout_of(suite, &varied, operand);
        if (!chosen || has_one_element(&test, operand))
            continue;
        *chosen = FAR;
        add_case(suite, LABEL("far-offsets"), varied);
    }
}

void add_stateful(case_suite *suite, test_case test) {
    test.scenario = AFTER_DECOYS;
    add_case(suite, LABEL("stale-state"), test);
    test.scenario = CONCURRENT;
    add_case(suite, LABEL("concurrent"), test);
}

shape random_shape(case_suite *suite, int32_t min_rank, int32_t max_rank, int64_t max_length) {
    shape dims = {.rank = (int32_t)random_integer(&suite->random, min_rank, max_rank)};
    int64_t long_axis = random_integer(&suite->random, 0, dims.rank);
    for (int32_t axis = 0; axis < dims.rank; axis++) {
        bool may_be_long = axis == long_axis || dims.rank <= 2;
        dims.lengths[axis] = random_integer(&suite->random, 1, may_be_long ? max_length : 6);
    }
    return dims;
}

test_case along_random_axis(case_suite *suite, input_spec x) {
    if (x.shape.rank == 0)
        x.shape = SHAPE(1);

    test_case test = {.inputs = {x}};
    set_attr(&test, "axis",
             tn_i64(one_in(suite, 2) ? -1 : random_integer(&suite->random, -x.shape.rank, x.shape.rank - 1)));
    return test;
}

shape deep_shape(int32_t rank) {
    shape dims = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        dims.lengths[axis] = axis % 5 == 2 ? 1 : 2;
    return dims;
}

int64_t longest_tail(const case_suite *suite) {
    int64_t elements = by_tier(suite, 512, 1024) / tn_dtype_size(suite->dtype);
    return (elements < 64 ? 64 : elements) + 1;
}

static int64_t odd_size_past(case_suite *suite, int64_t size) {
    return size + 2 * random_integer(&suite->random, 1, 500) + 1;
}

/* The derived production shapes go further, but with only one or two lengths. */
length_list threshold_sizes(case_suite *suite) {
    bool is_primary = suite->dtype == primary_dtype(suite->schema);
    length_list chosen = {0};
    int64_t *next = chosen.lengths;

    /* Both sides of the powers of two. */
    for (int64_t power = 10; power <= by_tier(suite, 14, 18); power += by_tier(suite, 2, 1)) {
        if (suite->full) {
            *next++ = (1 << power) - 1;
            *next++ = 1 << power;
        } else {
            *next++ = (1 << power) - one_in(suite, 2);
        }
        *next++ = (1 << power) + 1;
    }

    /* Odd sizes that are past most thresholds. */
    *next++ = odd_size_past(suite, 1 << 17);
    if (suite->full) {
        *next++ = odd_size_past(suite, 1 << 20);
        *next = odd_size_past(suite, is_primary ? 1 << 24 : (1 << 24) / tn_dtype_size(suite->dtype));
    }
    return chosen;
}

/* Special values are slow to generate, and in a large case they show nothing more. */
static test_case plain_if_large(test_case test) {
    enum { MAX_SPECIAL_ELEMENTS = 200000 };
    for (input_spec *input = test.inputs; input < test.inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->filling == SPECIAL && shape_count(input->shape) > MAX_SPECIAL_ELEMENTS)
            input->filling = UNIFORM;
    return test;
}

/* `make` chooses attributes and optional inputs at random, so it takes many draws to meet every variant. */
static void add_drawn_base_cases(case_suite *suite, case_maker make) {
    enum { DRAWS = 40 };
    const shape shapes[] = {SHAPE(7), SHAPE(5, 7), SHAPE(3, 5, 7)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (int draw = 0; draw < DRAWS; draw++)
            add_base_case(suite, make(suite, shapes[i]));
}

/* Catches a vector loop's remainder being skipped, overrun, or computed twice in place. */
static void add_tails(case_suite *suite, case_maker make) {
    for (int64_t length = 1; length <= longest_tail(suite); length++) {
        test_case test = make(suite, SHAPE(length));
        if (length % 4 == 3 && may_be_in_place(suite, 0))
            test.in_place = 1;
        if (length % 4 == 2 && may_be_in_place(suite, 1))
            test.in_place = 2;
        add_case(suite, LABEL("lengths"), test);
    }
}

/* Catches a loop that needs at least one axis or one element, or that has room for too few axes. */
static void add_extreme_shapes(case_suite *suite, case_maker make) {
    for (int i = 0; i < 6; i++)
        add_case(suite, LABEL("rank-0"), make(suite, SCALAR));
    add_case(suite, LABEL("empty"), make(suite, SHAPE(3, 0, 2)));
    add_case(suite, LABEL("rank-16"), make(suite, deep_shape(TN_MAX_RANK)));
    add_case(suite, LABEL("rank-16"), with_random_layouts(suite, make(suite, deep_shape(TN_MAX_RANK))));
}

/* An 8- or 16-bit dtype is small enough to try every bit pattern. */
static void add_every_value(case_suite *suite, case_maker make) {
    int64_t size = tn_dtype_size(suite->dtype);
    for (int i = 0; size <= 2 && i < by_tier(suite, 2, 16); i++) {
        test_case test = make(suite, SHAPE(size == 1 ? 256 : 65536));
        test.inputs[0].filling = COUNTING;
        add_case(suite, LABEL("every-value"), test);
    }
}

/* Catches a 16-bit count of rows, and faults on the paths that only large calls take. */
static void add_large_sizes(case_suite *suite, case_maker make) {
    test_case rows = make(suite, SHAPE(65537 + random_integer(&suite->random, 0, 99), 2));
    rows.inputs[0].layout = rows.output_layouts[0] = SLICED;
    add_case(suite, LABEL("many-rows"), rows);

    length_list large = threshold_sizes(suite);
    for (const int64_t *size = large.lengths; *size; size++)
        add_case(suite, LABEL("thresholds"), plain_if_large(make(suite, SHAPE(*size))));
    for (int i = 0; i < by_tier(suite, 1, 8); i++)
        add_case(suite, LABEL("thresholds"),
                 with_random_layouts(suite, make(suite, suite->full ? SHAPE(3, 301, 293) : SHAPE(203, 197))));
}

void add_elementwise(case_suite *suite, case_maker make) {
    suite->make = make;
    add_drawn_base_cases(suite, make);

    add_tails(suite, make);
    add_extreme_shapes(suite, make);
    add_every_value(suite, make);

    add_layouts(suite, make(suite, SHAPE(37)));
    add_layouts(suite, make(suite, SHAPE(2, 19, 35)));
    add_far(suite, make(suite, SHAPE(2)));
    add_far(suite, make(suite, SHAPE(2, 3, 21)));
    add_stateful(suite, make(suite, SHAPE(3, 1001)));
    for (int i = 0; i < by_tier(suite, 16, 400); i++) {
        shape dims = random_shape(suite, 1, 5, by_tier(suite, 70, 150));
        add_case(suite, LABEL("random"), with_random_layouts(suite, make(suite, dims)));
    }

    add_large_sizes(suite, make);
}

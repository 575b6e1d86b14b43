#include "suite.h"

#include <stdlib.h>

#include "../cli/invocation.h"

const op_cases *cases_for(const char *op) {
    static const op_cases *const all[] = {
#define OP(name) &name##_cases,
#include "cases/list.h"
#undef OP
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(all[i]->op, op) == 0)
            return all[i];
    return NULL;
}

suite suite_generate(const char *op, tn_dtype dtype, bool full, uint64_t seed) {
    suite made = {.op = op, .dtype = dtype, .full = full, .random = {seed}};
    made.random.state = random_bits(&made.random) ^ dtype;
    for (const char *c = op; *c; c++)
        made.random.state = random_bits(&made.random) ^ (uint8_t)*c;
    cases_for(op)->generate(&made);
    return made;
}

void add_case(suite *to, const char *label, test_case made) {
    if (to->count == to->capacity) {
        to->capacity = 2 * to->capacity + 256;
        to->cases = reallocarray(to->cases, to->capacity, sizeof made);
        if (!to->cases)
            exit(failure("out of memory"));
    }
    snprintf(made.op, sizeof made.op, "%s", to->op);
    snprintf(made.label, sizeof made.label, "%s", label);
    made.dtype = to->dtype;
    made.seed = random_bits(&to->random);
    made.number = to->count;
    to->cases[to->count++] = made;
}

static const tn_schema *schema_of(const suite *to) {
    const tn_schema *schema;
    tn_schema_find(to->op, &schema);
    return schema;
}

/* The layout of an operand, counting the inputs and then the outputs, or NULL if the backend does not get it.
 */
static layout *layout_of(const suite *to, test_case *in, uint32_t operand) {
    if (operand >= CASE_INPUTS)
        return operand == CASE_INPUTS || in->second_output ? &in->output_layouts[operand - CASE_INPUTS]
                                                           : NULL;
    bool sent = in->inputs[operand].dtype && !is_host_input(schema_of(to), operand);
    return sent ? &in->inputs[operand].layout : NULL;
}

/* The worker drops it again if the input's shape or dtype is not the output's. */
static bool may_be_in_place(const suite *to, uint32_t input) {
    const tn_schema *schema = schema_of(to);
    return input < count_fields(schema->inputs) && schema->inputs[input]->flags & TN_FIELD_IN_PLACE;
}

test_case with_random_layouts(suite *to, test_case made) {
    for (uint32_t operand = 0; operand < CASE_INPUTS + MAX_OUTPUTS; operand++) {
        layout *how = layout_of(to, &made, operand);
        if (how)
            *how = (layout)random_whole(&to->random, DENSE, operand < CASE_INPUTS ? OVERLAPPING : FLIPPED);
        if (how && *how < BROADCAST && may_be_in_place(to, operand) && one_in(to, 4))
            made.in_place = (int32_t)operand + 1;
    }
    return made;
}

void add_layouts(suite *to, test_case made) {
    for (uint32_t operand = 0; operand < CASE_INPUTS + MAX_OUTPUTS; operand++)
        for (layout how = DENSE;
             layout_of(to, &made, operand) && how < (operand < CASE_INPUTS ? FAR : BROADCAST); how++) {
            test_case varied = made;
            *layout_of(to, &varied, operand) = how;
            if (how != DENSE &&
                (how == OFFSET || operand >= CASE_INPUTS || shape_count(made.inputs[operand].shape) != 1))
                add_case(to, "layouts", varied);
            varied.in_place = (int32_t)operand + 1;
            if (how < BROADCAST && may_be_in_place(to, operand))
                add_case(to, "in-place", varied);
        }
    for (int i = 0; i < (to->full ? 16 : 3); i++)
        add_case(to, "layouts", with_random_layouts(to, made));
}

void add_far(suite *to, test_case made) {
    for (uint32_t operand = 0; operand < CASE_INPUTS + MAX_OUTPUTS; operand++) {
        test_case varied = made;
        if (!layout_of(to, &varied, operand) ||
            (operand < CASE_INPUTS && shape_count(made.inputs[operand].shape) == 1))
            continue;
        *layout_of(to, &varied, operand) = FAR;
        add_case(to, "far-offsets", varied);
    }
}

void add_stateful(suite *to, test_case made) {
    made.after_decoys = true;
    add_case(to, "stale-state", made);
    made.after_decoys = false;
    made.concurrent = true;
    add_case(to, "concurrent", made);
}

shape random_shape(suite *to, int32_t least_rank, int32_t most_rank, int64_t longest) {
    shape made = {.rank = (int32_t)random_whole(&to->random, least_rank, most_rank)};
    int64_t long_axis = random_whole(&to->random, 0, made.rank);
    for (int32_t axis = 0; axis < made.rank; axis++)
        made.of[axis] = random_whole(&to->random, 1, axis == long_axis || made.rank <= 2 ? longest : 6);
    return made;
}

shape deep_shape(int32_t rank) {
    shape made = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        made.of[axis] = axis % 5 == 2 ? 1 : 2;
    return made;
}

int64_t longest_tail(const suite *to) {
    int64_t elements = (to->full ? 1024 : 512) / tn_dtype_size(to->dtype);
    return (elements < 64 ? 64 : elements) + 1;
}

/* The quick tier goes furthest with one dtype of each operator: f32, or else its first. */
static bool is_primary(const suite *to) {
    const tn_dtype *dtypes = schema_of(to)->dtypes;
    for (const tn_dtype *each = dtypes; *each; each++)
        if (*each == TN_F32)
            return to->dtype == TN_F32;
    return to->dtype == dtypes[0];
}

sizes threshold_sizes(suite *to) {
    sizes made = {0};
    int count = 0;
    for (int power = 10; power <= (to->full ? 18 : 14); power += to->full ? 1 : 2) {
        made.of[count++] = (1 << power) - (to->full || one_in(to, 2));
        if (to->full)
            made.of[count++] = 1 << power;
        made.of[count++] = (1 << power) + 1;
    }
    made.of[count++] = (1 << 17) + 2 * random_whole(&to->random, 1, 500) + 1;
    if (to->full || is_primary(to))
        made.of[count++] = (1 << 20) + 2 * random_whole(&to->random, 1, 500) + 1;
    if (to->full)
        made.of[count++] = (is_primary(to) ? 1 << 24 : (1 << 24) / tn_dtype_size(to->dtype)) +
                           2 * random_whole(&to->random, 1, 500) + 1;
    return made;
}

/* Special values are slow to generate, and in a large case they show nothing more. */
static test_case plain_if_large(test_case made) {
    for (input_spec *input = made.inputs; input < made.inputs + CASE_INPUTS; input++)
        if (input->filling == SPECIAL && shape_count(input->shape) > 200000)
            input->filling = UNIFORM;
    return made;
}

void add_elementwise(suite *to, test_case (*make)(suite *to, shape of)) {
    for (int64_t length = 1; length <= longest_tail(to); length++) {
        test_case made = make(to, SHAPE(length));
        made.in_place = length % 4 == 3 && may_be_in_place(to, 0)   ? 1
                        : length % 4 == 2 && may_be_in_place(to, 1) ? 2
                                                                    : 0;
        add_case(to, "lengths", made);
    }
    for (int i = 0; i < 6; i++)
        add_case(to, "rank-0", make(to, SCALAR));
    add_case(to, "empty", make(to, SHAPE(3, 0, 2)));
    add_case(to, "rank-16", make(to, deep_shape(MAX_RANK)));
    add_case(to, "rank-16", with_random_layouts(to, make(to, deep_shape(MAX_RANK))));
    for (int i = 0; tn_dtype_size(to->dtype) <= 2 && i < (to->full ? 16 : 2); i++) {
        test_case made = make(to, SHAPE(tn_dtype_size(to->dtype) == 1 ? 256 : 65536));
        made.inputs[0].filling = COUNTING;
        add_case(to, "every-value", made);
    }
    add_layouts(to, make(to, SHAPE(37)));
    add_layouts(to, make(to, SHAPE(2, 19, 35)));
    add_far(to, make(to, SHAPE(2)));
    add_far(to, make(to, SHAPE(2, 3, 21)));
    add_stateful(to, make(to, SHAPE(3, 1001)));
    for (int i = 0; i < (to->full ? 400 : 16); i++)
        add_case(to, "random",
                 with_random_layouts(to, make(to, random_shape(to, 1, 5, to->full ? 150 : 70))));

    test_case rows = make(to, SHAPE(65537 + random_whole(&to->random, 0, 99), 2));
    rows.inputs[0].layout = rows.output_layouts[0] = SLICED;
    add_case(to, "many-rows", rows);
    sizes large = threshold_sizes(to);
    for (const int64_t *size = large.of; *size; size++)
        add_case(to, "thresholds", plain_if_large(make(to, SHAPE(*size))));
    for (int i = 0; i < (to->full ? 8 : 1); i++)
        add_case(to, "thresholds",
                 with_random_layouts(to, make(to, to->full ? SHAPE(3, 301, 293) : SHAPE(203, 197))));
}

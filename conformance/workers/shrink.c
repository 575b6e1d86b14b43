#include "shrink.h"

#include <string.h>

/* The first step number of each kind. Replay commands hold these numbers, so a number must always mean the
 * same step. */
enum {
    FIRST_INPUT_LAYOUTS = 0,
    FIRST_OUTPUT_LAYOUTS = 4,
    PLAIN_SCENARIO = 6,
    NOT_IN_PLACE = 7,
    HALVE_ATTRIBUTES = 8,
    SHORTEN_AXES = 12,
    LATER_INPUT_LAYOUTS = 48,
    LATER_OUTPUT_LAYOUTS = 52,
};

/* Literals that are not repeated to fill their tensor are a list such as `axes`, whose length must stay. */
static bool can_shorten(const input_spec *input) {
    return input->filling != LITERAL || shape_count(input->shape) > input->literals.count;
}

/* Axes that must agree have the same length, so a length changes wherever it occurs. */
static bool replace_length(test_case *test, int64_t length, int64_t shorter) {
    if (shorter < 1 || shorter >= length)
        return false;

    for (input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        for (int32_t axis = 0; can_shorten(input) && axis < input->shape.rank; axis++)
            if (input->shape.lengths[axis] == length)
                input->shape.lengths[axis] = shorter;

    attr_spec *generated = shape_attribute(test);
    for (uint32_t i = 0; generated && i < generated->value.count; i++)
        if (generated->list[i] == length)
            generated->list[i] = shorter;
    return true;
}

/* Searches from the last length back for a length above 1, after skipping `*skipped` of them. Returns 0 if
 * there is none, and leaves the number that is still to be skipped. */
static int64_t find_length(const int64_t *lengths, int64_t count, int *skipped) {
    for (int64_t i = count - 1; i >= 0; i--) {
        if (lengths[i] <= 1)
            continue;
        if (*skipped == 0)
            return lengths[i];
        --*skipped;
    }
    return 0;
}

/* Like find_length, among the lengths of the attribute "shape" and then of the first two inputs. */
static int64_t nth_length(test_case *test, int skipped) {
    const attr_spec *generated = shape_attribute(test);
    int64_t length = generated ? find_length(generated->list, generated->value.count, &skipped) : 0;
    for (const input_spec *input = test->inputs; length == 0 && input < test->inputs + 2; input++)
        if (can_shorten(input))
            length = find_length(input->shape.lengths, input->shape.rank, &skipped);
    return length;
}

/* Each axis has CUTS steps, from the boldest cut to the mildest. */
static bool shorten_axis(test_case *test, int step) {
    enum { CUTS = 6 };
    int64_t length = nth_length(test, step / CUTS);
    const int64_t shorter[CUTS] = {
        1, length / 2, length - length / 8, length - length / 64, length - length / 1024, length - 1};
    return replace_length(test, length, shorter[step % CUTS]);
}

static bool halve_attribute(attr_spec *attr) {
    bool is_size = strcmp(attr->name, "frame_length") == 0 || strcmp(attr->name, "hop_length") == 0;
    if (!is_size || attr->value.type != TN_VALUE_I64 || attr->value.i < 2)
        return false;
    attr->value.i /= 2;
    return true;
}

static bool make_dense(operand_layout *chosen) {
    bool changes = *chosen != DENSE;
    *chosen = DENSE;
    return changes;
}

static bool make_input_dense(test_case *test, int input) {
    return test->in_place != input + 1 && make_dense(&test->inputs[input].layout);
}

static bool make_plain(test_case *test) {
    bool changes = test->scenario != PLAIN;
    test->scenario = PLAIN;
    return changes;
}

static bool separate_output(test_case *test) {
    bool changes = test->in_place != 0;
    test->in_place = 0;
    return changes;
}

bool shrink_case(test_case *test, int step) {
    enum { FIRST_INPUTS = FIRST_OUTPUT_LAYOUTS, FIRST_OUTPUTS = PLAIN_SCENARIO - FIRST_OUTPUT_LAYOUTS };

    if (step >= LATER_OUTPUT_LAYOUTS)
        return make_dense(&test->output_layouts[FIRST_OUTPUTS + step - LATER_OUTPUT_LAYOUTS]);
    if (step >= LATER_INPUT_LAYOUTS)
        return make_input_dense(test, FIRST_INPUTS + step - LATER_INPUT_LAYOUTS);

    if (step >= HALVE_ATTRIBUTES && test->known.count > 0)
        return false; /* The known answers would no longer hold. */
    if (step >= SHORTEN_AXES)
        return shorten_axis(test, step - SHORTEN_AXES);
    if (step >= HALVE_ATTRIBUTES)
        return halve_attribute(&test->attrs[step - HALVE_ATTRIBUTES]);
    if (step == NOT_IN_PLACE)
        return separate_output(test);
    if (step == PLAIN_SCENARIO)
        return make_plain(test);
    if (step >= FIRST_OUTPUT_LAYOUTS)
        return make_dense(&test->output_layouts[step - FIRST_OUTPUT_LAYOUTS]);
    return make_input_dense(test, step - FIRST_INPUT_LAYOUTS);
}

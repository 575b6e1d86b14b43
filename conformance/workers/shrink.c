#include "shrink.h"

#include <stdlib.h>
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
    DROP_ATTRIBUTES = 54,
    LOWER_ATTRIBUTES = DROP_ATTRIBUTES + TN_MAX_ATTRS,
    DROP_INPUTS = LOWER_ATTRIBUTES + TN_MAX_ATTRS,
    PLAIN_INPUTS = DROP_INPUTS + TN_MAX_INPUT_FIELDS,
    DROP_OUTPUTS = PLAIN_INPUTS + TN_MAX_INPUT_FIELDS,
    PLAIN_VALUES,
};

_Static_assert(PLAIN_VALUES + 1 == SHRINK_STEPS, "shrink.h counts the steps");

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

    /* A depthwise convolution has a group for each channel. */
    if (number_of(test, "group", 0) == (double)length)
        set_attr(test, "group", tn_i64(shorter));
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

/* The attribute takes its default. */
static bool drop_attribute(attr_spec *attr) {
    bool changes = attr->value.type != TN_VALUE_NONE && strcmp(attr->name, "seed") != 0;
    if (changes)
        attr->value = tn_none();
    return changes;
}

static bool has_sizes(const attr_spec *attr) {
    static const char *const names[] = {"strides", "dilations", "pads", "kernel_shape"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(attr->name, names[i]) == 0)
            return attr->value.type == TN_VALUE_LIST;
    return false;
}

/* Halves the largest entry of a list of sizes. A stride of 0 makes the case invalid, which ends the step. */
static bool lower_attribute(attr_spec *attr) {
    if (!has_sizes(attr))
        return false;

    int64_t *largest = attr->list;
    for (int64_t *entry = attr->list; entry < attr->list + attr->value.count; entry++)
        if (llabs(*entry) > llabs(*largest))
            largest = entry;
    bool changes = *largest != 0;
    *largest /= 2;
    return changes;
}

/* A required input makes the case invalid. */
static bool drop_input(test_case *test, int input) {
    bool changes = input > 0 && test->inputs[input].dtype && test->in_place != input + 1;
    if (changes)
        test->inputs[input] = (input_spec){0};
    return changes;
}

static bool make_ordinary(input_spec *input) {
    bool changes = input->is_constant || input->views_first_input;
    input->is_constant = input->views_first_input = false;
    return changes;
}

static bool drop_outputs(test_case *test) {
    bool changes = test->extra_outputs > 0;
    test->extra_outputs = test->skipped_outputs = 0;
    return changes;
}

static bool remove_poison(test_case *test) {
    bool changes = false;
    for (input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->filling == ASSORTED || input->filling == POISONED) {
            input->filling = UNIFORM;
            changes = true;
        }
    return changes;
}

/* The steps that change what the call computes. */
static bool simplify_call(test_case *test, int step) {
    if (step == PLAIN_VALUES)
        return remove_poison(test);
    if (step == DROP_OUTPUTS)
        return drop_outputs(test);
    if (step >= PLAIN_INPUTS)
        return make_ordinary(&test->inputs[step - PLAIN_INPUTS]);
    if (step >= DROP_INPUTS)
        return drop_input(test, step - DROP_INPUTS);
    if (step >= LOWER_ATTRIBUTES)
        return lower_attribute(&test->attrs[step - LOWER_ATTRIBUTES]);
    return drop_attribute(&test->attrs[step - DROP_ATTRIBUTES]);
}

bool shrink_case(test_case *test, int step) {
    enum { FIRST_INPUTS = FIRST_OUTPUT_LAYOUTS, FIRST_OUTPUTS = PLAIN_SCENARIO - FIRST_OUTPUT_LAYOUTS };

    if (step >= DROP_ATTRIBUTES)
        return test->known.count == 0 && simplify_call(test, step);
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

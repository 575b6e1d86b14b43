#include "case.h"

#include <string.h>

#include "../cli/print.h"

/* SplitMix64. */
uint64_t random_bits(random_source *from) {
    uint64_t bits = from->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double random_between(random_source *from, double low, double high) {
    return low + (high - low) * ((double)(int64_t)(random_bits(from) >> 11) * 0x1p-53);
}

int64_t random_whole(random_source *from, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(from) % (uint64_t)(high - low + 1));
}

int64_t shape_count(shape of) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < of.rank; axis++)
        count *= of.of[axis];
    return count;
}

static attr_spec *slot_for(test_case *in, const char *name) {
    attr_spec *slot = in->attrs;
    while (slot->name[0] && strcmp(slot->name, name) != 0)
        slot++;
    snprintf(slot->name, sizeof slot->name, "%s", name);
    return slot;
}

void set_attr(test_case *to, const char *name, tn_value value) {
    attr_spec *slot = slot_for(to, name);
    if (value.type == TN_VALUE_STRING)
        snprintf(slot->text, sizeof slot->text, "%s", value.string);
    for (uint32_t i = 0; value.type == TN_VALUE_LIST && i < value.count; i++)
        to->list[i] = value.list[i];
    slot->value = value;
}

void set_decoy(test_case *to, const char *name, tn_value value) {
    slot_for(to, name)->decoy = value;
}

static tn_value value_of(const test_case *in, const attr_spec *attr) {
    if (attr->value.type == TN_VALUE_STRING)
        return tn_string(attr->text);
    return attr->value.type == TN_VALUE_LIST ? tn_list(in->list, attr->value.count) : attr->value;
}

tn_value get_attr(const test_case *from, const char *name) {
    for (const attr_spec *attr = from->attrs; attr < from->attrs + CASE_ATTRS; attr++)
        if (strcmp(attr->name, name) == 0)
            return value_of(from, attr);
    return tn_none();
}

uint32_t case_attrs(const test_case *from, bool decoys, tn_attr attrs[CASE_ATTRS]) {
    uint32_t count = 0;
    for (const attr_spec *attr = from->attrs; count < CASE_ATTRS && attr->name[0]; attr++)
        attrs[count++] =
            (tn_attr){attr->name, decoys && attr->decoy.type ? attr->decoy : value_of(from, attr)};
    return count;
}

void describe_case(const test_case *which, char *to, size_t size) {
    static const char *const layouts[LAYOUT_COUNT] = {"",
                                                      " off alignment",
                                                      " sliced",
                                                      " stepped",
                                                      " transposed",
                                                      " with its last axes swapped",
                                                      " reversed",
                                                      " flipped",
                                                      " broadcast along rows",
                                                      " with repeated rows",
                                                      " overlapping",
                                                      " with a stride past 2^32"};
    const tn_schema *schema;
    tn_schema_find(which->op, &schema);
    snprintf(to, size, "%s", which->op);
    for (uint32_t i = 0, last = count_fields(schema->inputs) - 1; i < CASE_INPUTS; i++) {
        const input_spec *input = &which->inputs[i];
        if (!input->dtype)
            continue;
        append(to, size, ", %s %s%s%s", schema->inputs[i < last ? i : last]->name,
               tn_dtype_name(input->dtype), list_words(input->shape.of, input->shape.rank).text,
               layouts[input->layout]);
        if (input->filling == LITERAL && shape_count(input->shape) == 1)
            append(to, size, " = %s", value_words(tn_f64(input->literals.values[0])).text);
    }
    for (const attr_spec *attr = which->attrs; attr < which->attrs + CASE_ATTRS && attr->name[0]; attr++)
        if (attr->value.type != TN_VALUE_NONE)
            append(to, size, ", %s=%s", attr->name, value_words(value_of(which, attr)).text);
    for (int i = 0; i <= which->second_output; i++)
        if (which->output_layouts[i] != DENSE)
            append(to, size, ", %s%s", schema->outputs[i]->name, layouts[which->output_layouts[i]]);
    append(to, size, "%s%s%s", which->in_place ? ", in place" : "",
           which->after_decoys ? ", after similar calls" : "",
           which->concurrent ? ", from several threads" : "");
}

/* Axes that must agree have the same length, so a length changes wherever it occurs. */
static bool replace_length(test_case *which, int64_t from, int64_t to) {
    if (to < 1 || to >= from)
        return false;
    for (input_spec *input = which->inputs; input < which->inputs + CASE_INPUTS; input++)
        for (int32_t axis = 0; input->filling != LITERAL && axis < input->shape.rank; axis++)
            if (input->shape.of[axis] == from)
                input->shape.of[axis] = to;
    for (uint32_t i = 0; i < get_attr(which, "shape").count; i++)
        if (which->list[i] == from)
            which->list[i] = to;
    return true;
}

/* The lengths above 1 of the first two inputs, or of a generated shape, from the last axis back. */
static int64_t nth_length(const test_case *which, int n) {
    for (uint32_t i = get_attr(which, "shape").count; i-- > 0;)
        if (which->list[i] > 1 && n-- == 0)
            return which->list[i];
    for (const input_spec *input = which->inputs; input < which->inputs + 2; input++)
        for (int32_t axis = input->shape.rank; input->filling != LITERAL && axis-- > 0;)
            if (input->shape.of[axis] > 1 && n-- == 0)
                return input->shape.of[axis];
    return 0;
}

static bool shrink_attribute(attr_spec *attr) {
    bool is_size = strcmp(attr->name, "frame_length") == 0 || strcmp(attr->name, "hop_length") == 0;
    if (!is_size || attr->value.i < 2)
        return false;
    attr->value.i /= 2;
    return true;
}

#define CLEAR(field) ((field) ? ((field) = 0, true) : false)

/* A step's number is printed in replay commands, so the same number must always do the same. */
bool shrink_case(test_case *which, int step) {
    if (step < CASE_INPUTS)
        return which->in_place != step + 1 && CLEAR(which->inputs[step].layout);
    if ((step -= CASE_INPUTS) < MAX_OUTPUTS)
        return CLEAR(which->output_layouts[step]);
    if ((step -= MAX_OUTPUTS) < 3)
        return step == 0   ? CLEAR(which->concurrent)
               : step == 1 ? CLEAR(which->after_decoys)
                           : CLEAR(which->in_place);
    if (which->known.count)
        return false;
    if ((step -= 3) < 3)
        return shrink_attribute(&which->attrs[step]);
    step -= 3;
    int64_t length = nth_length(which, step / 6);
    const int64_t shorter[] = {
        1, length / 2, length - length / 8, length - length / 64, length - length / 1024, length - 1};
    return replace_length(which, length, shorter[step % 6]);
}

#include "case.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int64_t shape_count(shape dims) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < dims.rank; axis++)
        if (__builtin_mul_overflow(count, dims.lengths[axis], &count))
            count = INT64_MAX;
    return count;
}

static attr_spec *slot_for(test_case *test, const char *name) {
    attr_spec *slot = test->attrs;
    while (slot->name[0] && strcmp(slot->name, name) != 0)
        slot++;
    snprintf(slot->name, sizeof slot->name, "%s", name);
    return slot;
}

void set_attr(test_case *test, const char *name, tn_value value) {
    attr_spec *slot = slot_for(test, name);
    if (value.type == TN_VALUE_STRING)
        snprintf(slot->text, sizeof slot->text, "%s", value.string);

    if (value.count > TN_MAX_LIST)
        value.count = TN_MAX_LIST;
    for (uint32_t i = 0; value.type == TN_VALUE_LIST && i < value.count; i++)
        slot->list[i] = value.list[i];
    slot->value = value;
}

void set_decoy(test_case *test, const char *name, tn_value value) {
    slot_for(test, name)->decoy = value;
}

static tn_value value_of(const attr_spec *attr) {
    if (attr->value.type == TN_VALUE_STRING)
        return tn_string(attr->text);
    if (attr->value.type == TN_VALUE_LIST)
        return tn_list(attr->list, attr->value.count);
    return attr->value;
}

tn_value get_attr(const test_case *test, const char *name) {
    for (const attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        if (strcmp(attr->name, name) == 0)
            return value_of(attr);
    return tn_none();
}

double number_of(const test_case *test, const char *name, double by_default) {
    tn_value value = get_attr(test, name);
    if (value.type == TN_VALUE_NONE)
        return by_default;
    return value.type == TN_VALUE_F64 ? value.f : (double)value.i;
}

int32_t axis_of(const test_case *test, int32_t rank, int32_t by_default) {
    int32_t axis = (int32_t)number_of(test, "axis", by_default);
    return axis < 0 ? axis + rank : axis;
}

bool attr_is(const test_case *test, const char *name, const char *word) {
    tn_value value = get_attr(test, name);
    return value.type == TN_VALUE_STRING && strcmp(value.string, word) == 0;
}

uint32_t case_attrs(const test_case *test, tn_attr attrs[TN_MAX_ATTRS]) {
    uint32_t count = 0;
    for (; count < TN_MAX_ATTRS && test->attrs[count].name[0]; count++)
        attrs[count] = (tn_attr){.name = test->attrs[count].name, .value = value_of(&test->attrs[count])};
    return count;
}

bool is_alias(const test_case *test, uint32_t input) {
    const input_spec *first = &test->inputs[0], *view = &test->inputs[input];
    bool has_no_gaps = first->layout == DENSE && (view->layout == DENSE || view->layout == SWAPPED);
    bool has_same_bytes =
        view->dtype == first->dtype && shape_count(view->shape) == shape_count(first->shape);
    return view->views_first_input && has_no_gaps && has_same_bytes && !test->in_place;
}

bool has_constants(const test_case *test) {
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->is_constant)
            return true;
    return false;
}

bool shapes_equal(shape a, shape b) {
    return a.rank == b.rank && memcmp(a.lengths, b.lengths, (size_t)a.rank * sizeof(int64_t)) == 0;
}

attr_spec *shape_attribute(test_case *test) {
    for (attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        if (strcmp(attr->name, "shape") == 0 && attr->value.type == TN_VALUE_LIST)
            return attr;
    return NULL;
}

double span_of(shape dims, const int64_t *strides) {
    double span = 1;
    for (int32_t axis = 0; axis < dims.rank; axis++)
        if (dims.lengths[axis] > 1)
            span += fabs((double)strides[axis]) * (double)(dims.lengths[axis] - 1);
    return span;
}

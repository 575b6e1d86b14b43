/* The operators that read a shape, or only change it. */
#include <math.h>

#include "onnx_op.h"

static int64_t clamped_axis(int64_t axis, int32_t rank) {
    if (axis < -rank)
        return 0;
    if (axis < 0)
        return axis + rank;
    return axis < rank ? axis : rank;
}

static term *trace_shape(site *at) {
    const shape *whole = &at->inputs[0]->shape;
    int64_t start = clamped_axis(integer_attribute(at->node, "start", 0), whole->rank);
    int64_t end = clamped_axis(integer_attribute(at->node, "end", whole->rank), whole->rank);
    return known_integers(at->tracer, &SHAPE(end > start ? end - start : 0), whole->axes + start);
}

static term *trace_size(site *at) {
    return known_integers(at->tracer, &(shape){0}, &(int64_t){elements_in(at->inputs[0])});
}

static shape shape_in(trace *tracer, const term *lengths) {
    tn_value list = integers_in(tracer, lengths);
    return shape_from(list.list, list.count);
}

static term *trace_constant_of_shape(site *at) {
    const attribute *given = find_attribute(at->node, "value");
    term *element = given ? known(at->tracer, given->dtype, &(shape){0}, given->element)
                          : known_scalar(at->tracer, TN_F32, 0);
    return expanded(at->tracer, element, shape_in(at->tracer, at->inputs[0]));
}

static const char *unless_one_element(const node *tested) {
    const attribute *given = find_attribute(tested, "value");
    return given && !given->element ? "its value is not one element" : NULL;
}

static shape range_shape(double count) {
    if (!(count < 0x1p56))
        invalid("the range has %g elements", count);
    return SHAPE(count > 0 ? (int64_t)count : 0);
}

static term *range_of_integers(site *at, int64_t start, int64_t limit, int64_t delta) {
    __int128 rounded_up = (__int128)limit - start + delta + (delta > 0 ? -1 : 1);
    __int128 count = rounded_up / delta;
    shape of = range_shape((double)count);
    int64_t *items = NEW(at->tracer->memory, int64_t, of.axes[0]);
    for (int64_t i = 0; i < of.axes[0]; i++)
        items[i] = (int64_t)(start + (__int128)i * delta);
    return known_as(at->tracer, at->inputs[0]->dtype, tensor_at(items, TN_I64, &of, NULL));
}

static term *range_of_reals(site *at, double start, double limit, double delta) {
    tn_dtype dtype = at->inputs[0]->dtype;
    shape of = range_shape(ceil((limit - start) / delta));
    double *items = NEW(at->tracer->memory, double, of.axes[0]);
    for (int64_t i = 0; i < of.axes[0]; i++)
        items[i] = start + (double)i * delta;
    return known_as(at->tracer, dtype, tensor_at(items, TN_F64, &of, NULL));
}

static term *trace_range(site *at) {
    trace *tracer = at->tracer;
    term *start = at->inputs[0], *limit = at->inputs[1], *delta = at->inputs[2];
    if (real_in(tracer, delta) == 0)
        invalid("delta is 0");
    if (tn_dtype_is_integer(start->dtype))
        return range_of_integers(at, integer_in(tracer, start), integer_in(tracer, limit),
                                 integer_in(tracer, delta));
    return range_of_reals(at, real_in(tracer, start), real_in(tracer, limit), real_in(tracer, delta));
}

static term *trace_identity(site *at) {
    return at->inputs[0];
}

static const char *unless_inference(const node *tested) {
    return input_of(tested, 2) || output_of(tested, 1) ? "it may be in training mode" : NULL;
}

static term *trace_reshape(site *at) {
    term *x = at->inputs[0];
    const shape asked = shape_in(at->tracer, at->inputs[1]);
    shape to = asked;
    int32_t inferred = -1;
    bool zero_copies = !integer_attribute(at->node, "allowzero", 0);
    for (int32_t axis = 0; axis < to.rank; axis++) {
        if (asked.axes[axis] == 0 && zero_copies && axis < x->shape.rank)
            to.axes[axis] = x->shape.axes[axis];
        if (asked.axes[axis] == -1 && inferred < 0) {
            inferred = axis;
            to.axes[axis] = 1;
        }
    }
    shape_check(&to);
    if (inferred < 0)
        return reshaped(at->tracer, x, to);
    if (count_of(&to) == 0 || elements_in(x) % count_of(&to) != 0)
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&asked));
    to.axes[inferred] = elements_in(x) / count_of(&to);
    return reshaped(at->tracer, x, to);
}

static term *trace_flatten(site *at) {
    const shape *from = &at->inputs[0]->shape;
    int64_t axis = integer_attribute(at->node, "axis", 1);
    int32_t split = axis == from->rank ? from->rank : checked_axis(axis, from->rank);
    return reshaped(at->tracer, at->inputs[0],
                    SHAPE(count_between(from, 0, split), count_between(from, split, from->rank)));
}

static term *trace_squeeze(site *at) {
    const shape *from = &at->inputs[0]->shape;
    uint32_t named = axis_bits(list_argument(at, "axes", 1), from->rank);
    shape to = {0};
    for (int32_t axis = 0; axis < from->rank; axis++) {
        bool is_dropped = named ? has_bit(named, axis) : from->axes[axis] == 1;
        if (!is_dropped)
            shape_append(&to, from->axes[axis]);
        else if (from->axes[axis] != 1)
            invalid("cannot squeeze axis %d of %s", axis, SHAPE_TEXT(from));
    }
    return reshaped(at->tracer, at->inputs[0], to);
}

static term *trace_unsqueeze(site *at) {
    const shape *from = &at->inputs[0]->shape;
    tn_value axes = list_argument(at, "axes", 1);
    shape to = *from;
    for (uint32_t i = 0; i < axes.count; i++)
        shape_append(&to, 1);
    uint32_t added = axis_bits(axes, to.rank);
    if (__builtin_popcount(added) != (int)axes.count)
        invalid("an axis is named twice");
    for (int32_t axis = 0, kept = 0; axis < to.rank; axis++)
        to.axes[axis] = has_bit(added, axis) ? 1 : from->axes[kept++];
    return reshaped(at->tracer, at->inputs[0], to);
}

static term *trace_expand(site *at) {
    const shape *from = &at->inputs[0]->shape;
    const shape asked = shape_in(at->tracer, at->inputs[1]);
    shape to = from->rank > asked.rank ? *from : asked;
    for (int32_t back = 0; back < to.rank; back++) {
        int64_t length = length_from_end(&asked, back);
        to.axes[to.rank - 1 - back] = length == 1 ? length_from_end(from, back) : length;
    }
    return expanded(at->tracer, at->inputs[0], to);
}

const onnx_op shape_ops[] = {
    {"ConstantOfShape", 9, trace_constant_of_shape, .attributes = "value", .shape_inputs = BIT(0),
     .objection = unless_one_element},
    {"Dropout", 7, trace_identity, .attributes = "ratio seed", .objection = unless_inference},
    {"Expand", 8, trace_expand, .shape_inputs = BIT(1)},
    {"Flatten", 1, trace_flatten, .attributes = "axis"},
    {"Identity", 1, .trace = trace_identity},
    {"Range", 11, trace_range, .attributes = "stash_type", .shape_inputs = BIT(0) | BIT(1) | BIT(2)},
    {"Reshape", 5, trace_reshape, .attributes = "allowzero", .shape_inputs = BIT(1)},
    {"Shape", 1, trace_shape, .attributes = "start end", .unread_inputs = BIT(0)},
    {"Size", 1, trace_size, .unread_inputs = BIT(0)},
    {"Squeeze", 1, trace_squeeze, .attributes = "axes", .shape_inputs = BIT(1)},
    {"Unsqueeze", 1, trace_unsqueeze, .attributes = "axes", .shape_inputs = BIT(1)},
    {0},
};

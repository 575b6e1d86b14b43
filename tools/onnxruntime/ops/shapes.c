/* Lowering of the operators that read a shape, change only the shape, or fill a new shape. */
#include <math.h>

#include "onnx_op.h"

static int64_t clamped_axis(int64_t axis, int32_t rank) {
    if (axis < -rank)
        return 0;
    if (axis < 0)
        return axis + rank;
    return axis < rank ? axis : rank;
}

static node *lower_shape(lowering *ctx) {
    const shape *whole = &ctx->inputs[0]->shape;
    int64_t start = clamped_axis(integer_attribute(ctx->source, "start", 0), whole->rank);
    int64_t end = clamped_axis(integer_attribute(ctx->source, "end", whole->rank), whole->rank);
    return folded_integers(ctx->tracer, &SHAPE(end > start ? end - start : 0), whole->axes + start);
}

static node *lower_size(lowering *ctx) {
    return folded_integers(ctx->tracer, &(shape){0}, &(int64_t){node_numel(ctx->inputs[0])});
}

static shape shape_in(trace *tracer, const node *lengths) {
    tn_value list = integers_in(tracer, lengths);
    return shape_from(list.list, list.count);
}

static node *lower_constant_of_shape(lowering *ctx) {
    const onnx_attribute *given = find_attribute(ctx->source, "value");
    node *element = given ? folded(ctx->tracer, given->dtype, &(shape){0}, given->element)
                          : folded_scalar(ctx->tracer, TN_F32, 0);
    return expanded(ctx->tracer, element, shape_in(ctx->tracer, ctx->inputs[0]));
}

static const char *unsupported_fill_reason(const onnx_node *candidate) {
    const onnx_attribute *given = find_attribute(candidate, "value");
    return given && !given->element ? "its value is not one element" : NULL;
}

static shape range_shape(double count) {
    if (!(count < (double)MAX_NUMEL))
        invalid("the range has %g elements", count);
    return SHAPE(count > 0 ? (int64_t)count : 0);
}

static node *range_of_integers(lowering *ctx, int64_t start, int64_t limit, int64_t delta) {
    /* ceil((limit - start) / delta), without overflow. */
    __int128 rounded_up = (__int128)limit - start + delta + (delta > 0 ? -1 : 1);
    __int128 count = rounded_up / delta;
    shape dims = range_shape((double)count);

    int64_t *items = NEW(ctx->tracer->memory, int64_t, dims.axes[0]);
    for (int64_t i = 0; i < dims.axes[0]; i++)
        items[i] = (int64_t)(start + (__int128)i * delta);
    return folded_as(ctx->tracer, ctx->inputs[0]->dtype, tensor_at(items, TN_I64, &dims, NULL));
}

static node *range_of_reals(lowering *ctx, double start, double limit, double delta) {
    tn_dtype dtype = ctx->inputs[0]->dtype;
    shape dims = range_shape(ceil((limit - start) / delta));

    double *items = NEW(ctx->tracer->memory, double, dims.axes[0]);
    for (int64_t i = 0; i < dims.axes[0]; i++)
        items[i] = start + (double)i * delta;
    return folded_as(ctx->tracer, dtype, tensor_at(items, TN_F64, &dims, NULL));
}

static node *lower_range(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *start = ctx->inputs[0];
    node *limit = ctx->inputs[1];
    node *delta = ctx->inputs[2];
    if (real_in(tracer, delta) == 0)
        invalid("delta is 0");

    if (tn_dtype_is_integer(start->dtype))
        return range_of_integers(ctx, integer_in(tracer, start), integer_in(tracer, limit),
                                 integer_in(tracer, delta));
    return range_of_reals(ctx, real_in(tracer, start), real_in(tracer, limit), real_in(tracer, delta));
}

static node *lower_identity(lowering *ctx) {
    return ctx->inputs[0];
}

static const char *unsupported_dropout_reason(const onnx_node *candidate) {
    enum { TRAINING_MODE_INPUT = 2, MASK_OUTPUT = 1 };
    if (input_of(candidate, TRAINING_MODE_INPUT) || output_of(candidate, MASK_OUTPUT))
        return "it may be in training mode";
    return NULL;
}

static node *lower_reshape(lowering *ctx) {
    node *x = ctx->inputs[0];
    const shape asked = shape_in(ctx->tracer, ctx->inputs[1]);

    /* A 0 copies the input's length, unless allowzero is set. The first -1 is inferred from the other
     * lengths. */
    shape to = asked;
    int32_t inferred = -1;
    bool zero_copies = !integer_attribute(ctx->source, "allowzero", 0);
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
        return reshaped(ctx->tracer, x, to);

    if (numel(&to) == 0 || node_numel(x) % numel(&to) != 0)
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&asked));
    to.axes[inferred] = node_numel(x) / numel(&to);
    return reshaped(ctx->tracer, x, to);
}

static node *lower_flatten(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    int64_t axis = integer_attribute(ctx->source, "axis", 1);
    int32_t split = axis == from->rank ? from->rank : checked_axis(axis, from->rank);
    return reshaped(ctx->tracer, ctx->inputs[0],
                    SHAPE(numel_between(from, 0, split), numel_between(from, split, from->rank)));
}

static node *lower_squeeze(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    uint32_t named = axis_bits(list_argument(ctx, "axes", 1), from->rank);
    shape to = {0};
    for (int32_t axis = 0; axis < from->rank; axis++) {
        bool is_dropped = named ? has_bit(named, axis) : from->axes[axis] == 1;
        if (!is_dropped)
            shape_append(&to, from->axes[axis]);
        else if (from->axes[axis] != 1)
            invalid("cannot squeeze axis %d of %s", axis, SHAPE_TEXT(from));
    }
    return reshaped(ctx->tracer, ctx->inputs[0], to);
}

static node *lower_unsqueeze(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    tn_value axes = list_argument(ctx, "axes", 1);
    shape to = *from;
    for (uint32_t i = 0; i < axes.count; i++)
        shape_append(&to, 1);

    uint32_t added = axis_bits(axes, to.rank);
    if (__builtin_popcount(added) != (int)axes.count)
        invalid("an axis is named twice");

    for (int32_t axis = 0, kept = 0; axis < to.rank; axis++)
        to.axes[axis] = has_bit(added, axis) ? 1 : from->axes[kept++];
    return reshaped(ctx->tracer, ctx->inputs[0], to);
}

/* ONNX's Expand broadcasts both ways: a length of 1 in the given shape keeps the input's length. */
static node *lower_expand(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    const shape asked = shape_in(ctx->tracer, ctx->inputs[1]);
    shape to = from->rank > asked.rank ? *from : asked;
    for (int32_t back = 0; back < to.rank; back++) {
        int64_t length = length_from_end(&asked, back);
        to.axes[to.rank - 1 - back] = length == 1 ? length_from_end(from, back) : length;
    }
    return expanded(ctx->tracer, ctx->inputs[0], to);
}

const onnx_op shape_ops[] = {
    {"ConstantOfShape", 9, lower_constant_of_shape, .attributes = "value", .shape_inputs = BIT(0),
     .unsupported_reason = unsupported_fill_reason},
    {"Dropout", 7, lower_identity, .attributes = "ratio seed",
     .unsupported_reason = unsupported_dropout_reason},
    {"Expand", 8, lower_expand, .shape_inputs = BIT(1)},
    {"Flatten", 1, lower_flatten, .attributes = "axis"},
    {"Identity", 1, .lower = lower_identity},
    {"Range", 11, lower_range, .attributes = "stash_type", .shape_inputs = BIT(0) | BIT(1) | BIT(2)},
    {"Reshape", 5, lower_reshape, .attributes = "allowzero", .shape_inputs = BIT(1)},
    {"Shape", 1, lower_shape, .attributes = "start end", .unread_inputs = BIT(0)},
    {"Size", 1, lower_size, .unread_inputs = BIT(0)},
    {"Squeeze", 1, lower_squeeze, .attributes = "axes", .shape_inputs = BIT(1)},
    {"Unsqueeze", 1, lower_unsqueeze, .attributes = "axes", .shape_inputs = BIT(1)},
    {0},
};

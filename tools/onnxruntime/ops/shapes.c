/* Lowering of the operators that read a shape, change only the shape, or fill a new shape. */
#include <math.h>

#include <tenon/kernel/convert.h>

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
    return folded_words(ctx->tracer, TN_I64, &SHAPE(fixed(end > start ? end - start : 0)),
                        whole->axes + start);
}

static node *lower_size(lowering *ctx) {
    return folded_words(ctx->tracer, TN_I64, &(shape){0}, (dim[]){node_numel(ctx->inputs[0])});
}

static shape shape_in(trace *tracer, node *lengths) {
    size_list list = sizes_in(tracer, lengths);
    return shape_from(list.items, list.count);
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

/* ceil((limit - start) / delta) without overflow, and at least 0. The bounds are words. */
static double range_length(tn_dtype dtype, int64_t start, int64_t limit, int64_t delta) {
    if (tn_dtype_is_integer(dtype)) {
        __int128 rounded_up = (__int128)limit - start + delta + (delta > 0 ? -1 : 1);
        __int128 count = rounded_up / delta;
        return count < 0 ? 0 : (double)count;
    }
    double distance = tn_f64_from_bits((uint64_t)limit) - tn_f64_from_bits((uint64_t)start);
    double count = ceil(distance / tn_f64_from_bits((uint64_t)delta));
    return count < 0 ? 0 : count;
}

static bool is_zero(tn_dtype dtype, int64_t word) {
    return tn_dtype_is_integer(dtype) ? word == 0 : tn_f64_from_bits((uint64_t)word) == 0;
}

enum { RANGE_DTYPE, RANGE_START, RANGE_LIMIT, RANGE_DELTA, RANGE_WORDS };

/* A dim_function of those words. */
static bool count_range(const void *unused, const int64_t *words, int32_t count, int64_t *length) {
    (void)unused, (void)count;
    tn_dtype dtype = (tn_dtype)words[RANGE_DTYPE];
    if (is_zero(dtype, words[RANGE_DELTA]))
        return false;
    double exact = range_length(dtype, words[RANGE_START], words[RANGE_LIMIT], words[RANGE_DELTA]);
    *length = exact < (double)MAX_NUMEL ? (int64_t)exact : 0;
    return exact < (double)MAX_NUMEL;
}

static node *lower_range(lowering *ctx) {
    trace *tracer = ctx->tracer;
    tn_dtype dtype = ctx->inputs[0]->dtype;
    dim start = word_in(tracer, ctx->inputs[0]);
    dim limit = word_in(tracer, ctx->inputs[1]);
    dim delta = word_in(tracer, ctx->inputs[2]);

    dim_list *words = intern_list(tracer->env, (dim[]){fixed(dtype), start, limit, delta}, RANGE_WORDS);
    int64_t traced[RANGE_WORDS];
    dim count = fixed(0);
    evaluate_list(words, NULL, traced);
    if (is_zero(dtype, delta.traced))
        invalid("delta is 0");
    if (!count_range(NULL, traced, 1, &count.traced))
        invalid("the range has %g elements", range_length(dtype, start.traced, limit.traced, delta.traced));

    /* The usual range has a length that other sizes can be seen to equal. */
    if (tn_dtype_is_integer(dtype) && dim_is(delta, 1) && !dim_less(limit, start))
        count = dim_sub(limit, start);
    else
        dim_apply(tracer->env, count_range, NULL, words, 1, &count);
    return range(tracer, dtype, specialize_0_and_1(count), start, delta);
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
        if (zero_copies && axis < x->shape.rank && dim_is(asked.axes[axis], 0))
            to.axes[axis] = x->shape.axes[axis];
        if (inferred < 0 && dim_is(asked.axes[axis], -1)) {
            inferred = axis;
            to.axes[axis] = fixed(1);
        }
    }
    shape_check(&to);
    if (inferred < 0)
        return reshaped(ctx->tracer, x, to);

    if (is_empty(&to) || !dim_divides(numel(&to), node_numel(x)))
        invalid("cannot reshape %s to %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&asked));
    to.axes[inferred] = specialize_0_and_1(dim_div(node_numel(x), numel(&to)));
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
        bool is_dropped = named ? has_bit(named, axis) : dim_is(from->axes[axis], 1);
        if (!is_dropped)
            shape_append(&to, from->axes[axis]);
        else if (!dim_is(from->axes[axis], 1))
            invalid("cannot squeeze axis %d of %s", axis, SHAPE_TEXT(from));
    }
    return reshaped(ctx->tracer, ctx->inputs[0], to);
}

static node *lower_unsqueeze(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    tn_value axes = list_argument(ctx, "axes", 1);
    shape to = *from;
    for (uint32_t i = 0; i < axes.count; i++)
        shape_append(&to, fixed(1));

    uint32_t added = axis_bits(axes, to.rank);
    if (__builtin_popcount(added) != (int)axes.count)
        invalid("an axis is named twice");

    for (int32_t axis = 0, kept = 0; axis < to.rank; axis++)
        to.axes[axis] = has_bit(added, axis) ? fixed(1) : from->axes[kept++];
    return reshaped(ctx->tracer, ctx->inputs[0], to);
}

/* ONNX's Expand broadcasts both ways: a length of 1 in the given shape keeps the input's length. */
static node *lower_expand(lowering *ctx) {
    const shape *from = &ctx->inputs[0]->shape;
    const shape asked = shape_in(ctx->tracer, ctx->inputs[1]);
    shape to = from->rank > asked.rank ? *from : asked;
    for (int32_t back = 0; back < to.rank; back++) {
        dim length = length_from_end(&asked, back);
        to.axes[to.rank - 1 - back] = dim_is(length, 1) ? length_from_end(from, back) : length;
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

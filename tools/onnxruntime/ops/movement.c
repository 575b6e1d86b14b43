/* Lowering of the operators that select, reorder and join elements. */
#include <inttypes.h>

#include "onnx_op.h"

static node *lower_transpose(lowering *ctx) {
    node *x = ctx->inputs[0];
    int32_t rank = x->shape.rank;
    tn_value perm = attribute_value(ctx->source, "perm");
    if (perm.count > 0 && (int32_t)perm.count != rank)
        invalid("perm has %u entries, but the input is %s", perm.count, SHAPE_TEXT(&x->shape));

    /* Without perm, the axes are reversed. */
    int64_t order[TN_MAX_RANK];
    uint32_t seen = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        order[axis] = perm.count ? checked_axis(perm.list[axis], rank) : rank - 1 - axis;
        seen |= BIT(order[axis]);
    }
    if (seen != BIT(rank) - 1)
        invalid("perm names an axis twice");
    return transposed(ctx->tracer, x, order);
}

/* A negative position counts from the end. */
static dim clamped_position(dim position, dim length, dim lowest, dim highest) {
    if (dim_less(position, fixed(0)))
        position = dim_add(position, length);
    if (dim_less(position, lowest))
        position = lowest;
    return dim_less(highest, position) ? highest : position;
}

/* How many steps of this size begin within a distance. */
static dim steps_within(dim distance, int64_t step) {
    dim last = dim_sub(distance, fixed(1));
    if (dim_less(last, fixed(0)))
        return fixed(0);
    dim steps = dim_div(last, fixed(step));
    return step > 0 ? dim_add(steps, fixed(1)) : dim_sub(fixed(1), steps);
}

/* Clamps `start`, and returns how many elements the slice selects. */
static dim slice_axis(dim length, dim *start, dim end, int64_t step) {
    if (step == 0)
        invalid("a step is 0");

    if (step > 0) {
        *start = clamped_position(*start, length, fixed(0), length);
        return steps_within(dim_sub(clamped_position(end, length, fixed(0), length), *start), step);
    }

    dim last = dim_sub(length, fixed(1));
    *start = clamped_position(*start, length, fixed(0), last);
    /* ONNX Runtime takes the largest integer for "to the end" in this direction too. Models rely on that. */
    bool is_open = dim_is(end, INT32_MAX) || dim_is(end, INT64_MAX);
    end = is_open ? fixed(-1) : clamped_position(end, length, fixed(-1), last);
    return steps_within(dim_sub(*start, end), step);
}

static void require_count(size_list list, const char *name, uint32_t count) {
    if (list.is_given && list.count != count)
        invalid("%s has %u entries, and needs %u", name, list.count, count);
}

static node *lower_slice(lowering *ctx) {
    enum { DATA, STARTS, ENDS, AXES, STEPS };
    node *x = ctx->inputs[DATA];
    size_list starts = sizes_argument(ctx, "starts", STARTS);
    size_list ends = sizes_argument(ctx, "ends", ENDS);
    size_list axes = sizes_argument(ctx, "axes", AXES);
    size_list steps = sizes_in(ctx->tracer, ctx->inputs[STEPS]);
    require_count(ends, "ends", starts.count);
    require_count(axes, "axes", starts.count);
    require_count(steps, "steps", starts.count);

    shape to = x->shape;
    dim firsts[TN_MAX_RANK] = {0};
    int64_t strides[TN_MAX_RANK];
    for (int32_t axis = 0; axis < to.rank; axis++)
        strides[axis] = 1;
    for (uint32_t i = 0; i < starts.count; i++) {
        int32_t axis = checked_axis(axes.count ? specialize(axes.items[i]) : i, to.rank);
        firsts[axis] = starts.items[i];
        strides[axis] = steps.count ? specialize(steps.items[i]) : 1;
        to.axes[axis] =
            specialize_0_and_1(slice_axis(x->shape.axes[axis], &firsts[axis], ends.items[i], strides[axis]));
    }
    return sliced(ctx->tracer, x, to, firsts, strides);
}

static node *lower_split(lowering *ctx) {
    node *x = ctx->inputs[0];
    int32_t axis = checked_axis(integer_attribute(ctx->source, "axis", 0), x->shape.rank);
    int32_t parts = ctx->source->output_count;
    size_list lengths = sizes_argument(ctx, "split", 1);
    if (lengths.count > 0)
        require_count(lengths, "split", (uint32_t)parts);

    /* Without a list of lengths the parts are equal, except that the last ones may be shorter. */
    const dim total = x->shape.axes[axis];
    const dim even_share = dim_div(dim_add(total, fixed(parts - 1)), fixed(parts));
    dim done = fixed(0);
    for (int32_t i = 0; i < parts; i++) {
        dim rest = dim_sub(total, done), length = rest;
        if (lengths.count > 0)
            length = lengths.items[i];
        else if (i < parts - 1 && !dim_less(rest, even_share))
            length = even_share;

        bool leaves_a_rest = i == parts - 1 && dim_less(length, rest);
        if (dim_less(length, fixed(0)) || dim_less(rest, length) || leaves_a_rest)
            invalid("the parts do not add up to the %" PRId64 " elements of axis %d", total.traced, axis);

        ctx->outputs[i] = narrowed(ctx->tracer, x, axis, done, length);
        done = dim_add(done, length);
    }
    return ctx->outputs[0];
}

/* As in ONNX Runtime, a part without elements may have any shape. */
static node *lower_concat(lowering *ctx) {
    node **filled = NEW(ctx->tracer->memory, node *, ctx->source->input_count);
    node_list parts = {filled, 0};
    for (int32_t i = 0; i < ctx->source->input_count; i++)
        if (!is_empty(&ctx->inputs[i]->shape))
            filled[parts.count++] = ctx->inputs[i];
    if (parts.count == 0)
        parts = (node_list){ctx->inputs, ctx->source->input_count};
    return concatenated(ctx->tracer, parts, integer_attribute(ctx->source, "axis", 0));
}

/* Tiles the axes in [first, end): [n] -> [1, n] -> [repeats, n] -> [repeats * n]. The axes before that range
 * are merged into one meanwhile, and so are the axes after it. */
static node *tiled(trace *tracer, node *x, const dim *repeats, int32_t first, int32_t end) {
    shape once = {0}, repeated = {0}, to = x->shape;
    if (first > 0) {
        shape_append(&once, numel_between(&to, 0, first));
        repeated = once;
    }
    for (int32_t axis = first; axis < end; axis++) {
        if (!dim_is(repeats[axis], 1)) {
            shape_append(&once, fixed(1));
            shape_append(&repeated, repeats[axis]);
        }
        shape_append(&once, to.axes[axis]);
        shape_append(&repeated, to.axes[axis]);
    }
    if (end < to.rank) {
        shape_append(&once, numel_between(&to, end, to.rank));
        shape_append(&repeated, numel_between(&to, end, to.rank));
    }

    node *copies = expanded(tracer, reshaped(tracer, x, once), repeated);
    for (int32_t axis = first; axis < end; axis++)
        to.axes[axis] = dim_mul(to.axes[axis], repeats[axis]);
    return reshaped(tracer, copies, to);
}

static node *lower_tile(lowering *ctx) {
    /* `tiled` doubles the axes in its range, and needs two more for the rest. */
    enum { AXES_AT_ONCE = (TN_MAX_RANK - 2) / 2 };
    node *x = ctx->inputs[0];
    size_list repeats = sizes_in(ctx->tracer, ctx->inputs[1]);
    require_count(repeats, "repeats", (uint32_t)x->shape.rank);
    for (int32_t end = x->shape.rank; end > 0; end -= AXES_AT_ONCE)
        x = tiled(ctx->tracer, x, repeats.items, end > AXES_AT_ONCE ? end - AXES_AT_ONCE : 0, end);
    return x;
}

typedef struct blocked_image {
    dim batch, channels, height, width, block;
    bool channels_lead; /* The mode CRD, and not DCR. */
} blocked_image;

static blocked_image read_blocked_image(const lowering *ctx) {
    const shape *x = &ctx->inputs[0]->shape;
    int64_t block = integer_attribute(ctx->source, "blocksize", 0);
    if (x->rank != 4 || block < 1 || block > INT16_MAX)
        invalid("the input is %s and blocksize is %" PRId64, SHAPE_TEXT(x), block);
    return (blocked_image){x->axes[0], x->axes[1],   x->axes[2],
                           x->axes[3], fixed(block), attribute_is(ctx->source, "mode", "CRD")};
}

/* reshape, transpose, reshape */
static node *reordered(lowering *ctx, shape before, const int64_t *order, shape after) {
    return reshaped(ctx->tracer,
                    transposed(ctx->tracer, reshaped(ctx->tracer, ctx->inputs[0], before), order), after);
}

static node *lower_depth_to_space(lowering *ctx) {
    blocked_image x = read_blocked_image(ctx);
    dim block = x.block;
    dim channels = dim_div(x.channels, dim_mul(block, block));
    shape to = SHAPE(x.batch, channels, dim_mul(x.height, block), dim_mul(x.width, block));
    if (x.channels_lead)
        return reordered(ctx, SHAPE(x.batch, channels, block, block, x.height, x.width),
                         (int64_t[]){0, 1, 4, 2, 5, 3}, to);
    return reordered(ctx, SHAPE(x.batch, block, block, channels, x.height, x.width),
                     (int64_t[]){0, 3, 4, 1, 5, 2}, to);
}

static node *lower_space_to_depth(lowering *ctx) {
    blocked_image x = read_blocked_image(ctx);
    dim block = x.block;
    dim height = dim_div(x.height, block);
    dim width = dim_div(x.width, block);
    shape blocks = SHAPE(x.batch, x.channels, height, block, width, block);
    shape to = SHAPE(x.batch, dim_mul(x.channels, dim_mul(block, block)), height, width);
    if (x.channels_lead)
        return reordered(ctx, blocks, (int64_t[]){0, 1, 3, 5, 2, 4}, to);
    return reordered(ctx, blocks, (int64_t[]){0, 3, 5, 1, 2, 4}, to);
}

/* where(column >= row + diagonal, x, 0), or <= for the lower triangle. */
static node *lower_trilu(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[0];
    if (x->shape.rank < 2)
        invalid("the input is %s, and has no matrices", SHAPE_TEXT(&x->shape));

    dim rows = length_from_end(&x->shape, 1);
    dim columns = length_from_end(&x->shape, 0);
    dim diagonal = ctx->inputs[1] ? word_in(tracer, ctx->inputs[1]) : fixed(0);
    if (dim_less(fixed(MAX_NUMEL), diagonal))
        diagonal = fixed(MAX_NUMEL);

    const char *keeps = integer_attribute(ctx->source, "upper", 1) ? "greater_or_equal" : "less_or_equal";
    node *bounds = reshaped(tracer, range(tracer, TN_I64, rows, diagonal, fixed(1)), SHAPE(rows, fixed(1)));
    node *is_kept = binary(tracer, keeps, range(tracer, TN_I64, columns, fixed(0), fixed(1)), bounds);
    return call(tracer, OP("where"), NODES(is_kept, x, folded_scalar(tracer, x->dtype, 0)));
}

/* Before opset 11, the pads and the value are attributes. */
static node *lower_pad(lowering *ctx) {
    if (ctx->source->version >= 11)
        return lower_directly(ctx);
    return call(ctx->tracer,
                OP_WITH("pad", {"mode", attribute_value(ctx->source, "mode")},
                        {"pads", attribute_value(ctx->source, "pads")},
                        {"constant_value", attribute_value(ctx->source, "value")}),
                NODES(ctx->inputs[0]));
}

const onnx_op movement_ops[] = {
    {"Concat", 4, lower_concat, .attributes = "axis"},
    {"DepthToSpace", 1, lower_depth_to_space, .attributes = "blocksize mode"},
    {"Pad",
     2,
     lower_pad,
     {"pad"},
     .attributes = "mode pads value",
     .shape_inputs = BIT(1) | BIT(3),
     .is_data_movement = true},
    {"Slice", 1, lower_slice, .attributes = "starts ends axes",
     .shape_inputs = BIT(1) | BIT(2) | BIT(3) | BIT(4)},
    {"SpaceToDepth", 1, lower_space_to_depth, .attributes = "blocksize mode"},
    {"Split", 2, lower_split, .attributes = "axis split num_outputs", .shape_inputs = BIT(1)},
    {"Tile", 6, lower_tile, .shape_inputs = BIT(1)},
    {"Transpose", 1, lower_transpose, .attributes = "perm"},
    {"Trilu",
     14,
     lower_trilu,
     {"where"},
     .attributes = "upper",
     .shape_inputs = BIT(1),
     .is_data_movement = true},
    {0},
};

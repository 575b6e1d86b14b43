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
static int64_t clamped_position(int64_t position, int64_t length, int64_t lowest, int64_t highest) {
    if (position < 0)
        position += length;
    if (position < lowest)
        position = lowest;
    return position > highest ? highest : position;
}

/* Clamps `start`, and returns how many elements the slice selects. */
static int64_t slice_axis(int64_t length, int64_t *start, int64_t end, int64_t step) {
    if (step == 0)
        invalid("a step is 0");

    if (step > 0) {
        *start = clamped_position(*start, length, 0, length);
        end = clamped_position(end, length, 0, length);
        return end > *start ? (end - *start - 1) / step + 1 : 0;
    }

    *start = clamped_position(*start, length, 0, length - 1);
    /* ONNX Runtime takes the largest integer for "to the end" in this direction too. Models rely on that. */
    bool is_open = end == INT32_MAX || end == INT64_MAX;
    end = is_open ? -1 : clamped_position(end, length, -1, length - 1);
    return end < *start ? (end - *start + 1) / step + 1 : 0;
}

static void require_count(tn_value list, const char *name, uint32_t count) {
    if (list.type != TN_VALUE_NONE && list.count != count)
        invalid("%s has %u entries, and needs %u", name, list.count, count);
}

static node *lower_slice(lowering *ctx) {
    enum { DATA, STARTS, ENDS, AXES, STEPS };
    node *x = ctx->inputs[DATA];
    tn_value starts = list_argument(ctx, "starts", STARTS);
    tn_value ends = list_argument(ctx, "ends", ENDS);
    tn_value axes = list_argument(ctx, "axes", AXES);
    tn_value steps = integers_in(ctx->tracer, ctx->inputs[STEPS]);
    require_count(ends, "ends", starts.count);
    require_count(axes, "axes", starts.count);
    require_count(steps, "steps", starts.count);

    shape to = x->shape;
    int64_t firsts[TN_MAX_RANK] = {0}, strides[TN_MAX_RANK];
    for (int32_t axis = 0; axis < to.rank; axis++)
        strides[axis] = 1;
    for (uint32_t i = 0; i < starts.count; i++) {
        int32_t axis = checked_axis(axes.count ? axes.list[i] : i, to.rank);
        firsts[axis] = starts.list[i];
        strides[axis] = steps.count ? steps.list[i] : 1;
        to.axes[axis] = slice_axis(x->shape.axes[axis], &firsts[axis], ends.list[i], strides[axis]);
    }
    return sliced(ctx->tracer, x, to, firsts, strides);
}

static node *lower_split(lowering *ctx) {
    node *x = ctx->inputs[0];
    int32_t axis = checked_axis(integer_attribute(ctx->source, "axis", 0), x->shape.rank);
    int32_t parts = ctx->source->output_count;
    tn_value lengths = list_argument(ctx, "split", 1);
    if (lengths.count > 0)
        require_count(lengths, "split", (uint32_t)parts);

    /* Without a list of lengths the parts are equal, except that the last ones may be shorter. */
    const int64_t total = x->shape.axes[axis];
    const int64_t even_share = (total + parts - 1) / parts;
    int64_t done = 0;
    for (int32_t i = 0; i < parts; i++) {
        int64_t length = even_share < total - done ? even_share : total - done;
        if (lengths.count > 0)
            length = lengths.list[i];
        bool leaves_a_rest = i == parts - 1 && length < total - done;
        if (length < 0 || length > total - done || leaves_a_rest)
            invalid("the parts do not add up to the %" PRId64 " elements of axis %d", total, axis);

        ctx->outputs[i] = narrowed(ctx->tracer, x, axis, done, length);
        done += length;
    }
    return ctx->outputs[0];
}

/* As in ONNX Runtime, a part without elements may have any shape. */
static node *lower_concat(lowering *ctx) {
    node **filled = NEW(ctx->tracer->memory, node *, ctx->source->input_count);
    node_list parts = {filled, 0};
    for (int32_t i = 0; i < ctx->source->input_count; i++)
        if (node_numel(ctx->inputs[i]) > 0)
            filled[parts.count++] = ctx->inputs[i];
    if (parts.count == 0)
        parts = (node_list){ctx->inputs, ctx->source->input_count};
    return concatenated(ctx->tracer, parts, integer_attribute(ctx->source, "axis", 0));
}

/* Tiles the axes in [first, end): [n] -> [1, n] -> [repeats, n] -> [repeats * n]. The axes before that range
 * are merged into one meanwhile, and so are the axes after it. */
static node *tiled(trace *tracer, node *x, const int64_t *repeats, int32_t first, int32_t end) {
    shape once = {0}, repeated = {0}, to = x->shape;
    if (first > 0) {
        shape_append(&once, numel_between(&to, 0, first));
        repeated = once;
    }
    for (int32_t axis = first; axis < end; axis++) {
        if (repeats[axis] != 1) {
            shape_append(&once, 1);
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
        to.axes[axis] *= repeats[axis];
    return reshaped(tracer, copies, to);
}

static node *lower_tile(lowering *ctx) {
    /* `tiled` doubles the axes in its range, and needs two more for the rest. */
    enum { AXES_AT_ONCE = (TN_MAX_RANK - 2) / 2 };
    node *x = ctx->inputs[0];
    tn_value repeats = integers_in(ctx->tracer, ctx->inputs[1]);
    require_count(repeats, "repeats", (uint32_t)x->shape.rank);
    for (int32_t end = x->shape.rank; end > 0; end -= AXES_AT_ONCE)
        x = tiled(ctx->tracer, x, repeats.list, end > AXES_AT_ONCE ? end - AXES_AT_ONCE : 0, end);
    return x;
}

typedef struct blocked_image {
    int64_t batch, channels, height, width, block;
    bool channels_lead; /* The mode CRD, and not DCR. */
} blocked_image;

static blocked_image read_blocked_image(const lowering *ctx) {
    const shape *x = &ctx->inputs[0]->shape;
    int64_t block = integer_attribute(ctx->source, "blocksize", 0);
    if (x->rank != 4 || block < 1 || block > INT16_MAX)
        invalid("the input is %s and blocksize is %" PRId64, SHAPE_TEXT(x), block);
    return (blocked_image){x->axes[0], x->axes[1], x->axes[2],
                           x->axes[3], block,      attribute_is(ctx->source, "mode", "CRD")};
}

/* reshape, transpose, reshape */
static node *reordered(lowering *ctx, shape before, const int64_t *order, shape after) {
    return reshaped(ctx->tracer,
                    transposed(ctx->tracer, reshaped(ctx->tracer, ctx->inputs[0], before), order), after);
}

static node *lower_depth_to_space(lowering *ctx) {
    blocked_image x = read_blocked_image(ctx);
    int64_t block = x.block;
    int64_t channels = x.channels / (block * block);
    shape to = SHAPE(x.batch, channels, x.height * block, x.width * block);
    if (x.channels_lead)
        return reordered(ctx, SHAPE(x.batch, channels, block, block, x.height, x.width),
                         (int64_t[]){0, 1, 4, 2, 5, 3}, to);
    return reordered(ctx, SHAPE(x.batch, block, block, channels, x.height, x.width),
                     (int64_t[]){0, 3, 4, 1, 5, 2}, to);
}

static node *lower_space_to_depth(lowering *ctx) {
    blocked_image x = read_blocked_image(ctx);
    int64_t block = x.block;
    int64_t height = x.height / block;
    int64_t width = x.width / block;
    shape blocks = SHAPE(x.batch, x.channels, height, block, width, block);
    shape to = SHAPE(x.batch, x.channels * block * block, height, width);
    if (x.channels_lead)
        return reordered(ctx, blocks, (int64_t[]){0, 1, 3, 5, 2, 4}, to);
    return reordered(ctx, blocks, (int64_t[]){0, 3, 5, 1, 2, 4}, to);
}

/* first, first + 1, ... */
static node *iota(trace *tracer, shape dims, int64_t first) {
    int64_t *items = NEW(tracer->memory, int64_t, numel(&dims));
    for (int64_t i = 0; i < numel(&dims); i++)
        items[i] = first + i;
    return folded(tracer, TN_I64, &dims, items);
}

/* where(column >= row + diagonal, x, 0), or <= for the lower triangle. */
static node *lower_trilu(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[0];
    if (x->shape.rank < 2)
        invalid("the input is %s, and has no matrices", SHAPE_TEXT(&x->shape));

    int64_t rows = length_from_end(&x->shape, 1);
    int64_t columns = length_from_end(&x->shape, 0);
    int64_t diagonal = ctx->inputs[1] ? integer_in(tracer, ctx->inputs[1]) : 0;
    if (diagonal > columns)
        diagonal = columns;

    const char *keeps = integer_attribute(ctx->source, "upper", 1) ? "greater_or_equal" : "less_or_equal";
    node *is_kept =
        binary(tracer, keeps, iota(tracer, SHAPE(columns), 0), iota(tracer, SHAPE(rows, 1), diagonal));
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

/* An empty tuple of indices picks all the data of its batch item, so that case is a broadcast. */
static node *lower_gather_nd(lowering *ctx) {
    node *data = ctx->inputs[0];
    const shape *indices = &ctx->inputs[1]->shape;
    int64_t batch_axes = integer_attribute(ctx->source, "batch_dims", 0);
    bool has_valid_batch = batch_axes >= 0 && batch_axes < indices->rank && batch_axes <= data->shape.rank;
    if (length_from_end(indices, 0) != 0 || !has_valid_batch)
        return lower_directly(ctx);

    shape once = shape_from(data->shape.axes, batch_axes);
    shape picked = shape_from(indices->axes, indices->rank - 1);
    while (once.rank < picked.rank)
        shape_append(&once, 1);
    for (int64_t axis = batch_axes; axis < data->shape.rank; axis++) {
        shape_append(&once, data->shape.axes[axis]);
        shape_append(&picked, data->shape.axes[axis]);
    }
    return expanded(ctx->tracer, reshaped(ctx->tracer, data, once), picked);
}

const onnx_op movement_ops[] = {
    {"Concat", 4, lower_concat, .attributes = "axis"},
    {"DepthToSpace", 1, lower_depth_to_space, .attributes = "blocksize mode"},
    {"Gather", 1, lower_directly, {"gather"}, .attributes = "axis", .is_data_movement = true},
    {"GatherND", 11, lower_gather_nd, {"gather_nd"}, .attributes = "batch_dims", .is_data_movement = true},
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

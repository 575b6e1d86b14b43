/* The operators that select, reorder and join elements. */
#include <inttypes.h>

#include "onnx_op.h"

static term *trace_transpose(site *at) {
    term *x = at->inputs[0];
    int32_t rank = x->shape.rank;
    tn_value perm = attribute_value(at->node, "perm");
    if (perm.count > 0 && (int32_t)perm.count != rank)
        invalid("perm has %u entries, but the input is %s", perm.count, SHAPE_TEXT(&x->shape));
    int64_t order[TN_MAX_RANK];
    uint32_t seen = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        order[axis] = perm.count ? checked_axis(perm.list[axis], rank) : rank - 1 - axis;
        seen |= BIT(order[axis]);
    }
    if (seen != BIT(rank) - 1)
        invalid("perm names an axis twice");
    return transposed(at->tracer, x, order);
}

static int64_t clamped_position(int64_t position, int64_t length, int64_t lowest, int64_t highest) {
    if (position < 0)
        position += length;
    if (position < lowest)
        position = lowest;
    return position > highest ? highest : position;
}

/* Returns how many elements it selects. */
static int64_t slice_axis(int64_t length, int64_t *start, int64_t end, int64_t step) {
    if (step == 0)
        invalid("a step is 0");
    if (step > 0) {
        *start = clamped_position(*start, length, 0, length);
        end = clamped_position(end, length, 0, length);
        return end > *start ? (end - *start - 1) / step + 1 : 0;
    }
    *start = clamped_position(*start, length, 0, length - 1);
    /* ONNX Runtime takes the largest integer for "to the end" in this direction too, and models rely on it.
     */
    bool is_open = end == INT32_MAX || end == INT64_MAX;
    end = is_open ? -1 : clamped_position(end, length, -1, length - 1);
    return end < *start ? (end - *start + 1) / step + 1 : 0;
}

static void require_count(tn_value list, const char *name, uint32_t count) {
    if (list.type != TN_VALUE_NONE && list.count != count)
        invalid("%s has %u entries, and needs %u", name, list.count, count);
}

static term *trace_slice(site *at) {
    term *x = at->inputs[0];
    tn_value starts = list_argument(at, "starts", 1), ends = list_argument(at, "ends", 2);
    tn_value axes = list_argument(at, "axes", 3), steps = integers_in(at->tracer, at->inputs[4]);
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
    return sliced(at->tracer, x, to, firsts, strides);
}

static term *trace_split(site *at) {
    term *x = at->inputs[0];
    int32_t axis = checked_axis(integer_attribute(at->node, "axis", 0), x->shape.rank);
    int32_t parts = at->node->output_count;
    tn_value lengths = list_argument(at, "split", 1);
    if (lengths.count > 0)
        require_count(lengths, "split", (uint32_t)parts);
    const int64_t total = x->shape.axes[axis], even_share = (total + parts - 1) / parts;
    int64_t done = 0;
    for (int32_t i = 0; i < parts; i++) {
        int64_t length = even_share < total - done ? even_share : total - done;
        if (lengths.count > 0)
            length = lengths.list[i];
        bool leaves_a_rest = i == parts - 1 && length < total - done;
        if (length < 0 || length > total - done || leaves_a_rest)
            invalid("the parts do not add up to the %" PRId64 " elements of axis %d", total, axis);
        at->outputs[i] = part_along(at->tracer, x, axis, done, length);
        done += length;
    }
    return at->outputs[0];
}

/* As in ONNX Runtime, a part without elements may have any shape. */
static term *trace_concat(site *at) {
    term **filled = NEW(at->tracer->memory, term *, at->node->input_count);
    term_list parts = {filled, 0};
    for (int32_t i = 0; i < at->node->input_count; i++)
        if (elements_in(at->inputs[i]) > 0)
            filled[parts.count++] = at->inputs[i];
    if (parts.count == 0)
        parts = (term_list){at->inputs, at->node->input_count};
    return joined(at->tracer, parts, integer_attribute(at->node, "axis", 0));
}

/* Each repeated axis from `first` to before `end` gets a new one before it, which is broadcast. */
static term *tiled(trace *tracer, term *x, const int64_t *repeats, int32_t first, int32_t end) {
    shape once = {0}, repeated = {0}, to = x->shape;
    if (first > 0) {
        shape_append(&once, count_between(&to, 0, first));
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
        shape_append(&once, count_between(&to, end, to.rank));
        shape_append(&repeated, count_between(&to, end, to.rank));
    }
    term *copies = expanded(tracer, reshaped(tracer, x, once), repeated);
    for (int32_t axis = first; axis < end; axis++)
        to.axes[axis] *= repeats[axis];
    return reshaped(tracer, copies, to);
}

static term *trace_tile(site *at) {
    enum { AXES_AT_ONCE = (TN_MAX_RANK - 2) / 2 };
    term *x = at->inputs[0];
    tn_value repeats = integers_in(at->tracer, at->inputs[1]);
    require_count(repeats, "repeats", (uint32_t)x->shape.rank);
    for (int32_t end = x->shape.rank; end > 0; end -= AXES_AT_ONCE)
        x = tiled(at->tracer, x, repeats.list, end > AXES_AT_ONCE ? end - AXES_AT_ONCE : 0, end);
    return x;
}

typedef struct blocked_image {
    int64_t batch, channels, height, width, block;
    bool channels_lead; /* The mode CRD. */
} blocked_image;

static blocked_image read_blocked_image(const site *at) {
    const shape *x = &at->inputs[0]->shape;
    int64_t block = integer_attribute(at->node, "blocksize", 0);
    if (x->rank != 4 || block < 1 || block > INT16_MAX)
        invalid("the input is %s and blocksize is %" PRId64, SHAPE_TEXT(x), block);
    return (blocked_image){x->axes[0], x->axes[1], x->axes[2],
                           x->axes[3], block,      attribute_is(at->node, "mode", "CRD")};
}

static term *reordered(site *at, shape before, const int64_t *order, shape after) {
    return reshaped(at->tracer, transposed(at->tracer, reshaped(at->tracer, at->inputs[0], before), order),
                    after);
}

static term *trace_depth_to_space(site *at) {
    blocked_image x = read_blocked_image(at);
    int64_t block = x.block, channels = x.channels / (block * block);
    shape to = SHAPE(x.batch, channels, x.height * block, x.width * block);
    if (x.channels_lead)
        return reordered(at, SHAPE(x.batch, channels, block, block, x.height, x.width),
                         (int64_t[]){0, 1, 4, 2, 5, 3}, to);
    return reordered(at, SHAPE(x.batch, block, block, channels, x.height, x.width),
                     (int64_t[]){0, 3, 4, 1, 5, 2}, to);
}

static term *trace_space_to_depth(site *at) {
    blocked_image x = read_blocked_image(at);
    int64_t block = x.block, height = x.height / block, width = x.width / block;
    shape blocks = SHAPE(x.batch, x.channels, height, block, width, block);
    shape to = SHAPE(x.batch, x.channels * block * block, height, width);
    if (x.channels_lead)
        return reordered(at, blocks, (int64_t[]){0, 1, 3, 5, 2, 4}, to);
    return reordered(at, blocks, (int64_t[]){0, 3, 5, 1, 2, 4}, to);
}

static term *positions(trace *tracer, shape of, int64_t first) {
    int64_t *items = NEW(tracer->memory, int64_t, count_of(&of));
    for (int64_t i = 0; i < count_of(&of); i++)
        items[i] = first + i;
    return known(tracer, TN_I64, &of, items);
}

static term *trace_trilu(site *at) {
    trace *tracer = at->tracer;
    term *x = at->inputs[0];
    if (x->shape.rank < 2)
        invalid("the input is %s, and has no matrices", SHAPE_TEXT(&x->shape));
    int64_t rows = length_from_end(&x->shape, 1), columns = length_from_end(&x->shape, 0);
    int64_t diagonal = at->inputs[1] ? integer_in(tracer, at->inputs[1]) : 0;
    if (diagonal > columns)
        diagonal = columns;
    const char *keeps = integer_attribute(at->node, "upper", 1) ? "greater_or_equal" : "less_or_equal";
    term *is_kept = binary(tracer, keeps, positions(tracer, SHAPE(columns), 0),
                           positions(tracer, SHAPE(rows, 1), diagonal));
    return call(tracer, PLAIN("where"), TERMS(is_kept, x, known_scalar(tracer, x->dtype, 0)));
}

static term *trace_pad(site *at) {
    if (at->node->version >= 11)
        return trace_directly(at);
    return call(at->tracer,
                WITH("pad", {"mode", attribute_value(at->node, "mode")},
                     {"pads", attribute_value(at->node, "pads")},
                     {"constant_value", attribute_value(at->node, "value")}),
                TERMS(at->inputs[0]));
}

/* An empty tuple of indices picks all the data of its batch item. */
static term *trace_gather_nd(site *at) {
    term *data = at->inputs[0];
    const shape *indices = &at->inputs[1]->shape;
    int64_t batch_axes = integer_attribute(at->node, "batch_dims", 0);
    bool has_valid_batch = batch_axes >= 0 && batch_axes < indices->rank && batch_axes <= data->shape.rank;
    if (length_from_end(indices, 0) != 0 || !has_valid_batch)
        return trace_directly(at);

    shape once = shape_from(data->shape.axes, batch_axes);
    shape picked = shape_from(indices->axes, indices->rank - 1);
    while (once.rank < picked.rank)
        shape_append(&once, 1);
    for (int64_t axis = batch_axes; axis < data->shape.rank; axis++) {
        shape_append(&once, data->shape.axes[axis]);
        shape_append(&picked, data->shape.axes[axis]);
    }
    return expanded(at->tracer, reshaped(at->tracer, data, once), picked);
}

const onnx_op movement_ops[] = {
    {"Concat", 4, trace_concat, .attributes = "axis"},
    {"DepthToSpace", 1, trace_depth_to_space, .attributes = "blocksize mode"},
    {"Gather", 1, trace_directly, {"gather"}, .attributes = "axis", .only_moves = true},
    {"GatherND", 11, trace_gather_nd, {"gather_nd"}, .attributes = "batch_dims", .only_moves = true},
    {"Pad",
     2,
     trace_pad,
     {"pad"},
     .attributes = "mode pads value",
     .shape_inputs = BIT(1) | BIT(3),
     .only_moves = true},
    {"Slice", 1, trace_slice, .attributes = "starts ends axes",
     .shape_inputs = BIT(1) | BIT(2) | BIT(3) | BIT(4)},
    {"SpaceToDepth", 1, trace_space_to_depth, .attributes = "blocksize mode"},
    {"Split", 2, trace_split, .attributes = "axis split num_outputs", .shape_inputs = BIT(1)},
    {"Tile", 6, trace_tile, .shape_inputs = BIT(1)},
    {"Transpose", 1, trace_transpose, .attributes = "perm"},
    {"Trilu", 14, trace_trilu, {"where"}, .attributes = "upper", .shape_inputs = BIT(1), .only_moves = true},
    {0},
};

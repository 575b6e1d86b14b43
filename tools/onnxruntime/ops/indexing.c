/* Lowering of the operators that read or write by index. */
#include "graph/ir/blocked.h"
#include "onnx_op.h"

static node *lower_gather(lowering *ctx) {
    if (integer_attribute(ctx->source, "axis", 0) != 0)
        return lower_directly(ctx);
    return gathered_rows(ctx->tracer, ctx->inputs[0], ctx->inputs[1]);
}

/* An empty tuple of indices picks all the data of its batch item, so that case is a broadcast. */
static node *lower_gather_nd(lowering *ctx) {
    node *data = ctx->inputs[0];
    const shape *indices = &ctx->inputs[1]->shape;
    int64_t batch_axes = integer_attribute(ctx->source, "batch_dims", 0);
    bool has_valid_batch = batch_axes >= 0 && batch_axes < indices->rank && batch_axes <= data->shape.rank;
    if (!dim_is(length_from_end(indices, 0), 0) || !has_valid_batch)
        return lower_directly(ctx);

    shape once = shape_from(data->shape.axes, batch_axes);
    shape picked = shape_from(indices->axes, indices->rank - 1);
    while (once.rank < picked.rank)
        shape_append(&once, fixed(1));
    for (int64_t axis = batch_axes; axis < data->shape.rank; axis++) {
        shape_append(&once, data->shape.axes[axis]);
        shape_append(&picked, data->shape.axes[axis]);
    }
    return expanded(ctx->tracer, reshaped(ctx->tracer, data, once), picked);
}

/* With the axis moved last, every other axis is a batch axis of gather_nd. */
static node *lower_gather_elements(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *data = ctx->inputs[0], *indices = ctx->inputs[1];
    const int32_t last = data->shape.rank - 1;
    const int32_t along = checked_axis(integer_attribute(ctx->source, "axis", 0), data->shape.rank);

    int64_t order[TN_MAX_RANK];
    for (int32_t axis = 0; axis <= last; axis++) {
        if (indices->shape.rank != data->shape.rank ||
            (axis != along && dim_less(data->shape.axes[axis], indices->shape.axes[axis])))
            invalid("data is %s, and does not cover indices of %s", SHAPE_TEXT(&ctx->inputs[0]->shape),
                    SHAPE_TEXT(&indices->shape));
        if (axis != along)
            data = narrowed(tracer, data, axis, fixed(0), indices->shape.axes[axis]);
        order[axis] = axis;
    }
    order[along] = last;
    order[last] = along;

    indices = transposed(tracer, indices, order);
    shape tuples = indices->shape;
    shape_append(&tuples, fixed(1));
    node *picked = call(tracer, OP_WITH("gather_nd", {"batch_dims", tn_i64(last)}),
                        NODES(transposed(tracer, data, order), reshaped(tracer, indices, tuples)));
    return transposed(tracer, picked, order);
}

/* An empty tuple of indices addresses all the data, as an index of 0 does along a new first axis. */
static node *lower_scatter_nd(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node *data = ctx->inputs[0];
    shape tuples = ctx->inputs[1]->shape;
    if (!dim_is(length_from_end(&tuples, 0), 0))
        return lower_directly(ctx);

    shape stacked = SHAPE(fixed(1));
    for (int32_t axis = 0; axis < data->shape.rank; axis++)
        shape_append(&stacked, data->shape.axes[axis]);
    tuples.axes[tuples.rank - 1] = fixed(1);
    ctx->inputs[0] = reshaped(tracer, data, stacked);
    ctx->inputs[1] = expanded(tracer, folded_scalar(tracer, TN_I64, 0), tuples);
    return reshaped(tracer, lower_directly(ctx), data->shape);
}

/* The result is always sorted, which suits either value of the attribute. */
static node *lower_top_k(lowering *ctx) {
    enum { OUTPUT_COUNT = 2 };
    call_for_outputs(ctx->tracer, with_attributes(ctx, "top_k"),
                     (node_list){ctx->inputs, ctx->source->input_count}, ctx->outputs, OUTPUT_COUNT);
    return ctx->outputs[0];
}

const onnx_op indexing_ops[] = {
    {"Gather", 1, lower_gather, {"gather"}, .attributes = "axis", .is_data_movement = true},
    {"GatherND", 11, lower_gather_nd, {"gather_nd"}, .attributes = "batch_dims", .is_data_movement = true},
    {"GatherElements",
     11,
     lower_gather_elements,
     {"gather_nd"},
     .attributes = "axis",
     .is_data_movement = true},
    {"ScatterND", 11, lower_scatter_nd, {"scatter_nd"}, .attributes = "reduction"},
    {"TopK", 1, lower_top_k, {"top_k"}, .attributes = "axis k largest sorted", .shape_inputs = BIT(1)},
    {0},
};

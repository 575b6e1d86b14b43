/* A batch norm, whose scale and shift have a value for each channel. A conv with constant weights absorbs it:
 *
 *     conv(x, w, bias) * scale + shift  ->  conv(x, w * scale, bias * scale + shift)
 *
 * Otherwise, as in a network that activates before it convolves:
 *
 *     x * scale + shift  ->  conv(x, scale, shift), depthwise and with one tap
 *
 * Either conv then takes an activation and a residual, so that one pass over x replaces up to four. */
#include "graph/ir/precompute.h"
#include "rewrite.h"

enum { X, W, BIAS, RESIDUAL };

/* Whether x will lie channels-last, as a conv wants it. Otherwise the conv would cost a copy. */
static bool is_channels_last(node *x) {
    const int32_t rank = x->shape.rank;
    for (x = skip_aliases(x); x->shape.rank == rank; x = skip_aliases(x->operands[0])) {
        if (x->kind == CONCAT)
            continue;
        if (x->kind != CALL || x->operand_count == 0 || !x->operands[0])
            return false;

        const uint32_t layout = schema_of(x->call.op)->layout;
        if (layout != TN_LAYOUT_LIKE_INPUTS)
            return layout == TN_LAYOUT_CHANNELS_LAST;
    }
    return false;
}

/* One factor for each filter, to broadcast to weights of that rank. */
static node *for_each_filter(trace *tracer, node *scale, int32_t rank) {
    shape dims = SHAPE(node_numel(scale), fixed(1), fixed(1), fixed(1));
    dims.rank = rank;
    return reshaped(tracer, scale, dims);
}

/* NULL unless x is a conv without an epilogue, and the scaled weights can be precomputed. */
static node *with_scaled_weights(trace *tracer, node *x, node *scale, node *shift) {
    node *conv = skip_aliases(x);
    if (!is_call(conv, "conv") || x->use_count > 1 || conv->use_count > 1 || operand_of(conv, RESIDUAL) ||
        attr_of(conv, "activation").type != TN_VALUE_NONE)
        return NULL;
    operand_array inputs = operands_of(conv);
    node *w = inputs.items[W], *bias = inputs.items[BIAS];
    if ((w->kind != WEIGHT && w->kind != FOLDED) || w->dtype != TN_F32)
        return NULL;

    node *scaled = binary(tracer, "mul", w, for_each_filter(tracer, scale, w->shape.rank));
    inputs.items[W] = precomputed(tracer, scaled, INT64_MAX);
    if (!inputs.items[W])
        return NULL;

    inputs.items[BIAS] = for_each_filter(tracer, shift, 1);
    if (bias) {
        bias = binary(tracer, "mul", bias, for_each_filter(tracer, scale, 1));
        inputs.items[BIAS] = binary(tracer, "add", bias, inputs.items[BIAS]);
    }
    tracer->origin = conv->origin;
    return call_on(tracer, conv->call.op, &inputs);
}

static bool fuse_operands(trace *tracer, node *root, node *product, node *shift) {
    if (!is_call(product, "mul") || product->use_count > 1)
        return false;
    const int image_side = is_channels_last(product->operands[0]) ? 0 : 1;
    node *x = product->operands[image_side], *scale = product->operands[!image_side];
    if (!is_channels_last(x) || !same_shape(&x->shape, &root->shape))
        return false;
    if (!is_per_channel(scale, root) || !is_per_channel(shift, root))
        return false;

    node *fused = with_scaled_weights(tracer, x, scale, shift);
    if (fused)
        return try_replace(tracer, root, fused, skip_aliases(x));

    fused = call(tracer, OP_WITH("conv", {"group", tn_i64(specialize(x->shape.axes[1]))}),
                 NODES(x, for_each_filter(tracer, scale, x->shape.rank), for_each_filter(tracer, shift, 1)));
    return try_replace(tracer, root, fused, product);
}

bool fuse_channel_scale(trace *tracer, node *root) {
    if (!is_call(root, "add") || root->dtype != TN_F32 || root->shape.rank < 3 || root->shape.rank > 4)
        return false;
    return fuse_operands(tracer, root, root->operands[0], root->operands[1]) ||
           fuse_operands(tracer, root, root->operands[1], root->operands[0]);
}

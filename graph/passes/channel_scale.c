/* A batch norm that no conv has absorbed, as in a network that activates before it convolves:
 *
 *     x * scale + shift  ->  conv(x, scale, shift), depthwise and with one tap
 *
 * The scale and the shift have a value for each channel. The conv then takes an activation and a residual, so
 * that one pass over x replaces up to four. */
#include "rewrite.h"

/* Whether x will lie channels-last, as a conv wants it. Otherwise the conv would cost a copy. */
static bool is_channels_last(node *x) {
    const int32_t rank = x->shape.rank;
    for (x = skip_aliases(x); x->shape.rank == rank; x = skip_aliases(x->operands[0])) {
        if (x->kind == CONCAT)
            continue;
        if (x->kind != CALL || x->operand_count == 0 || !x->operands[0])
            return false;

        const uint32_t layout = schema_of(x->call.op.name)->layout;
        if (layout != TN_LAYOUT_LIKE_INPUTS)
            return layout == TN_LAYOUT_CHANNELS_LAST;
    }
    return false;
}

static bool fuse_operands(trace *tracer, node *root, node *product, node *shift) {
    if (!is_call(product, "mul"))
        return false;
    const int image_side = is_channels_last(product->operands[0]) ? 0 : 1;
    node *x = product->operands[image_side], *scale = product->operands[!image_side];
    if (x->shape.rank != root->shape.rank || !is_channels_last(x) || !same_shape(&x->shape, &root->shape))
        return false;
    if (!is_per_channel(scale, root) || !is_per_channel(shift, root))
        return false;

    const dim channels = x->shape.axes[1];
    shape of_filters = SHAPE(channels, fixed(1), fixed(1), fixed(1));
    of_filters.rank = x->shape.rank;
    node *fused =
        call(tracer, OP_WITH("conv", {"group", tn_i64(specialize(channels))}),
             NODES(x, reshaped(tracer, scale, of_filters), reshaped(tracer, shift, SHAPE(channels))));
    return try_replace(tracer, root, fused, product);
}

bool fuse_channel_scale(trace *tracer, node *root) {
    if (!is_call(root, "add") || root->dtype != TN_F32 || root->shape.rank < 3 || root->shape.rank > 4)
        return false;
    return fuse_operands(tracer, root, root->operands[0], root->operands[1]) ||
           fuse_operands(tracer, root, root->operands[1], root->operands[0]);
}

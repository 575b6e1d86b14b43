/* Lowering of BERT's first layer, as ONNX Runtime's optimiser fuses it:
 *
 *     layer_normalization(words[ids] + positions[0, 1, ...] + segments[segment_ids]) */
#include "onnx_op.h"

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK };

/* After the mask, the plain form may have position_ids. The quantised form has the scales of the inputs from
 * the words to beta, and then their zero points. */
enum { POSITION_IDS = MASK + 1, SCALES = MASK + 1, ZERO_POINTS = SCALES + BETA - WORDS + 1 };
enum { LENGTHS_OUTPUT = 1, SUM_OUTPUT };

static bool is_quantized(const lowering *ctx) {
    return !tn_dtype_is_float(ctx->inputs[WORDS]->dtype);
}

/* The rows of a table, or with NULL `ids` all of the input. */
static node *values_of(const lowering *ctx, int32_t input, node *ids) {
    node *values = ids ? binary(ctx->tracer, "gather", ctx->inputs[input], ids) : ctx->inputs[input];
    if (!is_quantized(ctx))
        return values;
    return dequantized(ctx->tracer, values, ctx->inputs[SCALES + input - WORDS],
                       ctx->inputs[ZERO_POINTS + input - WORDS], PER_TENSOR);
}

/* How many of each item's tokens the mask has a 1 for. */
static node *lengths_of(const lowering *ctx) {
    trace *tracer = ctx->tracer;
    if (!ctx->inputs[MASK])
        return expanded(tracer, folded_scalar(tracer, TN_I32, 0), SHAPE(ctx->inputs[IDS]->shape.axes[0]));
    node *ones = cast_to(tracer, with_scalar(tracer, "equal", ctx->inputs[MASK], 1), TN_I32);
    return call(tracer, OP_WITH("reduce_sum", {"axes", tn_i64(1)}, {"keepdims", tn_bool(false)}),
                NODES(ones));
}

static node *lower_embedding(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node **inputs = ctx->inputs;
    if (inputs[IDS]->shape.rank != 2)
        invalid("input_ids is %s, and must be [batch, sequence]", SHAPE_TEXT(&inputs[IDS]->shape));

    node *positions = is_quantized(ctx) ? NULL : inputs[POSITION_IDS];
    if (!positions)
        positions = range(tracer, TN_I32, inputs[IDS]->shape.axes[1], fixed(0), fixed(1));
    node *sum =
        binary(tracer, "add", values_of(ctx, WORDS, inputs[IDS]), values_of(ctx, POSITIONS, positions));
    if (inputs[SEGMENTS] && inputs[SEGMENT_IDS])
        sum = binary(tracer, "add", sum, values_of(ctx, SEGMENTS, inputs[SEGMENT_IDS]));

    ctx->outputs[LENGTHS_OUTPUT] = lengths_of(ctx);
    ctx->outputs[SUM_OUTPUT] = sum;
    tn_value epsilon = tn_f64(real_attribute(ctx->source, "epsilon", 1e-12));
    return call(tracer, OP_WITH("layer_normalization", {"epsilon", epsilon}),
                NODES(sum, values_of(ctx, GAMMA, NULL), values_of(ctx, BETA, NULL)));
}

#define EMBEDDING .ranked_input = WORDS, .domain = MICROSOFT, .index_kernel = "reduce_sum"

const onnx_op embedding_ops[] = {
    {"EmbedLayerNormalization",
     1,
     lower_embedding,
     {"layer_normalization", "gather", "add"},
     EMBEDDING,
     .attributes = "epsilon mask_index_type",
     .rounds_repeatedly = always},
    {"QEmbedLayerNormalization",
     1,
     lower_embedding,
     {"gather", "dequantize_linear"},
     EMBEDDING,
     .f32_kernels = {"layer_normalization", "add"},
     .attributes = "epsilon"},
    {0},
};

/* Lowering of attention, in ONNX's forms and in ONNX Runtime's. */
#include <inttypes.h>
#include <math.h>

#include "heads.h"

static dim key_count(const node *k, const node *past_key) {
    dim keys = length_from_end(&k->shape, 1);
    return past_key ? dim_add(keys, length_from_end(&past_key->shape, 1)) : keys;
}

/* ---- Attention ---- */

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };

/* Pads a short mask so that it hides the remaining keys. Before opset 24, a length of 1 is broadcast
 * instead. */
static node *mask_for_all_keys(const lowering *ctx, dim keys) {
    node *mask = ctx->inputs[MASK];
    if (!mask || mask->shape.rank == 0)
        return mask;
    dim length = length_from_end(&mask->shape, 0);
    if (!dim_less(length, keys) || (dim_is(length, 1) && ctx->source->version < 24))
        return mask;

    shape rest = mask->shape;
    rest.axes[rest.rank - 1] = dim_sub(keys, length);
    node *hidden = folded_scalar(ctx->tracer, mask->dtype, mask->dtype == TN_BOOL ? 0 : -INFINITY);
    return concatenated(ctx->tracer, NODES(mask, expanded(ctx->tracer, hidden, rest)), -1);
}

static node *lower_attention(lowering *ctx) {
    node **inputs = ctx->inputs;
    node *q = as_heads(ctx, inputs[Q], "q_num_heads");
    node *k = as_heads(ctx, inputs[K], "kv_num_heads");
    node *v = as_heads(ctx, inputs[V], "kv_num_heads");
    node *mask = mask_for_all_keys(ctx, key_count(k, inputs[PAST_KEY]));

    operation op = with_attributes_but(ctx, "attention", "q_num_heads kv_num_heads softmax_precision");
    call_for_outputs(ctx->tracer, op,
                     NODES(q, k, v, mask, inputs[PAST_KEY], inputs[PAST_VALUE], NULL, inputs[KEY_LENGTHS]),
                     ctx->outputs, wanted_outputs(ctx->source));
    return in_rank_of(ctx, ctx->outputs[0], inputs[Q]);
}

enum { SCORES_OUTPUT = 3 };

static const char *unsupported_attention_reason(const onnx_node *candidate) {
    tn_dtype dtype = candidate->inputs[Q]->dtype;
    const onnx_value *mask = input_of(candidate, MASK);

    if (output_of(candidate, SCORES_OUTPUT))
        return "it has an output of the scores";
    if (!(real_attribute(candidate, "softcap", 0) >= 0))
        return "its softcap is negative";
    if (input_of(candidate, KEY_LENGTHS) && input_of(candidate, PAST_KEY))
        return "it has both a past and nonpad_kv_seqlen";
    if (candidate->inputs[V]->dtype != dtype || (mask && mask->dtype != TN_BOOL && mask->dtype != dtype))
        return "its inputs differ in dtype";
    return NULL;
}

/* ---- MultiHeadAttention ---- */

enum { MHA_BIAS = V + 1, KEY_PADDING, ATTENTION_BIAS, MHA_PAST_KEY, MHA_PAST_VALUE, PAST_LENGTH, BEAMS };

/* Adds the next part of the bias, which has those of q, k and v in turn. Heads that are already parted have
 * had theirs. */
static node *with_bias(const lowering *ctx, node *x, dim *used) {
    node *bias = ctx->inputs[MHA_BIAS];
    if (!bias || x->shape.rank != 3)
        return x;

    dim first = *used, width = x->shape.axes[2];
    *used = dim_add(first, width);
    if (bias->shape.rank != 1 || dim_less(node_numel(bias), *used))
        invalid("bias is %s, which does not cover the query, the key and the value",
                SHAPE_TEXT(&bias->shape));
    return binary(ctx->tracer, "add", x, narrowed(ctx->tracer, bias, 0, first, width));
}

/* A vector of 3 * batch + 2 has the items' lengths, and then offsets that only packed batches need. */
static node *without_offsets(trace *tracer, node *mask, dim batch) {
    if (mask->shape.rank != 1 || !dim_equal(node_numel(mask), dim_add(dim_mul(batch, fixed(3)), fixed(2))))
        return mask;
    return narrowed(tracer, mask, 0, fixed(0), batch);
}

/* For a vector of each item's length, or of each item's end and then each item's start. */
static node *keys_within(trace *tracer, node *bounds, dim batch, dim keys) {
    node *key = range(tracer, TN_I32, keys, fixed(0), fixed(1));
    if (!dim_equal(node_numel(bounds), dim_mul(batch, fixed(2))))
        return binary(tracer, "less", key,
                      reshaped(tracer, bounds, SHAPE(node_numel(bounds), fixed(1), fixed(1), fixed(1))));

    const shape column = SHAPE(batch, fixed(1), fixed(1), fixed(1));
    node *ends = reshaped(tracer, narrowed(tracer, bounds, 0, fixed(0), batch), column);
    node *starts = reshaped(tracer, narrowed(tracer, bounds, 0, batch, batch), column);
    return binary(tracer, "and", binary(tracer, "less", key, ends),
                  binary(tracer, "less_or_equal", starts, key));
}

/* A mask that is no vector is 0 at the keys that are padding. */
static node *padding_as_addend(const lowering *ctx, node *mask, const node *q, dim keys) {
    trace *tracer = ctx->tracer;
    const dim batch = length_from_end(&q->shape, 3);
    const shape *dims = &mask->shape;
    if (dims->rank < 1 || dims->rank > 3)
        invalid("the mask of padding is %s, and must have 1 to 3 axes", SHAPE_TEXT(dims));

    node *is_kept;
    if (dims->rank == 1) {
        is_kept = keys_within(tracer, without_offsets(tracer, mask, batch), batch, keys);
    } else {
        shape for_heads = SHAPE(dims->axes[0], fixed(1), dims->rank == 3 ? dims->axes[1] : fixed(1),
                                length_from_end(dims, 0));
        is_kept = binary(tracer, "less", folded_scalar(tracer, TN_I32, 0), reshaped(tracer, mask, for_heads));
    }
    node *hidden = folded_scalar(tracer, q->dtype, real_attribute(ctx->source, "mask_filter_value", -10000));
    return call(tracer, OP("where"), NODES(is_kept, folded_scalar(tracer, q->dtype, 0), hidden));
}

/* `inputs` are those of Tenon's attention, up to the past's values. Its mask is the bias of the scores. */
static node *attend_with_padding(const lowering *ctx, node **inputs, node *padding, node **outputs,
                                 int32_t count) {
    if (padding) {
        padding = padding_as_addend(ctx, padding, inputs[Q], key_count(inputs[K], inputs[PAST_KEY]));
        inputs[MASK] = inputs[MASK] ? binary(ctx->tracer, "add", inputs[MASK], padding) : padding;
    }

    /* In ONNX Runtime, a single query sees all the keys. */
    bool is_causal = integer_attribute(ctx->source, "unidirectional", 0) == 1 &&
                     !dim_is(length_from_end(&inputs[Q]->shape, 1), 1);
    operation op = OP_WITH("attention", {"scale", nonzero_attribute(ctx->source, "scale")},
                           {"is_causal", tn_bool(is_causal)});
    call_for_outputs(ctx->tracer, op, (node_list){inputs, PAST_VALUE + 1}, outputs, count);
    return heads_merged(ctx->tracer, outputs[0]);
}

static node *lower_multi_head_attention(lowering *ctx) {
    node **inputs = ctx->inputs;
    node *parted[] = {[MASK] = inputs[ATTENTION_BIAS], inputs[MHA_PAST_KEY], inputs[MHA_PAST_VALUE]};
    dim used_bias = fixed(0);
    for (int i = Q; i <= V; i++)
        parted[i] = as_heads(ctx, with_bias(ctx, inputs[i], &used_bias), "num_heads");
    return attend_with_padding(ctx, parted, inputs[KEY_PADDING], ctx->outputs, wanted_outputs(ctx->source));
}

static const char *unsupported_multi_head_reason(const onnx_node *candidate) {
    if (!input_of(candidate, K) || !input_of(candidate, V))
        return "its keys and values are packed";
    if (has_input_among(candidate, PAST_LENGTH, BEAMS))
        return "it shares its cache or searches beams";
    return output_of(candidate, SCORES_OUTPUT) ? "it has an output of the scores" : NULL;
}

static const char *masking_kernel(const onnx_node *candidate) {
    return input_of(candidate, KEY_PADDING) ? "where" : NULL;
}

/* ---- ONNX Runtime's Attention and QAttention, which have the projection to q, k and v too ---- */

enum { FUSED_X, FUSED_W, FUSED_BIAS, PADDING };
enum { X_SCALE = FUSED_BIAS + 1, W_SCALE, QUANTIZED_PADDING };

/* The past and the present are [2, batch, heads, sequence, width]: the keys, and then the values. */
static node *attend_to_projection(lowering *ctx, node *projected, node *padding, node *past,
                                  node *score_bias) {
    trace *tracer = ctx->tracer;
    const tn_value widths = attribute_value(ctx->source, "qkv_hidden_sizes");
    if (projected->shape.rank != 3 ||
        (past && (past->shape.rank != WIDTH + 2 || !dim_is(past->shape.axes[0], 2))))
        invalid("the input must be [batch, sequence, width], and a past [2, batch, heads, sequence, width]");
    if (ctx->inputs[FUSED_BIAS])
        projected = binary(tracer, "add", projected, ctx->inputs[FUSED_BIAS]);

    node *inputs[PAST_VALUE + 1] = {[MASK] = score_bias};
    dim used = fixed(0), total = projected->shape.axes[2];
    for (int i = Q; i <= V; i++) {
        dim width = widths.count > V ? fixed(widths.list[i]) : dim_div(total, fixed(V + 1));
        if (dim_less(width, fixed(0)) || dim_less(dim_sub(total, used), width))
            invalid("the weights have %" PRId64 " columns, too few for qkv_hidden_sizes", total.traced);
        inputs[i] = as_heads(ctx, narrowed(tracer, projected, 2, used, width), "num_heads");
        used = dim_add(used, width);
        if (past && i > Q)
            inputs[PAST_KEY + i - K] = reshaped(tracer, narrowed(tracer, past, 0, fixed(i - K), fixed(1)),
                                                shape_from(past->shape.axes + 1, WIDTH + 1));
    }

    node *results[V + 1];
    const bool has_present = output_of(ctx->source, 1);
    node *y = attend_with_padding(ctx, inputs, padding, results, has_present ? V + 1 : 1);
    if (has_present) {
        const dim *axes = results[K]->shape.axes;
        ctx->outputs[1] = reshaped(tracer, concatenated(tracer, NODES(results[K], results[V]), 0),
                                   SHAPE(fixed(2), axes[BATCH], axes[HEADS], axes[SEQUENCE], axes[WIDTH]));
    }
    return y;
}

static node *lower_fused_attention(lowering *ctx) {
    enum { PAST = PADDING + 1, SCORE_BIAS };
    node **inputs = ctx->inputs;
    return attend_to_projection(ctx, matrix_product(ctx->tracer, inputs[FUSED_X], inputs[FUSED_W]),
                                inputs[PADDING], inputs[PAST], inputs[SCORE_BIAS]);
}

static node *lower_quantized_attention(lowering *ctx) {
    enum { X_ZERO_POINT = QUANTIZED_PADDING + 1, W_ZERO_POINT, PAST };
    node **inputs = ctx->inputs;
    node *x = dequantized(ctx->tracer, inputs[FUSED_X], inputs[X_SCALE], inputs[X_ZERO_POINT], PER_TENSOR);
    node *w = dequantized(ctx->tracer, inputs[FUSED_W], inputs[W_SCALE], inputs[W_ZERO_POINT], 1);
    return attend_to_projection(ctx, matrix_product(ctx->tracer, x, w), inputs[QUANTIZED_PADDING],
                                inputs[PAST], NULL);
}

static const char *unsupported_fused_reason(const onnx_node *candidate) {
    const onnx_value *padding =
        input_of(candidate, is_a(candidate, "Attention") ? PADDING : QUANTIZED_PADDING);
    if (padding && padding->rank > 3)
        return "its mask has four axes";
    if (integer_attribute(candidate, "do_rotary", 0) ||
        integer_attribute(candidate, "past_present_share_buffer", 0))
        return "it rotates its heads or shares its cache";
    return candidate->outputs[0]->dtype == TN_F32 || tn_dtype_is_float(candidate->inputs[FUSED_X]->dtype)
               ? NULL
               : "its result is not f32";
}

#define FUSED_ATTENTION                                                                                      \
    .domain = MICROSOFT, .unsupported_reason = unsupported_fused_reason,                                     \
    .attributes = "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "        \
                  "rotary_embedding_dim scale unidirectional"

const onnx_op attention_ops[] = {
    {"Attention",
     23,
     lower_attention,
     {"attention"},
     .attributes = "is_causal scale q_num_heads kv_num_heads softmax_precision softcap qk_matmul_output_mode "
                   "left_window_size right_window_size",
     .unsupported_reason = unsupported_attention_reason},
    {"Attention",
     1,
     lower_fused_attention,
     {"attention", "matmul", "add", "where"},
     FUSED_ATTENTION,
     .rounds_repeatedly = always},
    {"QAttention",
     1,
     lower_quantized_attention,
     {"dequantize_linear"},
     .f32_kernels = {"attention", "matmul", "add", "where"},
     FUSED_ATTENTION},
    {"MultiHeadAttention",
     1,
     lower_multi_head_attention,
     {"attention", "add"},
     .also_calls = masking_kernel,
     .domain = MICROSOFT,
     .attributes = "mask_filter_value num_heads scale unidirectional",
     .unsupported_reason = unsupported_multi_head_reason,
     .rounds_repeatedly = always},
    {0},
};

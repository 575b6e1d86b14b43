/* Lowering of attention and of rotary embeddings, in ONNX's forms and in ONNX Runtime's. */
#include <inttypes.h>
#include <math.h>

#include "onnx_op.h"

enum { BATCH, HEADS, SEQUENCE, WIDTH };

/* An input of rank 3 is parted into the heads that an attribute counts. Any other rank is unchanged. */
static node *as_heads(const lowering *ctx, node *x, const char *attribute_name) {
    if (x->shape.rank != 3)
        return x;
    int64_t heads = integer_attribute(ctx->source, attribute_name, 0);
    if (heads < 1)
        invalid("an input is %s, so %s is needed", SHAPE_TEXT(&x->shape), attribute_name);
    return heads_parted(ctx->tracer, x, fixed(heads));
}

static node *in_rank_of(const lowering *ctx, node *heads, const node *input) {
    return input->shape.rank == 3 ? heads_merged(ctx->tracer, heads) : heads;
}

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

/* A vector has each item's length. Any other mask is 0 at the keys that are padding. */
static node *padding_as_addend(const lowering *ctx, const node *q, dim keys) {
    trace *tracer = ctx->tracer;
    tn_dtype dtype = q->dtype;
    node *mask = without_offsets(tracer, ctx->inputs[KEY_PADDING], length_from_end(&q->shape, 3));
    const shape *dims = &mask->shape;
    if (dims->rank < 1 || dims->rank > 3)
        invalid("key_padding_mask is %s, and must have 1 to 3 axes", SHAPE_TEXT(dims));

    dim queries = dims->rank == 3 ? dims->axes[1] : fixed(1);
    dim last = dims->rank == 1 ? fixed(1) : length_from_end(dims, 0);
    node *lowest =
        dims->rank == 1 ? range(tracer, TN_I32, keys, fixed(0), fixed(1)) : folded_scalar(tracer, TN_I32, 0);
    node *is_kept =
        binary(tracer, "less", lowest, reshaped(tracer, mask, SHAPE(dims->axes[0], fixed(1), queries, last)));
    node *hidden = folded_scalar(tracer, dtype, real_attribute(ctx->source, "mask_filter_value", -10000));
    return call(tracer, OP("where"), NODES(is_kept, folded_scalar(tracer, dtype, 0), hidden));
}

static node *lower_multi_head_attention(lowering *ctx) {
    node **inputs = ctx->inputs;
    node *heads[V + 1];
    dim used_bias = fixed(0);
    for (int i = Q; i <= V; i++)
        heads[i] = as_heads(ctx, with_bias(ctx, inputs[i], &used_bias), "num_heads");

    node *mask = inputs[ATTENTION_BIAS];
    if (inputs[KEY_PADDING]) {
        node *padding = padding_as_addend(ctx, heads[Q], key_count(heads[K], inputs[MHA_PAST_KEY]));
        mask = mask ? binary(ctx->tracer, "add", mask, padding) : padding;
    }

    /* In ONNX Runtime, a single query sees all the keys. */
    bool is_causal = integer_attribute(ctx->source, "unidirectional", 0) == 1 &&
                     !dim_is(length_from_end(&heads[Q]->shape, 1), 1);
    operation op = OP_WITH("attention", {"scale", nonzero_attribute(ctx->source, "scale")},
                           {"is_causal", tn_bool(is_causal)});
    call_for_outputs(ctx->tracer, op,
                     NODES(heads[Q], heads[K], heads[V], mask, inputs[MHA_PAST_KEY], inputs[MHA_PAST_VALUE]),
                     ctx->outputs, wanted_outputs(ctx->source));
    return heads_merged(ctx->tracer, ctx->outputs[0]);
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

/* ---- RotaryEmbedding ---- */

static dim rotated_pairs(const lowering *ctx, const node *x) {
    int64_t given = integer_attribute(ctx->source, "rotary_embedding_dim", 0);
    return dim_div(given > 0 ? fixed(given) : length_from_end(&x->shape, 0), fixed(2));
}

/* `positions` may be NULL. */
static node *rotated(const lowering *ctx, node *x, node *cosines, node *sines, node *positions) {
    if (x->shape.rank != WIDTH + 1 || cosines->shape.rank == 0)
        invalid("the input is %s and cos_cache is %s", SHAPE_TEXT(&x->shape), SHAPE_TEXT(&cosines->shape));
    dim pairs = rotated_pairs(ctx, x);

    node *caches[] = {cosines, sines};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const shape *dims = &caches[i]->shape;
        if (dims->rank == 0 || dim_less(length_from_end(dims, 0), pairs))
            invalid("a cache is %s, but %" PRId64 " pairs are rotated", SHAPE_TEXT(dims), pairs.traced);
        caches[i] = narrowed(ctx->tracer, caches[i], dims->rank - 1, fixed(0), pairs);
    }

    tn_value is_interleaved = tn_bool(integer_attribute(ctx->source, "interleaved", 0) != 0);
    node *y = call(ctx->tracer, OP_WITH("rotary_embedding", {"interleaved", is_interleaved}),
                   NODES(x, caches[0], caches[1], positions));
    return in_rank_of(ctx, y, ctx->inputs[0]);
}

static node *lower_rotary(lowering *ctx) {
    node **inputs = ctx->inputs;
    return rotated(ctx, as_heads(ctx, inputs[0], "num_heads"), inputs[1], inputs[2], inputs[3]);
}

/* ONNX Runtime reads a cache that is wider than the rotated pairs as if its rows had only those. */
static node *in_rows_of(trace *tracer, node *cache, dim pairs) {
    if (cache->shape.rank != 2 || !dim_less(pairs, cache->shape.axes[1]))
        return cache;
    dim positions = cache->shape.axes[0];
    node *flat = reshaped(tracer, cache, SHAPE(node_numel(cache)));
    return reshaped(tracer, narrowed(tracer, flat, 0, fixed(0), dim_mul(positions, pairs)),
                    SHAPE(positions, pairs));
}

/* Without num_heads, a head is as wide as the caches say. A single position is that of the first token. */
static node *lower_microsoft_rotary(lowering *ctx) {
    enum { X, POSITIONS, COSINES, SINES };
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[X], *positions = ctx->inputs[POSITIONS];
    if (x->shape.rank == 3 && integer_attribute(ctx->source, "num_heads", 0) == 0) {
        dim width = dim_mul(length_from_end(&ctx->inputs[COSINES]->shape, 0), fixed(2));
        x = heads_parted(tracer, x, dim_div(x->shape.axes[2], width));
    }
    x = as_heads(ctx, x, "num_heads");

    dim tokens = length_from_end(&x->shape, 1);
    if (positions->shape.rank < 2 && !dim_is(tokens, 1))
        positions =
            binary(tracer, "add", positions, range(tracer, positions->dtype, tokens, fixed(0), fixed(1)));

    dim pairs = rotated_pairs(ctx, x);
    return rotated(ctx, x, in_rows_of(tracer, ctx->inputs[COSINES], pairs),
                   in_rows_of(tracer, ctx->inputs[SINES], pairs), positions);
}

static const char *unsupported_microsoft_rotary_reason(const onnx_node *candidate) {
    if (integer_attribute(candidate, "is_packed_batching", 0))
        return "its batch is packed";
    return real_attribute(candidate, "scale", 1) == 1 ? NULL : "it has a scale";
}

const onnx_op attention_ops[] = {
    {"Attention",
     23,
     lower_attention,
     {"attention"},
     .attributes = "is_causal scale q_num_heads kv_num_heads softmax_precision softcap qk_matmul_output_mode "
                   "left_window_size right_window_size",
     .unsupported_reason = unsupported_attention_reason},
    {"MultiHeadAttention",
     1,
     lower_multi_head_attention,
     {"attention", "add"},
     .also_calls = masking_kernel,
     .domain = MICROSOFT,
     .attributes = "mask_filter_value num_heads scale unidirectional",
     .unsupported_reason = unsupported_multi_head_reason,
     .rounds_repeatedly = always},
    {"RotaryEmbedding",
     23,
     lower_rotary,
     {"rotary_embedding"},
     .attributes = "interleaved num_heads rotary_embedding_dim",
     .wants_declared_dtypes = true},
    {"RotaryEmbedding",
     1,
     lower_microsoft_rotary,
     {"rotary_embedding"},
     .domain = MICROSOFT,
     .index_kernel = "add",
     .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
     .unsupported_reason = unsupported_microsoft_rotary_reason,
     .wants_declared_dtypes = true},
    {0},
};

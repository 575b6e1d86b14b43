/* Lowering of rotary embeddings, in ONNX's form and in ONNX Runtime's. */
#include <inttypes.h>

#include "heads.h"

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

const onnx_op rotary_ops[] = {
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

/* Lowering of the operators that update a cache of keys and values. GroupQueryAttention becomes:
 *
 *     q, k = rotary_embedding(q and k, positions)
 *     present_key = tensor_scatter(past_key, k, starts), and likewise present_value
 *     y = attention(q, present_key, present_value, lengths)
 *
 * The lengths are data, so decoding with a shared cache changes no plan. */
#include <inttypes.h>

#include "onnx_op.h"

enum { BATCH, HEADS, SEQUENCE, WIDTH, RANK };
enum {
    Q,
    K,
    V,
    PAST_KEY,
    PAST_VALUE,
    LAST_KEYS, /* seqlens_k: each item's length after this step, less 1. */
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITIONS,
    ATTENTION_BIAS,
    HEAD_SINK,
    KEY_SCALE,
    VALUE_SCALE,
    Q_NORM,
    K_NORM,
    QUERY_LENGTHS
};

/* Where a step's tokens go. Every layer has the same, so they are computed once. */
typedef struct cache_positions {
    const node *last_keys;
    dim tokens, total;
    bool is_first_prompt; /* There is no past, and shorter items are padded at their end. */
    node *lengths;        /* i32 [batch] */
    node *starts;         /* i32 [batch], or NULL for a first prompt. */
    node *of_tokens;      /* i32, which broadcasts to [batch, tokens]. */
    node *is_unpadded; /* For a first prompt of several items: bool [batch, 1, 1, tokens]. Otherwise NULL. */
} cache_positions;

static void compute_positions(trace *tracer, node *last_keys, cache_positions *found) {
    dim items = node_numel(last_keys);
    node *steps = range(tracer, TN_I32, found->tokens, fixed(0), fixed(1));
    found->lengths = with_scalar(tracer, "add", reshaped(tracer, last_keys, SHAPE(items)), 1);
    if (found->is_first_prompt) {
        found->of_tokens = steps;
        node *column = reshaped(tracer, found->lengths, SHAPE(items, fixed(1), fixed(1), fixed(1)));
        if (dim_less(fixed(1), items) && has_kernel(tracer->tenon, "less", TN_I32))
            found->is_unpadded = binary(tracer, "less", steps, column);
        return;
    }

    dim back = dim_sub(fixed(0), found->tokens);
    found->starts = binary(tracer, "add", found->lengths, folded_words(tracer, TN_I32, &(shape){0}, &back));
    found->of_tokens = reshaped(tracer, found->starts, SHAPE(items, fixed(1)));
    if (!dim_is(found->tokens, 1))
        found->of_tokens = binary(tracer, "add", found->of_tokens, steps);
}

static const cache_positions *positions_for(const lowering *ctx, const node *q) {
    node *last_keys = ctx->inputs[LAST_KEYS];
    dim tokens = q->shape.axes[SEQUENCE], total = word_in(ctx->tracer, ctx->inputs[TOTAL_LENGTH]);
    if (!dim_equal(node_numel(last_keys), q->shape.axes[BATCH]))
        invalid("seqlens_k is %s, but the batch has %" PRId64 " items", SHAPE_TEXT(&last_keys->shape),
                q->shape.axes[BATCH].traced);
    if (dim_less(total, tokens))
        invalid("total_sequence_length is %" PRId64 ", but there are %" PRId64 " new tokens", total.traced,
                tokens.traced);
    if (dim_less(fixed(1), tokens) && dim_less(tokens, total) && dim_less(fixed(1), q->shape.axes[BATCH]))
        invalid("a prompt that follows a past must be a batch of 1, since seqlens_k cannot tell its padding "
                "from a shorter past");

    cache_positions *known = *ctx->positions;
    if (known && known->last_keys == last_keys && dim_equal(known->tokens, tokens) &&
        dim_equal(known->total, total))
        return known;

    known = *ctx->positions = NEW(ctx->tracer->memory, cache_positions, 1);
    *known = (cache_positions){last_keys, tokens, total, .is_first_prompt = dim_equal(tokens, total)};
    compute_positions(ctx->tracer, last_keys, known);
    return known;
}

/* ---- The new tokens ---- */

typedef struct head_sets {
    node *q, *k, *v;
    node *q_and_k; /* If they lie side by side, and else NULL. */
} head_sets;

static head_sets read_heads(const lowering *ctx) {
    trace *tracer = ctx->tracer;
    dim heads = fixed(integer_attribute(ctx->source, "num_heads", 0));
    dim key_heads = fixed(integer_attribute(ctx->source, "kv_num_heads", 0));
    if (ctx->inputs[K])
        return (head_sets){.q = heads_parted(tracer, ctx->inputs[Q], heads),
                           .k = heads_parted(tracer, ctx->inputs[K], key_heads),
                           .v = heads_parted(tracer, ctx->inputs[V], key_heads)};

    dim rotated_heads = dim_add(heads, key_heads);
    node *all = heads_parted(tracer, ctx->inputs[Q], dim_add(rotated_heads, key_heads));
    return (head_sets){.q = narrowed(tracer, all, HEADS, fixed(0), heads),
                       .k = narrowed(tracer, all, HEADS, heads, key_heads),
                       .v = narrowed(tracer, all, HEADS, rotated_heads, key_heads),
                       .q_and_k = narrowed(tracer, all, HEADS, fixed(0), rotated_heads)};
}

static node *normalized(const lowering *ctx, node *x, int32_t scale, const char *epsilon_name) {
    double epsilon =
        real_attribute(ctx->source, epsilon_name, real_attribute(ctx->source, "qk_norm_epsilon", 1e-6));
    return call(ctx->tracer, OP_WITH("rms_normalization", {"epsilon", tn_f64(epsilon)}),
                NODES(x, ctx->inputs[scale]));
}

/* In a first prompt, only the first of the given positions counts. */
static node *rotary_positions(const lowering *ctx, const cache_positions *places) {
    trace *tracer = ctx->tracer;
    node *given = ctx->inputs[POSITIONS];
    if (!given)
        return places->of_tokens;
    if (!places->is_first_prompt || is_empty(&given->shape))
        return given;

    node *first = narrowed(tracer, reshaped(tracer, given, SHAPE(node_numel(given))), 0, fixed(0), fixed(1));
    return binary(tracer, "add", first, range(tracer, given->dtype, places->tokens, fixed(0), fixed(1)));
}

static node *rotated(const lowering *ctx, node *x, node *positions) {
    if (is_empty(&x->shape))
        return x;
    tn_value is_interleaved = tn_bool(integer_attribute(ctx->source, "rotary_interleaved", 0) == 1);
    return call(ctx->tracer, OP_WITH("rotary_embedding", {"interleaved", is_interleaved}),
                NODES(x, ctx->inputs[COSINES], ctx->inputs[SINES], positions));
}

static void rotate_heads(const lowering *ctx, head_sets *sets, node *positions) {
    if (!sets->q_and_k) {
        sets->q = rotated(ctx, sets->q, positions);
        sets->k = rotated(ctx, sets->k, positions);
        return;
    }

    node *both = rotated(ctx, sets->q_and_k, positions);
    dim heads = sets->q->shape.axes[HEADS];
    sets->q = narrowed(ctx->tracer, both, HEADS, fixed(0), heads);
    sets->k = narrowed(ctx->tracer, both, HEADS, heads, sets->k->shape.axes[HEADS]);
}

/* ---- The cache ---- */

static dim capacity_of(const node *past, const node *update) {
    if (!past)
        return fixed(0);

    shape wanted = update->shape;
    wanted.axes[SEQUENCE] = past->shape.rank == RANK ? past->shape.axes[SEQUENCE] : fixed(0);
    if (!same_shape(&past->shape, &wanted))
        invalid("a cache is %s and its new rows are %s, but only their third axes may differ",
                SHAPE_TEXT(&past->shape), SHAPE_TEXT(&update->shape));
    return wanted.axes[SEQUENCE];
}

/* A past that has no room for the new rows grows. */
static node *updated_cache(trace *tracer, node *past, node *update, const cache_positions *places) {
    dim capacity = capacity_of(past, update);
    if (!dim_less(capacity, places->total))
        return is_empty(&update->shape)
                   ? past
                   : call(tracer, OP("tensor_scatter"), NODES(past, update, places->starts));

    dim new_rows = update->shape.axes[SEQUENCE];
    if (dim_less(dim_add(capacity, new_rows), places->total))
        invalid("total_sequence_length is %" PRId64 ", but there are only %" PRId64 " past and %" PRId64
                " new tokens",
                places->total.traced, capacity.traced, new_rows.traced);
    if (places->is_first_prompt && !is_empty(&update->shape))
        return update;

    shape room = update->shape;
    room.axes[SEQUENCE] = specialize_0_and_1(dim_sub(places->total, capacity));
    node *grown = expanded(tracer, folded_scalar(tracer, update->dtype, 0), room);
    if (!dim_is(capacity, 0))
        grown = concatenated(tracer, NODES(past, grown), SEQUENCE);
    return call(tracer, OP("tensor_scatter"), NODES(grown, update, places->starts));
}

/* ONNX Runtime's window counts the query's own place. */
static operation attention_of(const lowering *ctx) {
    const onnx_node *source = ctx->source;
    int64_t window = integer_attribute(source, "local_window_size", -1);
    operation op = OP_WITH("attention", {"is_causal", tn_bool(integer_attribute(source, "causal", 1))},
                           {"scale", nonzero_attribute(source, "scale")},
                           {"softcap", nonzero_attribute(source, "softcap")});
    return with_attr(ctx->tracer, op, "left_window_size", window > 0 ? tn_i64(window - 1) : tn_none());
}

/* A first prompt needs only its own keys, and so only the first version of attention. */
static node *attend(const lowering *ctx, const head_sets *sets, const cache_positions *places) {
    trace *tracer = ctx->tracer;
    node *bias = ctx->inputs[ATTENTION_BIAS];
    if (places->is_first_prompt && !is_empty(&sets->k->shape)) {
        node *unpadded = bias ? NULL : places->is_unpadded;
        return call(tracer, attention_of(ctx), NODES(sets->q, sets->k, sets->v, bias ? bias : unpadded));
    }

    node *k = ctx->outputs[1], *v = ctx->outputs[2];
    if (bias) {
        k = narrowed(tracer, k, SEQUENCE, fixed(0), places->total);
        v = narrowed(tracer, v, SEQUENCE, fixed(0), places->total);
    }
    return call(tracer, attention_of(ctx), NODES(sets->q, k, v, bias, NULL, NULL, NULL, places->lengths));
}

static node *lower_group_query_attention(lowering *ctx) {
    head_sets sets = read_heads(ctx);
    const cache_positions *places = positions_for(ctx, sets.q);
    if (!is_empty(&sets.k->shape) && !dim_equal(sets.k->shape.axes[SEQUENCE], places->tokens))
        invalid("the query is %s and the key is %s, which differ in length",
                SHAPE_TEXT(&ctx->inputs[Q]->shape), SHAPE_TEXT(&ctx->inputs[K]->shape));

    if (ctx->inputs[Q_NORM])
        sets = (head_sets){.q = normalized(ctx, sets.q, Q_NORM, "q_norm_epsilon"),
                           .k = normalized(ctx, sets.k, K_NORM, "k_norm_epsilon"),
                           .v = sets.v};
    if (integer_attribute(ctx->source, "do_rotary", 0) == 1)
        rotate_heads(ctx, &sets, rotary_positions(ctx, places));

    ctx->outputs[1] = updated_cache(ctx->tracer, ctx->inputs[PAST_KEY], sets.k, places);
    ctx->outputs[2] = updated_cache(ctx->tracer, ctx->inputs[PAST_VALUE], sets.v, places);
    return heads_merged(ctx->tracer, attend(ctx, &sets, places));
}

static bool is_complete(const onnx_node *candidate) {
    enum { MAX_HEADS = 1 << 20 };
    int64_t heads = integer_attribute(candidate, "num_heads", 0);
    int64_t key_heads = integer_attribute(candidate, "kv_num_heads", 0);
    bool lacks_angles = integer_attribute(candidate, "do_rotary", 0) == 1 &&
                        !(input_of(candidate, COSINES) && input_of(candidate, SINES));
    return key_heads > 0 && heads >= key_heads && heads <= MAX_HEADS && !lacks_angles &&
           !input_of(candidate, K) == !input_of(candidate, V) &&
           !input_of(candidate, Q_NORM) == !input_of(candidate, K_NORM);
}

static const char *unsupported_group_query_reason(const onnx_node *candidate) {
    enum { SCORES_OUTPUT = 3 };
    const onnx_value *past = input_of(candidate, PAST_KEY);
    if (!is_complete(candidate))
        return "it lacks an input, or its heads are miscounted";
    if (has_input_among(candidate, KEY_SCALE, VALUE_SCALE) ||
        (past && past->dtype != candidate->inputs[Q]->dtype))
        return "its cache is quantised";
    if (input_of(candidate, HEAD_SINK) || integer_attribute(candidate, "smooth_softmax", 0) == 1)
        return "its softmax has a sink";
    if (integer_attribute(candidate, "sliding_window_cache", 0))
        return "its cache holds only the window";
    if (input_of(candidate, QUERY_LENGTHS))
        return "it has query_seqlens";
    if (integer_attribute(candidate, "local_window_size", -1) == 0 ||
        !(real_attribute(candidate, "softcap", 0) >= 0))
        return "its window is empty, or its softcap negative";
    return output_of(candidate, SCORES_OUTPUT) ? "it has an output of the scores" : NULL;
}

static const char *norm_kernel(const onnx_node *candidate) {
    return input_of(candidate, Q_NORM) ? "rms_normalization" : NULL;
}

const onnx_op cached_attention_ops[] = {
    {"GroupQueryAttention",
     1,
     lower_group_query_attention,
     {"attention", "rotary_embedding", "tensor_scatter"},
     .also_calls = norm_kernel,
     .domain = MICROSOFT,
     .index_kernel = "add",
     .attributes =
         "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
         "num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
         "smooth_softmax softcap v_quant_type",
     .shape_inputs = BIT(TOTAL_LENGTH),
     .unsupported_reason = unsupported_group_query_reason,
     .wants_declared_dtypes = true},
    {"TensorScatter",
     24,
     lower_directly,
     {"tensor_scatter"},
     .attributes = "axis mode",
     .wants_declared_dtypes = true},
    {0},
};

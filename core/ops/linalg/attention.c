/* attention. */
#include <math.h>

#include "ops/resolve.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP, KEY_LENGTHS };
enum { Y, PRESENT_KEY, PRESENT_VALUE };
enum {
    IS_CAUSAL,
    SCALE,
    Q_NUM_HEADS,
    KV_NUM_HEADS,
    SOFTMAX_PRECISION,
    FILL,
    SOFTMAX,
    SOFTCAP,
    LEFT_WINDOW,
    RIGHT_WINDOW
};
enum { BATCH, HEADS, SEQUENCE, WIDTH, RANK };

static const char *const names[] = {"q", "k", "v", "attn_mask", "past_key", "past_value"};

static tn_status check_operand(const tn_resolution *call, int input) {
    const tn_tensor *tensor = call->inputs[input];
    if (tensor->rank != RANK)
        return invalid("%s is %s; it must be [batch, heads, sequence, width]", names[input],
                       SHAPE_OF(tensor));
    return require_dtype(tensor, names[input], call->dtype, "q");
}

/* Checks an input, and that its shape equals an earlier input's on every axis that has no bit in
 * `free_axes`. */
static tn_status check_like(const tn_resolution *call, int input, int earlier, unsigned free_axes) {
    static const char *const axis_names[] = {"batch", "heads", "sequence", "width"};
    const tn_tensor *tensor = call->inputs[input];
    const tn_tensor *other = call->inputs[earlier];
    TRY(check_operand(call, input));
    for (int axis = 0; axis < RANK; axis++)
        if (!(free_axes >> axis & 1) && tensor->shape[axis] != other->shape[axis])
            return invalid("%s is %s and %s is %s; their %s, axis %d, must agree", names[input],
                           SHAPE_OF(tensor), names[earlier], SHAPE_OF(other), axis_names[axis], axis);
    return TN_OK;
}

static tn_status check_head_count(tn_value attribute, const char *name, const tn_tensor *tensor,
                                  const char *whose) {
    if (!given(attribute) || attribute.i == tensor->shape[HEADS])
        return TN_OK;
    return invalid("%s is %" PRId64 ", but %s is %s", name, attribute.i, whose, SHAPE_OF(tensor));
}

static tn_status check_heads(const tn_resolution *call) {
    const tn_tensor *q = call->inputs[Q];
    const tn_tensor *k = call->inputs[K];
    int64_t query_heads = q->shape[HEADS];
    int64_t key_heads = k->shape[HEADS];
    bool is_multiple = key_heads == 0 ? query_heads == 0 : query_heads % key_heads == 0;
    if (!is_multiple)
        return invalid("q has %" PRId64 " heads, which is no multiple of the %" PRId64 " of k", query_heads,
                       key_heads);

    TRY(check_head_count(call->attrs[Q_NUM_HEADS], "q_num_heads", q, "q"));
    return check_head_count(call->attrs[KV_NUM_HEADS], "kv_num_heads", k, "k");
}

static tn_status count_keys(const tn_resolution *call, int64_t *keys) {
    const tn_tensor *past_key = call->inputs[PAST_KEY];
    *keys = call->inputs[K]->shape[SEQUENCE];
    if (past_key && !call->inputs[PAST_VALUE])
        return invalid("past_key is given, so past_value is needed too");
    if (!past_key && call->inputs[PAST_VALUE])
        return invalid("past_value is given, so past_key is needed too");
    if (!past_key)
        return TN_OK;

    TRY(check_like(call, PAST_KEY, K, 1U << SEQUENCE));
    TRY(check_like(call, PAST_VALUE, V, 1U << SEQUENCE));
    TRY(check_like(call, PAST_VALUE, PAST_KEY, 1U << WIDTH));
    if (__builtin_add_overflow(*keys, past_key->shape[SEQUENCE], keys))
        return invalid("past_key is %s and k is %s, which are too many keys to count", SHAPE_OF(past_key),
                       SHAPE_OF(call->inputs[K]));
    return TN_OK;
}

static tn_status check_masks(const tn_resolution *call, int64_t keys) {
    const tn_tensor *mask = call->inputs[MASK];
    const tn_tensor *keep = call->inputs[KEEP];
    if (mask && mask->dtype != TN_BOOL && mask->dtype != call->dtype)
        return invalid("attn_mask is %s; it must be bool, or %s like q", tn_dtype_name(mask->dtype),
                       tn_dtype_name(call->dtype));
    if (keep && keep->dtype != TN_BOOL)
        return invalid("keep is %s; it must be bool", tn_dtype_name(keep->dtype));

    tn_output_shape scores;
    tn_output_like(&scores, call->inputs[Q]);
    scores.shape[WIDTH] = keys;
    TRY(require_broadcast(mask, "attn_mask", &scores, "the scores"));
    return require_broadcast(keep, "keep", &scores, "the scores");
}

static tn_status resolve_version_2(tn_resolution *call) {
    tn_value *softmax = &call->params[TN_ATTENTION_SOFTMAX];
    TRY(resolve_choice(call->attrs[SOFTMAX], "softmax",
                       (const char *const[]){"masked", "plain", "guarded", NULL}, softmax));
    call->params[TN_ATTENTION_FILL] = in_working_precision(call->attrs[FILL], call->dtype);

    /* Without a mask, only an infinite input tells a plain softmax from version 1's. */
    bool differs = softmax->i == TN_SOFTMAX_GUARDED || (softmax->i == TN_SOFTMAX_PLAIN && call->inputs[MASK]);
    if (differs || call->inputs[KEEP])
        require_version(call, 2);
    return TN_OK;
}

static tn_status check_key_lengths(const tn_resolution *call) {
    const tn_tensor *lengths = call->inputs[KEY_LENGTHS];
    if (!lengths)
        return TN_OK;
    if (call->inputs[PAST_KEY])
        return invalid(
            "nonpad_kv_seqlen is for keys that hold their own past, so past_key cannot be given too");
    if (!same_shape(lengths, 1, call->inputs[Q]->shape))
        return invalid("nonpad_kv_seqlen is %s, but q is %s; each batch item needs one length",
                       SHAPE_OF(lengths), SHAPE_OF(call->inputs[Q]));
    return require_indices(lengths, "nonpad_kv_seqlen");
}

static tn_status resolve_window_side(tn_value size, const char *name, tn_value *param) {
    if (size.i < -1)
        return invalid("%s is %" PRId64 "; it must be from 0, or -1 for no limit", name, size.i);
    *param = size;
    return TN_OK;
}

static tn_status resolve_version_3(tn_resolution *call) {
    const tn_value *attrs = call->attrs;
    TRY(check_key_lengths(call));
    TRY(resolve_window_side(attrs[LEFT_WINDOW], "left_window_size", &call->params[TN_ATTENTION_LEFT_WINDOW]));
    TRY(resolve_window_side(attrs[RIGHT_WINDOW], "right_window_size",
                            &call->params[TN_ATTENTION_RIGHT_WINDOW]));

    tn_value softcap = in_working_precision(attrs[SOFTCAP], call->dtype);
    if (!isfinite(softcap.f) || softcap.f < 0)
        return invalid("softcap is %s; it must be finite and not negative", value_text(attrs[SOFTCAP]).chars);
    call->params[TN_ATTENTION_SOFTCAP] = softcap;

    if (call->inputs[KEY_LENGTHS] || softcap.f > 0 || attrs[LEFT_WINDOW].i >= 0 || attrs[RIGHT_WINDOW].i >= 0)
        require_version(call, 3);
    return TN_OK;
}

static bool has_key_lengths(const tn_resolution *call) {
    return call->inputs[KEY_LENGTHS];
}

static tn_status check_length_values(const tn_call *call, const tn_tensor *lengths) {
    return check_range(call, lengths, "nonpad_kv_seqlen", call->inputs[K]->shape[SEQUENCE],
                       "the length of k");
}

static tn_status resolve_attributes(tn_resolution *call) {
    tn_value scale = call->attrs[SCALE];
    if (!given(scale))
        scale = tn_f64(1 / sqrt(fmax(1, (double)call->inputs[Q]->shape[WIDTH])));
    call->params[TN_ATTENTION_SCALE] = in_working_precision(scale, call->dtype);
    if (!isfinite(call->params[TN_ATTENTION_SCALE].f))
        return invalid("scale is %s; it must be finite", value_text(scale).chars);

    call->params[TN_ATTENTION_IS_CAUSAL] = call->attrs[IS_CAUSAL];
    tn_dtype precision;
    if (given(call->attrs[SOFTMAX_PRECISION]))
        TRY(read_onnx_float_type(call->attrs[SOFTMAX_PRECISION], "softmax_precision", &precision));
    TRY(resolve_version_2(call));
    return resolve_version_3(call);
}

static tn_status resolve(tn_resolution *call) {
    int64_t keys;
    TRY(check_operand(call, Q));
    TRY(check_like(call, K, Q, 1U << HEADS | 1U << SEQUENCE));
    TRY(check_like(call, V, K, 1U << WIDTH));
    TRY(check_heads(call));
    TRY(count_keys(call, &keys));
    TRY(check_masks(call, keys));

    tn_output_like(&call->outputs[Y], call->inputs[Q]);
    call->outputs[Y].shape[WIDTH] = call->inputs[V]->shape[WIDTH];
    tn_output_like(&call->outputs[PRESENT_KEY], call->inputs[K]);
    call->outputs[PRESENT_KEY].shape[SEQUENCE] = keys;
    tn_output_like(&call->outputs[PRESENT_VALUE], call->inputs[V]);
    call->outputs[PRESENT_VALUE].shape[SEQUENCE] = keys;

    return resolve_attributes(call);
}

const op_type op_attention = {
    .schema = SCHEMA_OF_VERSION(
        3, .name = "attention", .summary = "softmax(scale q k' + mask) v, for each head",
        .shape_rule = TN_SHAPE_ATTENTION, .layout = TN_LAYOUT_HEADS_INSIDE, .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs = TN_FIELDS(
            TN_FIELD(.name = "q", .summary = "[B, H, queries, D]"),
            TN_FIELD(.name = "k", .summary = "[B, G, keys, D], where G divides H"),
            TN_FIELD(.name = "v", .summary = "[B, G, keys, E]"),
            OPTIONAL_OPERAND(
                "attn_mask",
                "bool, or of q's dtype and added; it broadcasts to [B, H, queries, past + keys]"),
            OPTIONAL_OPERAND("past_key", "[B, G, past, D], which come before k"),
            OPTIONAL_OPERAND("past_value", "[B, G, past, E]"),
            OPTIONAL_OPERAND("keep", "bool, like attn_mask; where it is false, fill replaces the score"),
            TN_FIELD(.name = "nonpad_kv_seqlen", .flags = TN_FIELD_OPTIONAL | TN_FIELD_OWN_DTYPE,
                     .summary = "i32 or i64 [B]: the keys in use, of which the queries are the last")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[B, H, queries, E]"),
                             OPTIONAL_OPERAND("present_key", "past_key and k, joined"),
                             OPTIONAL_OPERAND("present_value", "past_value and v, joined")),
        .attrs = TN_FIELDS(
            TN_FIELD(.name = "is_causal", DEFAULT(TN_VALUE_BOOL, i, 0),
                     .summary = "whether a query sees no key after its own position"),
            TN_FIELD(.name = "scale", OPTIONAL(TN_VALUE_F64), .summary = "by default 1 / sqrt(D)"),
            TN_FIELD(.name = "q_num_heads", OPTIONAL(TN_VALUE_I64), .summary = "if given, it must be H"),
            TN_FIELD(.name = "kv_num_heads", OPTIONAL(TN_VALUE_I64), .summary = "if given, it must be G"),
            TN_FIELD(.name = "softmax_precision", OPTIONAL(TN_VALUE_I64),
                     .summary = "no effect: the softmax is in f32, or f64 for f64"),
            TN_FIELD(.name = "fill", DEFAULT(TN_VALUE_F64, f, -INFINITY),
                     .summary = "the score that keep puts in"),
            TN_FIELD(.name = "softmax", DEFAULT(TN_VALUE_STRING, string, "masked"),
                     .summary =
                         "masked: no key gives zeros; plain: it gives NaN; guarded: NaN weights are 0"),
            TN_FIELD(.name = "softcap", DEFAULT(TN_VALUE_F64, f, 0),
                     .summary = "unless it is 0, a score s becomes softcap tanh(s / softcap)"),
            TN_FIELD(.name = "left_window_size", DEFAULT(TN_VALUE_I64, i, -1),
                     .summary = "how many keys before its own position a query sees; -1 is all"),
            TN_FIELD(.name = "right_window_size", DEFAULT(TN_VALUE_I64, i, -1),
                     .summary = "the same, after its position"))),
    .param_count = 7,
    .in_older_version = {{.inputs = 6, .params = 2}, {.inputs = 7, .params = 4}},
    .resolve = resolve,
    .value_check =
        &(const value_check){.input = KEY_LENGTHS, .applies = has_key_lengths, .check = check_length_values},
};

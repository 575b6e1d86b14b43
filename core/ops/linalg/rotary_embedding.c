/* rotary_embedding. */
#include "ops/resolve.h"

enum { X, COS_CACHE, SIN_CACHE, POSITION_IDS };
enum { BATCH, HEADS, SEQUENCE, WIDTH, RANK };

/* The shape of the positions, which is also that of the caches' first axes if there are no positions. */
static tn_output_shape tokens_of(const tn_tensor *x) {
    return (tn_output_shape){.rank = 2, .shape = {x->shape[BATCH], x->shape[SEQUENCE]}};
}

static tn_status check_caches(const tn_resolution *call) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *cosines = call->inputs[COS_CACHE];
    const tn_tensor *sines = call->inputs[SIN_CACHE];
    TRY(require_dtype(cosines, "cos_cache", x->dtype, "x"));
    TRY(require_dtype(sines, "sin_cache", x->dtype, "x"));
    if (!same_shape(sines, cosines->rank, cosines->shape))
        return invalid("cos_cache is %s and sin_cache is %s; they must have one shape", SHAPE_OF(cosines),
                       SHAPE_OF(sines));

    if (call->inputs[POSITION_IDS] && cosines->rank != 2)
        return invalid("cos_cache is %s; with position_ids it must be [positions, pairs]", SHAPE_OF(cosines));
    if (!call->inputs[POSITION_IDS] && cosines->rank != 3)
        return invalid("cos_cache is %s; without position_ids it must be [batch, sequence, pairs]",
                       SHAPE_OF(cosines));
    if (cosines->shape[cosines->rank - 1] > x->shape[WIDTH] / 2)
        return invalid("cos_cache is %s, which has more pairs than a head of x, %s", SHAPE_OF(cosines),
                       SHAPE_OF(x));
    return TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *cosines = call->inputs[COS_CACHE];
    if (x->rank != RANK)
        return invalid("x is %s; it must be [batch, heads, sequence, width]", SHAPE_OF(x));
    TRY(check_caches(call));

    int64_t pairs = cosines->shape[cosines->rank - 1];
    tn_output_shape tokens = tokens_of(x);
    if (call->inputs[POSITION_IDS]) {
        TRY(require_indices(call->inputs[POSITION_IDS], "position_ids"));
        TRY(require_broadcast(call->inputs[POSITION_IDS], "position_ids", &tokens, "x's batch and sequence"));
    } else {
        tokens.shape[tokens.rank++] = pairs;
        TRY(require_broadcast(cosines, "cos_cache", &tokens, "x's batch and sequence, and the pairs"));
    }

    output_like(call, x->dtype, x);
    call->params[TN_ROTARY_INTERLEAVED] = call->attrs[0];
    call->params[TN_ROTARY_WIDTH] = tn_i64(2 * pairs);
    return TN_OK;
}

static bool has_positions(const tn_resolution *call) {
    return call->inputs[POSITION_IDS];
}

static tn_status check_positions(const tn_call *call, const tn_tensor *positions) {
    return check_range(call, positions, "position_ids", call->inputs[COS_CACHE]->shape[0] - 1,
                       "the length of cos_cache");
}

const op_type op_rotary_embedding = {
    .schema =
        SCHEMA(.name = "rotary_embedding",
               .summary = "Rotates pairs of each head's values, by angles that follow the position",
               ELEMENTWISE, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "[B, H, S, D]"),
                   TN_FIELD(.name = "cos_cache", .summary = "[positions, P], or [B, S, P] without "
                                                            "position_ids; the first 2 P values are rotated"),
                   TN_FIELD(.name = "sin_cache", .summary = "like cos_cache"),
                   TN_FIELD(.name = "position_ids", .flags = TN_FIELD_OPTIONAL | TN_FIELD_OWN_DTYPE,
                            .summary = "i32 or i64; it broadcasts to [B, S]")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")),
               .attrs =
                   TN_FIELDS(TN_FIELD(.name = "interleaved", DEFAULT(TN_VALUE_BOOL, i, 0),
                                      .summary = "whether pair i is 2 i and 2 i + 1, and not i and P + i"))),
    .param_count = 2,
    .resolve = resolve,
    .value_check =
        &(const value_check){.input = POSITION_IDS, .applies = has_positions, .check = check_positions},
};

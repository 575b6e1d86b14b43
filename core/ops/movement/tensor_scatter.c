/* tensor_scatter. */
#include "ops/resolve.h"

enum { PAST_CACHE, UPDATE, WRITE_INDICES };
enum { AXIS, MODE };

static tn_status check_update(const tn_tensor *cache, const tn_tensor *update, int64_t sequence_axis) {
    bool fits = update->rank == cache->rank;
    for (int32_t axis = 0; fits && axis < cache->rank; axis++)
        fits = axis == sequence_axis ? update->shape[axis] <= cache->shape[axis]
                                     : update->shape[axis] == cache->shape[axis];
    if (!fits)
        return invalid("past_cache is %s and update is %s; update may only be shorter, on axis %" PRId64,
                       SHAPE_OF(cache), SHAPE_OF(update), sequence_axis);
    return require_dtype(update, "update", cache->dtype, "past_cache");
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *cache = call->inputs[PAST_CACHE];
    const tn_tensor *indices = call->inputs[WRITE_INDICES];
    TRY(resolve_axis(call->attrs[AXIS], cache, &call->params[TN_SCATTER_AXIS]));
    if (call->params[TN_SCATTER_AXIS].i == 0)
        return invalid("axis is %" PRId64 ", which is the batch axis of %s", call->attrs[AXIS].i,
                       SHAPE_OF(cache));
    TRY(check_update(cache, call->inputs[UPDATE], call->params[TN_SCATTER_AXIS].i));

    TRY(require_indices(indices, "write_indices"));
    if (indices && !same_shape(indices, 1, cache->shape))
        return invalid("write_indices is %s, but past_cache is %s; each batch item needs one index",
                       SHAPE_OF(indices), SHAPE_OF(cache));

    tn_value mode;
    TRY(resolve_choice(call->attrs[MODE], "mode", (const char *const[]){"linear", "circular", NULL}, &mode));
    call->params[TN_SCATTER_IS_CIRCULAR] = tn_bool(mode.i == 1);
    output_like(call, cache->dtype, cache);
    return TN_OK;
}

static bool has_indices(const tn_resolution *call) {
    return call->inputs[WRITE_INDICES];
}

static tn_status check_indices(const tn_call *call, const tn_tensor *indices) {
    if (call->params[TN_SCATTER_IS_CIRCULAR].i)
        return check_range(call, indices, "write_indices", INT64_MAX, "a circular cache");

    int64_t axis = call->params[TN_SCATTER_AXIS].i;
    int64_t room = call->inputs[PAST_CACHE]->shape[axis] - call->inputs[UPDATE]->shape[axis];
    return check_range(call, indices, "write_indices", room, "the room in past_cache");
}

const op_type op_tensor_scatter = {
    .schema =
        SCHEMA(.name = "tensor_scatter",
               .summary = "Writes new rows into a cache, at positions that are data",
               .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = every_dtype,
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "past_cache", .flags = TN_FIELD_IN_PLACE,
                            .summary = "[B, ..., capacity, ...]"),
                   TN_FIELD(.name = "update", .summary = "like past_cache, but no longer on the axis"),
                   TN_FIELD(.name = "write_indices", .flags = TN_FIELD_OPTIONAL | TN_FIELD_OWN_DTYPE,
                            .summary = "i32 or i64 [B]: where each item's update starts; by default 0")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "present_cache", .summary = "like past_cache")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -2), .summary = "that of the sequence"),
                   TN_FIELD(.name = "mode", DEFAULT(TN_VALUE_STRING, string, "linear"),
                            .summary = "linear, or circular to wrap around the end"))),
    .param_count = 2,
    .resolve = resolve,
    .value_check =
        &(const value_check){.input = WRITE_INDICES, .applies = has_indices, .check = check_indices},
};

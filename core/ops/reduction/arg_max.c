/* arg_max. */
#include "ops/resolve.h"

enum { AXIS, KEEPDIMS, SELECT_LAST_INDEX };

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *data = call->inputs[0];
    TRY(resolve_axis(call->attrs[AXIS], data, &call->params[TN_ARG_MAX_AXIS]));
    int64_t reduced = call->params[TN_ARG_MAX_AXIS].i;
    if (data->shape[reduced] == 0)
        return invalid("data is %s; axis %" PRId64 " is empty, so it has no maximum", SHAPE_OF(data),
                       reduced);
    call->params[TN_ARG_MAX_SELECT_LAST] = call->attrs[SELECT_LAST_INDEX];

    tn_output_shape *y = &call->outputs[0];
    y->dtype = TN_I64;
    for (int32_t axis = 0; axis < data->rank; axis++)
        if (axis != reduced)
            y->shape[y->rank++] = data->shape[axis];
        else if (call->attrs[KEEPDIMS].i)
            y->shape[y->rank++] = 1;
    return TN_OK;
}

const op_type op_arg_max = {
    .schema = SCHEMA(.name = "arg_max", .summary = "The index of the maximum along an axis; NaN wins",
                     .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "data", .summary = "rank 1 or more")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "reduced", .summary = "i64")),
                     .attrs = TN_FIELDS(
                         TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 0),
                                  .summary = "that along which it searches"),
                         TN_FIELD(.name = "keepdims", DEFAULT(TN_VALUE_BOOL, i, 1),
                                  .summary = "whether it stays, with length 1"),
                         TN_FIELD(.name = "select_last_index", DEFAULT(TN_VALUE_BOOL, i, 0),
                                  .summary = "whether the last of equal maxima wins, and not the first"))),
    .param_count = 2,
    .resolve = resolve,
};

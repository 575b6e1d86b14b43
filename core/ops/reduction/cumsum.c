/* cumsum. */
#include "ops/resolve.h"

enum { AXIS, EXCLUSIVE, REVERSE };

static tn_status resolve(tn_resolution *call) {
    int64_t axes[TN_MAX_LIST] = {call->attrs[AXIS].i};
    int32_t count = 0;
    if (call->inputs[1])
        TRY(read_integers(call->inputs[1], "axis", axes, &count, TN_MAX_LIST));
    else if (given(call->attrs[AXIS]))
        count = 1;
    if (count != 1)
        return invalid("it needs one axis, as an attribute or an input, and has %d", count);
    TRY(normalise_axes(axes, 1, call->inputs[0]));

    call->params[TN_CUMSUM_AXIS] = tn_i64(axes[0]);
    call->params[TN_CUMSUM_EXCLUSIVE] = call->attrs[EXCLUSIVE];
    call->params[TN_CUMSUM_REVERSE] = call->attrs[REVERSE];
    output_like(call, call->dtype, call->inputs[0]);
    return TN_OK;
}

const op_type op_cumsum = {
    .schema =
        SCHEMA(.name = "cumsum", .summary = "Running sums along one axis", .shape_rule = TN_SHAPE_OF_FIRST,
               .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS),
               .inputs =
                   TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"),
                             HOST_INPUT("axis", "one i32 or i64; replaces the attribute")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")),
               .attrs = TN_FIELDS(TN_FIELD(.name = "axis", OPTIONAL(TN_VALUE_I64),
                                           .summary = "required unless the input gives it"),
                                  TN_FIELD(.name = "exclusive", DEFAULT(TN_VALUE_BOOL, i, 0),
                                           .summary = "whether a sum leaves out its own element"),
                                  TN_FIELD(.name = "reverse", DEFAULT(TN_VALUE_BOOL, i, 0),
                                           .summary = "whether the sums start at the end"))),
    .param_count = 3,
    .resolve = resolve,
};

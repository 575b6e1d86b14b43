/* copy. */
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    tn_output_shape *y = output_like(call, call->dtype, call->inputs[0]);
    tn_value shape = call->attrs[0];
    if (!given(shape))
        return TN_OK;

    if (shape.count > TN_MAX_RANK)
        return invalid("shape has %u entries; the limit is %d", shape.count, TN_MAX_RANK);
    y->rank = (int32_t)shape.count;
    for (int32_t axis = 0; axis < y->rank; axis++)
        y->shape[axis] = shape.list[axis];
    return require_broadcast(call->inputs[0], "x", y, "y");
}

const op_type op_copy = {
    .schema =
        SCHEMA(.name = "copy", .summary = "Copies from any strides to any strides, and broadcasts",
               .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = every_dtype,
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "of x's dtype")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "shape", OPTIONAL(TN_VALUE_LIST),
                            .summary = "y's; by default that of the output that is given, or else x's"))),
    .takes_shape_from_output = true,
    .resolve = resolve,
};

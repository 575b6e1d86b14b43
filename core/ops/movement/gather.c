#include "indexing.h"

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1];
    TRY(resolve_axis(call->attrs[0], data, &call->params[TN_GATHER_AXIS]));
    TRY(check_indices(call, data->rank - 1 + indices->rank));
    int32_t axis = (int32_t)call->params[TN_GATHER_AXIS].i;
    tn_output_shape *output = &call->outputs[0];
    output->dtype = data->dtype;
    append_axes(output, data, 0, axis);
    append_axes(output, indices, 0, indices->rank);
    append_axes(output, data, axis + 1, data->rank);
    return TN_OK;
}

static tn_status check_values(const tn_call *call, const tn_tensor *indices) {
    return check_index_values(call, indices, (int32_t)call->params[TN_GATHER_AXIS].i, 1);
}

const op_type op_gather = {
    .schema =
        SCHEMA(.name = "gather", .summary = "Takes slices along one axis, by index", .dtypes = every_dtype,
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "data", .summary = "rank 1 or more"),
                   TN_FIELD(.name = "indices", .summary = "i32 or i64; a negative one counts from the end")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "output",
                                      .summary = "like data, with the axes of indices in place of the axis")),
               .attrs = TN_FIELDS(TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 0),
                                           .summary = "that of data which is indexed"))),
    .param_count = 1,
    .resolve = resolve,
    .value_check =
        &(const value_check){.input = 1, .kernel_flag = TN_KERNEL_CHECKS_INDICES, .check = check_values},
};

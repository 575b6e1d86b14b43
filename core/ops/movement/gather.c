/* The operators that address slices by index: gather, gather_nd and scatter_nd. */
#include <tenon/kernel/convert.h>
#include <tenon/kernel/gather.h>

#include "ops/resolve.h"

/* Checks the dtype of the indices, and that the result's rank is within the limit. */
static tn_status check_indices(const tn_resolution *call, int64_t result_rank) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    TRY(require_indices(indices, "indices"));
    if (result_rank > TN_MAX_RANK)
        return invalid("data has rank %d and indices rank %d, which gives rank %" PRId64 "; the limit is %d",
                       data->rank, indices->rank, result_rank, TN_MAX_RANK);
    return TN_OK;
}

/* Appends the axes [first, end) of a tensor to a shape. */
static void append_axes(tn_output_shape *result, const tn_tensor *tensor, int32_t first, int32_t end) {
    for (int32_t axis = first; axis < end; axis++)
        result->shape[result->rank++] = tensor->shape[axis];
}

/* For a value_check. Successive indices address the `depth` axes of data from `first_axis` on, cyclically. */
static tn_status check_index_values(const tn_call *call, const tn_tensor *indices, int32_t first_axis,
                                    int64_t depth) {
    for (int64_t position = 0, count = tn_tensor_count(indices); position < count; position++) {
        int32_t axis = first_axis + (int32_t)(position % depth);
        int64_t index = tn_load_integer(tn_element_at(indices, position), indices->dtype);
        if (!tn_index_is_valid(index, call->inputs[0]->shape[axis]))
            return tn_fail_on_index(call, index, position, axis);
    }
    return TN_OK;
}

static tn_status resolve_gather(tn_resolution *call) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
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

static tn_status check_values_gather(const tn_call *call, const tn_tensor *indices) {
    return check_index_values(call, indices, (int32_t)call->params[TN_GATHER_AXIS].i, 1);
}

const op_type op_gather = {
    .schema =
        SCHEMA(.name = "gather", .summary = "Takes slices along one axis, by index", .dtypes = every_dtype,
               .inputs = TN_FIELDS(TN_FIELD(.name = "data", .summary = "rank 1 or more"),
                                   TN_FIELD(.name = "indices", .flags = TN_FIELD_OWN_DTYPE,
                                            .summary = "i32 or i64; a negative one counts from the end")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "output",
                                      .summary = "like data, with the axes of indices in place of the axis")),
               .attrs = TN_FIELDS(TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 0),
                                           .summary = "that of data which is indexed"))),
    .param_count = 1,
    .resolve = resolve_gather,
    .value_check = &(
        const value_check){.input = 1, .kernel_flag = TN_KERNEL_CHECKS_INDICES, .check = check_values_gather},
};

static tn_status check_batch(const tn_tensor *data, const tn_tensor *indices, int64_t batch_dims) {
    if (batch_dims < 0 || batch_dims >= data->rank || batch_dims >= indices->rank)
        return invalid("batch_dims is %" PRId64
                       "; it must be from 0, and less than the ranks of data %s and indices %s",
                       batch_dims, SHAPE_OF(data), SHAPE_OF(indices));
    for (int32_t axis = 0; axis < batch_dims; axis++)
        if (data->shape[axis] != indices->shape[axis])
            return invalid("data is %s and indices is %s; batch axis %d must have one length in both",
                           SHAPE_OF(data), SHAPE_OF(indices), axis);
    return TN_OK;
}

/* Describes all the slices that the tuples of indices address. */
static tn_status describe_slices(const tn_resolution *call, int32_t batch_dims, tn_output_shape *slices) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    int64_t depth = indices->shape[indices->rank - 1];
    if (depth < 1 || depth > data->rank - batch_dims)
        return invalid("indices is %s; for data %s its last axis must have a length from 1 to %d",
                       SHAPE_OF(indices), SHAPE_OF(data), data->rank - batch_dims);

    int32_t first_sliced = batch_dims + (int32_t)depth;
    TRY(check_indices(call, indices->rank - 1 + data->rank - first_sliced));

    slices->dtype = data->dtype;
    append_axes(slices, indices, 0, indices->rank - 1);
    append_axes(slices, data, first_sliced, data->rank);
    return TN_OK;
}

static tn_status resolve_gather_nd(tn_resolution *call) {
    TRY(check_batch(call->inputs[0], call->inputs[1], call->attrs[0].i));
    call->params[TN_GATHER_ND_BATCH_DIMS] = call->attrs[0];
    return describe_slices(call, (int32_t)call->attrs[0].i, &call->outputs[0]);
}

static tn_status check_values_gather_nd(const tn_call *call, const tn_tensor *indices) {
    return check_index_values(call, indices, (int32_t)call->params[TN_GATHER_ND_BATCH_DIMS].i,
                              indices->shape[indices->rank - 1]);
}

const op_type op_gather_nd = {
    .schema =
        SCHEMA(.name = "gather_nd", .summary = "Takes slices by an index for each of several axes",
               .dtypes = every_dtype,
               .inputs =
                   TN_FIELDS(TN_FIELD(.name = "data", .summary = "rank 1 or more"),
                             TN_FIELD(.name = "indices", .flags = TN_FIELD_OWN_DTYPE,
                                      .summary = "i32 or i64; the last axis holds the indices of one slice")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "output",
                                      .summary = "the other axes of indices, and then those of a slice")),
               .attrs = TN_FIELDS(TN_FIELD(.name = "batch_dims", DEFAULT(TN_VALUE_I64, i, 0),
                                           .summary = "how many first axes data and indices share"))),
    .param_count = 1,
    .resolve = resolve_gather_nd,
    .value_check = &(const value_check){.input = 1,
                                        .kernel_flag = TN_KERNEL_CHECKS_INDICES,
                                        .check = check_values_gather_nd},
};

static tn_status resolve_scatter_nd(tn_resolution *call) {
    static const char *const reductions[] = {
        [TN_SCATTER_NONE] = "none", [TN_SCATTER_ADD] = "add", [TN_SCATTER_MUL] = "mul",
        [TN_SCATTER_MAX] = "max",   [TN_SCATTER_MIN] = "min", NULL};
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    const tn_tensor *updates = call->inputs[2];
    if (data->rank == 0 || indices->rank == 0)
        return invalid("data is %s and indices is %s; both need rank 1 or more", SHAPE_OF(data),
                       SHAPE_OF(indices));

    tn_output_shape slices = {0};
    TRY(describe_slices(call, 0, &slices));
    TRY(require_dtype(updates, "updates", data->dtype, "data"));
    if (!same_shape(updates, slices.rank, slices.shape))
        return invalid("updates is %s; for data %s and indices %s it must be %s", SHAPE_OF(updates),
                       SHAPE_OF(data), SHAPE_OF(indices), SHAPE_OF(&slices));

    output_like(call, data->dtype, data);
    return resolve_choice(call->attrs[0], "reduction", reductions, &call->params[TN_SCATTER_ND_REDUCTION]);
}

static tn_status check_values_scatter_nd(const tn_call *call, const tn_tensor *indices) {
    return check_index_values(call, indices, 0, indices->shape[indices->rank - 1]);
}

const op_type op_scatter_nd = {
    .schema = SCHEMA(.name = "scatter_nd", .summary = "Writes slices by an index for each of several axes",
                     .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS),
                     .inputs = TN_FIELDS(
                         TN_FIELD(.name = "data", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"),
                         TN_FIELD(.name = "indices", .flags = TN_FIELD_OWN_DTYPE,
                                  .summary = "i32 or i64; the last axis holds the indices of one slice"),
                         TN_FIELD(.name = "updates",
                                  .summary = "the other axes of indices, and then those of a slice")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "output", .summary = "like data")),
                     .attrs = TN_FIELDS(
                         TN_FIELD(.name = "reduction", DEFAULT(TN_VALUE_STRING, string, "none"),
                                  .summary = "how an update meets the value: none, add, mul, max or min"))),
    .param_count = 1,
    .resolve = resolve_scatter_nd,
    .value_check = &(const value_check){.input = 1, .check = check_values_scatter_nd},
};

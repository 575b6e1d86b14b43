/* reduce_sum, reduce_max and cumsum. */
#include "op.h"

enum { AXES, KEEPDIMS, NOOP_WITH_EMPTY_AXES };

static tn_status resolve_reduction(resolution *call) {
    const tn_tensor *x = input(call, 0);
    int64_t axes[MAX_LIST];
    int32_t count;
    TRY(read_list(call->inputs[1], call->attrs[AXES], "axes", axes, &count));
    TRY(normalise_axes(axes, count, x));
    uint64_t reduced = count > 0 || call->attrs[NOOP_WITH_EMPTY_AXES].i ? 0 : (1U << x->rank) - 1;
    for (int32_t i = 0; i < count; i++)
        reduced |= 1U << axes[i];
    output_shape *y = &call->outputs[0];
    y->dtype = x->dtype;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (!(reduced >> axis & 1) || call->attrs[KEEPDIMS].i)
            y->shape[y->rank++] = reduced >> axis & 1 ? 1 : x->shape[axis];
    call->params[TN_REDUCE_AXES] = tn_u64(reduced);
    return TN_OK;
}

static tn_status resolve_cumsum(resolution *call) {
    int64_t axes[MAX_LIST];
    int32_t count;
    TRY(read_list(call->inputs[1], given(call->attrs[0]) ? tn_list(&call->attrs[0].i, 1) : tn_none(), "axis",
                  axes, &count));
    if (count != 1)
        return invalid("it needs one axis, as an attribute or an input, and has %d", count < 0 ? 0 : count);
    TRY(normalise_axes(axes, 1, input(call, 0)));
    call->params[TN_CUMSUM_AXIS] = tn_i64(axes[0]);
    call->params[TN_CUMSUM_EXCLUSIVE] = call->attrs[1];
    call->params[TN_CUMSUM_REVERSE] = call->attrs[2];
    output_like(call, call->dtype, input(call, 0));
    return TN_OK;
}

static const tn_field *const reduction_inputs[] = {FIELD(.name = "data", .summary = "any shape"),
                                                   HOST_INPUT("axes", "i32 or i64; replaces the attribute"),
                                                   NULL};
static const tn_field *const reduction_outputs[] = {FIELD(.name = "reduced", .summary = "of data's dtype"),
                                                    NULL};
static const tn_field *const reduction_attrs[] = {
    FIELD(.name = "axes", OPTIONAL(TN_VALUE_LIST), .summary = "those to reduce; by default all"),
    FIELD(.name = "keepdims", DEFAULT(TN_VALUE_BOOL, i, 1), .summary = "whether they stay, with length 1"),
    FIELD(.name = "noop_with_empty_axes", DEFAULT(TN_VALUE_BOOL, i, 0),
          .summary = "whether no axes means none rather than all"),
    NULL,
};

const op_type op_reduce_sum = {
    .schema = SCHEMA(.name = "reduce_sum", .summary = "The sum over some axes",
                     .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = reduction_inputs,
                     .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};

const op_type op_reduce_max = {
    .schema = SCHEMA(.name = "reduce_max", .summary = "The maximum over some axes; NaN wins",
                     .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .inputs = reduction_inputs,
                     .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};

const op_type op_cumsum = {
    .schema =
        SCHEMA(.name = "cumsum", .summary = "Running sums along one axis",
               .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS),
               .inputs = FIELDS(FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"),
                                HOST_INPUT("axis", "one i32 or i64; replaces the attribute")),
               .outputs = FIELDS(FIELD(.name = "y", .summary = "like x")),
               .attrs = FIELDS(FIELD(.name = "axis", OPTIONAL(TN_VALUE_I64),
                                     .summary = "required unless the input gives it"),
                               FIELD(.name = "exclusive", DEFAULT(TN_VALUE_BOOL, i, 0),
                                     .summary = "whether a sum leaves out its own element"),
                               FIELD(.name = "reverse", DEFAULT(TN_VALUE_BOOL, i, 0),
                                     .summary = "whether the sums start at the end"))),
    .param_count = 3,
    .resolve = resolve_cumsum,
};

static tn_status reduce(tn_context *context, const op_type *op, const tn_tensor *x, tn_value axes,
                        const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = op,
                    INPUTS(x),
                    OUTPUTS(y),
                    .attrs = {axes, tn_bool(is_readable(x) && is_readable(y) && x->rank == y->rank)}};
    return op_run(context, &call, options);
}

tn_status tn_reduce_sum(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_sum, x, axes, y, options);
}

tn_status tn_reduce_max(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_max, x, axes, y, options);
}

tn_status tn_cumsum(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                    const tn_options *options) {
    return op_run(context, &(op_call){.op = &op_cumsum, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis)}},
                  options);
}

/* reduce_sum, reduce_mean and reduce_max. */
#include "ops/op.h"
#include "ops/resolve.h"

enum { AXES, KEEPDIMS, NOOP_WITH_EMPTY_AXES };

static const tn_field *const reduction_inputs[] = {TN_FIELD(.name = "data", .summary = "any shape"),
                                                   HOST_INPUT("axes", "i32 or i64; replaces the attribute"),
                                                   NULL};
static const tn_field *const reduction_outputs[] = {TN_FIELD(.name = "reduced", .summary = "of data's dtype"),
                                                    NULL};
static const tn_field *const reduction_attrs[] = {
    TN_FIELD(.name = "axes", OPTIONAL(TN_VALUE_LIST), .summary = "those to reduce; by default all"),
    TN_FIELD(.name = "keepdims", DEFAULT(TN_VALUE_BOOL, i, 1), .summary = "whether they stay, with length 1"),
    TN_FIELD(.name = "noop_with_empty_axes", DEFAULT(TN_VALUE_BOOL, i, 0),
             .summary = "whether no axes means none rather than all"),
    NULL,
};

static tn_status resolve_reduction(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    int64_t axes[TN_MAX_LIST];
    int32_t count;
    TRY(read_list(call->inputs[1], call->attrs[AXES], "axes", axes, &count));
    TRY(normalise_axes(axes, count, x));

    uint64_t reduced = 0;
    if (count <= 0 && !call->attrs[NOOP_WITH_EMPTY_AXES].i)
        reduced = (1U << x->rank) - 1;
    for (int32_t i = 0; i < count; i++)
        reduced |= 1U << axes[i];

    tn_output_shape *y = &call->outputs[0];
    y->dtype = x->dtype;
    for (int32_t axis = 0; axis < x->rank; axis++)
        if (!(reduced >> axis & 1))
            y->shape[y->rank++] = x->shape[axis];
        else if (call->attrs[KEEPDIMS].i)
            y->shape[y->rank++] = 1;
    call->params[TN_REDUCE_AXES] = tn_u64(reduced);
    return TN_OK;
}

const op_type op_reduce_sum = {
    .schema =
        SCHEMA(.name = "reduce_sum", .summary = "The sum over some axes", .shape_rule = TN_SHAPE_REDUCE_SUM,
               .layout = TN_LAYOUT_LIKE_INPUTS, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS),
               .inputs = reduction_inputs, .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};

/* In version 1, a sum of integers wraps before it is divided. */
static tn_status resolve_reduce_mean(tn_resolution *call) {
    TRY(resolve_reduction(call));

    const tn_tensor *x = call->inputs[0];
    for (int32_t axis = 0; axis < x->rank; axis++) {
        bool has_several_terms = call->params[TN_REDUCE_AXES].u >> axis & 1 && x->shape[axis] > 1;
        if (has_several_terms && tn_dtype_is_integer(x->dtype))
            call->version = 2;
    }
    return TN_OK;
}

const op_type op_reduce_mean = {
    .schema = SCHEMA_OF_VERSION(2, .name = "reduce_mean", .summary = "The mean over some axes",
                                .shape_rule = TN_SHAPE_REDUCE_SUM, .layout = TN_LAYOUT_LIKE_INPUTS,
                                .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = reduction_inputs,
                                .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduce_mean,
};

const op_type op_reduce_max = {
    .schema = SCHEMA(.name = "reduce_max", .summary = "The maximum over some axes; NaN wins",
                     .shape_rule = TN_SHAPE_REDUCE_SUM, .layout = TN_LAYOUT_LIKE_INPUTS,
                     .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .inputs = reduction_inputs,
                     .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};

#include "reduction.h"

#include "ops/resolve.h"

enum { AXES, KEEPDIMS, NOOP_WITH_EMPTY_AXES };

const tn_field *const reduction_inputs[] = {TN_FIELD(.name = "data", .summary = "any shape"),
                                            HOST_INPUT("axes", "i32 or i64; replaces the attribute"), NULL};
const tn_field *const reduction_outputs[] = {TN_FIELD(.name = "reduced", .summary = "of data's dtype"), NULL};
const tn_field *const reduction_attrs[] = {
    TN_FIELD(.name = "axes", OPTIONAL(TN_VALUE_LIST), .summary = "those to reduce; by default all"),
    TN_FIELD(.name = "keepdims", DEFAULT(TN_VALUE_BOOL, i, 1), .summary = "whether they stay, with length 1"),
    TN_FIELD(.name = "noop_with_empty_axes", DEFAULT(TN_VALUE_BOOL, i, 0),
             .summary = "whether no axes means none rather than all"),
    NULL,
};

tn_status resolve_reduction(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    int64_t axes[MAX_LIST];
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

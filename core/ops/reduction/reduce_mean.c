#include "reduction.h"

/* In version 1, a sum of integers wraps before it is divided. */
static tn_status resolve(tn_resolution *call) {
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
                                .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = reduction_inputs,
                                .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve,
};

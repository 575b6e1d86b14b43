#include "layer.h"

#include "ops/resolve.h"

tn_status resolve_layer(tn_resolution *call, tn_dtype dtype) {
    const tn_tensor *x = call->inputs[0], *w = call->inputs[1];
    if (x->rank == 0 || w->rank != 2)
        return invalid("x is %s and w is %s; x needs rank 1 or more, and w rank 2", SHAPE_OF(x), SHAPE_OF(w));
    if (x->shape[x->rank - 1] != w->shape[0])
        return invalid("x is %s and w is %s: x has %" PRId64 " columns, but w has %" PRId64 " rows",
                       SHAPE_OF(x), SHAPE_OF(w), x->shape[x->rank - 1], w->shape[0]);
    tn_output_shape *y = output_like(call, dtype, x);
    y->shape[y->rank - 1] = w->shape[1];
    TRY(require_broadcast_like(call->inputs[call->input_count - 2], "bias", y, "y"));
    TRY(require_broadcast_like(call->inputs[call->input_count - 1], "residual", y, "y"));
    return resolve_activation(call->attrs[0], &call->params[TN_ACTIVATION]);
}

/* eigvals. */
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    if (x->rank < 2)
        return invalid("x is %s; it needs rank 2 or more, as [..., n, n]", SHAPE_OF(x));
    if (x->shape[x->rank - 1] != x->shape[x->rank - 2])
        return invalid("x is %s; its matrices must be square", SHAPE_OF(x));

    tn_output_shape *w = output_like(call, tn_dtype_real(x->dtype) == TN_F32 ? TN_C64 : TN_C128, x);
    tn_output_shape *info = &call->outputs[1];
    *info = *w;
    w->rank -= 1;
    info->rank -= 2;
    info->dtype = TN_I32;
    return TN_OK;
}

const op_type op_eigvals = {
    .schema = SCHEMA(.name = "eigvals", .summary = "The eigenvalues of general square matrices",
                     .dtypes = TN_DTYPES(TN_F32, TN_F64, TN_COMPLEXES),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "[..., n, n]")),
                     .outputs = TN_FIELDS(
                         TN_FIELD(.name = "w", .summary = "[..., n], c64 for f32 and c64, else c128"),
                         TN_FIELD(.name = "info", .flags = TN_FIELD_OPTIONAL,
                                  .summary = "[...], i32: 0, 1 for non-finite input, 2 for no convergence")),
                     .attrs = NO_FIELDS),
    .resolve = resolve,
};

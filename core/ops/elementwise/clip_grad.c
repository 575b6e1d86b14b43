#include "bounds.h"
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0], *dy = call->inputs[1];
    TRY(require_dtype(dy, "dy", x->dtype, "x"));
    if (!same_shape(dy, x->rank, x->shape))
        return invalid("dy is %s, but x is %s; they must have one shape", SHAPE_OF(dy), SHAPE_OF(x));
    return resolve_bounds(call);
}

const op_type op_clip_grad = {
    .schema =
        SCHEMA(.name = "clip_grad", .summary = "dy where min < x < max, else zero",
               .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "clip's input"),
                                   TN_FIELD(.name = "dy", .flags = TN_FIELD_IN_PLACE, .summary = "like x"),
                                   &min_input, &max_input),
               .outputs = TN_FIELDS(TN_FIELD(.name = "dx", .summary = "like x")), .attrs = bound_attrs),
    .param_count = 2,
    .resolve = resolve,
};

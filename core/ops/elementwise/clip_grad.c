#include "bounds.h"
#include "ops/resolve.h"

enum { MIN, MAX, INCLUSIVE };

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0], *dy = call->inputs[1];
    TRY(require_dtype(dy, "dy", x->dtype, "x"));
    if (!same_shape(dy, x->rank, x->shape))
        return invalid("dy is %s, but x is %s; they must have one shape", SHAPE_OF(dy), SHAPE_OF(x));
    call->params[TN_CLIP_INCLUSIVE] = call->attrs[INCLUSIVE];
    if (call->attrs[INCLUSIVE].i)
        call->version = 2;
    return resolve_bounds(call);
}

const op_type op_clip_grad = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "clip_grad", .summary = "dy where min < x < max, else zero",
        .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "clip's input"),
                            TN_FIELD(.name = "dy", .flags = TN_FIELD_IN_PLACE, .summary = "like x"),
                            &min_input, &max_input),
        .outputs = TN_FIELDS(TN_FIELD(.name = "dx", .summary = "like x")),
        .attrs = TN_FIELDS(&min_attr, &max_attr,
                           TN_FIELD(.name = "inclusive", DEFAULT(TN_VALUE_BOOL, i, 0),
                                    .summary = "whether dy also passes where x equals a bound"))),
    .param_count = 3,
    .later_params = 1,
    .resolve = resolve,
};

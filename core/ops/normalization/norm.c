#include "norm.h"

#include <math.h>

enum { AXIS, EPSILON, STASH_TYPE };

const tn_field *const norm_attrs[] = {
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1),
             .summary = "the first of those that are normalised together"),
    TN_FIELD(.name = "epsilon", DEFAULT(TN_VALUE_F64, f, 1e-5),
             .summary = "what is added under the square root"),
    TN_FIELD(.name = "stash_type", DEFAULT(TN_VALUE_I64, i, 1),
             .summary = "ONNX's number for the dtype of any statistics that are output; 1 is f32"),
    NULL,
};

tn_status resolve_norm(tn_resolution *call, tn_dtype *stash) {
    const tn_tensor *x = call->inputs[0];
    TRY(resolve_axis(call->attrs[AXIS], x, &call->params[TN_NORMALIZATION_AXIS]));
    tn_value epsilon = in_working_precision(call->attrs[EPSILON], x->dtype);
    if (!isfinite(epsilon.f) || epsilon.f < 0)
        return invalid("epsilon is %s; it must be finite and not negative",
                       value_text(call->attrs[EPSILON]).chars);
    call->params[TN_NORMALIZATION_EPSILON] = epsilon;
    TRY(read_onnx_float_type(call->attrs[STASH_TYPE], "stash_type", stash));
    return require_broadcast_like(call->inputs[1], "scale", output_like(call, x->dtype, x), "x");
}

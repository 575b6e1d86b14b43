#include "norm.h"

enum { X, SCALE, BIAS, RESIDUAL };
enum { Y, MEAN, INV_STD_DEV, SUM };

static tn_status resolve(tn_resolution *call) {
    tn_output_shape *outputs = call->outputs;
    tn_dtype stash;
    TRY(resolve_norm(call, &stash));
    TRY(require_broadcast_like(call->inputs[BIAS], "bias", &outputs[Y], "x"));
    TRY(require_broadcast_like(call->inputs[RESIDUAL], "residual", &outputs[Y], "x"));
    outputs[SUM] = outputs[Y];
    outputs[MEAN] = outputs[Y];
    outputs[MEAN].dtype = stash;
    for (int64_t axis = call->params[TN_NORMALIZATION_AXIS].i; axis < outputs[Y].rank; axis++)
        outputs[MEAN].shape[axis] = 1;
    outputs[INV_STD_DEV] = outputs[MEAN];
    return TN_OK;
}

const op_type op_layer_normalization = {
    .schema =
        SCHEMA(.name = "layer_normalization",
               .summary = "Gives the last axes mean 0 and variance 1, and scales and shifts them",
               .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = TN_FIELDS(NORM_INPUTS, OPTIONAL_OPERAND("bias", "of x's dtype; it broadcasts to x"),
                                   OPTIONAL_OPERAND("residual", "the same; it is added to x first")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x"),
                             OPTIONAL_OPERAND("mean", "like x, with length 1 on the normalised axes"),
                             OPTIONAL_OPERAND("inv_std_dev", "like the mean: 1 / sqrt(variance + epsilon)"),
                             OPTIONAL_OPERAND("sum", "x + residual")),
               .attrs = norm_attrs),
    .param_count = 2,
    .resolve = resolve,
};

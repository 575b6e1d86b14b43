/* layer_normalization and rms_normalization. */
#include <math.h>

#include "ops/resolve.h"

#define NORM_INPUTS                                                                                          \
    TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"),                          \
        TN_FIELD(.name = "scale", .summary = "of x's dtype; it broadcasts to x")

enum { AXIS, EPSILON, STASH_TYPE };

static const tn_field *const norm_attrs[] = {
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1),
             .summary = "the first of those that are normalised together"),
    TN_FIELD(.name = "epsilon", DEFAULT(TN_VALUE_F64, f, 1e-5),
             .summary = "what is added under the square root"),
    TN_FIELD(.name = "stash_type", DEFAULT(TN_VALUE_I64, i, 1),
             .summary = "ONNX's number for the dtype of any statistics that are output; 1 is f32"),
    NULL,
};

/* Resolves the attributes, the scale and y. `stash` gets the dtype that stash_type names. */
static tn_status resolve_norm(tn_resolution *call, tn_dtype *stash) {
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

enum { X, SCALE, BIAS, RESIDUAL };
enum { Y, MEAN, INV_STD_DEV, SUM };

static tn_status resolve_layer_normalization(tn_resolution *call) {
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
               .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = TN_DTYPES(TN_FLOATS),
               .inputs = TN_FIELDS(NORM_INPUTS, OPTIONAL_OPERAND("bias", "of x's dtype; it broadcasts to x"),
                                   OPTIONAL_OPERAND("residual", "the same; it is added to x first")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x"),
                             OPTIONAL_OPERAND("mean", "like x, with length 1 on the normalised axes"),
                             OPTIONAL_OPERAND("inv_std_dev", "like the mean: 1 / sqrt(variance + epsilon)"),
                             OPTIONAL_OPERAND("sum", "x + residual")),
               .attrs = norm_attrs),
    .param_count = 2,
    .resolve = resolve_layer_normalization,
};

static tn_status resolve_rms_normalization(tn_resolution *call) {
    enum { RMS_RESIDUAL = 2, RMS_SUM = 1 };
    tn_dtype stash;
    TRY(resolve_norm(call, &stash));
    call->outputs[RMS_SUM] = call->outputs[Y];
    if (call->inputs[RMS_RESIDUAL])
        require_version(call, 2);
    return require_broadcast_like(call->inputs[RMS_RESIDUAL], "residual", &call->outputs[Y], "x");
}

const op_type op_rms_normalization = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "rms_normalization",
        .summary = "Divides the last axes by their root mean square, and scales them",
        .shape_rule = TN_SHAPE_OF_FIRST, .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs = TN_FIELDS(NORM_INPUTS, OPTIONAL_OPERAND("residual", "the same; it is added to x first")),
        .outputs =
            TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x"), OPTIONAL_OPERAND("sum", "x + residual")),
        .attrs = norm_attrs),
    .param_count = 2,
    .in_older_version = {{.inputs = 2, .outputs = 1}},
    .resolve = resolve_rms_normalization,
};

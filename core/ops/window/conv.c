/* conv. */
#include "ops/activation/fused.h"
#include "window.h"

enum { X, W, BIAS, RESIDUAL };
enum { GROUP = WINDOW_ATTR_COUNT, ACTIVATION };

static tn_status check_weights(const tn_tensor *x, const tn_tensor *w, int64_t groups) {
    if (w->rank != x->rank)
        return invalid("x is %s and w is %s; they must have one rank", SHAPE_OF(x), SHAPE_OF(w));
    if (groups < 1)
        return invalid("group is %" PRId64 "; it must be at least 1", groups);
    if (x->shape[1] % groups != 0 || w->shape[0] % groups != 0)
        return invalid("group is %" PRId64 ", which must divide the %" PRId64
                       " channels of x and the %" PRId64 " filters of w",
                       groups, x->shape[1], w->shape[0]);
    if (w->shape[1] != x->shape[1] / groups)
        return invalid("w is %s, so a filter takes %" PRId64 " channels; but x is %s, and has %" PRId64
                       " for each of %" PRId64 " group%s",
                       SHAPE_OF(w), w->shape[1], SHAPE_OF(x), x->shape[1] / groups, groups,
                       plural((uint64_t)groups));
    return TN_OK;
}

static tn_status check_kernel_shape(tn_value attribute, const tn_tensor *w) {
    tn_tensor filter =
        tn_tensor_of(NULL, w->dtype, w->rank - FIRST_SPATIAL_AXIS, w->shape + FIRST_SPATIAL_AXIS);
    if (!given(attribute) || same_shape(&filter, (int32_t)attribute.count, attribute.list))
        return TN_OK;
    return invalid("kernel_shape is %s, but w is %s", value_text(attribute).chars, SHAPE_OF(w));
}

static tn_status check_bias(const tn_tensor *bias, const tn_tensor *w) {
    if (bias && !same_shape(bias, 1, w->shape))
        return invalid("bias is %s; it needs one element for each of the %" PRId64 " filters of w",
                       SHAPE_OF(bias), w->shape[0]);
    return TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *w = call->inputs[W];
    TRY(check_window_input(x));
    TRY(resolve_weights_dtype(call, "w", "x"));
    TRY(check_weights(x, w, call->attrs[GROUP].i));
    TRY(check_kernel_shape(call->attrs[KERNEL_SHAPE], w));
    TRY(check_bias(call->inputs[BIAS], w));
    TRY(require_dtype(call->inputs[BIAS], "bias", x->dtype, "x"));

    tn_value kernel = tn_list(w->shape + FIRST_SPATIAL_AXIS, (uint32_t)w->rank - FIRST_SPATIAL_AXIS);
    TRY(resolve_windows(call, kernel, "the spatial shape of w", false));
    call->outputs[0].shape[1] = w->shape[0];

    TRY(require_broadcast_like(call->inputs[RESIDUAL], "residual", &call->outputs[0], "y"));
    call->params[TN_CONV_GROUPS] = call->attrs[GROUP];
    TRY(resolve_activation(call, &call->attrs[ACTIVATION], &call->params[TN_CONV_ACTIVATION]));
    if (!is_original_activation(call->params[TN_CONV_ACTIVATION]))
        require_version(call, 3);
    return TN_OK;
}

const op_type op_conv = {
    .schema = SCHEMA_OF_VERSION(
        3, .name = "conv", .summary = "activation(convolution + bias + residual)",
        .layout = TN_LAYOUT_CHANNELS_LAST, .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs =
            TN_FIELDS(TN_FIELD(.name = "x", .summary = "[N, C, W] or [N, C, H, W]"),
                      TN_FIELD(.name = "w", .summary = "[M, C / group, ...], with x's spatial axes"),
                      OPTIONAL_OPERAND("bias", "[M]"),
                      OPTIONAL_OPERAND("residual", "it broadcasts to y, and is added before the activation")),
        .outputs =
            TN_FIELDS(TN_FIELD(.name = "y", .summary = "[N, M, ...], with an element for each window")),
        .attrs = TN_FIELDS(TN_FIELD(.name = "kernel_shape", OPTIONAL(TN_VALUE_LIST),
                                    .summary = "if given, it must be w's spatial shape"),
                           PLACEMENT_ATTRS,
                           TN_FIELD(.name = "group", DEFAULT(TN_VALUE_I64, i, 1),
                                    .summary = "into how many separate groups the channels and filters fall"),
                           ACTIVATION_ATTRS)),
    .param_count = 8,
    .in_older_version = {{.params = 6}, {.params = 6}},
    .resolve = resolve,
};

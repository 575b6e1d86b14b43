/* conv and conv_integer. */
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

/* What both operators share, once the dtypes of their inputs have been checked. */
static tn_status resolve_convolution(tn_resolution *call, tn_dtype result, uint32_t bias_input) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *w = call->inputs[W];
    TRY(check_window_input(x));
    TRY(check_weights(x, w, call->attrs[GROUP].i));
    TRY(check_kernel_shape(call->attrs[KERNEL_SHAPE], w));
    TRY(check_bias(call->inputs[bias_input], w));

    tn_value kernel = tn_list(w->shape + FIRST_SPATIAL_AXIS, (uint32_t)w->rank - FIRST_SPATIAL_AXIS);
    TRY(resolve_windows(call, kernel, "the spatial shape of w", false));
    call->outputs[0].dtype = result;
    call->outputs[0].shape[1] = w->shape[0];

    TRY(require_broadcast_like(call->inputs[bias_input + 1], "residual", &call->outputs[0], "y"));
    call->params[TN_CONV_GROUPS] = call->attrs[GROUP];
    return resolve_activation(call, &call->attrs[ACTIVATION], &call->params[TN_CONV_ACTIVATION]);
}

static tn_status resolve(tn_resolution *call) {
    TRY(resolve_weights_dtype(call, "w", "x"));
    TRY(require_dtype(call->inputs[BIAS], "bias", call->dtype, "x"));
    TRY(resolve_convolution(call, call->dtype, BIAS));
    if (!is_original_activation(call->params[TN_CONV_ACTIVATION]))
        require_version(call, 3);
    return TN_OK;
}

#define CONV_FACTORS                                                                                         \
    TN_FIELD(.name = "x", .summary = "[N, C, W] or [N, C, H, W]"),                                           \
        TN_FIELD(.name = "w", .summary = "[M, C / group, ...], with x's spatial axes")
#define CONV_ATTRS                                                                                           \
    TN_FIELD(.name = "kernel_shape", OPTIONAL(TN_VALUE_LIST),                                                \
             .summary = "if given, it must be w's spatial shape"),                                           \
        PLACEMENT_ATTRS,                                                                                     \
        TN_FIELD(.name = "group", DEFAULT(TN_VALUE_I64, i, 1),                                               \
                 .summary = "into how many separate groups the channels and filters fall"),                  \
        ACTIVATION_ATTRS

const op_type op_conv = {
    .schema = SCHEMA_OF_VERSION(
        3, .name = "conv", .summary = "activation(convolution + bias + residual)",
        .layout = TN_LAYOUT_CHANNELS_LAST, .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs =
            TN_FIELDS(CONV_FACTORS, OPTIONAL_OPERAND("bias", "[M]"),
                      OPTIONAL_OPERAND("residual", "it broadcasts to y, and is added before the activation")),
        .outputs =
            TN_FIELDS(TN_FIELD(.name = "y", .summary = "[N, M, ...], with an element for each window")),
        .attrs = TN_FIELDS(CONV_ATTRS)),
    .param_count = 8,
    .in_older_version = {{.params = 6}, {.params = 6}},
    .resolve = resolve,
};

enum { X_ZERO_POINT = W + 1, W_ZERO_POINT, SCALE, Y_ZERO_POINT, INTEGER_BIAS, INTEGER_RESIDUAL };

static tn_status require_one_or_each(const tn_tensor *tensor, const char *name, const tn_tensor *w) {
    if (!tensor || tn_tensor_count(tensor) == 1 || same_shape(tensor, 1, w->shape))
        return TN_OK;
    return invalid("%s is %s; it needs one element, or one for each of the %" PRId64 " filters of w", name,
                   SHAPE_OF(tensor), w->shape[0]);
}

static tn_status check_integer_dtypes(const tn_tensor *const *inputs) {
    TRY(require_8_bits(inputs[W], "w"));
    TRY(require_8_bits(inputs[Y_ZERO_POINT], "y_zero_point"));
    TRY(require_dtype(inputs[X_ZERO_POINT], "x_zero_point", inputs[X]->dtype, "x"));
    TRY(require_dtype(inputs[W_ZERO_POINT], "w_zero_point", inputs[W]->dtype, "w"));
    TRY(require_f32(inputs[SCALE], "scale"));

    const tn_tensor *bias = inputs[INTEGER_BIAS];
    if (!bias || bias->dtype == TN_F32 || (bias->dtype == TN_I32 && inputs[Y_ZERO_POINT]))
        return TN_OK;
    return invalid("bias is %s; it must be f32, or i32 if there is a y_zero_point",
                   tn_dtype_name(bias->dtype));
}

static tn_status resolve_conv_integer(tn_resolution *call) {
    const tn_tensor *const *inputs = call->inputs;
    TRY(check_integer_dtypes(inputs));
    if (!inputs[SCALE] && (inputs[Y_ZERO_POINT] || inputs[INTEGER_BIAS]))
        return invalid("a y_zero_point or a bias needs a scale");

    tn_dtype result = inputs[SCALE] ? TN_F32 : TN_I32;
    if (inputs[Y_ZERO_POINT])
        result = inputs[Y_ZERO_POINT]->dtype;
    bool has_activation = strcmp(call->attrs[ACTIVATION].string, "none") != 0;
    if (result != TN_F32 && (has_activation || inputs[INTEGER_RESIDUAL]))
        return invalid(
            "y is %s; an activation or a residual needs an f32 y, and so a scale and no y_zero_point",
            tn_dtype_name(result));

    TRY(resolve_convolution(call, result, INTEGER_BIAS));
    TRY(require_one_element(inputs[X_ZERO_POINT], "x_zero_point"));
    TRY(require_one_element(inputs[Y_ZERO_POINT], "y_zero_point"));
    TRY(require_one_or_each(inputs[W_ZERO_POINT], "w_zero_point", inputs[W]));
    return require_one_or_each(inputs[SCALE], "scale", inputs[W]);
}

const op_type op_conv_integer = {
    .schema =
        SCHEMA(.name = "conv_integer",
               .summary = "conv on quantised 8-bit x and w, with an i32, f32 or 8-bit result",
               .layout = TN_LAYOUT_CHANNELS_LAST, .dtypes = TN_DTYPES(TN_U8, TN_I8),
               .inputs = TN_FIELDS(
                   CONV_FACTORS, OPTIONAL_OPERAND("x_zero_point", "one element of x's dtype"),
                   TN_FIELD(.name = "w_zero_point", .flags = TN_FIELD_OPTIONAL, .dtype_like = INPUT_BIT(W),
                            .summary = "of w's dtype; one element, or [M]"),
                   TN_FIELD(.name = "scale", .flags = TN_FIELD_OPTIONAL, .dtype = TN_F32,
                            .summary = "f32; one element, or [M]; it multiplies the sums"),
                   OPTIONAL_OPERAND("y_zero_point",
                                    "one i8 or u8; with it, the result is rounded to that dtype"),
                   TN_FIELD(.name = "bias", .flags = TN_FIELD_OPTIONAL, .dtype = TN_F32,
                            .summary = "[M]; f32 after the scale, or for an 8-bit y also i32 before it"),
                   TN_FIELD(.name = "residual", .flags = TN_FIELD_OPTIONAL, .dtype = TN_F32,
                            .summary = "for an f32 y, to which it broadcasts")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "y",
                                      .summary = "[N, M, ...]: i32, f32 with a scale, or like y_zero_point")),
               .attrs = TN_FIELDS(CONV_ATTRS)),
    .param_count = 8,
    .resolve = resolve_conv_integer,
};

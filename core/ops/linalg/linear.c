/* linear and linear_integer. */
#include "ops/activation/fused.h"
#include "ops/resolve.h"

/* The last two inputs. A plain number in their place gets `number_dtype`, or x's dtype if `number_dtype` is
 * 0. */
#define EPILOGUE_INPUTS(number_dtype)                                                                        \
    TN_FIELD(.name = "bias", .flags = TN_FIELD_OPTIONAL, .dtype = (number_dtype),                            \
             .summary = "of y's dtype; usually [N], but any shape that broadcasts to y"),                    \
        TN_FIELD(.name = "residual", .flags = TN_FIELD_OPTIONAL, .dtype = (number_dtype),                    \
                 .summary = "the same; it is added after the activation")
#define LAYER_FACTORS TN_FIELD(.name = "x", .summary = "[..., K]"), TN_FIELD(.name = "w", .summary = "[K, N]")

/* Resolves x, w, bias, residual, the activation and y, which gets `dtype`. */
static tn_status resolve_layer(tn_resolution *call, tn_dtype dtype) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *w = call->inputs[1];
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

static tn_status resolve_linear(tn_resolution *call) {
    TRY(resolve_weights_dtype(call, "w", "x"));
    return resolve_layer(call, call->dtype);
}

const op_type op_linear = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "linear", .summary = "activation(x w + bias) + residual", .shape_rule = TN_SHAPE_LINEAR,
        .dtypes = TN_DTYPES(TN_FLOATS), .inputs = TN_FIELDS(LAYER_FACTORS, EPILOGUE_INPUTS(0)),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., N], of x's dtype")),
        .attrs = TN_FIELDS(&activation_attr)),
    .param_count = 1,
    .resolve = resolve_linear,
};

enum { X, W, X_SCALE, W_SCALE, X_ZERO_POINT, W_ZERO_POINT };

/* `lines` is the shape with one element for each row of x, or for each column of w. */
static tn_status check_factor(const tn_tensor *scale, const char *scale_name, const tn_tensor *zero_point,
                              const char *zero_point_name, const tn_output_shape *lines, const char *whose) {
    if (scale->dtype != TN_F32)
        return invalid("%s is %s; it must be f32", scale_name, tn_dtype_name(scale->dtype));
    TRY(require_broadcast(scale, scale_name, lines, whose));
    return require_broadcast_like(zero_point, zero_point_name, lines, whose);
}

/* The largest magnitude of an element, after its zero point is subtracted. */
static int64_t max_magnitude(const tn_tensor *factor, const tn_tensor *zero_point) {
    return factor->dtype == TN_I8 && !zero_point ? -INT8_MIN : UINT8_MAX;
}

static bool sums_fit_i32(const tn_tensor *const *inputs) {
    int64_t max_product =
        max_magnitude(inputs[X], inputs[X_ZERO_POINT]) * max_magnitude(inputs[W], inputs[W_ZERO_POINT]);
    return inputs[W]->shape[0] <= INT32_MAX / max_product;
}

static tn_status resolve_linear_integer(tn_resolution *call) {
    const tn_tensor *const *inputs = call->inputs;
    const tn_tensor *w = inputs[W];
    if (w->dtype != TN_I8 && w->dtype != TN_U8)
        return invalid("w is %s; it must be one of i8, u8", tn_dtype_name(w->dtype));

    TRY(resolve_layer(call, TN_F32));
    if (!sums_fit_i32(inputs))
        call->version = 2; /* In version 1, the sums wrap in i32. */

    tn_output_shape rows;
    tn_output_like(&rows, inputs[X]);
    rows.shape[rows.rank - 1] = 1;
    TRY(check_factor(inputs[X_SCALE], "x_scale", inputs[X_ZERO_POINT], "x_zero_point", &rows,
                     "a column of x"));

    tn_output_shape columns = {.dtype = w->dtype, .rank = 1, .shape = {w->shape[1]}};
    return check_factor(inputs[W_SCALE], "w_scale", inputs[W_ZERO_POINT], "w_zero_point", &columns,
                        "a row of w");
}

const op_type op_linear_integer = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "linear_integer", .summary = "linear on quantised 8-bit x and w, with an f32 result",
        .shape_rule = TN_SHAPE_LINEAR, .dtypes = TN_DTYPES(TN_U8, TN_I8),
        .inputs =
            TN_FIELDS(LAYER_FACTORS,
                      TN_FIELD(.name = "x_scale", .dtype = TN_F32,
                               .summary = "f32; one element, or [..., 1] for each row"),
                      TN_FIELD(.name = "w_scale", .dtype = TN_F32, .summary = "f32; one element, or [N]"),
                      OPTIONAL_OPERAND("x_zero_point", "of x's dtype; one element, or [..., 1]"),
                      TN_FIELD(.name = "w_zero_point", .flags = TN_FIELD_OPTIONAL, .dtype_like = INPUT_BIT(W),
                               .summary = "of w's dtype; one element, or [N]"),
                      EPILOGUE_INPUTS(TN_F32)),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., N], f32")),
        .attrs = TN_FIELDS(&activation_attr)),
    .param_count = 1,
    .resolve = resolve_linear_integer,
};

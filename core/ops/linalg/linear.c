/* linear, linear_integer and linear_blocked. */
#include <limits.h>

#include "ops/activation/fused.h"
#include "ops/resolve.h"

/* A plain number in their place gets `number_dtype`, or x's dtype if `number_dtype` is
 * 0. */
#define EPILOGUE_INPUTS(number_dtype)                                                                        \
    TN_FIELD(.name = "bias", .flags = TN_FIELD_OPTIONAL, .dtype = (number_dtype),                            \
             .summary = "of y's dtype; usually [N], but any shape that broadcasts to y"),                    \
        TN_FIELD(.name = "residual", .flags = TN_FIELD_OPTIONAL, .dtype = (number_dtype),                    \
                 .summary = "the same; it is added after the activation")
#define LAYER_FACTORS TN_FIELD(.name = "x", .summary = "[..., K]"), TN_FIELD(.name = "w", .summary = "[K, N]")

#define MULTIPLIER_INPUT OPTIONAL_OPERAND("multiplier", "the same; it multiplies the activation's result")

/* Resolves y, which gets `dtype`, the activation, and the inputs from the bias on. */
static tn_status resolve_epilogue(tn_resolution *call, tn_dtype dtype, int64_t columns, uint32_t bias) {
    static const char *const names[] = {"bias", "residual", "multiplier"};
    tn_output_shape *y = output_like(call, dtype, call->inputs[0]);
    y->shape[y->rank - 1] = columns;

    for (uint32_t i = 0; i < COUNT_OF(names) && bias + i < call->input_count; i++)
        TRY(require_broadcast_like(call->inputs[bias + i], names[i], y, "y"));
    return resolve_activation(call, call->attrs, call->params);
}

/* For a w of [K, N]. */
static tn_status resolve_layer(tn_resolution *call, tn_dtype dtype, uint32_t bias) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *w = call->inputs[1];
    if (x->rank == 0 || w->rank != 2)
        return invalid("x is %s and w is %s; x needs rank 1 or more, and w rank 2", SHAPE_OF(x), SHAPE_OF(w));
    if (x->shape[x->rank - 1] != w->shape[0])
        return invalid("x is %s and w is %s: x has %" PRId64 " columns, but w has %" PRId64 " rows",
                       SHAPE_OF(x), SHAPE_OF(w), x->shape[x->rank - 1], w->shape[0]);

    TRY(resolve_epilogue(call, dtype, w->shape[1], bias));
    if (!is_original_activation(call->params[TN_ACTIVATION]))
        require_version(call, 3);
    return TN_OK;
}

static tn_status resolve_linear(tn_resolution *call) {
    enum { BIAS = 2, MULTIPLIER = 4 };
    TRY(resolve_weights_dtype(call, "w", "x"));
    if (call->inputs[MULTIPLIER])
        require_version(call, 3);
    return resolve_layer(call, call->dtype, BIAS);
}

const op_type op_linear = {
    .schema =
        SCHEMA_OF_VERSION(3, .name = "linear", .summary = "activation(x w + bias) multiplier + residual",
                          .shape_rule = TN_SHAPE_LINEAR, .dtypes = TN_DTYPES(TN_FLOATS),
                          .inputs = TN_FIELDS(LAYER_FACTORS, EPILOGUE_INPUTS(0), MULTIPLIER_INPUT),
                          .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., N], of x's dtype")),
                          .attrs = TN_FIELDS(ACTIVATION_ATTRS)),
    .param_count = 3,
    .in_older_version = {{.inputs = 4, .params = 1}, {.inputs = 4, .params = 1}},
    .resolve = resolve_linear,
};

enum { X, W, X_SCALE, W_SCALE, X_ZERO_POINT, W_ZERO_POINT, INTEGER_BIAS };

/* `lines` is the shape with one element for each row of x, or for each column of w. */
static tn_status check_factor(const tn_tensor *scale, const char *scale_name, const tn_tensor *zero_point,
                              const char *zero_point_name, const tn_output_shape *lines, const char *whose) {
    TRY(require_f32(scale, scale_name));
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
    TRY(require_8_bits(w, "w"));
    TRY(resolve_layer(call, TN_F32, INTEGER_BIAS));
    if (!sums_fit_i32(inputs))
        require_version(call, 2); /* In version 1, the sums wrap in i32. */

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
        3, .name = "linear_integer", .summary = "linear on quantised 8-bit x and w, with an f32 result",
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
        .attrs = TN_FIELDS(ACTIVATION_ATTRS)),
    .param_count = 3,
    .in_older_version = {{.params = 1}, {.params = 1}},
    .resolve = resolve_linear_integer,
};

enum { SCALES = W + 1, ZERO_POINTS, BLOCKED_BIAS };
enum { BITS = ACTIVATION_ATTR_COUNT, QUANTIZE_X };
enum { COLUMNS, BLOCKS, BLOCK_BYTES, BLOCKED_RANK };

static tn_status resolve_blocks(tn_resolution *call) {
    enum { MIN_BLOCK_SIZE = 16, MAX_BLOCK_BYTES = 1 << 30 };
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *w = call->inputs[W];
    int64_t bits = call->attrs[BITS].i;
    if (bits != 4 && bits != 8)
        return invalid("bits is %" PRId64 "; it must be 4 or 8", bits);
    if (x->rank == 0)
        return invalid("x is a scalar; it needs rank 1 or more");
    if (w->dtype != TN_U8 || w->rank != BLOCKED_RANK || w->shape[BLOCK_BYTES] > MAX_BLOCK_BYTES)
        return invalid(
            "w is %s %s; it must be u8 [N, blocks, bytes of a block], with at most 2^30 bytes in a block",
            tn_dtype_name(w->dtype), SHAPE_OF(w));

    int64_t block_size = w->shape[BLOCK_BYTES] * CHAR_BIT / bits;
    if (block_size < MIN_BLOCK_SIZE || block_size & (block_size - 1))
        return invalid("w is %s, so a block has %" PRId64 " values of %" PRId64
                       " bits; that must be a power of 2 from 16",
                       SHAPE_OF(w), block_size, bits);

    int64_t depth = x->shape[x->rank - 1];
    int64_t blocks = depth / block_size + (depth % block_size != 0);
    if (w->shape[BLOCKS] != blocks)
        return invalid("x is %s, whose rows take %" PRId64 " blocks of %" PRId64 ", but w is %s", SHAPE_OF(x),
                       blocks, block_size, SHAPE_OF(w));

    call->params[TN_BLOCKED_BITS] = tn_i64(bits);
    call->params[TN_BLOCKED_BLOCK_SIZE] = tn_i64(block_size);
    call->params[TN_BLOCKED_QUANTIZE_X] = call->attrs[QUANTIZE_X];
    return TN_OK;
}

static tn_status require_rows(const tn_tensor *tensor, const char *name, const tn_tensor *w, int64_t length) {
    if (same_shape(tensor, 2, (int64_t[]){w->shape[COLUMNS], length}))
        return TN_OK;
    return invalid("%s is %s %s; for w of %s it must be [%" PRId64 ", %" PRId64 "]", name,
                   tn_dtype_name(tensor->dtype), SHAPE_OF(tensor), SHAPE_OF(w), w->shape[COLUMNS], length);
}

static tn_status check_block_parameters(const tn_resolution *call) {
    const tn_tensor *w = call->inputs[W];
    const tn_tensor *scales = call->inputs[SCALES];
    const tn_tensor *zero_points = call->inputs[ZERO_POINTS];
    bool is_narrower = call->dtype == TN_F32 && (scales->dtype == TN_F16 || scales->dtype == TN_BF16);
    if (!is_narrower)
        TRY(require_dtype(scales, "scales", call->dtype, "x"));
    TRY(require_rows(scales, "scales", w, w->shape[BLOCKS]));
    if (!zero_points)
        return TN_OK;

    if (zero_points->dtype == TN_U8)
        return require_rows(zero_points, "zero_points", w,
                            call->attrs[BITS].i == 4 ? (w->shape[BLOCKS] + 1) / 2 : w->shape[BLOCKS]);
    if (zero_points->dtype != scales->dtype)
        return invalid("zero_points is %s; it must be u8, or %s like scales",
                       tn_dtype_name(zero_points->dtype), tn_dtype_name(scales->dtype));
    return require_rows(zero_points, "zero_points", w, w->shape[BLOCKS]);
}

static tn_status resolve_linear_blocked(tn_resolution *call) {
    TRY(resolve_blocks(call));
    TRY(check_block_parameters(call));
    return resolve_epilogue(call, call->dtype, call->inputs[W]->shape[COLUMNS], BLOCKED_BIAS);
}

const op_type op_linear_blocked = {
    .schema =
        SCHEMA(.name = "linear_blocked", .summary = "linear with weights in blocks of 4 or 8 bits",
               .shape_rule = TN_SHAPE_LINEAR_BLOCKED, .dtypes = TN_DTYPES(TN_F16, TN_BF16, TN_F32),
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "x", .summary = "[..., K]"),
                   TN_FIELD(.name = "w", .flags = TN_FIELD_OWN_DTYPE,
                            .summary = "u8 [N, blocks, bytes of a block]; a byte's low 4 bits come first"),
                   TN_FIELD(.name = "scales",
                            .summary = "[N, blocks], of x's dtype, or f16 or bf16 for an f32 x"),
                   TN_FIELD(.name = "zero_points", .flags = TN_FIELD_OPTIONAL | TN_FIELD_OWN_DTYPE,
                            .summary =
                                "like scales, or u8 with each row packed like a block; by default 8 or 128"),
                   EPILOGUE_INPUTS(0), MULTIPLIER_INPUT),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., N], of x's dtype")),
               .attrs = TN_FIELDS(
                   ACTIVATION_ATTRS,
                   TN_FIELD(.name = "bits", DEFAULT(TN_VALUE_I64, i, 4), .summary = "of a weight: 4 or 8"),
                   TN_FIELD(.name = "quantize_x", DEFAULT(TN_VALUE_BOOL, i, 0),
                            .summary = "whether a kernel may round each block of x to 8 bits"))),
    .param_count = 6,
    .resolve = resolve_linear_blocked,
};

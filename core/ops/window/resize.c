/* resize. */
#include <math.h>

#include <tenon/kernel/convert.h>

#include "window.h"

enum { X, SCALES_INPUT, SIZES_INPUT };
enum { SIZES, MODE, COORDINATES, ROUNDING, CUBIC_A, EXCLUDE_OUTSIDE };

/* Within this limit, a position is exact enough in double to find its element. */
static const int64_t max_length = 1LL << 40;

static tn_status resolve_modes(tn_resolution *call) {
    static const char *const modes[] = {
        [TN_RESIZE_NEAREST] = "nearest", [TN_RESIZE_LINEAR] = "linear", [TN_RESIZE_CUBIC] = "cubic", NULL};
    static const char *const coordinates[] = {[TN_HALF_PIXEL] = "half_pixel",
                                              [TN_HALF_PIXEL_SYMMETRIC] = "half_pixel_symmetric",
                                              [TN_PYTORCH_HALF_PIXEL] = "pytorch_half_pixel",
                                              [TN_ALIGN_CORNERS] = "align_corners",
                                              [TN_ASYMMETRIC] = "asymmetric",
                                              [TN_TF_HALF_PIXEL_FOR_NN] = "tf_half_pixel_for_nn",
                                              NULL};
    static const char *const roundings[] = {[TN_ROUND_PREFER_FLOOR] = "round_prefer_floor",
                                            [TN_ROUND_PREFER_CEIL] = "round_prefer_ceil",
                                            [TN_ROUND_FLOOR] = "floor",
                                            [TN_ROUND_CEIL] = "ceil",
                                            NULL};
    const tn_value *attrs = call->attrs;
    tn_value *params = call->params;
    TRY(resolve_choice(attrs[MODE], "mode", modes, &params[TN_RESIZE_MODE]));
    TRY(resolve_choice(attrs[COORDINATES], "coordinate_transformation_mode", coordinates,
                       &params[TN_RESIZE_COORDINATES]));
    TRY(resolve_choice(attrs[ROUNDING], "nearest_mode", roundings, &params[TN_RESIZE_ROUNDING]));

    if (params[TN_RESIZE_MODE].i != TN_RESIZE_NEAREST && !tn_dtype_is_float(call->dtype))
        return invalid("x is %s, which only the mode nearest takes", tn_dtype_name(call->dtype));
    if (!(attrs[CUBIC_A].f >= -2 && attrs[CUBIC_A].f <= 0))
        return invalid("cubic_coeff_a is %s; it must be from -2 to 0", value_text(attrs[CUBIC_A]).chars);
    params[TN_RESIZE_CUBIC_A] = attrs[CUBIC_A];
    params[TN_RESIZE_EXCLUDES_OUTSIDE] = attrs[EXCLUDE_OUTSIDE];
    return TN_OK;
}

/* As in ONNX's shape inference, a length is the product in f32, rounded down. */
static tn_status apply_scales(tn_resolution *call, int32_t axes, int64_t *lengths) {
    const tn_tensor *scales = call->inputs[SCALES_INPUT];
    if (!tn_dtype_is_float(scales->dtype) || tn_tensor_count(scales) != axes)
        return invalid("scales is %s %s; it needs a float for each of the %d spatial axes",
                       tn_dtype_name(scales->dtype), SHAPE_OF(scales), axes);

    for (int32_t i = 0; i < axes; i++) {
        float scale = (float)tn_load_float(tn_element_at(scales, i), scales->dtype);
        if (!(scale > 0) || isinf(scale))
            return invalid("scales holds %g; a scale must be positive and finite", (double)scale);
        call->params[TN_RESIZE_WIDTH_SCALE + 1 - axes + i] = tn_f64(scale);
        if (scale != 1)
            lengths[i] = tn_saturate((float)lengths[i] * scale, TN_I64);
    }
    return TN_OK;
}

static tn_status resolve_lengths(tn_resolution *call, int32_t axes, int64_t *lengths) {
    int64_t sizes[TN_MAX_LIST];
    int32_t count;
    TRY(read_list(call->inputs[SIZES_INPUT], call->attrs[SIZES], "sizes", sizes, &count));
    if ((count >= 0) == (call->inputs[SCALES_INPUT] != NULL))
        return invalid("it needs either scales or sizes");

    call->params[TN_RESIZE_HEIGHT_SCALE] = call->params[TN_RESIZE_WIDTH_SCALE] = tn_f64(0);
    if (count < 0)
        return apply_scales(call, axes, lengths);
    if (count != axes)
        return invalid("sizes is %s; it needs an entry for each of the %d spatial axes",
                       shape_text(count, sizes).chars, axes);
    memcpy(lengths, sizes, (size_t)axes * sizeof *sizes);
    return TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[X];
    TRY(check_window_input(x));
    TRY(resolve_modes(call));

    tn_output_shape *y = output_like(call, x->dtype, x);
    TRY(resolve_lengths(call, x->rank - FIRST_SPATIAL_AXIS, y->shape + FIRST_SPATIAL_AXIS));
    for (int32_t axis = FIRST_SPATIAL_AXIS; axis < x->rank; axis++) {
        if (y->shape[axis] < 0 || y->shape[axis] > max_length || x->shape[axis] > max_length)
            return invalid("x is %s and y would be %s; a spatial length must be from 0 to 2^40", SHAPE_OF(x),
                           SHAPE_OF(y));
        if (x->shape[axis] == 0 && y->shape[axis] > 0)
            return invalid("x is %s; axis %d is empty, and cannot grow", SHAPE_OF(x), axis);
    }
    return TN_OK;
}

const op_type op_resize = {
    .schema =
        SCHEMA(.name = "resize", .summary = "Resamples the spatial axes", .layout = TN_LAYOUT_LIKE_INPUTS,
               .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_FLOATS),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "[N, C, W] or [N, C, H, W]"),
                                   TN_FIELD(.name = "scales", .flags = TN_FIELD_OPTIONAL | TN_FIELD_HOST,
                                            .dtype = TN_F32,
                                            .summary = "a float for each spatial axis; in place of sizes"),
                                   HOST_INPUT("sizes", "i32 or i64; replaces the attribute")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x, with the new spatial lengths")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "sizes", OPTIONAL(TN_VALUE_LIST),
                            .summary = "the new length of each spatial axis"),
                   TN_FIELD(.name = "mode", DEFAULT(TN_VALUE_STRING, string, "nearest"),
                            .summary = "nearest, linear or cubic"),
                   TN_FIELD(.name = "coordinate_transformation_mode",
                            DEFAULT(TN_VALUE_STRING, string, "half_pixel"),
                            .summary = "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, "
                                       "asymmetric or tf_half_pixel_for_nn"),
                   TN_FIELD(.name = "nearest_mode", DEFAULT(TN_VALUE_STRING, string, "round_prefer_floor"),
                            .summary = "round_prefer_floor, round_prefer_ceil, floor or ceil"),
                   TN_FIELD(.name = "cubic_coeff_a", DEFAULT(TN_VALUE_F64, f, -0.75),
                            .summary = "from -2 to 0"),
                   TN_FIELD(.name = "exclude_outside", DEFAULT(TN_VALUE_BOOL, i, 0),
                            .summary = "whether cubic leaves out the taps past an edge"))),
    .param_count = 7,
    .resolve = resolve,
};

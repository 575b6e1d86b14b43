/* Lowering of Resize and Upsample. Tenon's resize takes the spatial axes of an image, so any other axis takes
 * a call of its own. */
#include <tenon/kernel/convert.h>

#include "onnx_op.h"

enum { X, ROI, SCALES, SIZES };

/* For each axis, its scale or its new length, as a word. */
typedef struct resampling {
    operation op;
    bool has_scales;
    dim targets[TN_MAX_RANK];
} resampling;

static dim keeping(const resampling *how, dim length) {
    return how->has_scales ? fixed((int64_t)tn_f64_bits(1)) : length;
}

static node *resized(trace *tracer, const resampling *how, node *x, const dim *targets) {
    node *list =
        folded_words(tracer, how->has_scales ? TN_F32 : TN_I64, &SHAPE(fixed(x->shape.rank - 2)), targets);
    return call(tracer, how->op, how->has_scales ? NODES(x, list) : NODES(x, NULL, list));
}

static node *resized_along(trace *tracer, const resampling *how, node *x, int32_t axis) {
    shape to = x->shape;
    const dim inner = numel_between(&to, axis + 1, to.rank);
    node *image = reshaped(tracer, x, SHAPE(numel_between(&to, 0, axis), fixed(1), to.axes[axis], inner));
    image = resized(tracer, how, image, (dim[]){how->targets[axis], keeping(how, inner)});
    to.axes[axis] = image->shape.axes[2];
    return reshaped(tracer, image, to);
}

static node *resample(const lowering *ctx, resampling how, node *targets) {
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[X];
    const int32_t rank = x->shape.rank;
    const tn_value axes = attribute_value(ctx->source, "axes");
    const int64_t count = axes.count ? axes.count : (int64_t)rank;
    if (!targets || !dim_is(node_numel(targets), count))
        invalid("the input is %s, so it needs %d scales or sizes", SHAPE_TEXT(&x->shape), (int)count);

    for (int32_t axis = 0; axis < rank; axis++)
        how.targets[axis] = keeping(&how, x->shape.axes[axis]);
    const dim *given = known_elements(tracer, targets);
    for (int64_t i = 0; i < count; i++)
        how.targets[axes.count ? checked_axis(axes.list[i], rank) : i] = given[i];

    const int32_t other_axes = rank == 3 || rank == 4 ? 2 : rank;
    for (int32_t axis = 0; axis < other_axes; axis++)
        if (!dim_equal(how.targets[axis], keeping(&how, x->shape.axes[axis])))
            x = resized_along(tracer, &how, x, axis);
    return other_axes < rank ? resized(tracer, &how, x, how.targets + other_axes) : x;
}

/* Before opset 13, an input that is not wanted is empty. */
static node *lower_resize(lowering *ctx) {
    const bool has_scales = ctx->inputs[SCALES] && !is_empty(&ctx->inputs[SCALES]->shape);
    return resample(ctx, (resampling){with_attributes(ctx, "resize"), .has_scales = has_scales},
                    ctx->inputs[has_scales ? SCALES : SIZES]);
}

static node *lower_upsample(lowering *ctx) {
    operation op = OP_WITH("resize", {"mode", attribute_value(ctx->source, "mode")},
                           {"coordinate_transformation_mode", tn_string("asymmetric")},
                           {"nearest_mode", tn_string("floor")});
    return resample(ctx, (resampling){op, .has_scales = true}, ctx->inputs[1]);
}

static const char *unsupported_resize_reason(const onnx_node *candidate) {
    const double cubic_a = real_attribute(candidate, "cubic_coeff_a", 0);

    if (integer_attribute(candidate, "antialias", 0) ||
        attribute_is(candidate, "coordinate_transformation_mode", "tf_crop_and_resize"))
        return "it antialiases or crops";
    if (find_attribute(candidate, "keep_aspect_ratio_policy") &&
        !attribute_is(candidate, "keep_aspect_ratio_policy", "stretch"))
        return "it keeps the aspect ratio";
    if (!(cubic_a >= -2 && cubic_a <= 0))
        return "its cubic_coeff_a is not from -2 to 0";

    const bool is_nearest = !find_attribute(candidate, "mode") || attribute_is(candidate, "mode", "nearest");
    return is_nearest ? NULL : non_float_reason(candidate);
}

const onnx_op resampling_ops[] = {
    {"Resize",
     11,
     lower_resize,
     {"resize"},
     .attributes =
         "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
         "keep_aspect_ratio_policy mode nearest_mode",
     .shape_inputs = BIT(SCALES) | BIT(SIZES),
     .unread_inputs = BIT(ROI),
     .unsupported_reason = unsupported_resize_reason},
    {"Upsample",
     9,
     lower_upsample,
     {"resize"},
     .attributes = "mode",
     .shape_inputs = BIT(1),
     .unsupported_reason = unsupported_resize_reason},
    {0},
};

/* Which elements of x an element of resize's result is made from, and with which weights. A call with one
 * spatial axis gets a height of 1. For C, C++ and CUDA. */
#ifndef TENON_KERNEL_RESIZE_H
#define TENON_KERNEL_RESIZE_H

#include <math.h>

#include <tenon/plugin.h>

typedef struct tn_resize_axis {
    int64_t length, resized; /* In x, and in y. */
    double scale;            /* 0 if it is resized / length. */
    int64_t mode, coordinates, rounding;
    double cubic_a;
    int64_t excludes_outside;
} tn_resize_axis;

/* `back` is 0 for the width, and 1 for the height. */
TN_INLINE tn_resize_axis tn_resize_axis_of(const tn_call *call, int32_t back) {
    const tn_value *params = call->params;
    int32_t index = call->inputs[0]->rank - 1 - back;
    tn_resize_axis axis = {index < 2 ? 1 : call->inputs[0]->shape[index],
                           index < 2 ? 1 : call->outputs[0]->shape[index],
                           params[TN_RESIZE_WIDTH_SCALE - back].f,
                           params[TN_RESIZE_MODE].i,
                           params[TN_RESIZE_COORDINATES].i,
                           params[TN_RESIZE_ROUNDING].i,
                           params[TN_RESIZE_CUBIC_A].f,
                           params[TN_RESIZE_EXCLUDES_OUTSIDE].i};
    return axis;
}

/* A distance in y, as one in x. With one division of exact numbers, a true tie stays a tie. A given scale is
 * an f32, and may be a rounded third. Rounding the quotient to f32 brings it back to the whole number. */
TN_INLINE double tn_unscaled(const tn_resize_axis *axis, double distance) {
    if (axis->scale == 0)
        return distance * (double)axis->length / (double)axis->resized;
    double quotient = distance / axis->scale;
    return quotient < 4194304 ? (double)(float)quotient : quotient;
}

/* Where element i of y lies in x. */
TN_INLINE double tn_resize_position(const tn_resize_axis *axis, int64_t i) {
    double centre = tn_unscaled(axis, (double)i + 0.5);
    switch (axis->coordinates) {
    case TN_HALF_PIXEL_SYMMETRIC:
        return centre - 0.5 + ((double)axis->length - tn_unscaled(axis, (double)axis->resized)) / 2;
    case TN_PYTORCH_HALF_PIXEL:
        return axis->resized > 1 ? centre - 0.5 : 0;
    case TN_ALIGN_CORNERS:
        return i == 0 ? 0 : (double)i * (double)(axis->length - 1) / (double)(axis->resized - 1);
    case TN_ASYMMETRIC:
        return tn_unscaled(axis, (double)i);
    case TN_TF_HALF_PIXEL_FOR_NN:
        return centre;
    default:
        return centre - 0.5;
    }
}

TN_INLINE double tn_nearest_position(const tn_resize_axis *axis, double position) {
    switch (axis->rounding) {
    case TN_ROUND_PREFER_FLOOR:
        return ceil(position - 0.5);
    case TN_ROUND_PREFER_CEIL:
        return floor(position + 0.5);
    case TN_ROUND_FLOOR:
        return floor(position);
    default:
        return ceil(position);
    }
}

/* The weight of an element at that distance: a triangle, or Keys's cubic kernel, in factors that give exact
 * zeros at 1 and 2. */
TN_INLINE double tn_resize_weight(const tn_resize_axis *axis, double distance) {
    if (axis->mode != TN_RESIZE_CUBIC)
        return 1 - distance;
    if (distance <= 1)
        return (distance - 1) * ((axis->cubic_a + 2) * distance * distance - distance - 1);
    return axis->cubic_a * (distance - 1) * (distance - 2) * (distance - 2);
}

enum { TN_MAX_RESIZE_TAPS = 4 };

/* No weight is 0, and an index may come twice at an edge. */
typedef struct tn_resize_taps {
    int64_t count;
    int64_t indices[TN_MAX_RESIZE_TAPS];
    double weights[TN_MAX_RESIZE_TAPS];
} tn_resize_taps;

/* An axis that keeps its length, at a scale of 1, is not resampled. */
TN_INLINE tn_resize_taps tn_resize_taps_of(const tn_resize_axis *axis, int64_t i) {
    tn_resize_taps taps = {0, {0}, {0}};
    int is_kept = axis->length == axis->resized && (axis->scale == 0 || axis->scale == 1);
    double position = is_kept ? (double)i : tn_resize_position(axis, i);
    if (axis->mode == TN_RESIZE_NEAREST)
        position = tn_nearest_position(axis, position);

    int64_t reach = axis->mode == TN_RESIZE_CUBIC ? 2 : 1, below = (int64_t)floor(position);

    /* On a very long axis, rounding to f32 may take a position so far out that no tap would be left. */
    int is_near = position > -1 && position < (double)axis->length;
    int excludes = axis->mode == TN_RESIZE_CUBIC && axis->excludes_outside && is_near;
    double total = 0;
    for (int64_t index = below + 1 - reach; index <= below + reach; index++) {
        double weight = tn_resize_weight(axis, fabs((double)index - position));
        int64_t inside = index < 0 ? 0 : index;
        if (inside >= axis->length)
            inside = axis->length - 1;
        if (weight == 0 || (excludes && inside != index))
            continue;
        taps.indices[taps.count] = inside;
        taps.weights[taps.count++] = weight;
        total += weight;
    }

    for (int64_t tap = 0; excludes && tap < taps.count; tap++)
        taps.weights[tap] /= total;
    return taps;
}

#endif

#include "window.h"

enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };

/* Within these limits, no position in a padded axis overflows. */
static const int64_t max_setting = INT32_MAX, max_axis_length = 1LL << 60;

tn_status check_window_input(const tn_tensor *x) {
    if (x->rank != 3 && x->rank != 4)
        return invalid("x is %s; it must be [batch, channels] and then one or two spatial axes", SHAPE_OF(x));
    for (int32_t axis = FIRST_SPATIAL_AXIS; axis < x->rank; axis++)
        if (x->shape[axis] > max_axis_length)
            return invalid("x is %s; a spatial axis may have at most 2^60 elements", SHAPE_OF(x));
    return TN_OK;
}

/* Reads `count` entries from a list attribute. `min` is the smallest entry allowed, and also the default. */
static tn_status read_setting(tn_value list, const char *name, uint32_t count, int64_t min,
                              int64_t *entries) {
    if (given(list) && list.count != count)
        return invalid("%s is %s; for this x it needs %u entr%s", name, value_text(list).chars, count,
                       count == 1 ? "y" : "ies");

    for (uint32_t i = 0; i < count; i++) {
        entries[i] = given(list) ? list.list[i] : min;
        if (entries[i] < min || entries[i] > max_setting)
            return invalid("%s is %s; each entry must be from %" PRId64 " to 2^31 - 1", name,
                           value_text(list).chars, min);
    }
    return TN_OK;
}

typedef struct axis_windows {
    int64_t length, span, stride;
    int64_t *before, *after; /* The pads. */
} axis_windows;

/* SAME_UPPER and SAME_LOWER: pads the axis so that it has ceil(length / stride) windows. */
static void pad_to_same(axis_windows axis, bool more_after) {
    int64_t count = (axis.length + axis.stride - 1) / axis.stride;
    int64_t total = (count - 1) * axis.stride + axis.span - axis.length;
    if (total < 0)
        total = 0;
    *axis.before = more_after ? total / 2 : total - total / 2;
    *axis.after = total - *axis.before;
}

/* floor((length + pads - span) / stride) + 1. ceil_mode rounds up instead, but every window must start before
 * the pad at the end. */
static int64_t count_windows(axis_windows axis, bool ceil_mode) {
    int64_t room = axis.length + *axis.before + *axis.after - axis.span;
    if (ceil_mode)
        room += axis.stride - 1;
    if (room < 0)
        return 0;

    int64_t count = room / axis.stride + 1;
    int64_t early_starts = (axis.length + *axis.before + axis.stride - 1) / axis.stride;
    return ceil_mode && early_starts < count ? early_starts : count;
}

static tn_status read_auto_pad(const tn_resolution *call, const int64_t *pads, uint32_t count,
                               tn_value *mode) {
    static const char *const modes[] = {[NOTSET] = "NOTSET",
                                        [VALID] = "VALID",
                                        [SAME_UPPER] = "SAME_UPPER",
                                        [SAME_LOWER] = "SAME_LOWER",
                                        NULL};

    TRY(resolve_choice(call->attrs[AUTO_PAD], "auto_pad", modes, mode));
    for (uint32_t i = 0; i < count; i++)
        if (pads[i] != 0 && mode->i != NOTSET)
            return invalid("pads is %s, and auto_pad is %s; give only one of them",
                           value_text(call->attrs[PADS]).chars, modes[mode->i]);
    return TN_OK;
}

tn_status resolve_windows(tn_resolution *call, tn_value kernel, const char *kernel_name, bool ceil_mode) {
    const tn_tensor *x = call->inputs[0];
    uint32_t count = (uint32_t)x->rank - FIRST_SPATIAL_AXIS;

    /* The four lists lie one after another in the call's storage. */
    int64_t *lengths = call->list;
    int64_t *strides = lengths + count;
    int64_t *dilations = strides + count;
    int64_t *pads = dilations + count;

    tn_value mode;
    TRY(read_setting(kernel, kernel_name, count, 1, lengths));
    TRY(read_setting(call->attrs[STRIDES], "strides", count, 1, strides));
    TRY(read_setting(call->attrs[DILATIONS], "dilations", count, 1, dilations));
    TRY(read_setting(call->attrs[PADS], "pads", 2 * count, 0, pads));
    TRY(read_auto_pad(call, pads, 2 * count, &mode));

    int64_t *window_counts = output_like(call, x->dtype, x)->shape + FIRST_SPATIAL_AXIS;
    for (uint32_t i = 0; i < count; i++) {
        axis_windows axis = {.length = x->shape[FIRST_SPATIAL_AXIS + i],
                             .span = (lengths[i] - 1) * dilations[i] + 1,
                             .stride = strides[i],
                             .before = &pads[i],
                             .after = &pads[count + i]};
        if (axis.length > 0 && (mode.i == SAME_UPPER || mode.i == SAME_LOWER))
            pad_to_same(axis, mode.i == SAME_UPPER);

        window_counts[i] = count_windows(axis, ceil_mode && mode.i == NOTSET);
        if (window_counts[i] == 0 && axis.length == 0)
            return invalid("x is %s; axis %u is empty, and has no window", SHAPE_OF(x),
                           FIRST_SPATIAL_AXIS + i);
        if (window_counts[i] == 0)
            return invalid(
                "x is %s; axis %u has %" PRId64 " elements with its pads, but a window spans %" PRId64,
                SHAPE_OF(x), FIRST_SPATIAL_AXIS + i, axis.length + pads[i] + pads[count + i], axis.span);
    }

    call->params[TN_WINDOW_KERNEL] = tn_list(lengths, count);
    call->params[TN_WINDOW_STRIDES] = tn_list(strides, count);
    call->params[TN_WINDOW_DILATIONS] = tn_list(dilations, count);
    call->params[TN_WINDOW_PADS] = tn_list(pads, 2 * count);
    return TN_OK;
}

tn_status resolve_pool(tn_resolution *call) {
    enum { CEIL_MODE = WINDOW_ATTR_COUNT };
    TRY(check_window_input(call->inputs[0]));
    return resolve_windows(call, call->attrs[KERNEL_SHAPE], "kernel_shape", call->attrs[CEIL_MODE].i);
}

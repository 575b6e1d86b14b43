/* pad. */
#include <string.h>

#include <tenon/kernel/convert.h>

#include "ops/resolve.h"

enum { DATA, PADS_INPUT, VALUE_INPUT, AXES_INPUT };
enum { MODE, PADS, AXES, VALUE };

static const char *const modes[] = {[TN_PAD_CONSTANT] = "constant",
                                    [TN_PAD_REFLECT] = "reflect",
                                    [TN_PAD_EDGE] = "edge",
                                    [TN_PAD_WRAP] = "wrap",
                                    NULL};

static bool can_hold(tn_dtype dtype, long double value) {
    if (dtype == TN_BOOL)
        return value == 0 || value == 1;
    return value == floorl(value) && value >= tn_integer_min(dtype) && value <= tn_integer_max(dtype);
}

/* The param holds the bytes of the constant, or of its real part. */
static tn_status resolve_value(tn_resolution *call) {
    const tn_tensor *tensor = call->inputs[VALUE_INPUT];
    TRY(require_dtype(tensor, "constant_value", call->dtype, "data"));
    TRY(require_one_element(tensor, "constant_value"));
    tn_value number = call->attrs[VALUE];
    if (tensor || !given(number))
        number = tn_i64(0);

    union {
        uint64_t u64;
        uint32_t u32;
        uint16_t u16;
        float f32;
        double f64;
    } element = {0};
    tn_dtype real = tn_dtype_real(call->dtype);
    if (tn_dtype_is_float(real))
        tn_store_float(&element, real, round_to_float(number, real));
    else if (can_hold(real, exactly(number)))
        tn_store_integer(&element, real, (int64_t)exactly(number));
    else
        return invalid("constant_value is %s, which %s cannot hold", value_text(number).chars,
                       tn_dtype_name(real));

    call->params[TN_PAD_VALUE] = tn_u64(element.u64);
    return TN_OK;
}

static int64_t cropped_by(int64_t pad) {
    return pad < 0 ? -pad : 0;
}

/* Negative pads crop first, and what is left is then extended. A crop that takes more than all of the data
 * goes on into the other side's border. Kernels never see such a crop: they get a crop of exactly all the
 * data, and a shorter border. */
static tn_status pad_axis(tn_resolution *call, int64_t axis, int64_t before, int64_t after) {
    int64_t length = call->outputs[0].shape[axis];
    __int128 padded = (__int128)length + before + after;
    if (padded < 0)
        return invalid("pads %" PRId64 " and %" PRId64 " crop more than the %" PRId64
                       " elements of axis %" PRId64,
                       before, after, length, axis);
    if (padded > INT64_MAX)
        return invalid("pads %" PRId64 " and %" PRId64 " overflow 63 bits", before, after);

    if (before < -length) {
        before = -length;
        after = (int64_t)padded;
    } else if (after < -length) {
        after = -length;
        before = (int64_t)padded;
    }

    int64_t kept = length - cropped_by(before) - cropped_by(after);
    if (kept == 0 && padded > 0 && call->params[TN_PAD_MODE].i != TN_PAD_CONSTANT)
        return invalid("axis %" PRId64 " has no element for mode %s to repeat", axis,
                       call->attrs[MODE].string);

    call->outputs[0].shape[axis] = (int64_t)padded;
    call->list[axis] = before;
    call->list[call->outputs[0].rank + axis] = after;
    return TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[DATA];
    int64_t pads[TN_MAX_LIST], axes[TN_MAX_LIST];
    int32_t pad_count, axis_count;
    TRY(resolve_choice(call->attrs[MODE], "mode", modes, &call->params[TN_PAD_MODE]));
    TRY(resolve_value(call));

    TRY(read_list(call->inputs[PADS_INPUT], call->attrs[PADS], "pads", pads, &pad_count));
    TRY(read_list(call->inputs[AXES_INPUT], call->attrs[AXES], "axes", axes, &axis_count));
    if (pad_count < 0)
        return invalid("it needs pads, as an attribute or an input");

    if (axis_count < 0)
        for (axis_count = 0; axis_count < x->rank; axis_count++)
            axes[axis_count] = axis_count;
    TRY(normalise_axes(axes, axis_count, x));
    if (pad_count != 2 * axis_count)
        return invalid("pads is %s, but %d axes need %d entries: every start, then every end",
                       shape_text(pad_count, pads).chars, axis_count, 2 * axis_count);

    output_like(call, x->dtype, x);
    for (int32_t i = 0; i < pad_count / 2; i++)
        TRY(pad_axis(call, axes[i], pads[i], pads[axis_count + i]));
    call->params[TN_PAD_PADS] = tn_list(call->list, 2 * (uint32_t)x->rank);
    return TN_OK;
}

const op_type op_pad = {
    .schema =
        SCHEMA(.name = "pad", .summary = "Extends or crops each axis", .layout = TN_LAYOUT_LIKE_INPUTS,
               .dtypes = every_dtype,
               .inputs = TN_FIELDS(TN_FIELD(.name = "data", .summary = "any shape"),
                                   HOST_INPUT("pads", "i32 or i64; replaces the attribute"),
                                   TN_FIELD(.name = "constant_value", .flags = TN_FIELD_OPTIONAL,
                                            .summary = "one element of data's dtype; replaces the attribute"),
                                   HOST_INPUT("axes", "i32 or i64; replaces the attribute")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "output", .summary = "of data's dtype and rank")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "mode", DEFAULT(TN_VALUE_STRING, string, "constant"),
                            .summary = "constant, reflect, edge or wrap"),
                   TN_FIELD(.name = "pads", OPTIONAL(TN_VALUE_LIST),
                            .summary = "the start of every axis, then every end; negative crops"),
                   TN_FIELD(.name = "axes", OPTIONAL(TN_VALUE_LIST),
                            .summary = "those that pads is for; by default all"),
                   TN_FIELD(.name = "constant_value", OPTIONAL(TN_VALUE_NUMBER), .summary = "by default 0"))),
    .param_count = 3,
    .resolve = resolve,
};

/* requantize. Three messages keep PaddlePaddle's wording, because callers match on that. */
#include <math.h>
#include <string.h>

#include "ops/resolve.h"

enum { SCALE_IN, SCALE_OUT, SHIFT_IN, SHIFT_OUT, MODE };

static tn_status check_scale(tn_value scale, const char *name, const char *side) {
    if (scale.f == 0)
        return invalid("Scale of %s cannot be 0.0 (%s)", side, name);
    if (scale.f < 0 || !isfinite(scale.f))
        return invalid("%s is %s; it must be positive and finite", name, value_text(scale).chars);
    return TN_OK;
}

static tn_status check_shift(tn_value shift, const char *name) {
    if (!(shift.f >= 0 && shift.f <= UINT8_MAX && shift.f == floor(shift.f)))
        return invalid("%s is %s; it must be a whole number from 0 to 255", name, value_text(shift).chars);
    return TN_OK;
}

/* Paddle folds both shifts into one, and clamps that to a byte. */
static double paddle_shift(double ratio, double shift_in, double shift_out) {
    double combined = rint(shift_out - ratio * shift_in);
    return combined <= 0 ? 0 : fmin(combined, UINT8_MAX);
}

static tn_status resolve(tn_resolution *call) {
    const tn_value *attrs = call->attrs;
    TRY(check_scale(attrs[SCALE_IN], "scale_in", "input"));
    TRY(check_scale(attrs[SCALE_OUT], "scale_out", "output"));
    TRY(check_shift(attrs[SHIFT_IN], "shift_in"));
    TRY(check_shift(attrs[SHIFT_OUT], "shift_out"));

    double shift_in = fabs(attrs[SHIFT_IN].f);
    double shift_out = fabs(attrs[SHIFT_OUT].f);
    if (call->dtype == TN_I8 && shift_in != 0)
        return invalid("Requantize does not support nonzero shift for signed input. (shift_in is %.0f)",
                       shift_in);

    double ratio = attrs[SCALE_OUT].f / attrs[SCALE_IN].f;
    if (!isfinite((float)ratio))
        return invalid("scale_out / scale_in is %g, which is not finite in f32", ratio);

    bool exact = strcmp(attrs[MODE].string, "exact") == 0;
    if (!exact && strcmp(attrs[MODE].string, "paddle") != 0)
        return invalid("mode is %s; it must be exact or paddle", value_text(attrs[MODE]).chars);

    if (!exact) {
        shift_out = paddle_shift(ratio, shift_in, shift_out);
        shift_in = 0;
    }
    call->params[TN_REQUANTIZE_A] = tn_f64(shift_in);
    call->params[TN_REQUANTIZE_R] = tn_f64((float)ratio);
    call->params[TN_REQUANTIZE_B] = tn_f64(shift_out);

    bool is_unsigned = call->dtype == TN_U8 || attrs[SHIFT_OUT].f != 0;
    output_like(call, is_unsigned ? TN_U8 : TN_I8, call->inputs[0]);
    return TN_OK;
}

const op_type op_requantize = {
    .schema =
        SCHEMA(.name = "requantize", .summary = "Moves 8-bit values to another scale and shift", ELEMENTWISE,
               .dtypes = TN_DTYPES(TN_I8, TN_U8),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE,
                                            .summary = "real * scale_in + shift_in")),
               .outputs = TN_FIELDS(
                   TN_FIELD(.name = "y", .summary = "u8 if x is u8 or a shift is nonzero, else i8")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "scale_in", DEFAULT(TN_VALUE_F64, f, 1), .summary = "positive"),
                   TN_FIELD(.name = "scale_out", DEFAULT(TN_VALUE_F64, f, 1), .summary = "positive"),
                   TN_FIELD(.name = "shift_in", DEFAULT(TN_VALUE_F64, f, 0),
                            .summary = "whole, from 0 to 255; 0 for i8"),
                   TN_FIELD(.name = "shift_out", DEFAULT(TN_VALUE_F64, f, 0),
                            .summary = "whole, from 0 to 255"),
                   TN_FIELD(.name = "mode", DEFAULT(TN_VALUE_STRING, string, "exact"),
                            .summary = "exact, or paddle, which clamps the combined shift as Paddle does"))),
    .param_count = 3,
    .resolve = resolve,
};

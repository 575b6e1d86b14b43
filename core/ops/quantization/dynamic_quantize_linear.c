#include "ops/resolve.h"

enum { Y, Y_SCALE, Y_ZERO_POINT };

static tn_status resolve(tn_resolution *call) {
    output_like(call, TN_U8, call->inputs[0]);
    call->outputs[Y_SCALE].dtype = TN_F32;
    call->outputs[Y_ZERO_POINT].dtype = TN_U8;
    return TN_OK;
}

const op_type op_dynamic_quantize_linear = {
    .schema = SCHEMA(.name = "dynamic_quantize_linear",
                     .summary = "Quantises to u8, with a scale and zero point that cover x and 0",
                     .dtypes = TN_DTYPES(TN_F32),
                     .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "any shape")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "u8, of x's shape"),
                                          TN_FIELD(.name = "y_scale", .summary = "an f32 of rank 0"),
                                          TN_FIELD(.name = "y_zero_point", .summary = "a u8 of rank 0")),
                     .attrs = NO_FIELDS),
    .resolve = resolve,
};

/* cast. */
#include "ops/resolve.h"

static const tn_dtype real_dtypes[] = {TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_INTEGERS_16, 0};

static tn_status resolve(tn_resolution *call) {
    tn_dtype target = (tn_dtype)call->attrs[0].u;
    if (tn_dtype_is_complex(target))
        return invalid("to is %s; it must be one of %s", tn_dtype_name(target),
                       dtypes_text(real_dtypes).chars);

    if (dtype_in(target, TN_DTYPES(TN_INTEGERS_16)))
        call->version = 2;
    output_like(call, target, call->inputs[0]);
    return TN_OK;
}

const op_type op_cast = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "cast", .summary = "Converts to another dtype", ELEMENTWISE, .dtypes = real_dtypes,
        .inputs = TN_FIELDS(TN_FIELD(.name = "input", .flags = TN_FIELD_IN_PLACE, .summary = "any shape")),
        .outputs = TN_FIELDS(TN_FIELD(.name = "output", .summary = "of the same shape")),
        .attrs = TN_FIELDS(TN_FIELD(.name = "to", .type = TN_VALUE_DTYPE, .summary = "the output's dtype"),
                           TN_FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                    .summary = "no effect: ONNX uses it for 8-bit floats"))),
    .resolve = resolve,
};

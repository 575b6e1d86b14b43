/* cast. */
#include "op.h"

static tn_status resolve(resolution *call) {
    tn_dtype to = (tn_dtype)call->attrs[0].u;
    if (tn_dtype_is_complex(to))
        return invalid("to is %s; it must be one of %s", tn_dtype_name(to),
                       dtypes_text(op_cast.schema.dtypes).chars);
    output_like(call, to, input(call, 0));
    return TN_OK;
}

const op_type op_cast = {
    .schema =
        SCHEMA(.name = "cast", .summary = "Converts to another dtype",
               .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS),
               .inputs = FIELDS(FIELD(.name = "input", .flags = TN_FIELD_IN_PLACE, .summary = "any shape")),
               .outputs = FIELDS(FIELD(.name = "output", .summary = "of the same shape")),
               .attrs = FIELDS(FIELD(.name = "to", .type = TN_VALUE_DTYPE, .summary = "the output's dtype"),
                               FIELD(.name = "saturate", DEFAULT(TN_VALUE_BOOL, i, 1),
                                     .summary = "no effect: ONNX uses it for 8-bit floats"))),
    .resolve = resolve,
};

tn_status tn_cast(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_cast,
                    INPUTS(x),
                    OUTPUTS(y),
                    .attrs = {is_readable(y) ? tn_dtype_value(y->dtype) : tn_none()}};
    return op_run(context, &call, options);
}

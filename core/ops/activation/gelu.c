#include "ops/elementwise/unary.h"
#include "ops/resolve.h"

static tn_status resolve(tn_resolution *call) {
    static const char *const forms[] = {"none", "tanh", NULL};
    tn_value form;
    TRY(resolve_choice(call->attrs[0], "approximate", forms, &form));
    call->params[TN_ACTIVATION] = tn_i64(form.i == 0 ? TN_ACTIVATION_GELU : TN_ACTIVATION_GELU_TANH);
    return resolve_unary(call);
}

const op_type op_gelu = {
    .schema =
        SCHEMA(.name = "gelu", .summary = "x times the normal distribution function of x",
               .dtypes = TN_DTYPES(TN_FLOATS), .inputs = unary_inputs, .outputs = unary_outputs,
               .attrs = TN_FIELDS(TN_FIELD(.name = "approximate", DEFAULT(TN_VALUE_STRING, string, "none"),
                                           .summary = "none, or tanh for the form that GPT-2 uses"))),
    .param_count = 1,
    .resolve = resolve,
};

/* The elementwise operators: add, sub, mul, div, abs, sqrt, exp and log. */
#include "op.h"

static tn_status resolve_binary(resolution *call) {
    TRY(require_dtype(input(call, 1), "b", call->dtype, "a"));
    call->outputs[0].dtype = call->dtype;
    return broadcast(input(call, 0), input(call, 1), 0, &call->outputs[0]);
}

static tn_status resolve_unary(resolution *call) {
    output_like(call, tn_dtype_real(call->dtype), input(call, 0));
    return TN_OK;
}

#define BINARY(op_name, words, ...)                                                                          \
    const op_type op_##op_name = {                                                                           \
        .schema =                                                                                            \
            SCHEMA(.name = #op_name, .summary = (words), .dtypes = TN_DTYPES(__VA_ARGS__),                   \
                   .inputs = FIELDS(FIELD(.name = "a", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),  \
                                    FIELD(.name = "b", .flags = TN_FIELD_IN_PLACE,                           \
                                          .summary = "of a's dtype; the two broadcast")),                    \
                   .outputs = FIELDS(FIELD(.name = "c", .summary = "of their dtype and joint shape")),       \
                   .attrs = NO_FIELDS),                                                                      \
        .resolve = resolve_binary};                                                                          \
    tn_status tn_##op_name(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,  \
                           const tn_options *options) {                                                      \
        return op_run(context, &(op_call){.op = &op_##op_name, INPUTS(a, b), OUTPUTS(c)}, options);          \
    }

#define UNARY(op_name, words, ...)                                                                           \
    const op_type op_##op_name = {                                                                           \
        .schema =                                                                                            \
            SCHEMA(.name = #op_name, .summary = (words), .dtypes = TN_DTYPES(__VA_ARGS__),                   \
                   .inputs = FIELDS(FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape")), \
                   .outputs = FIELDS(FIELD(.name = "y", .summary = "like x, but real")),                     \
                   .attrs = NO_FIELDS),                                                                      \
        .resolve = resolve_unary};                                                                           \
    tn_status tn_##op_name(tn_context *context, const tn_tensor *x, const tn_tensor *y,                      \
                           const tn_options *options) {                                                      \
        return op_run(context, &(op_call){.op = &op_##op_name, INPUTS(x), OUTPUTS(y)}, options);             \
    }

// clang-format off
BINARY(add, "a + b; integers wrap", TN_INTEGERS, TN_FLOATS, TN_COMPLEXES)
BINARY(sub, "a - b; integers wrap", TN_INTEGERS, TN_FLOATS, TN_COMPLEXES)
BINARY(mul, "a * b; integers wrap", TN_INTEGERS, TN_FLOATS, TN_COMPLEXES)
BINARY(div, "a / b; integers truncate, and give 0 where b is 0", TN_INTEGERS, TN_FLOATS)
UNARY(abs, "The magnitude", TN_INTEGERS, TN_FLOATS, TN_COMPLEXES)
UNARY(sqrt, "The square root", TN_FLOATS)
UNARY(exp, "e to the power x", TN_FLOATS)
UNARY(log, "The natural logarithm", TN_FLOATS)
// clang-format on

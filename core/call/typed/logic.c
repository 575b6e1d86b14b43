/* Comparisons and logic. */
#include "typed.h"

tn_status tn_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                   const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_equal, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_less(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                  const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_less, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_less_or_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                           const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_less_or_equal, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_greater(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                     const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_greater, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_greater_or_equal(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                              const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_greater_or_equal, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_and(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                 const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_and, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_or(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *c,
                const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_or, INPUTS(a, b), OUTPUTS(c)}, options);
}

tn_status tn_not(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_not, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_is_nan(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_is_nan, INPUTS(x), OUTPUTS(y)}, options);
}

tn_status tn_where(tn_context *context, const tn_tensor *condition, const tn_tensor *x, const tn_tensor *y,
                   const tn_tensor *output, const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_where, INPUTS(condition, x, y), OUTPUTS(output)}, options);
}

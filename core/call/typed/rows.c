/* The operators that work along axes: reductions, softmax and the norms. */
#include "typed.h"

static tn_status reduce(tn_context *context, const op_type *op, const tn_tensor *x, tn_value axes,
                        const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = op, INPUTS(x), OUTPUTS(y), .attrs = {axes, keeps_rank(x, y)}};
    return run_call(context, &call, options);
}

tn_status tn_reduce_sum(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_sum, x, axes, y, options);
}

tn_status tn_reduce_max(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                        const tn_options *options) {
    return reduce(context, &op_reduce_max, x, axes, y, options);
}

tn_status tn_cumsum(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                    const tn_options *options) {
    return run_call(context, &(op_call){.op = &op_cumsum, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis)}},
                    options);
}

tn_status tn_reduce_mean(tn_context *context, const tn_tensor *x, tn_value axes, const tn_tensor *y,
                         const tn_options *options) {
    return reduce(context, &op_reduce_mean, x, axes, y, options);
}

tn_status tn_arg_max(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                     const tn_options *options) {
    op_call call = {.op = &op_arg_max, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis), keeps_rank(x, y)}};
    return run_call(context, &call, options);
}

tn_status tn_softmax(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                     const tn_options *options) {
    op_call call = {.op = &op_softmax, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_log_softmax(tn_context *context, const tn_tensor *x, int64_t axis, const tn_tensor *y,
                         const tn_options *options) {
    op_call call = {.op = &op_log_softmax, INPUTS(x), OUTPUTS(y), .attrs = {tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_layer_normalization(tn_context *context, const tn_tensor *x, const tn_tensor *scale,
                                 const tn_tensor *bias, const tn_tensor *residual, int64_t axis,
                                 double epsilon, const tn_tensor *y, const tn_tensor *sum,
                                 const tn_options *options) {
    op_call call = {.op = &op_layer_normalization,
                    INPUTS(x, scale, bias, residual),
                    OUTPUTS(y, NULL, NULL, sum),
                    .attrs = {tn_i64(axis), tn_f64(epsilon)}};
    return run_call(context, &call, options);
}

tn_status tn_rms_normalization(tn_context *context, const tn_tensor *x, const tn_tensor *scale, int64_t axis,
                               double epsilon, const tn_tensor *y, const tn_options *options) {
    op_call call = {
        .op = &op_rms_normalization, INPUTS(x, scale), OUTPUTS(y), .attrs = {tn_i64(axis), tn_f64(epsilon)}};
    return run_call(context, &call, options);
}

tn_status tn_top_k(tn_context *context, const tn_tensor *x, int64_t k, int64_t axis, int largest,
                   const tn_tensor *values, const tn_tensor *indices, const tn_options *options) {
    op_call call = {.op = &op_top_k,
                    INPUTS(x),
                    OUTPUTS(values, indices),
                    .attrs = {tn_i64(k), tn_i64(axis), tn_bool(largest)}};
    return run_call(context, &call, options);
}

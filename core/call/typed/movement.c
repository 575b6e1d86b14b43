/* The operators that only move elements. */
#include "typed.h"

tn_status tn_pad(tn_context *context, const tn_tensor *x, tn_value pads, const char *mode, const tn_tensor *y,
                 const tn_options *options) {
    op_call call = {.op = &op_pad, INPUTS(x), OUTPUTS(y), .attrs = {optional_string(mode), pads}};
    return run_call(context, &call, options);
}

tn_status tn_copy(tn_context *context, const tn_tensor *x, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_copy, INPUTS(x), OUTPUTS(y), .attrs = {shape_of(y)}};
    return run_call(context, &call, options);
}

tn_status tn_gather(tn_context *context, const tn_tensor *data, const tn_tensor *indices, int64_t axis,
                    const tn_tensor *output, const tn_options *options) {
    op_call call = {.op = &op_gather, INPUTS(data, indices), OUTPUTS(output), .attrs = {tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_gather_nd(tn_context *context, const tn_tensor *data, const tn_tensor *indices,
                       int64_t batch_dims, const tn_tensor *output, const tn_options *options) {
    op_call call = {
        .op = &op_gather_nd, INPUTS(data, indices), OUTPUTS(output), .attrs = {tn_i64(batch_dims)}};
    return run_call(context, &call, options);
}

tn_status tn_tensor_scatter(tn_context *context, const tn_tensor *past_cache, const tn_tensor *update,
                            const tn_tensor *write_indices, int64_t axis, const tn_tensor *present_cache,
                            const tn_options *options) {
    op_call call = {.op = &op_tensor_scatter,
                    INPUTS(past_cache, update, write_indices),
                    OUTPUTS(present_cache),
                    .attrs = {tn_i64(axis)}};
    return run_call(context, &call, options);
}

tn_status tn_scatter_nd(tn_context *context, const tn_tensor *data, const tn_tensor *indices,
                        const tn_tensor *updates, const char *reduction, const tn_tensor *output,
                        const tn_options *options) {
    op_call call = {.op = &op_scatter_nd,
                    INPUTS(data, indices, updates),
                    OUTPUTS(output),
                    .attrs = {optional_string(reduction)}};
    return run_call(context, &call, options);
}

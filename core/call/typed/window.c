/* The operators on images: the convolutions, the pools and resize. */
#include "ops/window/window.h"
#include "typed.h"

tn_status tn_conv(tn_context *context, const tn_tensor *x, const tn_tensor *w, const tn_tensor *bias,
                  const tn_tensor *residual, tn_value strides, tn_value pads, int64_t group,
                  const char *activation, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_conv,
                    INPUTS(x, w, bias, residual),
                    OUTPUTS(y),
                    .attrs = {[STRIDES] = strides,
                              [PADS] = pads,
                              [WINDOW_ATTR_COUNT] = tn_i64(group),
                              optional_string(activation)}};
    return run_call(context, &call, options);
}

tn_status tn_max_pool(tn_context *context, const tn_tensor *x, tn_value kernel_shape, tn_value strides,
                      tn_value pads, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_max_pool, INPUTS(x), OUTPUTS(y), .attrs = {kernel_shape, strides, pads}};
    return run_call(context, &call, options);
}

tn_status tn_average_pool(tn_context *context, const tn_tensor *x, tn_value kernel_shape, tn_value strides,
                          tn_value pads, const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_average_pool, INPUTS(x), OUTPUTS(y), .attrs = {kernel_shape, strides, pads}};
    return run_call(context, &call, options);
}

tn_status tn_resize(tn_context *context, const tn_tensor *x, tn_value sizes, const char *mode,
                    const tn_tensor *y, const tn_options *options) {
    op_call call = {.op = &op_resize, INPUTS(x), OUTPUTS(y), .attrs = {sizes, optional_string(mode)}};
    return run_call(context, &call, options);
}

tn_status tn_conv_integer(tn_context *context, const tn_tensor *x, const tn_tensor *w,
                          const tn_tensor *x_zero_point, const tn_tensor *w_zero_point,
                          const tn_tensor *scale, const tn_tensor *y_zero_point, const tn_tensor *bias,
                          tn_value strides, tn_value pads, int64_t group, const tn_tensor *y,
                          const tn_options *options) {
    op_call call = {.op = &op_conv_integer,
                    INPUTS(x, w, x_zero_point, w_zero_point, scale, y_zero_point, bias),
                    OUTPUTS(y),
                    .attrs = {[STRIDES] = strides, [PADS] = pads, [WINDOW_ATTR_COUNT] = tn_i64(group)}};
    return run_call(context, &call, options);
}

/* Convolution and pooling. */
#include "onnx_op.h"

/* -1 if it is not known. */
static int32_t spatial_axes(const node *tested) {
    tn_value kernel = attribute_value(tested, "kernel_shape");
    if (kernel.type == TN_VALUE_LIST)
        return (int32_t)kernel.count;
    for (int32_t i = 0; i < 2; i++)
        if (input_of(tested, i) && tested->inputs[i]->rank >= 2)
            return tested->inputs[i]->rank - 2;
    return -1;
}

static const char *unless_plain_windows(const node *tested) {
    if (output_of(tested, 1))
        return "it has an output of indices";
    if (attribute_is(tested, "auto_pad", "VALID") && integer_attribute(tested, "ceil_mode", 0))
        return "ONNX and ONNX Runtime differ on ceil_mode with auto_pad VALID";
    int32_t axes = spatial_axes(tested);
    return axes == 1 || axes == 2 ? NULL : "it is not known to have one or two spatial axes";
}

static term *trace_global_pool(site *at) {
    int64_t axes[MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 2; axis < at->inputs[0]->shape.rank; axis++)
        axes[count++] = axis;
    return call(
        at->tracer,
        WITH(at->node->op->kernels[0], {"axes", tn_list(axes, count)}, {"noop_with_empty_axes", tn_bool(1)}),
        TERMS(at->inputs[0]));
}

#define WINDOWS_WITH(more)                                                                                   \
    .attributes = "auto_pad dilations kernel_shape pads strides " more, .objection = unless_plain_windows

const onnx_op window_ops[] = {
    {"AveragePool", 1, trace_directly, {"average_pool"}, WINDOWS_WITH("ceil_mode count_include_pad")},
    {"Conv", 1, trace_directly, {"conv"}, WINDOWS_WITH("group")},
    {"GlobalAveragePool", 1, trace_global_pool, .kernels = {"reduce_mean"}},
    {"GlobalMaxPool", 1, trace_global_pool, .kernels = {"reduce_max"}},
    {"MaxPool", 1, trace_directly, {"max_pool"}, WINDOWS_WITH("ceil_mode storage_order")},
    {0},
};

/* What 1.2 has added to the ABI. */
#include "layout.h"

IS(TN_KERNEL_CHECKS_INDICES, 131072);

IS(TN_ATTENTION_FILL, 2);
IS(TN_ATTENTION_SOFTMAX, 3);
IS(TN_SOFTMAX_MASKED, 0);
IS(TN_SOFTMAX_PLAIN, 1);
IS(TN_SOFTMAX_GUARDED, 2);

IS(TN_MAX_INPUT_FIELDS, 8);
IS(TN_MAX_INPUTS, 16);
IS(TN_MAX_OUTPUTS, 4);
IS(TN_MAX_ATTRS, 12);
IS(TN_MAX_LIST, 32);
IS(TN_MAX_BACKENDS, 64);

IS(TN_FIELD_OWN_DTYPE, 32);
IS(TN_FIELD_SAME_DTYPE, 64);
AT(tn_field, dtype_like, 48);
AT(tn_field, dtype, 52);
AT(tn_field, dtype_attr, 56);

AT(tn_schema, ranked_input, 56);
AT(tn_schema, shape_rule, 64);
AT(tn_schema, layout, 68);
IS(TN_SHAPE_OTHER, 0);
IS(TN_SHAPE_OF_FIRST, 1);
IS(TN_SHAPE_BROADCAST, 2);
IS(TN_SHAPE_MATMUL, 3);
IS(TN_SHAPE_LINEAR, 4);
IS(TN_SHAPE_ATTENTION, 5);
IS(TN_SHAPE_REDUCE_SUM, 6);
IS(TN_SHAPE_FRAME, 7);
IS(TN_SHAPE_FRAME_GRAD, 8);
IS(TN_SHAPE_LINEAR_BLOCKED, 9);
IS(TN_LAYOUT_ROW_MAJOR, 0);
IS(TN_LAYOUT_LIKE_INPUTS, 1);
IS(TN_LAYOUT_CHANNELS_LAST, 2);
IS(TN_LAYOUT_HEADS_INSIDE, 3);

IS(TN_PLUGIN_SHARES_PLANS, 2);
AT(tn_backend_option, name, 0);
AT(tn_backend_option, value, 8);
AT(tn_backend_option, origin, 16);
AT(tn_ranked, backend, 0);
AT(tn_ranked, device_index, 8);
AT(tn_ranked, preference, 12);
AT(tn_ranked, standing, 16);

AT(tn_kernel, alignment, 64);
AT(tn_kernel, reserved, 68);
IS(TN_KERNEL_ALIGNED, 2);
IS(TN_MAX_ALIGNMENT, 4096);

AT(tn_precision, size, 0);
AT(tn_precision, flags, 4);
AT(tn_precision, operand_bits, 8);
AT(tn_precision, function_error, 16);
IS(TN_PRECISION_FLUSH, 1);
IS(TN_PRECISION_NORMWISE, 2);
IS(TN_PRECISION_MIXES, 4);
AT(tn_prepared, precision, 48);
AT(tn_prepared, may_reduce_precision, 56);
AT(tn_context_options, precision, 64);

AT(tn_device_extension, begin_capture, 88);
AT(tn_device_extension, end_capture, 96);
AT(tn_device_extension, replay, 104);
AT(tn_device_extension, free_capture, 112);

IS(TN_ELU_ALPHA, 0);
IS(TN_MOD_TRUNCATES, 0);

IS(TN_SCATTER_ND_REDUCTION, 0);
IS(TN_SCATTER_NONE, 0);
IS(TN_SCATTER_ADD, 1);
IS(TN_SCATTER_MUL, 2);
IS(TN_SCATTER_MAX, 3);
IS(TN_SCATTER_MIN, 4);
IS(TN_TOP_K_AXIS, 0);
IS(TN_TOP_K_LARGEST, 1);

IS(TN_RESIZE_MODE, 0);
IS(TN_RESIZE_COORDINATES, 1);
IS(TN_RESIZE_ROUNDING, 2);
IS(TN_RESIZE_CUBIC_A, 3);
IS(TN_RESIZE_EXCLUDES_OUTSIDE, 4);
IS(TN_RESIZE_HEIGHT_SCALE, 5);
IS(TN_RESIZE_WIDTH_SCALE, 6);
IS(TN_RESIZE_NEAREST, 0);
IS(TN_RESIZE_LINEAR, 1);
IS(TN_RESIZE_CUBIC, 2);
IS(TN_HALF_PIXEL, 0);
IS(TN_HALF_PIXEL_SYMMETRIC, 1);
IS(TN_PYTORCH_HALF_PIXEL, 2);
IS(TN_ALIGN_CORNERS, 3);
IS(TN_ASYMMETRIC, 4);
IS(TN_TF_HALF_PIXEL_FOR_NN, 5);
IS(TN_ROUND_PREFER_FLOOR, 0);
IS(TN_ROUND_PREFER_CEIL, 1);
IS(TN_ROUND_FLOOR, 2);
IS(TN_ROUND_CEIL, 3);

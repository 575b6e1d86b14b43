/* Every size, offset and number of ABI 1. This file is compiled against today's headers, as C and as C++, and
 * against the frozen ones. Lines may be added to it, and never changed. */
#include <assert.h>

#include <tenon/plugin.h>
#include <tenon/tenon.h>

#define AT(type, field, offset)                                                                              \
    static_assert(offsetof(type, field) == (offset), #type "." #field " has moved")
#define FIXED(type, size) static_assert(sizeof(type) == (size), #type " must not grow")
#define IS(name, value) static_assert((name) == (value), #name " has changed")

AT(tn_device, type, 0);
AT(tn_device, index, 4);
FIXED(tn_device, 8);

AT(tn_tensor, size, 0);
AT(tn_tensor, flags, 4);
AT(tn_tensor, data, 8);
AT(tn_tensor, byte_offset, 16);
AT(tn_tensor, device, 24);
AT(tn_tensor, dtype, 32);
AT(tn_tensor, rank, 36);
AT(tn_tensor, shape, 40);
AT(tn_tensor, strides, 48);

AT(tn_value, type, 0);
AT(tn_value, count, 4);
AT(tn_value, i, 8);
AT(tn_value, u, 8);
AT(tn_value, f, 8);
AT(tn_value, string, 8);
AT(tn_value, list, 8);
FIXED(tn_value, 16);

AT(tn_host, size, 0);
AT(tn_host, abi_version, 4);
AT(tn_host, name, 8);
AT(tn_host, log, 16);
AT(tn_host, set_error, 24);
AT(tn_host, option, 32);
AT(tn_host, threads, 40);
AT(tn_host, parallel_for, 48);
AT(tn_host, extension, 56);

AT(tn_call, size, 0);
AT(tn_call, input_count, 4);
AT(tn_call, output_count, 8);
AT(tn_call, param_count, 12);
AT(tn_call, host, 16);
AT(tn_call, instance, 24);
AT(tn_call, kernel_data, 32);
AT(tn_call, inputs, 40);
AT(tn_call, outputs, 48);
AT(tn_call, params, 56);
AT(tn_call, device, 64);
AT(tn_call, stream, 72);
AT(tn_call, plan, 80);
AT(tn_call, workspace, 88);

AT(tn_prepared, size, 0);
AT(tn_prepared, flags, 4);
AT(tn_prepared, plan, 8);
AT(tn_prepared, workspace_size, 16);
AT(tn_prepared, allocate_plan, 24);

AT(tn_kernel, size, 0);
AT(tn_kernel, version, 4);
AT(tn_kernel, op, 8);
AT(tn_kernel, dtypes, 16);
AT(tn_kernel, flags, 24);
AT(tn_kernel, run, 32);
AT(tn_kernel, prepare, 40);
AT(tn_kernel, release, 48);
AT(tn_kernel, data, 56);

AT(tn_plugin, size, 0);
AT(tn_plugin, abi_version, 4);
AT(tn_plugin, version, 8);
AT(tn_plugin, device, 16);
AT(tn_plugin, kernels, 24);
AT(tn_plugin, create, 32);
AT(tn_plugin, destroy, 40);
AT(tn_plugin, isa, 48);
AT(tn_plugin, extension, 56);

AT(tn_copy_request, size, 0);
AT(tn_copy_request, direction, 4);
AT(tn_copy_request, to, 8);
AT(tn_copy_request, to_offset, 16);
AT(tn_copy_request, from, 24);
AT(tn_copy_request, from_offset, 32);
AT(tn_copy_request, bytes, 40);
AT(tn_copy_request, stream, 48);

AT(tn_device_extension, size, 0);
AT(tn_device_extension, flags, 4);
AT(tn_device_extension, count, 8);
AT(tn_device_extension, allocate, 16);
AT(tn_device_extension, free, 24);
AT(tn_device_extension, copy, 32);
AT(tn_device_extension, synchronize, 40);
AT(tn_device_extension, stream_create, 48);
AT(tn_device_extension, stream_destroy, 56);

AT(tn_context_options, size, 0);
AT(tn_context_options, threads, 4);
AT(tn_context_options, isa, 8);
AT(tn_context_options, config_text, 16);
AT(tn_context_options, settings, 24);
AT(tn_context_options, log, 32);
AT(tn_context_options, parallel_for, 40);
AT(tn_context_options, user, 48);

AT(tn_attr, name, 0);
AT(tn_attr, value, 8);
FIXED(tn_attr, 24);

AT(tn_request, size, 0);
AT(tn_request, input_count, 4);
AT(tn_request, output_count, 8);
AT(tn_request, attr_count, 12);
AT(tn_request, op, 16);
AT(tn_request, inputs, 24);
AT(tn_request, outputs, 32);
AT(tn_request, attrs, 40);

AT(tn_options, size, 0);
AT(tn_options, attr_count, 4);
AT(tn_options, attrs, 8);
AT(tn_options, backends, 16);
AT(tn_options, stream, 24);
AT(tn_options, workspace, 32);
AT(tn_options, workspace_size, 40);
AT(tn_options, chosen, 48);

AT(tn_field, size, 0);
AT(tn_field, flags, 4);
AT(tn_field, name, 8);
AT(tn_field, summary, 16);
AT(tn_field, type, 24);
AT(tn_field, default_value, 32);

AT(tn_schema, size, 0);
AT(tn_schema, version, 4);
AT(tn_schema, name, 8);
AT(tn_schema, summary, 16);
AT(tn_schema, dtypes, 24);
AT(tn_schema, inputs, 32);
AT(tn_schema, outputs, 40);
AT(tn_schema, attrs, 48);

AT(tn_backend_config, size, 0);
AT(tn_backend_config, enabled, 4);
AT(tn_backend_config, priority, 8);
AT(tn_backend_config, name, 16);
AT(tn_backend_config, library, 24);
AT(tn_backend_config, device, 32);
AT(tn_backend_config, origin, 40);

AT(tn_backend_info, size, 0);
AT(tn_backend_info, abi_version, 4);
AT(tn_backend_info, version, 8);
AT(tn_backend_info, isa, 16);
AT(tn_backend_info, device_name, 24);
AT(tn_backend_info, device, 32);

AT(tn_candidate, size, 0);
AT(tn_candidate, verdict, 4);
AT(tn_candidate, backend, 8);
AT(tn_candidate, reason, 16);
AT(tn_candidate, rule, 24);
AT(tn_candidate, origin, 32);

IS(TN_OK, 0);
IS(TN_INVALID_ARGUMENT, 1);
IS(TN_UNSUPPORTED, 2);
IS(TN_UNAVAILABLE, 3);
IS(TN_FAILED, 4);
IS(TN_OUT_OF_MEMORY, 5);
IS(TN_BOOL, 67590);
IS(TN_I8, 67584);
IS(TN_U8, 67585);
IS(TN_I32, 73728);
IS(TN_I64, 81920);
IS(TN_F16, 69634);
IS(TN_BF16, 69636);
IS(TN_F32, 73730);
IS(TN_F64, 81922);
IS(TN_C64, 81925);
IS(TN_C128, 98309);
IS(TN_DEVICE_CPU, 1);
IS(TN_DEVICE_CUDA, 2);
IS(TN_TENSOR_READ_ONLY, 1);
IS(TN_VALUE_NONE, 0);
IS(TN_VALUE_I64, 1);
IS(TN_VALUE_U64, 2);
IS(TN_VALUE_F64, 3);
IS(TN_VALUE_BOOL, 4);
IS(TN_VALUE_STRING, 5);
IS(TN_VALUE_DTYPE, 6);
IS(TN_VALUE_LIST, 7);
IS(TN_VALUE_NUMBER, 8);
IS(TN_LOG_WARN, 1);
IS(TN_LOG_INFO, 2);
IS(TN_LOG_TRACE, 3);
IS(TN_KERNEL_CONTIGUOUS, 1);
IS(TN_KERNEL_WAITS, 65536);
IS(TN_DEVICE_HANDLES, 1);
IS(TN_COPY_TO_DEVICE, 1);
IS(TN_COPY_TO_HOST, 2);
IS(TN_COPY_ON_DEVICE, 3);
IS(TN_FRAME_LENGTH, 0);
IS(TN_FRAME_HOP, 1);
IS(TN_FRAME_AXIS, 2);
IS(TN_CLIP_MIN, 0);
IS(TN_CLIP_MAX, 1);
IS(TN_REQUANTIZE_A, 0);
IS(TN_REQUANTIZE_R, 1);
IS(TN_REQUANTIZE_B, 2);
IS(TN_GAUSSIAN_MEAN, 0);
IS(TN_GAUSSIAN_STD, 1);
IS(TN_GAUSSIAN_LANES, 2);
IS(TN_GAUSSIAN_SEED, 3);
IS(TN_GAUSSIAN_OFFSET, 4);
IS(TN_GAUSSIAN_START, 5);
IS(TN_PAD_MODE, 0);
IS(TN_PAD_PADS, 1);
IS(TN_PAD_VALUE, 2);
IS(TN_PAD_CONSTANT, 0);
IS(TN_PAD_REFLECT, 1);
IS(TN_PAD_EDGE, 2);
IS(TN_PAD_WRAP, 3);
IS(TN_REDUCE_AXES, 0);
IS(TN_CUMSUM_AXIS, 0);
IS(TN_CUMSUM_EXCLUSIVE, 1);
IS(TN_CUMSUM_REVERSE, 2);
IS(TN_QUANTIZE_AXIS, 0);
IS(TN_FIELD_OPTIONAL, 1);
IS(TN_FIELD_HOST, 2);
IS(TN_FIELD_VARIADIC, 4);
IS(TN_FIELD_IN_PLACE, 8);
IS(TN_FIELD_RUN_TIME, 16);
IS(TN_VERDICT_CHOSEN, 1);
IS(TN_VERDICT_OUTRANKED, 2);
IS(TN_VERDICT_REFUSED, 3);
IS(TN_VERDICT_OTHER_DEVICE, 4);
IS(TN_VERDICT_UNAVAILABLE, 5);
IS(TN_VERDICT_NOT_LISTED, 6);

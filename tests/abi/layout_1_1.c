/* What 1.1 has added to the ABI. */
#include "layout.h"

AT(tn_plugin, vendor, 64);
AT(tn_plugin, operators, 72);
AT(tn_plugin, flags, 80);

AT(tn_operator, size, 0);
AT(tn_operator, ranked_input, 4);
AT(tn_operator, schema, 8);
AT(tn_operator, resolve, 16);
AT(tn_operator, reference, 24);
AT(tn_operator, samples, 32);
AT(tn_operator, relative_error, 40);
AT(tn_operator, absolute_error, 48);
AT(tn_operator, benchmark, 56);
AT(tn_operator, param_count, 64);

AT(tn_sample, size, 0);
AT(tn_sample, flags, 4);
AT(tn_sample, call, 8);
AT(tn_sample, low, 16);
AT(tn_sample, high, 24);

AT(tn_resolution, size, 0);
AT(tn_resolution, input_count, 4);
AT(tn_resolution, host, 8);
AT(tn_resolution, inputs, 16);
AT(tn_resolution, attrs, 24);
AT(tn_resolution, outputs, 32);
AT(tn_resolution, params, 40);
AT(tn_resolution, list, 48);
AT(tn_resolution, list_capacity, 56);
AT(tn_resolution, default_dtype, 60);
AT(tn_resolution, dtype, 64);
AT(tn_resolution, version, 68);
AT(tn_resolution, warn, 72);

AT(tn_output_shape, dtype, 0);
AT(tn_output_shape, rank, 4);
AT(tn_output_shape, shape, 8);

FIXED(tn_output_shape, 136);

IS(TN_PLUGIN_REFERENCE, 1);
IS(TN_SAMPLE_ANY_SHAPE, 1);
IS(TN_SAMPLE_NAN, 2);
IS(TN_SAMPLE_ANY_VALUE, 4);
IS(TN_SAMPLE_ANY_SIZE, 8);

AT(tn_device_extension, memory_used, 64);
AT(tn_device_extension, allocate_on_stream, 72);
AT(tn_device_extension, free_on_stream, 80);

IS(TN_TENSOR_CONSTANT, 2);
AT(tn_prepared, constant_inputs, 32);
AT(tn_prepared, use_form, 40);

AT(tn_form, size, 0);
AT(tn_form, input, 4);
AT(tn_form, name, 8);
AT(tn_form, bytes, 16);
AT(tn_form, pack, 24);
AT(tn_form, unpack, 32);
AT(tn_form, release, 40);

AT(tn_backend_config, part_of, 48);

AT(tn_context_options, config_folders, 56);

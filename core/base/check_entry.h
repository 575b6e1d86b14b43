/* The one function that libtenon-check exports. It is private between the two libraries of one release. */
#ifndef CORE_BASE_CHECK_ENTRY_H
#define CORE_BASE_CHECK_ENTRY_H

#include <tenon/tenon.h>

/* The request is valid and in host memory. Its tensors have strides, and its attributes the schema's types.
 * `dtype` ranks it. Any status but TN_OK comes with a message. */
TN_EXPORT tn_status tn_check_result(tn_context *context, const tn_request *request, tn_dtype dtype,
                                    char *message, size_t message_size);

#endif

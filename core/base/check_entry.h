/* What libtenon and libtenon-check of one release share. */
#ifndef CORE_BASE_CHECK_ENTRY_H
#define CORE_BASE_CHECK_ENTRY_H

#include <tenon/tenon.h>

/* The only export of libtenon-check: compares the request's outputs with the reference's.
 *
 * The request is valid and in host memory. Its tensors have strides, and its attributes have the schema's
 * types. `dtype` is the dtype that ranks the call. Any status but TN_OK comes with a message. */
TN_EXPORT tn_status tn_check_result(tn_context *context, const tn_request *request, tn_dtype dtype,
                                    const tn_precision *declared, char *message, size_t message_size);

/* How the core's reason starts when a kernel is too old for a call. Conformance does not blame the backend.
 */
#define OLDER_KERNEL_REASON "its kernel is for version"

#endif

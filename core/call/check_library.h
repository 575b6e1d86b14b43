/* Handing a result to libtenon-check, which is loaded at first use. */
#ifndef CORE_CALL_CHECK_LIBRARY_H
#define CORE_CALL_CHECK_LIBRARY_H

#include <tenon/tenon.h>

#include "base/error.h"

/* Compares a request's outputs with the reference's. base/check_entry.h says what the request must be. */
tn_status check_library_compare(tn_context *context, const tn_request *request, tn_dtype dtype,
                                const tn_precision *declared);

/* Whether this thread is inside the check library, whose calls are neither recorded nor verified. */
bool check_library_is_running(void);

#endif

/* Handing a result to libtenon-check, which is loaded at first use. */
#ifndef CORE_CALL_CHECK_LIBRARY_H
#define CORE_CALL_CHECK_LIBRARY_H

#include "base/error.h"

/* The request is as base/check_entry.h describes it. */
tn_status check_library_judge(tn_context *context, const tn_request *request, tn_dtype dtype);

/* Whether this thread is inside the check library, whose own calls are neither recorded nor verified. */
bool check_library_is_running(void);

#endif

/* A capture keeps addresses, so a run within one may use no memory that Tenon lends it. */
#ifndef CORE_CALL_CAPTURING_H
#define CORE_CALL_CAPTURING_H

#include <stdbool.h>

/* Whether this thread is inside the `enqueue` of tn_capture_create. */
extern _Thread_local bool is_capturing;

#endif

/* One run as a line of a call list. */
#ifndef CORE_CALL_OBSERVE_CALL_LINE_H
#define CORE_CALL_OBSERVE_CALL_LINE_H

#include "saved_call.h"

/* The input that is also the first output, or -1. */
int in_place_input(const tn_call *run);

/* `attrs` are in schema order. Free the result, which is NULL when out of memory. */
char *call_line(const saved_call *saved, const tn_call *run, const tn_value *attrs);

#endif

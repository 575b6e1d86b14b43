/* Telling a call list from any other file, so that a mistyped TENON_RECORD spoils none. */
#ifndef CORE_CALL_OBSERVE_LIST_CONTENT_H
#define CORE_CALL_OBSERVE_LIST_CONTENT_H

#include <stdbool.h>

#define LIST_HEADING "# Calls recorded by Tenon. *N after a call says that it was made N times.\n"

/* True for a text that is blank, or starts with the heading, or consists of comments and at least one
 * call. */
bool is_call_list(const char *content);

#endif

/* Failures, as exceptions by longjmp. Reading and compiling a graph can fail at almost any step, and allocate
 * only from arenas. So `fail` jumps straight to the innermost catch_failure, whose caller frees the arena. */
#ifndef GRAPH_BASE_FAIL_H
#define GRAPH_BASE_FAIL_H

#include <stdbool.h>

#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Runs `work`, and returns TN_OK or the status that `work` failed with. */
tn_status catch_failure(void (*work)(void *argument), void *argument);

enum { MESSAGE_SIZE = 2048 };

/* The message of this thread's last failure. */
const char *failure_message(void);

/* Sets the prefix of failure messages, such as a node's name, until the innermost catch_failure returns. NULL
 * clears the prefix. */
void set_failure_subject(const char *subject);

_Noreturn TN_PRINTF(2) void fail(tn_status status, const char *format, ...);

#define invalid(...) fail(TN_INVALID_ARGUMENT, __VA_ARGS__)

/* Fails with Tenon's message unless the status is TN_OK. */
void check(tn_status status);

/* Fails again with a status that catch_failure has returned, and keeps its message. */
_Noreturn void rethrow(tn_status status);

/* Zeroed memory for free(). */
__attribute__((returns_nonnull)) void *allocate_or_fail(size_t bytes);

#endif

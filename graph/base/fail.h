/* Failures. Reading a graph and compiling it can fail at almost any step, and all that they allocate is in an
 * arena. So a failure jumps straight to the nearest `guarded`, whose caller frees that. */
#ifndef GRAPH_BASE_FAIL_H
#define GRAPH_BASE_FAIL_H

#include <stdbool.h>

#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Runs `work`, and returns TN_OK or what it failed with. */
tn_status guarded(void (*work)(void *argument), void *argument);

enum { MESSAGE_SIZE = 2048 };

/* The message of this thread's last failure. */
const char *failure_message(void);

/* What the failures of this thread are about from now on, such as a node. NULL for nothing. */
void set_failure_subject(const char *subject);

_Noreturn TN_PRINTF(2) void fail(tn_status status, const char *format, ...);

#define invalid(...) fail(TN_INVALID_ARGUMENT, __VA_ARGS__)

/* Fails with Tenon's message unless the status is TN_OK. */
void check(tn_status status);

/* Passes on a failure that `guarded` has returned, after its caller has cleaned up. */
_Noreturn void fail_again(tn_status status);

/* Zeroed memory for free(). */
__attribute__((returns_nonnull)) void *allocate_or_fail(size_t bytes);

#endif

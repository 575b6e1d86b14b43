#include "fail.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct handler {
    jmp_buf exit;
    const char *subject;
} handler;

static _Thread_local struct {
    handler *innermost;
    tn_status status;
    char message[MESSAGE_SIZE];
} failures;

tn_status catch_failure(void (*work)(void *argument), void *argument) {
    handler *outer = failures.innermost;
    handler inner = {.subject = outer ? outer->subject : NULL};
    failures.innermost = &inner;

    if (setjmp(inner.exit) != 0) {
        failures.innermost = outer;
        return failures.status;
    }

    work(argument);
    failures.innermost = outer;
    return TN_OK;
}

const char *failure_message(void) {
    return failures.message;
}

void set_failure_subject(const char *subject) {
    failures.innermost->subject = subject;
}

void rethrow(tn_status status) {
    failures.status = status;
    longjmp(failures.innermost->exit, 1);
}

void fail(tn_status status, const char *format, ...) {
    const char *subject = failures.innermost->subject;
    int start = 0;
    if (subject)
        start = snprintf(failures.message, sizeof failures.message, "%.900s: ", subject);

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failures.message + start, sizeof failures.message - (size_t)start, format, arguments);
    va_end(arguments);

    rethrow(status);
}

void check(tn_status status) {
    if (status != TN_OK)
        fail(status, "%s", tn_last_error());
}

void *allocate_or_fail(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        fail(TN_OUT_OF_MEMORY, "out of memory for %zu bytes", bytes);
    return memory;
}

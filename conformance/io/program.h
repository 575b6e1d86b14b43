/* Exit statuses and messages, for the conformance runner and the commands that are built on it. */
#ifndef CONFORMANCE_IO_PROGRAM_H
#define CONFORMANCE_IO_PROGRAM_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "conformance/base/memory.h"
#include "conformance/base/words.h"

/* Exit statuses. A function that returns FAILURE or BAD_USAGE has already said what went wrong. */
enum { SUCCESS = 0, FAILURE = 1, BAD_USAGE = 2 };

#define CHECK(expression)                                                                                    \
    do {                                                                                                     \
        int checked_ = (expression);                                                                         \
        if (checked_ != SUCCESS)                                                                             \
            return checked_;                                                                                 \
    } while (0)

/* Writes "tenon: MESSAGE" to stderr. */
TN_PRINTF(1) void complain(const char *format, ...);
#define failure(...) (complain(__VA_ARGS__), FAILURE)
#define bad_usage(...) (complain(__VA_ARGS__), BAD_USAGE)

/* Turns the library's status into an exit status, and prints any error. */
static inline int library(tn_status status) {
    return status == TN_OK ? SUCCESS : failure("%s", tn_last_error());
}

/* Like library(), for looking up a name. A name that does not exist is wrong usage. */
static inline int lookup(tn_status status) {
    return status == TN_INVALID_ARGUMENT ? bad_usage("%s", tn_last_error()) : library(status);
}

/* Returns a new string, to be freed. It ends the program when memory runs out. */
TN_PRINTF(1) char *format(const char *format, ...);

/* After "backend.", a name must still fit the name of an ini section. */
enum { LONGEST_BACKEND_NAME = 40 };
bool is_backend_name(const char *name);

double now_seconds(void);

#endif

/* The calling thread's error message, and the text helpers that messages share. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Returns early unless the status is TN_OK. */
#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        tn_status tried = (expression);                                                                      \
        if (tried != TN_OK)                                                                                  \
            return tried;                                                                                    \
    } while (0)

enum { MESSAGE_SIZE = 1024 };

/* A bounded string that can be returned by value. Too long a text loses its middle, since a message
 * starts with what failed and ends with why. */
typedef struct text {
    char chars[MESSAGE_SIZE];
} text;

/* Control characters become '?', so that a name from a file or a plugin cannot drive a terminal. */
__attribute__((format(printf, 2, 0))) void text_append_v(text *buffer, const char *format, va_list arguments);
TN_PRINTF(2) void text_append(text *buffer, const char *format, ...);

/* Appends `item`, after ", " unless the text is empty. */
void text_append_item(text *buffer, const char *item);

/* The arguments may include tn_last_error(). */
TN_PRINTF(1) __attribute__((cold)) void set_error(const char *format, ...);

#define fail(status, ...) (set_error(__VA_ARGS__), (tn_status)(status))
#define invalid(...) fail(TN_INVALID_ARGUMENT, __VA_ARGS__)
#define out_of_memory() fail(TN_OUT_OF_MEMORY, "out of memory")

/* The status for a pointer argument of an API function: TRY(not_null(context)). */
#define not_null(argument) ((argument) ? TN_OK : invalid("%s: %s is NULL", __func__, #argument))

/* Puts "NAME: " before the last error, unless the status is TN_OK. */
static inline tn_status blame(const char *name, tn_status status) {
    return status == TN_OK ? TN_OK : fail(status, "%s: %s", name, tn_last_error());
}

/* For "%u input%s". */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

tn_status read_struct_of_other_size(void *ours, size_t our_size, const void *theirs, size_t oldest_size,
                                    const char *name);

/* Copies a caller's growable struct into this release's. Fields that an older caller lacks become zero.
 * Fields that a newer caller has beyond this release's must be zero. */
static inline tn_status read_struct(void *ours, size_t our_size, const void *theirs, size_t oldest_size,
                                    const char *name) {
    if (*(const uint32_t *)theirs != our_size)
        return read_struct_of_other_size(ours, our_size, theirs, oldest_size, name);
    memcpy(ours, theirs, our_size);
    return TN_OK;
}

#endif

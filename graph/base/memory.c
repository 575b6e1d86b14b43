#include "memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *allocate_in(arena *memory, size_t bytes) {
    void *allocated = arena_allocate(memory, bytes);
    if (!allocated)
        fail(TN_OUT_OF_MEMORY, "out of memory for %zu bytes", bytes);
    return allocated;
}

void *copy_into(arena *memory, const void *source, size_t bytes) {
    void *copy = allocate_in(memory, bytes);
    if (bytes > 0)
        memcpy(copy, source, bytes);
    return copy;
}

const char *format_into(arena *memory, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (char *character = text; *character; character++)
        if ((unsigned char)*character < ' ' || *character == '\x7f')
            *character = '?';
    return copy_into(memory, text, strlen(text) + 1);
}

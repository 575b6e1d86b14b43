#include "arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct arena_block {
    struct arena_block *next;
    max_align_t payload[];
};

void *arena_allocate(arena *owner, size_t bytes) {
    struct arena_block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        return NULL;
    block->next = owner->blocks;
    owner->blocks = block;
    return block->payload;
}

char *arena_format(arena *owner, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_allocate(owner, size);
    if (!string)
        return NULL;
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(arena *owner) {
    while (owner->blocks) {
        struct arena_block *next = owner->blocks->next;
        free(owner->blocks);
        owner->blocks = next;
    }
}

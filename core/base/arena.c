#include "arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Under AddressSanitizer each allocation is a block of its own, so that an overrun shows. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0, ALIGNMENT = 1 };
#else
enum { BLOCK_BYTES = 16384, ALIGNMENT = _Alignof(max_align_t) };
#endif

struct arena_block {
    struct arena_block *next;
    max_align_t payload[];
};

static char *add_block(arena *memory, size_t bytes) {
    struct arena_block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        return NULL;
    block->next = memory->blocks;
    memory->blocks = block;
    return (char *)block->payload;
}

void *arena_allocate(arena *memory, size_t bytes) {
    bool is_large = bytes + 1 > BLOCK_BYTES / 4;
    if (is_large)
        return add_block(memory, bytes);

    size_t rounded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (rounded >= memory->spare_bytes) {
        char *block = add_block(memory, BLOCK_BYTES);
        if (!block)
            return NULL;
        memory->spare = block;
        memory->spare_bytes = BLOCK_BYTES;
    }

    char *taken = memory->spare;
    memory->spare += rounded;
    memory->spare_bytes -= rounded;
    return taken;
}

char *arena_format(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *string = arena_allocate(memory, size);
    if (!string)
        return NULL;

    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(arena *memory) {
    while (memory->blocks) {
        struct arena_block *next = memory->blocks->next;
        free(memory->blocks);
        memory->blocks = next;
    }
    *memory = (arena){0};
}

#include "arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Under AddressSanitizer each allocation is a block of its own, so that an overrun shows. */
#ifdef __SANITIZE_ADDRESS__
enum { FIRST_BLOCK_BYTES = 0, MAX_BLOCK_BYTES = 0, ALIGNMENT = 1 };
#else
enum { FIRST_BLOCK_BYTES = 1000, MAX_BLOCK_BYTES = 16000, ALIGNMENT = _Alignof(max_align_t) };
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
    /* Blocks grow with what the arena holds, so that the arena of one short run touches little memory. */
    size_t block_bytes = FIRST_BLOCK_BYTES + memory->small_bytes;
    if (block_bytes > MAX_BLOCK_BYTES)
        block_bytes = MAX_BLOCK_BYTES;
    bool is_large = bytes + 1 > block_bytes / 2;
    if (is_large)
        return add_block(memory, bytes);

    size_t rounded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (rounded >= memory->spare_bytes) {
        char *block = add_block(memory, block_bytes);
        if (!block)
            return NULL;
        memory->spare = block;
        memory->spare_bytes = block_bytes;
    }

    char *taken = memory->spare;
    memory->spare += rounded;
    memory->spare_bytes -= rounded;
    memory->small_bytes += rounded;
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

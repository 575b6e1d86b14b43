#include "region.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer each allocation is a block of its own, so that an overrun shows. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0, GRAIN = 1 };
#else
enum { BLOCK_BYTES = 16384, GRAIN = _Alignof(max_align_t) };
#endif

struct region_block {
    struct region_block *next;
    max_align_t payload[];
};

static char *add_block(region *memory, size_t bytes) {
    struct region_block *block = allocate_or_fail(sizeof *block + bytes);
    block->next = memory->blocks;
    memory->blocks = block;
    return (char *)block->payload;
}

void *region_allocate(region *memory, size_t bytes) {
    if (bytes + 1 > BLOCK_BYTES / 4)
        return add_block(memory, bytes);
    size_t rounded = (bytes + GRAIN - 1) / GRAIN * GRAIN;
    if (rounded >= memory->spare_bytes) {
        memory->spare = add_block(memory, BLOCK_BYTES);
        memory->spare_bytes = BLOCK_BYTES;
    }
    char *taken = memory->spare;
    memory->spare += rounded;
    memory->spare_bytes -= rounded;
    return taken;
}

void *region_copy(region *memory, const void *source, size_t bytes) {
    void *copy = region_allocate(memory, bytes);
    if (bytes > 0)
        memcpy(copy, source, bytes);
    return copy;
}

const char *region_format(region *memory, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *character = text; *character; character++)
        if ((unsigned char)*character < ' ' || *character == '\x7f')
            *character = '?';
    return region_copy(memory, text, strlen(text) + 1);
}

void region_free(region *memory) {
    while (memory->blocks) {
        struct region_block *next = memory->blocks->next;
        free(memory->blocks);
        memory->blocks = next;
    }
    *memory = (region){0};
}

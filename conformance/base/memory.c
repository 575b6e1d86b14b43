#include "memory.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

/* Comparing one result holds a few blocks for each operand. */
enum { MAX_LIVE_BLOCKS = 128 };

typedef struct memory_guard {
    jmp_buf out_of_memory;
    void *volatile live[MAX_LIVE_BLOCKS];
} memory_guard;

static _Thread_local memory_guard *guard;

static bool replace_live_block(void *old, void *new) {
    for (int i = 0; i < MAX_LIVE_BLOCKS; i++)
        if (guard->live[i] == old) {
            guard->live[i] = new;
            return true;
        }
    return false;
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (memory && (!guard || replace_live_block(NULL, memory)))
        return memory;

    free(memory);
    if (guard)
        longjmp(guard->out_of_memory, 1);
    fprintf(stderr, "tenon: out of memory: cannot allocate %zu bytes\n", bytes);
    exit(EXIT_FAILURE);
}

void release(void *memory) {
    if (guard)
        replace_live_block(memory, NULL);
    free(memory);
}

bool with_memory_guard(void (*work)(void *argument), void *argument) {
    memory_guard own_guard = {0}, *outer = guard;
    guard = &own_guard;

    if (setjmp(own_guard.out_of_memory) == 0) {
        work(argument);
        guard = outer;
        return true;
    }

    /* allocate() has jumped here. */
    guard = outer;
    for (int i = 0; i < MAX_LIVE_BLOCKS; i++)
        free(own_guard.live[i]);
    return false;
}

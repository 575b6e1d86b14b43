/* A small set of pointers that only grows. Any thread may add to it, without a lock. */
#ifndef CORE_BASE_POINTER_SET_H
#define CORE_BASE_POINTER_SET_H

#include <stdatomic.h>
#include <stdbool.h>

/* All zeros is an empty set. */
typedef struct pointer_set {
    struct pointer_entry *_Atomic first;
} pointer_set;

/* Returns whether the pointer is new. When out of memory, the pointer is not added, and so is new next time
 * too. */
bool pointer_set_add(pointer_set *set, const void *pointer);

void pointer_set_free(pointer_set *set);

#endif

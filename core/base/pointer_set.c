#include "pointer_set.h"

#include <stdlib.h>

typedef struct pointer_entry {
    struct pointer_entry *next;
    const void *pointer;
} pointer_entry;

static bool contains(const pointer_entry *entry, const void *pointer) {
    while (entry && entry->pointer != pointer)
        entry = entry->next;
    return entry != NULL;
}

bool pointer_set_add(pointer_set *set, const void *pointer) {
    for (;;) {
        pointer_entry *first = atomic_load(&set->first);
        if (contains(first, pointer))
            return false;

        pointer_entry *added = malloc(sizeof *added);
        if (!added)
            return true;
        *added = (pointer_entry){.next = first, .pointer = pointer};

        if (atomic_compare_exchange_strong(&set->first, &first, added))
            return true;
        free(added); /* Another thread has added an entry, perhaps for this pointer. */
    }
}

void pointer_set_free(pointer_set *set) {
    for (pointer_entry *entry = atomic_exchange(&set->first, NULL), *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
}

/* An operand laid out for the backend under test, with everything around and between its elements poisoned.
 * On the host, one end of it touches a guard page. On a device, that end is the end of the allocation. */
#ifndef CONFORM_PLACED_H
#define CONFORM_PLACED_H

#include <tenon/kernel/loop.h>

#include "data.h"

enum { MAX_ISLANDS = 3 };

typedef struct placement {
    tn_context *context;
    tn_device device;
    bool guard_at_end; /* Else at the start. */
    uint8_t poison;
} placement;

/* It points into itself. Memory is one island, or with the FAR layout one for each index of the first axis.
 */
typedef struct placed {
    tn_tensor tensor; /* What the backend gets. */
    shape shape;
    int64_t strides[MAX_RANK];
    placement where;
    tn_loop loop; /* Over the placed memory and a dense tensor. */

    int islands;
    int64_t island_bytes, island_stride,
        first_element; /* The last is counted from the first island's start. */
    char *host;        /* The first island, or on a device its mirror. */
    char *snapshot;    /* Of an operand that must not change. */
    char *mapping;
    size_t mapping_bytes;
    tn_tensor *allocation; /* On a device. */
} placed;

/* Only the dtype and shape of `like` are read. */
void placed_describe(placed *to, const tn_tensor *like, layout how, const placement *where);

/* Allocates and poisons. It fails only if the device or the address space has no room. */
tn_status placed_allocate(placed *which);
void placed_free(placed *which);

/* For a thread that is about to end. */
void placed_forget_spares(void);

/* Between the host's copy and a dense tensor. */
void placed_write(const placed *to, const tn_tensor *from);
void placed_read(const placed *from, const tn_tensor *to);

/* Before and after a run. `is_written` says that the run may change the elements. */
tn_status placed_send(placed *which, bool is_written);
tn_status placed_fetch(placed *which);

/* Finds the first byte that the run changed and must not have, as an offset from the first element. The
 * elements of a written operand are lost. */
bool placed_find_damage(placed *which, int64_t *offset);

#endif

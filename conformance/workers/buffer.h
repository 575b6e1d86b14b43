/* An operand laid out for the backend under test, with everything around and between its elements poisoned.
 * On the host, one end of it touches a guard page. On a device, that end is the end of the allocation. */
#ifndef CONFORMANCE_WORKERS_BUFFER_H
#define CONFORMANCE_WORKERS_BUFFER_H

#include <tenon/kernel/loop.h>

#include "conformance/data/data.h"

enum { MAX_ISLANDS = 5 };

typedef struct placement {
    tn_context *context;
    tn_device device;
    void *stream;
    bool guard_at_end; /* Else at the start. */
    uint8_t poison;
} placement;

/* It points into itself. Memory is one island, or with a huge first stride one for each index of the first
 * axis.
 */
typedef struct buffer {
    tn_tensor tensor; /* What the backend gets. */
    shape shape;
    int64_t strides[TN_MAX_RANK];
    placement where;
    tn_loop loop; /* Over this memory and a dense tensor. */

    int islands;
    int64_t island_bytes, island_stride;
    int64_t first_element; /* Bytes from the start of the first island. */
    char *host;            /* The first island, or on a device its mirror. */
    char *snapshot;        /* Of an operand that must not change. */
    char *mapping;
    size_t mapping_bytes;
    tn_tensor *allocation, *staging; /* On a device. */
    bool is_produced; /* A kernel writes its elements there, so until then it holds only the poison. */
} buffer;

/* Only the dtype and shape of `like` are read, and with the layout GIVEN its strides. */
void buffer_describe(buffer *operand, const tn_tensor *like, layout chosen, const placement *where);

/* It fails only if the device or the address space has no room. */
tn_status buffer_allocate(buffer *operand);
void buffer_free(buffer *operand);

/* For a thread that is about to end. */
void buffer_forget_spares(void);

/* Between the host's copy and a dense tensor. */
void buffer_write(const buffer *operand, const tn_tensor *dense);
void buffer_read(const buffer *operand, const tn_tensor *dense);

/* Fills all of the host's copy with the poison. */
void buffer_poison(const buffer *operand);

/* Before a run, in two steps. On a device the first uploads the bytes to a staging area. The second only
 * enqueues their copy from there, so a kernel that does not keep to its stream finds other bytes.
 * `is_written` says that the run may change the elements. */
tn_status buffer_stage(buffer *operand, bool is_written);
tn_status buffer_deliver(buffer *operand);

/* After a run. It waits for the stream. */
tn_status buffer_fetch(buffer *operand);

/* Finds the first byte that the run changed and must not have, as an offset from the first element. The
 * elements of a written operand are lost. */
bool buffer_find_damage(buffer *operand, int64_t *offset);

#endif

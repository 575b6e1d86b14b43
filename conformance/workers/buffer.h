/* An operand laid out for the backend under test, with all bytes around and between its elements set to a
 * poison pattern. On the host, one end of the operand touches a guard page. On a device, its far end may be
 * the end of the allocation. */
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

/* An operand's memory is one contiguous island. With a huge first stride, there is an island for each index
 * of the first axis, and the host leaves the gaps inaccessible. The struct points into itself, so it must not
 * be copied. */
typedef struct buffer {
    tn_tensor tensor; /* What the backend gets. */
    shape shape;
    int64_t strides[TN_MAX_RANK];
    placement where;
    tn_loop loop; /* Walks this memory and a dense tensor together. */

    int islands;
    int64_t island_bytes, island_stride;
    int64_t first_element; /* Bytes from the start of the first island. */
    char *host;            /* The first island. For a device, this is a mirror on the host. */
    char *snapshot;        /* For an operand that must not change: its bytes before the run. */
    char *mapping;
    size_t mapping_bytes;
    tn_tensor *allocation, *staging; /* On a device. */
    bool is_produced; /* A producer's kernel will write the elements, so until then the allocation holds only
                         poison. */
} buffer;

/* Only the dtype and shape of `like` are read, and with the layout GIVEN its strides. */
void buffer_describe(buffer *operand, const tn_tensor *like, operand_layout chosen, const placement *where);

/* Fails only if the device or the address space has no room. */
tn_status buffer_allocate(buffer *operand);
void buffer_free(buffer *operand);

/* Unmaps this thread's cached mappings. Call it before a thread ends. */
void buffer_forget_spares(void);

/* These copy the elements between the host's memory and a dense tensor. */
void buffer_write(const buffer *operand, const tn_tensor *dense);
void buffer_read(const buffer *operand, const tn_tensor *dense);

/* Fills all of the host's copy with the poison. */
void buffer_poison(const buffer *operand);

/* Call both before a run. On a device, buffer_stage uploads the bytes to a staging area. buffer_deliver only
 * enqueues their copy from there, so a kernel that strays from its stream finds other bytes. `is_written`
 * says that the run may change the elements. */
tn_status buffer_stage(buffer *operand, bool is_written);
tn_status buffer_deliver(buffer *operand);

/* After a run, copies a device's bytes back to the host. It waits for the stream. */
tn_status buffer_fetch(buffer *operand);

/* Finds the first byte that the run changed but must not have, as an offset from the first element. The
 * elements of a written operand are overwritten, so read them first. */
bool buffer_find_damage(buffer *operand, int64_t *offset);

#endif

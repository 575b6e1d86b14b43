#include "slab.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLAB_BYTES = 32 << 20, MIN_PIECE_BYTES = 8 << 10, MAX_PIECE_BYTES = 4 << 20, PIECE_ALIGNMENT = 256 };

/* The start of the slab's own memory. */
struct slab {
    atomic_long references;
    uint64_t used;
};

static tn_status start_slab(slab **current, const device_ref *host) {
    void *memory;
    TRY(device_allocate(host, SLAB_BYTES, &memory));
    slab_release(*current);
    *current = memory;
    **current = (slab){.references = 1, .used = PIECE_ALIGNMENT};
    return TN_OK;
}

tn_status slab_cut(slab **current, const device_ref *device, uint64_t bytes, slab_piece *piece) {
    *piece = (slab_piece){.bytes = bytes};
    if (device->provider || bytes < MIN_PIECE_BYTES || bytes >= MAX_PIECE_BYTES)
        return device_allocate(device, bytes, &piece->data);

    if (!*current || (*current)->used + bytes > SLAB_BYTES)
        TRY(start_slab(current, device));
    piece->source = *current;
    piece->data = (char *)piece->source + piece->source->used;
    piece->source->used += (bytes + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
    atomic_fetch_add(&piece->source->references, 1);

    /* The originals of earlier pieces have been freed into the heap, where no later piece will reuse them. */
    if (piece->source->used % MAX_PIECE_BYTES <= bytes)
        malloc_trim(0);
    return TN_OK;
}

void slab_free(const device_ref *device, slab_piece piece) {
    if (!piece.source) {
        device_free(device, piece.data);
        return;
    }

    /* The piece's whole pages go back at once, since its neighbours may live long. */
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t first = ((uintptr_t)piece.data + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)piece.data + piece.bytes) / page * page;
    if (first < end)
        madvise((void *)first, end - first, MADV_DONTNEED);
    slab_release(piece.source);
}

void slab_release(slab *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1)
        free(self);
}

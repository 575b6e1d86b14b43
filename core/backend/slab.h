/* Host memory for packed weights. A model has hundreds, each too small for huge pages of its own, and on
 * small pages a pass over them takes a quarter longer. So they are cut one after another from slabs of huge
 * pages. */
#ifndef CORE_BACKEND_SLAB_H
#define CORE_BACKEND_SLAB_H

#include "device.h"

/* It lives until its last piece and its cutter have let go. */
typedef struct slab slab;

typedef struct slab_piece {
    void *data;
    uint64_t bytes;
    slab *source; /* NULL for memory that is a device_allocate of its own. */
} slab_piece;

/* Like device_allocate. `current` is the slab that is being cut, or NULL. The caller guards it. */
tn_status slab_cut(slab **current, const device_ref *device, uint64_t bytes, slab_piece *piece);

/* These need no guard. The second accepts NULL. */
void slab_free(const device_ref *device, slab_piece piece);
void slab_release(slab *self);

#endif

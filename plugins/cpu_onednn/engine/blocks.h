/* One primitive, run on one block of a call after another. A worker copies a block of x into a dense buffer,
 * and the results out of another. So any strides will do, every block has the same shape, and both stay in
 * the cache to be corrected where oneDNN differs from Tenon. */
#ifndef CPU_ONEDNN_BLOCKS_H
#define CPU_ONEDNN_BLOCKS_H

#include "primitive.h"

/* oneDNN's kernels hold some offsets in 32 bits. */
enum { MAX_BLOCK_FLOATS = 1 << 26 };

typedef struct block_plan {
    primitive primitive;
    int64_t count, x_floats, y_floats;
    int64_t shared_bytes; /* At the start of the workspace, for the kernel's own use. A multiple of 64. */
} block_plan;

typedef struct block_buffers {
    float *x, *y;
    void *scratch;
} block_buffers;

typedef dnnl_status_t (*block_fn)(const tn_call *call, int64_t index, const block_buffers *buffers);

uint64_t blocks_workspace(const tn_call *call, const block_plan *blocks);
dnnl_status_t blocks_run(const tn_call *call, const block_plan *blocks, block_fn run);

/* The length of even pieces of an axis. It is at least 1, and else at most `most`. */
static inline int64_t even_piece(int64_t length, int64_t most) {
    return divide_up(length, divide_up(length, most > 1 ? most : 1));
}

#endif

/* Elementwise primitives run on one thread each, over chunks that the host's threads share out. That keeps
 * oneDNN inside the budget and out of a forked child's lost pool, and leaves a chunk in the cache to be
 * checked. */
#ifndef CPU_ONEDNN_CHUNKS_H
#define CPU_ONEDNN_CHUNKS_H

#include <tenon/kernel/loop.h>

#include "primitive.h"

/* A row is whole chunks, a rounded remainder, and a short tail: oneDNN is many times slower on a large length
 * with no small factor. */
enum { PIECE_KINDS = 3, CHUNK_BYTES = 256 << 10 };

typedef struct chunking {
    tn_loop loop;
    bool has_b;                   /* Whether the second input is an operand too. */
    int64_t lengths[PIECE_KINDS]; /* 0 where a row has no such piece. */
    int64_t whole_chunks, pieces_per_row, pieces, pieces_per_task;
    int64_t worker_bytes, scratch_bytes;
} chunking;

typedef struct primitives {
    primitive of[PIECE_KINDS];
} primitives;

/* Refuses operands whose innermost axis is not contiguous. `b` may be NULL. */
tn_status chunks_prepare(const tn_call *call, const tn_tensor *a, const tn_tensor *b, chunking *made);

/* `describe` gets `what`, after `*length` has been set for each kind of piece. Destroys all on failure. */
dnnl_status_t chunks_create(const tn_call *call, const chunking *cut, describe_fn describe, void *what,
                            int64_t *length, primitives *made);
void chunks_destroy(primitives *which);

/* Gives each worker room for a copy of one piece, and for the primitives' scratchpad. */
uint64_t chunks_workspace(const tn_call *call, chunking *cut, const primitives *with);

typedef struct piece {
    const primitive *primitive;
    int64_t length;
    char *out;
    const char *a, *b;
    char *copy, *scratch;
} piece;

typedef dnnl_status_t (*piece_fn)(const piece *one, const void *shared);

dnnl_status_t chunks_run(const tn_call *call, const chunking *cut, const primitives *with, piece_fn run,
                         const void *shared);

#endif

/* Running an elementwise primitive over chunks, which the host's threads share out. Each primitive runs on
 * one thread. That keeps oneDNN within the thread budget and away from the OpenMP pool that a forked child
 * has lost. It also leaves each chunk in the cache for the corrections. */
#ifndef CPU_ONEDNN_CHUNKS_H
#define CPU_ONEDNN_CHUNKS_H

#include <tenon/kernel/loop.h>

#include "primitive.h"

/* A row is cut into pieces: whole chunks, a remainder that is a multiple of 1,024, and a short tail. oneDNN
 * is many times slower on a large length with no small factor. */
enum { WHOLE_CHUNK, REMAINDER, TAIL, PIECE_KINDS };

typedef struct chunking {
    tn_loop loop;
    bool has_b;                   /* Whether the second input is an operand too. */
    int64_t lengths[PIECE_KINDS]; /* 0 where a row has no such piece. */
    int64_t whole_chunks, pieces_per_row, pieces, pieces_per_task;
    int64_t worker_bytes, scratch_bytes;
} chunking;

typedef struct piece_primitives {
    primitive by_kind[PIECE_KINDS];
} piece_primitives;

/* Refuses operands whose innermost axis is not contiguous. `b` may be NULL. */
tn_status chunks_prepare(const tn_call *call, const tn_tensor *a, const tn_tensor *b, chunking *chunks);

/* Creates a primitive for each kind of piece: sets `*length`, which lies within `parameters`, and calls
 * `describe`. After a failure, no primitive is left. */
dnnl_status_t chunks_create(const tn_call *call, const chunking *chunks, describe_fn describe,
                            void *parameters, int64_t *length, piece_primitives *primitives);
void chunks_destroy(piece_primitives *primitives);

/* Gives each worker room for a copy of one piece, and for the primitives' scratchpad. */
uint64_t chunks_workspace(const tn_call *call, chunking *chunks, const piece_primitives *primitives);

/* One piece of a row, and the memory of the worker that runs it. */
typedef struct row_piece {
    const primitive *primitive;
    int64_t length;
    char *out;
    const char *a, *b;
    char *copy, *scratch;
} row_piece;

typedef dnnl_status_t (*piece_fn)(const row_piece *piece, const void *shared);

/* Calls `run` for every piece, on the host's threads. A failure does not stop the other pieces. */
dnnl_status_t chunks_run(const tn_call *call, const chunking *chunks, const piece_primitives *primitives,
                         piece_fn run, const void *shared);

#endif

#include "chunks.h"

enum { CHUNK_BYTES = 256 << 10, REMAINDER_UNIT = 1024 };

/* A task takes pieces up to about TASK_BYTES. If there are only a few chunks, each chunk is a task. */
enum { TASK_BYTES = 1 << 20, PIECE_OVERHEAD_BYTES = 16 << 10, FEW_PIECES = 16 };

static bool is_contiguous(const tn_loop_axis *row, int operands, int64_t size) {
    if (row->length <= 1)
        return true;
    for (int operand = 0; operand < operands; operand++)
        if (row->stride[operand] != size)
            return false;
    return true;
}

static int64_t pieces_per_task(const chunking *chunks, int64_t row_bytes) {
    if (chunks->whole_chunks && chunks->pieces < FEW_PIECES)
        return 1;
    int64_t piece_bytes = chunks->whole_chunks ? CHUNK_BYTES : row_bytes;
    return TASK_BYTES / (piece_bytes + PIECE_OVERHEAD_BYTES) + 1;
}

tn_status chunks_prepare(const tn_call *call, const tn_tensor *a, const tn_tensor *b, chunking *chunks) {
    tn_loop_add_all(&chunks->loop, call->outputs[0], a, b, NULL);
    tn_loop_sort(&chunks->loop, 0);
    tn_loop_merge(&chunks->loop);

    const tn_loop_axis *row = &chunks->loop.axes[0];
    int64_t size = tn_dtype_size(a->dtype);
    int operands = b ? 3 : 2;
    if (!is_contiguous(row, operands, size))
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN needs one axis along which every operand has stride 1");

    int64_t chunk_length = CHUNK_BYTES / size;
    chunks->has_b = b != NULL;
    chunks->whole_chunks = row->length / chunk_length;
    chunks->lengths[WHOLE_CHUNK] = chunks->whole_chunks ? chunk_length : 0;
    chunks->lengths[REMAINDER] = row->length % chunk_length / REMAINDER_UNIT * REMAINDER_UNIT;
    chunks->lengths[TAIL] = row->length % REMAINDER_UNIT;

    chunks->pieces_per_row =
        chunks->whole_chunks + (chunks->lengths[REMAINDER] > 0) + (chunks->lengths[TAIL] > 0);
    chunks->pieces = chunks->pieces_per_row * tn_loop_count(&chunks->loop, 1);
    chunks->pieces_per_task = pieces_per_task(chunks, row->length * size);
    return TN_OK;
}

dnnl_status_t chunks_create(const tn_call *call, const chunking *chunks, describe_fn describe,
                            void *parameters, int64_t *length, piece_primitives *primitives) {
    *primitives = (piece_primitives){0};
    dnnl_status_t status = dnnl_success;
    for (int kind = 0; kind < PIECE_KINDS; kind++) {
        *length = chunks->lengths[kind];
        if (*length > 0)
            THEN(status,
                 primitive_create(&primitives->by_kind[kind], call->instance, 1, describe, parameters));
    }
    if (status != dnnl_success)
        chunks_destroy(primitives);
    return status;
}

void chunks_destroy(piece_primitives *primitives) {
    for (int kind = 0; kind < PIECE_KINDS; kind++)
        primitive_destroy(&primitives->by_kind[kind]);
}

uint64_t chunks_workspace(const tn_call *call, chunking *chunks, const piece_primitives *primitives) {
    int64_t max_length = 0;
    for (int kind = 0; kind < PIECE_KINDS; kind++) {
        if (chunks->lengths[kind] > max_length)
            max_length = chunks->lengths[kind];
        if (primitives->by_kind[kind].scratch_bytes > chunks->scratch_bytes)
            chunks->scratch_bytes = primitives->by_kind[kind].scratch_bytes;
    }

    int64_t copy_bytes = max_length * tn_dtype_size(call->inputs[0]->dtype);
    chunks->worker_bytes = chunks->scratch_bytes + whole_cache_lines(copy_bytes);
    return (uint64_t)(chunks->worker_bytes * call->host->threads(call->host));
}

typedef struct chunk_job {
    const tn_call *call;
    const chunking *chunks;
    const piece_primitives *primitives;
    piece_fn run;
    const void *shared;
    _Atomic dnnl_status_t status;
} chunk_job;

static int piece_kind(const chunking *chunks, int64_t index_in_row) {
    if (index_in_row < chunks->whole_chunks)
        return WHOLE_CHUNK;
    if (index_in_row == chunks->whole_chunks && chunks->lengths[REMAINDER] > 0)
        return REMAINDER;
    return TAIL;
}

/* In elements, from the start of the row. */
static int64_t piece_start(const chunking *chunks, int kind, int64_t index_in_row) {
    if (kind == TAIL)
        return chunks->loop.axes[0].length - chunks->lengths[TAIL];
    return index_in_row * chunks->lengths[WHOLE_CHUNK];
}

static row_piece piece_at(const chunk_job *job, int64_t index, int32_t worker) {
    const tn_call *call = job->call;
    const chunking *chunks = job->chunks;
    int64_t index_in_row = index % chunks->pieces_per_row;
    int kind = piece_kind(chunks, index_in_row);
    int64_t start_bytes = piece_start(chunks, kind, index_in_row) * tn_dtype_size(call->inputs[0]->dtype);
    int64_t row_offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&chunks->loop, 1, index / chunks->pieces_per_row, row_offsets);
    char *worker_memory = (char *)call->workspace + worker * chunks->worker_bytes;

    row_piece piece = {
        .primitive = &job->primitives->by_kind[kind],
        .length = chunks->lengths[kind],
        .out = (char *)call->outputs[0]->data + row_offsets[0] + start_bytes,
        .a = (const char *)call->inputs[0]->data + row_offsets[1] + start_bytes,
        .copy = worker_memory + chunks->scratch_bytes,
        .scratch = worker_memory,
    };
    if (chunks->has_b)
        piece.b = (const char *)call->inputs[1]->data + row_offsets[2] + start_bytes;
    return piece;
}

static void run_pieces(void *state, int64_t task, int32_t worker) {
    chunk_job *job = state;
    const chunking *chunks = job->chunks;
    int64_t first = task * chunks->pieces_per_task;
    for (int64_t index = first; index < first + chunks->pieces_per_task && index < chunks->pieces; index++) {
        row_piece piece = piece_at(job, index, worker);
        dnnl_status_t status = job->run(&piece, job->shared);
        if (status != dnnl_success)
            job->status = status;
    }
}

dnnl_status_t chunks_run(const tn_call *call, const chunking *chunks, const piece_primitives *primitives,
                         piece_fn run, const void *shared) {
    chunk_job job = {.call = call,
                     .chunks = chunks,
                     .primitives = primitives,
                     .run = run,
                     .shared = shared,
                     .status = dnnl_success};
    int64_t tasks = (chunks->pieces + chunks->pieces_per_task - 1) / chunks->pieces_per_task;
    call->host->parallel_for(call->host, tasks, run_pieces, &job);
    return job.status;
}

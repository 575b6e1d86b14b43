#include "chunks.h"

enum { ROUND = 1024, TASK_BYTES = 1 << 20, PIECE_OVERHEAD_BYTES = 16 << 10 };

tn_status chunks_prepare(const tn_call *call, const tn_tensor *a, const tn_tensor *b, chunking *made) {
    int64_t size = tn_dtype_size(a->dtype), chunk = CHUNK_BYTES / size;
    tn_loop_add_all(&made->loop, call->outputs[0], a, b, NULL);
    tn_loop_sort(&made->loop, 0);
    tn_loop_merge(&made->loop);
    const tn_loop_axis *row = &made->loop.axes[0];
    if (row->length > 1 &&
        (row->stride[0] != size || row->stride[1] != size || (b && row->stride[2] != size)))
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN needs one axis along which every operand has stride 1");
    made->has_b = b;
    made->whole_chunks = row->length / chunk;
    made->lengths[0] = made->whole_chunks ? chunk : 0;
    made->lengths[1] = row->length % chunk / ROUND * ROUND;
    made->lengths[2] = row->length % ROUND;
    made->pieces_per_row = made->whole_chunks + (made->lengths[1] > 0) + (made->lengths[2] > 0);
    made->pieces = made->pieces_per_row * tn_loop_count(&made->loop, 1);
    made->pieces_per_task =
        made->pieces < 16 && made->whole_chunks
            ? 1
            : TASK_BYTES / ((made->whole_chunks ? CHUNK_BYTES : row->length * size) + PIECE_OVERHEAD_BYTES) +
                  1;
    return TN_OK;
}

dnnl_status_t chunks_create(const tn_call *call, const chunking *cut, describe_fn describe, void *what,
                            int64_t *length, primitives *made) {
    *made = (primitives){0};
    dnnl_status_t status = dnnl_success;
    for (int kind = 0; kind < PIECE_KINDS; kind++)
        if ((*length = cut->lengths[kind]))
            THEN(status, primitive_create(&made->of[kind], call->instance, 1, describe, what));
    if (status != dnnl_success)
        chunks_destroy(made);
    return status;
}

void chunks_destroy(primitives *which) {
    for (int kind = 0; kind < PIECE_KINDS; kind++)
        primitive_destroy(&which->of[kind]);
}

uint64_t chunks_workspace(const tn_call *call, chunking *cut, const primitives *with) {
    int64_t longest = 0;
    for (int kind = 0; kind < PIECE_KINDS; kind++) {
        longest = cut->lengths[kind] > longest ? cut->lengths[kind] : longest;
        if (with->of[kind].scratch_bytes > cut->scratch_bytes)
            cut->scratch_bytes = with->of[kind].scratch_bytes;
    }
    cut->worker_bytes = cut->scratch_bytes + (longest * tn_dtype_size(call->inputs[0]->dtype) + 63) / 64 * 64;
    return (uint64_t)(cut->worker_bytes * call->host->threads(call->host));
}

typedef struct job {
    const tn_call *call;
    const chunking *cut;
    const primitives *with;
    piece_fn run;
    const void *shared;
    _Atomic dnnl_status_t status;
} job;

static void run_pieces(void *state, int64_t task, int32_t worker) {
    job *work = state;
    const chunking *cut = work->cut;
    const tn_call *call = work->call;
    char *own = (char *)call->workspace + worker * cut->worker_bytes;
    const tn_tensor *b = cut->has_b ? call->inputs[1] : NULL;
    for (int64_t index = task * cut->pieces_per_task;
         index < (task + 1) * cut->pieces_per_task && index < cut->pieces; index++) {
        int64_t offsets[TN_LOOP_OPERANDS], place = index % cut->pieces_per_row;
        int kind = place < cut->whole_chunks ? 0 : place == cut->whole_chunks && cut->lengths[1] ? 1 : 2;
        int64_t first = kind == 2 ? cut->loop.axes[0].length - cut->lengths[2] : place * cut->lengths[0];
        int64_t skip = first * tn_dtype_size(call->inputs[0]->dtype);
        tn_loop_offsets(&cut->loop, 1, index / cut->pieces_per_row, offsets);
        piece one = {
            .primitive = &work->with->of[kind],
            .length = cut->lengths[kind],
            .out = (char *)call->outputs[0]->data + offsets[0] + skip,
            .a = (const char *)call->inputs[0]->data + offsets[1] + skip,
            .b = b ? (const char *)b->data + offsets[2] + skip : NULL,
            .copy = own + cut->scratch_bytes,
            .scratch = own,
        };
        dnnl_status_t status = work->run(&one, work->shared);
        if (status != dnnl_success)
            work->status = status;
    }
}

dnnl_status_t chunks_run(const tn_call *call, const chunking *cut, const primitives *with, piece_fn run,
                         const void *shared) {
    job work = {.call = call, .cut = cut, .with = with, .run = run, .shared = shared, .status = dnnl_success};
    call->host->parallel_for(call->host, (cut->pieces + cut->pieces_per_task - 1) / cut->pieces_per_task,
                             run_pieces, &work);
    return work.status;
}

/* Planning a call of attention. */
#include "attention.h"

#include "../../engine/gemm/pack.h"
#include "../../engine/gemm/weights.h"

/* A chunk's queries and sums stay in the second-level cache, beside a block of keys and values. */
enum { CHUNK_BYTES = 160 << 10 };

static void cut_into_units(const tn_call *call, attention_plan *plan, int64_t threads) {
    const tn_tensor *k = call->inputs[K];
    int64_t heads = k->shape[BATCH] * k->shape[HEADS], rows = max(plan->group * plan->queries, 1);
    int64_t row_bytes = (plan->width + plan->value_width + 1) * plan->size;
    double work = (double)heads * (double)(rows + 4) * (double)plan->keys * (double)row_bytes / VECTOR_BYTES /
                  MIN_TASK_WORK;
    int64_t chunks = divide_up(rows, max(CHUNK_BYTES / row_bytes, BAND_QUERIES));
    if (work >= 2 && heads * chunks < 4 * threads && heads * chunks % threads != 0)
        chunks = round_up(chunks, divide_up(threads, heads) + (heads > threads));
    plan->chunk_rows = min(rows, round_up(divide_up(rows, chunks), BAND_QUERIES));
    plan->chunks = divide_up(rows, plan->chunk_rows);
    plan->tasks = split_large_pieces(threads, heads * plan->chunks, work);
}

static void reserve_buffers(attention_plan *plan) {
    task_memory *memory = &plan->memory;
    int64_t keys = min(plan->keys, KEY_BLOCK);
    plan->offsets.queries = reserve(memory, plan->chunk_rows * packed_row_stride(plan->type, plan->width));
    plan->offsets.sums = reserve(memory, plan->chunk_rows * sum_row_stride(plan->type, plan->value_width));
    plan->offsets.largest = reserve(memory, plan->chunk_rows * plan->size);
    plan->offsets.totals = reserve(memory, plan->chunk_rows * plan->size);
    plan->offsets.scores =
        reserve(memory, min(plan->chunk_rows, BAND_QUERIES) * (KEY_BLOCK * plan->size + 64));
    plan->offsets.mask = reserve(memory, keys * plan->size);
    if (plan->has_keep)
        plan->offsets.keep = reserve(memory, keys * plan->size);
    plan->offsets.staged[0] = reserve(memory, keys * plan->width * plan->size);
    plan->offsets.staged[1] = reserve(memory, keys * plan->value_width * plan->size);
    if (plan->scoring == BY_TILES)
        plan->offsets.packed[0] = reserve(memory, packed_panels_size(plan->type, plan->width, keys));
    if (plan->summing == BY_TILES)
        plan->offsets.packed[1] = reserve(memory, packed_panels_size(plan->type, keys, plan->value_width));
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *q = call->inputs[Q], *k = call->inputs[K], *past = call->inputs[PAST_KEY];
    attention_plan *NEW_PLAN(plan, call, prepared);
    *plan = (attention_plan){.kernels = FOR_DTYPE(attention_steps, q->dtype),
                             .working = working_dtype(q->dtype),
                             .group = q->shape[HEADS] / k->shape[HEADS],
                             .queries = q->shape[SEQUENCE],
                             .past = past ? past->shape[SEQUENCE] : 0,
                             .width = q->shape[WIDTH],
                             .value_width = call->inputs[V]->shape[WIDTH]};
    plan->type = product_type_of(plan->working);
    plan->size = tn_dtype_size(plan->working);
    plan->keys = plan->past + k->shape[SEQUENCE];
    plan->has_keep = call->inputs[KEEP] != NULL;
    plan->softmax = plan->keys > 0 ? call->params[TN_ATTENTION_SOFTMAX].i : TN_SOFTMAX_MASKED;
    int64_t threads = call->host->threads(call->host);
    cut_into_units(call, plan, threads);
    bool sums_fit = plan->chunk_rows * plan->value_width * plan->size <= STRIP_SUM_BYTES;
    plan->scoring = plan->chunk_rows <= MAX_ROWS_BY_COLUMNS ? BY_COLUMNS : BY_TILES;
    plan->summing = plan->chunk_rows <= BAND_QUERIES && sums_fit ? BY_STRIPS : BY_TILES;
    reserve_buffers(plan);
    prepared->workspace_size = share_memory(&plan->memory, plan->tasks.count, threads);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const attention_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, attend_units, (void *)call);
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(attention, 2, prepare, run, TN_FLOATS);

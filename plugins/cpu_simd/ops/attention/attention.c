/* Planning a call of attention. */
#include "attention.h"

#include "../../engine/gemm/pack.h"

enum {
    CHUNK_BYTES = 160 << 10,    /* A chunk's Q and acc stay in L2, beside a block of K and V. */
    MANY_CHUNKS_PER_THREAD = 4, /* From here on, an uneven share of chunks matters little. */
};

static void choose_chunks(const tn_call *call, attention_plan *plan, int64_t threads) {
    const tn_tensor *k = call->inputs[K];
    int64_t kv_matrices = k->shape[BATCH] * k->shape[HEADS];
    int64_t rows = max(plan->group * plan->queries, 1);
    int64_t row_bytes = (plan->head_dim + plan->value_dim + 1) * plan->size;
    double work = attention_work(plan, kv_matrices, plan->total_keys);

    /* The fewest chunks that fit the cache, or more if those would leave threads idle. */
    int64_t chunks = divide_up(rows, max(CHUNK_BYTES / row_bytes, BAND_ROWS));
    bool is_uneven =
        kv_matrices * chunks < MANY_CHUNKS_PER_THREAD * threads && kv_matrices * chunks % threads != 0;

    /* One band of rows cannot be cut further, but its keys can. */
    bool has_results = plan->group * plan->queries > 0 && plan->value_dim > 0;
    plan->splits_keys = has_results && rows <= BAND_ROWS && is_uneven && plan->total_keys > KEY_BLOCK;
    if (work >= 2 && is_uneven) {
        int64_t multiple = kv_matrices > threads ? 2 : divide_up(threads, kv_matrices);
        chunks = round_up(chunks, multiple);
    }

    plan->chunk_rows = min(rows, round_up(divide_up(rows, chunks), BAND_ROWS));
    plan->chunks = divide_up(rows, plan->chunk_rows);
    plan->tasks = split_large_pieces(threads, kv_matrices * plan->chunks, work);
}

/* With few rows, as in decoding, the gemv kernels read K and V without packing them. */
static void choose_methods(attention_plan *plan) {
    bool acc_fits_gemv = plan->chunk_rows * plan->value_dim * plan->size <= GEMV_MAX_C_BYTES;
    plan->qk_method = plan->chunk_rows <= GEMV_COL_MAJOR_ROWS ? GEMV_COL_MAJOR : GEMM_TILED;
    plan->pv_method = plan->chunk_rows <= BAND_ROWS && acc_fits_gemv ? GEMV_ROW_MAJOR : GEMM_TILED;
}

static void reserve_buffers(attention_plan *plan) {
    task_memory *memory = &plan->memory;
    int64_t keys = min(plan->total_keys, KEY_BLOCK);

    /* For a chunk. */
    plan->offsets.queries = reserve(memory, plan->chunk_rows * packed_a_stride(plan->kernel, plan->head_dim));
    plan->offsets.partials = reserve(memory, plan->chunk_rows * partial_stride(plan));

    /* For a band, and for one of its rows. */
    plan->offsets.scores = reserve(memory, min(plan->chunk_rows, BAND_ROWS) * score_row_stride(plan));
    plan->offsets.band_partials = reserve(memory, min(plan->chunk_rows, BAND_ROWS) * partial_stride(plan));
    plan->offsets.mask = reserve(memory, keys * plan->size);
    if (plan->has_keep)
        plan->offsets.keep = reserve(memory, keys * plan->size);

    /* For a block of keys. */
    plan->offsets.staged_keys = reserve(memory, keys * plan->head_dim * plan->size);
    plan->offsets.staged_values = reserve(memory, keys * plan->value_dim * plan->size);
    if (plan->qk_method == GEMM_TILED)
        plan->offsets.packed_keys = reserve(memory, packed_b_size(plan->kernel, plan->head_dim, keys));
    if (plan->pv_method == GEMM_TILED)
        plan->offsets.packed_values = reserve(memory, packed_b_size(plan->kernel, keys, plan->value_dim));
}

/* Fixed point packs each block of K and V once more, for each chunk of rows. Its scales cover a whole block,
 * so a hidden key would change the rounding of the others. */
static void choose_fixed_point(const tn_call *call, tn_prepared *prepared, attention_plan *plan) {
    bool is_large = plan->group * plan->queries >= 2L * MIN_ROWS_TO_PACK &&
                    plan->total_keys >= MIN_FIXED_SIDE &&
                    min(plan->head_dim, plan->value_dim) >= MIN_FIXED_SIDE;
    if (!is_large || plan->must_hide_values || plan->head_dim > MAX_CHUNK_DEPTH)
        return;
    plan->fixed = fixed_kernel_for(call, prepared, plan->working);
    if (!plan->fixed)
        return;

    plan->qk_method = plan->pv_method = GEMM_TILED;
    int64_t keys = min(plan->total_keys, KEY_BLOCK);
    fixed_format of_keys = fixed_format_of(plan->fixed, 1, plan->head_dim, keys);
    fixed_format of_values = fixed_format_of(plan->fixed, 1, keys, plan->value_dim);
    plan->offsets.fixed_keys = reserve(&plan->memory, of_keys.bytes);
    plan->offsets.fixed_values = reserve(&plan->memory, of_values.bytes);
    plan->offsets.fixed_rows =
        reserve(&plan->memory, BAND_ROWS * max(of_keys.row_bytes, of_values.row_bytes));
}

static bool may_hide_keys(const tn_call *call) {
    const tn_value *params = call->params;
    return call->inputs[MASK] || call->inputs[KEEP] || params[TN_ATTENTION_IS_CAUSAL].i ||
           params[TN_ATTENTION_LEFT_WINDOW].i >= 0 || params[TN_ATTENTION_RIGHT_WINDOW].i >= 0;
}

static uint64_t share_workspace(const tn_call *call, attention_plan *plan, int64_t threads) {
    if (!plan->splits_keys)
        return share_memory(&plan->memory, plan->tasks.count, threads);

    const tn_tensor *k = call->inputs[K];
    int64_t pieces = k->shape[BATCH] * k->shape[HEADS] * divide_up(plan->total_keys, KEY_BLOCK);
    plan->split_offset = (int64_t)share_memory(&plan->memory, pieces, threads);
    return (uint64_t)(plan->split_offset + pieces * plan->chunk_rows * partial_stride(plan));
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    attention_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *q = call->inputs[Q];
    const tn_tensor *k = call->inputs[K];
    const tn_tensor *past = call->inputs[PAST_KEY];
    *plan = (attention_plan){.kernels = FOR_DTYPE(attention_kernels, q->dtype),
                             .working = working_dtype(q->dtype),
                             .group = q->shape[HEADS] / k->shape[HEADS],
                             .queries = q->shape[SEQUENCE],
                             .past = past ? past->shape[SEQUENCE] : 0,
                             .head_dim = q->shape[HEAD_DIM],
                             .value_dim = call->inputs[V]->shape[HEAD_DIM]};
    plan->kernel = gemm_kernel_for(plan->working);
    plan->size = tn_dtype_size(plan->working);
    plan->total_keys = plan->past + k->shape[SEQUENCE];
    plan->has_keep = call->inputs[KEEP] != NULL;

    /* With no keys at all, every kind of softmax gives zeros, as the masked kind does. */
    plan->softmax = plan->total_keys > 0 ? call->params[TN_ATTENTION_SOFTMAX].i : TN_SOFTMAX_MASKED;
    plan->must_hide_values = may_hide_keys(call);

    int64_t threads = call->host->threads(call->host);
    choose_chunks(call, plan, threads);
    choose_methods(plan);
    choose_fixed_point(call, prepared, plan);
    reserve_buffers(plan);
    prepared->workspace_size = share_workspace(call, plan, threads);
    return plan->fixed ? declare_fixed_point(call, prepared) : TN_OK;
}

static tn_status run(const tn_call *call) {
    const attention_plan *plan = call->plan;
    if (plan->splits_keys)
        attend_by_key_blocks(call);
    else
        attend_by_chunks(call);
    return TN_OK;
}

SIMD_KERNEL_OF_VERSION(attention, 3, prepare, run, TN_FLOATS);

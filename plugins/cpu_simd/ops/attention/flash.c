/* The loops of flash attention, which attention.h shows. */
#include <tenon/kernel/loop.h>

#include "../../engine/gemm/pack.h"
#include "attention.h"

/* Some of the rows that share one key head. */
typedef struct row_chunk {
    const tn_call *call;
    const attention_plan *plan;
    char *memory;
    int64_t batch, key_head, first_row, rows;
    row_view queries, acc;
} row_chunk;

typedef struct key_block {
    int64_t first, count;
    b_view k, v;
} key_block;

/* ---- Reading and writing the tensors ---- */

/* The matrix of one head, from a position in its sequence. The tensor broadcasts to four axes. */
static typed_tile matrix_of(const tn_tensor *tensor, int64_t batch, int64_t head, int64_t position) {
    char *start = (char *)tensor->data + batch * tn_broadcast_stride(tensor, HEAD_DIM - BATCH) +
                  head * tn_broadcast_stride(tensor, HEAD_DIM - HEADS);
    tile matrix =
        tile_at(start, tn_broadcast_stride(tensor, HEAD_DIM - SEQUENCE), tn_broadcast_stride(tensor, 0));
    return typed(tile_from(matrix, position, 0), tensor->dtype);
}

/* The matrix of q, y or a mask, from a row of the chunk up to the end of that row's head. */
static typed_tile matrix_at_row(const row_chunk *chunk, const tn_tensor *tensor, int64_t row) {
    const attention_plan *plan = chunk->plan;
    row += chunk->first_row;
    return matrix_of(tensor, chunk->batch, chunk->key_head * plan->group + row / plan->queries,
                     row % plan->queries);
}

/* A row's position in the sequence of queries. */
static int64_t query_at(const row_chunk *chunk, int64_t row) {
    return (chunk->first_row + row) % chunk->plan->queries;
}

/* Copies the chunk's rows from q into a buffer, or with `is_output` from a buffer into y. */
static void copy_rows(const row_chunk *chunk, const tn_tensor *tensor, row_view buffer, bool is_output) {
    for (int64_t row = 0, run; row < chunk->rows; row += run) {
        run = min(chunk->rows - row, chunk->plan->queries - query_at(chunk, row));
        typed_tile in_tensor = matrix_at_row(chunk, tensor, row);
        typed_tile in_buffer = typed_rows(from_row(buffer, row), chunk->plan->working);

        if (is_output)
            tile_convert(in_tensor, in_buffer, run, tensor->shape[HEAD_DIM]);
        else
            tile_convert(in_buffer, in_tensor, run, tensor->shape[HEAD_DIM]);
    }
}

/* `input` is K or V, here and below. */
static const tn_tensor *past_of(const row_chunk *chunk, int input) {
    return chunk->call->inputs[input - K + PAST_KEY];
}

/* Copies `count` rows from `first` on, out of the past's rows followed by the new rows. */
static void copy_kv_rows(const row_chunk *chunk, int input, int64_t first, int64_t count, typed_tile target) {
    const tn_tensor *recent = chunk->call->inputs[input];
    int64_t width = recent->shape[HEAD_DIM];
    int64_t from_past = max(min(chunk->plan->past - first, count), 0);

    if (from_past > 0 && width > 0)
        tile_convert(target, matrix_of(past_of(chunk, input), chunk->batch, chunk->key_head, first),
                     from_past, width);
    if (count > from_past && width > 0)
        tile_convert(typed(tile_from(target.view, from_past, 0), target.dtype),
                     matrix_of(recent, chunk->batch, chunk->key_head, first + from_past - chunk->plan->past),
                     count - from_past, width);
}

/* A block of K or V as contiguous rows in the working dtype: in place if it lies so in one tensor, else
 * staged. */
static row_view kv_rows(const row_chunk *chunk, int input, int64_t first, int64_t count) {
    const attention_plan *plan = chunk->plan;
    int64_t width = input == K ? plan->head_dim : plan->value_dim;

    bool starts_in_past = first < plan->past;
    if (!starts_in_past || first + count <= plan->past) {
        const tn_tensor *tensor = starts_in_past ? past_of(chunk, input) : chunk->call->inputs[input];
        int64_t position = starts_in_past ? first : first - plan->past;
        typed_tile block = matrix_of(tensor, chunk->batch, chunk->key_head, position);
        if (has_rows_of(block, plan->working, width))
            return (row_view){.data = block.view.data, .stride = block.view.row_stride};
    }

    int64_t offset = input == K ? plan->offsets.staged_keys : plan->offsets.staged_values;
    row_view staged = {.data = chunk->memory + offset, .stride = width * plan->size};
    copy_kv_rows(chunk, input, first, count, typed_rows(staged, plan->working));
    return staged;
}

/* The B of S = Q K', with a column for each key. */
static b_view pack_keys(const row_chunk *chunk, int64_t first, int64_t count) {
    const attention_plan *plan = chunk->plan;
    row_view keys = kv_rows(chunk, K, first, count);
    if (plan->qk_method == GEMV_COL_MAJOR)
        return (b_view){.data = keys.data, .k_stride = plan->size, .panel_stride = keys.stride};

    gemm_operand b = {.kernel = plan->kernel,
                      .dtype = plan->working,
                      .elements = tile_of_rows(keys, plan->size),
                      .lines = count,
                      .depth = plan->head_dim};
    return gemm_pack_b(&b, chunk->memory + plan->offsets.packed_keys);
}

/* The B of acc += P V, with a row for each key. */
static b_view pack_values(const row_chunk *chunk, int64_t first, int64_t count) {
    const attention_plan *plan = chunk->plan;
    row_view values = kv_rows(chunk, V, first, count);
    if (plan->pv_method == GEMV_ROW_MAJOR)
        return (b_view){.data = values.data, .k_stride = values.stride, .panel_stride = NR_BYTES};

    gemm_operand b = {.kernel = plan->kernel,
                      .dtype = plan->working,
                      .elements = transposed(tile_of_rows(values, plan->size)),
                      .lines = plan->value_dim,
                      .depth = count};
    return gemm_pack_b(&b, chunk->memory + plan->offsets.packed_values);
}

/* One row of the input MASK or KEEP, for `count` keys from `first` on, in the working dtype. */
ALWAYS_INLINE const char *mask_row(const row_chunk *chunk, int input, int64_t row, int64_t first,
                                   int64_t count) {
    const attention_plan *plan = chunk->plan;
    if (count == 0)
        return NULL;

    typed_tile mask = matrix_at_row(chunk, chunk->call->inputs[input], row);
    mask.view = tile_from(mask.view, 0, first);
    if (has_rows_of(mask, plan->working, count))
        return mask.view.data;

    row_view staged = {.data = chunk->memory + (input == MASK ? plan->offsets.mask : plan->offsets.keep)};
    tile_convert(typed_rows(staged, plan->working), mask, 1, count);
    return staged.data;
}

/* ---- The loops ---- */

/* How many keys the causal mask shows to any of the rows from `row` up to `end`. */
static int64_t visible_keys(const row_chunk *chunk, int64_t row, int64_t end) {
    const attention_plan *plan = chunk->plan;
    if (!chunk->call->params[TN_ATTENTION_IS_CAUSAL].i)
        return plan->total_keys;

    int64_t last_query = min(query_at(chunk, row) + end - row - 1, plan->queries - 1);
    return min(plan->total_keys, plan->past + last_query + 1);
}

/* Turns a band's scores for the first `band_keys` keys of the block into P. */
static void softmax_band(const row_chunk *chunk, const key_block *block, int64_t top, int64_t rows,
                         int64_t band_keys, row_view scores) {
    const attention_plan *plan = chunk->plan;
    const tn_tensor *mask = chunk->call->inputs[MASK];
    softmax_row state = {.fill = chunk->call->params[TN_ATTENTION_FILL].f,
                         .softmax = plan->softmax,
                         .mask_is_boolean = mask && mask->dtype == TN_BOOL,
                         .is_first_block = block->first == 0,
                         .band_keys = band_keys,
                         .value_dim = plan->value_dim};

    for (int64_t row = top; row < top + rows; row++) {
        state.visible = max(min(band_keys, visible_keys(chunk, row, row + 1) - block->first), 0);
        state.scores = from_row(scores, row - top).data;
        state.acc = from_row(chunk->acc, row).data;
        state.row_max = chunk->memory + plan->offsets.row_maxes + row * plan->size;
        state.row_sum = chunk->memory + plan->offsets.row_sums + row * plan->size;
        if (plan->has_keep)
            state.keep = mask_row(chunk, KEEP, row, block->first, state.visible);
        if (mask)
            state.mask = mask_row(chunk, MASK, row, block->first, state.visible);

        plan->kernels->online_softmax(&state);
    }
}

static void attend_band(const row_chunk *chunk, const key_block *block, int64_t top, int64_t rows) {
    const attention_plan *plan = chunk->plan;
    int64_t band_keys = min(block->count, visible_keys(chunk, top, top + rows) - block->first);
    if (band_keys <= 0)
        return;

    /* S = Q K' */
    row_view scores = {.data = chunk->memory + plan->offsets.scores, .stride = score_row_stride(plan)};
    macrokernel_args qk = {.kernel = plan->kernel,
                           .mc = rows,
                           .nc = band_keys,
                           .kc = plan->head_dim,
                           .a = from_row(chunk->queries, top),
                           .b = block->k,
                           .c = scores};
    if (plan->head_dim == 0)
        memset(scores.data, 0, (size_t)(rows * scores.stride));
    else
        run_macrokernel(plan->qk_method, &qk);

    softmax_band(chunk, block, top, rows, band_keys, scores);

    /* acc += P V */
    macrokernel_args pv = {.kernel = plan->kernel,
                           .mc = rows,
                           .nc = plan->value_dim,
                           .kc = band_keys,
                           .a = scores,
                           .b = block->v,
                           .c = from_row(chunk->acc, top),
                           .accumulates = block->first > 0};
    run_macrokernel(plan->pv_method, &pv);
}

static void attend_chunk(const row_chunk *chunk) {
    const attention_plan *plan = chunk->plan;
    if (plan->head_dim > 0)
        copy_rows(chunk, chunk->call->inputs[Q], chunk->queries, false);
    plan->kernels->scale_rows(chunk->queries, chunk->rows, plan->head_dim,
                              chunk->call->params[TN_ATTENTION_SCALE].f);

    /* If there are no keys, the sums stay zero. */
    char *row_sums = chunk->memory + plan->offsets.row_sums;
    memset(row_sums, 0, (size_t)(chunk->rows * plan->size));

    int64_t chunk_keys = visible_keys(chunk, 0, chunk->rows);
    for (key_block block = {0}; block.first < chunk_keys; block.first += KEY_BLOCK) {
        block.count = min(KEY_BLOCK, chunk_keys - block.first);
        if (plan->head_dim > 0)
            block.k = pack_keys(chunk, block.first, block.count);
        block.v = pack_values(chunk, block.first, block.count);

        for (int64_t top = 0; top < chunk->rows; top += BAND_ROWS)
            attend_band(chunk, &block, top, min(BAND_ROWS, chunk->rows - top));
    }

    plan->kernels->normalize(chunk->acc, row_sums, chunk->rows, plan->value_dim, plan->softmax);
    copy_rows(chunk, chunk->call->outputs[0], chunk->acc, true);
}

/* Each chunk of a key head writes a share of present_key and present_value, which are the outputs K and V. */
static void write_present(const row_chunk *chunk, int64_t index) {
    const attention_plan *plan = chunk->plan;
    int64_t first = piece_start(plan->total_keys, 1, plan->chunks, index);
    int64_t end = piece_start(plan->total_keys, 1, plan->chunks, index + 1);

    for (int input = K; input <= V; input++) {
        const tn_tensor *present = chunk->call->outputs[input];
        if (present && tn_tensor_count(present) > 0)
            copy_kv_rows(chunk, input, first, end - first,
                         matrix_of(present, chunk->batch, chunk->key_head, first));
    }
}

void attention_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const attention_plan *plan = call->plan;
    int64_t key_heads = call->inputs[K]->shape[HEADS];

    row_chunk chunk = {
        .call = call, .plan = plan, .memory = memory_of_task(&plan->memory, call->workspace, task, worker)};
    chunk.queries = (row_view){.data = chunk.memory + plan->offsets.queries,
                               .stride = packed_a_stride(plan->kernel, plan->head_dim)};
    chunk.acc = (row_view){.data = chunk.memory + plan->offsets.acc,
                           .stride = buffered_c_stride(plan->kernel, plan->value_dim)};

    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++) {
        /* Under a causal mask later queries see more keys, so their chunks come first. */
        int64_t head = pieces.first / plan->chunks;
        int64_t index = plan->chunks - 1 - pieces.first % plan->chunks;
        chunk.batch = head / key_heads;
        chunk.key_head = head % key_heads;
        chunk.first_row = index * plan->chunk_rows;
        chunk.rows = min(plan->chunk_rows, plan->group * plan->queries - chunk.first_row);

        write_present(&chunk, index);
        if (chunk.rows > 0 && plan->value_dim > 0)
            attend_chunk(&chunk);
    }
}

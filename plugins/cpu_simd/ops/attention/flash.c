/* The loops of flash attention, which attention.h shows. */
#include "chunk.h"

tn_range keys_in_sight(const row_chunk *chunk, int64_t top, int64_t rows) {
    int64_t first_query = query_at(chunk, top);
    int64_t last_query = first_query + rows - 1;

    /* Rows that run on into another head include its first query, and the last query before it. */
    if (last_query >= chunk->plan->queries) {
        first_query = 0;
        last_query = chunk->plan->queries - 1;
    }
    return (tn_range){tn_visible_keys(&chunk->limits, first_query).first,
                      tn_visible_keys(&chunk->limits, last_query).end};
}

/* Turns a band's scores into P. `state` has what all its rows share. */
static void softmax_band(const row_chunk *chunk, int64_t first_key, int64_t top, int64_t rows,
                         row_view scores, row_view partials, softmax_row state) {
    const attention_plan *plan = chunk->plan;
    for (int64_t row = 0, query = query_at(chunk, top); row < rows; row++) {
        tn_range visible = tn_visible_keys(&chunk->limits, query);
        state.visible.end = max(min(visible.end - first_key, state.band_keys), 0);
        state.visible.first = min(max(visible.first - first_key, 0), state.visible.end);
        state.scores = from_row(scores, row).data;
        state.statistics = from_row(partials, row).data + plan->value_dim * plan->size;
        if (plan->has_keep)
            state.keep = mask_row(chunk, KEEP, top + row, first_key, state.visible.end);
        if (chunk->call->inputs[MASK])
            state.mask = mask_row(chunk, MASK, top + row, first_key, state.visible.end);

        plan->kernels->softmax(&state);
        query = query + 1 < plan->queries ? query + 1 : 0;
    }
}

/* One of a band's two products. `args` lacks only B. */
static void multiply_band(const row_chunk *chunk, gemm_method method, macrokernel_args *args,
                          const kv_operand *b) {
    if (!b->fixed) {
        args->b = b->floats;
        run_macrokernel(method, args);
        return;
    }

    row_view a = {.data = chunk->memory + chunk->plan->offsets.fixed_rows, .stride = b->format.row_bytes};
    quantize_rows(&(row_quantization){.source = args->a,
                                      .balance = {.data = (char *)balance_of(&b->format, b->fixed, 0)},
                                      .target = a,
                                      .rows = args->mc,
                                      .depth = args->kc,
                                      .chunk_depth = b->format.chunk_depth});
    multiply_fixed(&b->format, b->fixed, &(gemm_block){.mc = args->mc, .nc = args->nc}, a, args->c);
}

void attend_band(const row_chunk *chunk, const key_block *block, int64_t top, int64_t rows, int64_t keys,
                 row_view partials) {
    const attention_plan *plan = chunk->plan;
    const tn_call *call = chunk->call;

    /* S = Q K' */
    row_view scores = {.data = chunk->memory + plan->offsets.scores, .stride = score_row_stride(plan)};
    macrokernel_args qk = {.kernel = plan->kernel,
                           .mc = rows,
                           .nc = keys,
                           .kc = plan->head_dim,
                           .a = from_row(chunk->queries, top),
                           .c = scores,
                           .b_is_cold = true};
    if (plan->head_dim == 0)
        memset(scores.data, 0, (size_t)(rows * scores.stride));
    else
        multiply_band(chunk, plan->qk_method, &qk, &block->k);

    bool is_hidden[KEY_BLOCK];
    softmax_band(chunk, block->first, top, rows, scores, partials,
                 (softmax_row){.fill = call->params[TN_ATTENTION_FILL].f,
                               .softcap = call->params[TN_ATTENTION_SOFTCAP].f,
                               .softmax = plan->softmax,
                               .mask_is_boolean = call->inputs[MASK] && call->inputs[MASK]->dtype == TN_BOOL,
                               .band_keys = keys,
                               .is_hidden = chunk->zeroes_hidden_values ? is_hidden : NULL});

    /* acc = P V */
    macrokernel_args pv = {.kernel = plan->kernel,
                           .mc = rows,
                           .nc = plan->value_dim,
                           .kc = keys,
                           .a = scores,
                           .c = partials,
                           .b_is_cold = true};
    kv_operand values =
        chunk->zeroes_hidden_values ? pack_visible_values(chunk, block->first, keys, is_hidden) : block->v;
    multiply_band(chunk, plan->pv_method, &pv, &values);
}

/* The first block that a band sees writes the chunk's partials itself. */
static void add_block(const row_chunk *chunk, const key_block *block, int64_t top, int64_t rows) {
    const attention_plan *plan = chunk->plan;
    tn_range sight = keys_in_sight(chunk, top, rows);
    int64_t keys = min(block->count, sight.end - block->first);
    if (keys <= 0 || sight.first >= min(block->first + block->count, sight.end))
        return;

    row_view partials = from_row(chunk->partials, top);
    if (sight.first >= block->first) {
        attend_band(chunk, block, top, rows, keys, partials);
        return;
    }

    row_view later = {.data = chunk->memory + plan->offsets.band_partials, .stride = partials.stride};
    attend_band(chunk, block, top, rows, keys, later);
    plan->kernels->merge(partials, later, rows, plan->value_dim);
}

static void attend_all_keys(const row_chunk *chunk) {
    for (int64_t top = 0; top < chunk->rows; top += BAND_ROWS) {
        int64_t rows = min(BAND_ROWS, chunk->rows - top);
        tn_range sight = keys_in_sight(chunk, top, rows);
        if (sight.first >= sight.end)
            memset(from_row(chunk->partials, top).data, 0, (size_t)(rows * chunk->partials.stride));
    }

    tn_range sight = keys_in_sight(chunk, 0, chunk->rows);
    for (int64_t first = sight.first / KEY_BLOCK * KEY_BLOCK; first < sight.end; first += KEY_BLOCK) {
        key_block block = pack_key_block(chunk, first, sight.end);
        for (int64_t top = 0; top < chunk->rows; top += BAND_ROWS)
            add_block(chunk, &block, top, min(BAND_ROWS, chunk->rows - top));
    }
}

/* A weight of 0 times a hidden NaN or infinity is NaN. That is rare, so only a row that shows it pays. */
static void repeat_without_hidden_values(const row_chunk *chunk, int64_t row) {
    const attention_plan *plan = chunk->plan;
    row_chunk single = *chunk;
    single.first_row += row;
    single.rows = 1;
    single.partials = from_row(chunk->partials, row);
    single.zeroes_hidden_values = true;

    load_queries(&single);
    attend_all_keys(&single);
    plan->kernels->normalize(single.partials.data, plan->value_dim, plan->softmax);
}

void finish_chunk(const row_chunk *chunk) {
    const attention_plan *plan = chunk->plan;
    for (int64_t row = 0; row < chunk->rows; row++) {
        bool has_bad_values =
            plan->kernels->normalize(from_row(chunk->partials, row).data, plan->value_dim, plan->softmax);
        if (has_bad_values && plan->must_hide_values)
            repeat_without_hidden_values(chunk, row);
    }
    store_results(chunk);
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const attention_plan *plan = call->plan;
    char *memory = memory_of_task(&plan->memory, call->workspace, task, worker);

    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++) {
        /* Under a causal mask later queries see more keys, so their chunks come first. */
        int64_t index = plan->chunks - 1 - pieces.first % plan->chunks;
        row_chunk chunk = chunk_at(call, memory, pieces.first / plan->chunks, index);
        write_present(&chunk, piece_start(plan->total_keys, 1, plan->chunks, index),
                      piece_start(plan->total_keys, 1, plan->chunks, index + 1));
        if (chunk.rows <= 0 || plan->value_dim == 0)
            continue;

        load_queries(&chunk);
        attend_all_keys(&chunk);
        finish_chunk(&chunk);
    }
}

void attend_by_chunks(const tn_call *call) {
    const attention_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, run_task, (void *)call);
}

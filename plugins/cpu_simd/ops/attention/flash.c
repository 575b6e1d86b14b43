/* The loops of one unit of attention. */
#include <tenon/kernel/loop.h>

#include "../../engine/gemm/pack.h"
#include "attention.h"

typedef struct unit {
    const tn_call *call;
    const attention_plan *plan;
    char *memory;
    int64_t batch, key_head, first_row, rows;
    row_view queries, sums;
} unit;

/* The matrix of one head, from a position in its sequence. The tensor broadcasts to four axes. */
static typed_tile matrix_of(const tn_tensor *tensor, int64_t batch, int64_t head, int64_t position) {
    tile matrix = tile_at((char *)tensor->data + batch * tn_broadcast_stride(tensor, 3) +
                              head * tn_broadcast_stride(tensor, 2),
                          tn_broadcast_stride(tensor, 1), tn_broadcast_stride(tensor, 0));
    return typed(tile_from(matrix, position, 0), tensor->dtype);
}

/* The same for a tensor that has the unit's rows. */
static typed_tile matrix_at_row(const unit *work, const tn_tensor *tensor, int64_t row) {
    const attention_plan *plan = work->plan;
    row += work->first_row;
    return matrix_of(tensor, work->batch, work->key_head * plan->group + row / plan->queries,
                     row % plan->queries);
}

static int64_t query_at(const unit *work, int64_t row) {
    return (work->first_row + row) % work->plan->queries;
}

/* Between the unit's rows of q or y, and a buffer. */
static void move_rows(const unit *work, const tn_tensor *tensor, row_view buffer, bool is_output) {
    for (int64_t row = 0, run; row < work->rows; row += run) {
        run = min(work->rows - row, work->plan->queries - query_at(work, row));
        typed_tile outside = matrix_at_row(work, tensor, row),
                   inside = typed_rows(from_row(buffer, row), work->plan->working);
        tile_convert(is_output ? outside : inside, is_output ? inside : outside, run, tensor->shape[WIDTH]);
    }
}

/* Copies `count` keys or values from `first` on, which may begin in the past. `input` is K or V. */
static void join_rows(const unit *work, int input, int64_t first, int64_t count, typed_tile target) {
    const tn_tensor *past = work->call->inputs[input - K + PAST_KEY], *recent = work->call->inputs[input];
    int64_t old = max(min(work->plan->past - first, count), 0), width = recent->shape[WIDTH];
    if (old > 0 && width > 0)
        tile_convert(target, matrix_of(past, work->batch, work->key_head, first), old, width);
    if (count > old && width > 0)
        tile_convert(typed(tile_from(target.view, old, 0), target.dtype),
                     matrix_of(recent, work->batch, work->key_head, first + old - work->plan->past),
                     count - old, width);
}

/* A block of keys or values as rows in the working dtype: where they lie, if they are such. */
static row_view block_rows(const unit *work, int input, int64_t first, int64_t count) {
    const attention_plan *plan = work->plan;
    int64_t width = input == K ? plan->width : plan->value_width;
    bool is_past = first < plan->past;
    if (!is_past || first + count <= plan->past) {
        typed_tile block = matrix_of(work->call->inputs[is_past ? input - K + PAST_KEY : input], work->batch,
                                     work->key_head, is_past ? first : first - plan->past);
        if (has_rows_of(block, plan->working, width))
            return (row_view){.data = block.view.data, .stride = block.view.row_stride};
    }
    row_view staged = {.data = work->memory + plan->offsets.staged[input - K], .stride = width * plan->size};
    join_rows(work, input, first, count, typed_rows(staged, plan->working));
    return staged;
}

static b_view feed_keys(const unit *work, int64_t first, int64_t count) {
    const attention_plan *plan = work->plan;
    row_view keys = block_rows(work, K, first, count);
    if (plan->scoring == BY_COLUMNS)
        return (b_view){.data = keys.data, .step_stride = plan->size, .panel_stride = keys.stride};
    factor_block block = {.type = plan->type,
                          .dtype = plan->working,
                          .elements = tile_of_rows(keys, plan->size),
                          .lines = count,
                          .depth = plan->width};
    return pack_b(&block, work->memory + plan->offsets.packed[0]);
}

static b_view feed_values(const unit *work, int64_t first, int64_t count) {
    const attention_plan *plan = work->plan;
    row_view values = block_rows(work, V, first, count);
    if (plan->summing == BY_STRIPS)
        return (b_view){.data = values.data, .step_stride = values.stride, .panel_stride = PANEL_BYTES};
    factor_block block = {.type = plan->type,
                          .dtype = plan->working,
                          .elements = flipped(tile_of_rows(values, plan->size)),
                          .lines = plan->value_width,
                          .depth = count};
    return pack_b(&block, work->memory + plan->offsets.packed[1]);
}

/* How many keys the rows from `row` up to `end` may see, from the first key on. */
static int64_t visible_keys(const unit *work, int64_t row, int64_t end) {
    const attention_plan *plan = work->plan;
    if (!work->call->params[TN_ATTENTION_IS_CAUSAL].i)
        return plan->keys;
    int64_t last_query = min(query_at(work, row) + end - row - 1, plan->queries - 1);
    return min(plan->keys, plan->past + last_query + 1);
}

/* `input` is MASK or KEEP. */
ALWAYS_INLINE const char *mask_row(const unit *work, int input, int64_t row, int64_t first, int64_t count) {
    const attention_plan *plan = work->plan;
    if (count == 0)
        return NULL;
    typed_tile mask = matrix_at_row(work, work->call->inputs[input], row);
    mask.view = tile_from(mask.view, 0, first);
    if (has_rows_of(mask, plan->working, count))
        return mask.view.data;
    row_view staged = {.data = work->memory + (input == MASK ? plan->offsets.mask : plan->offsets.keep)};
    tile_convert(typed_rows(staged, plan->working), mask, 1, count);
    return staged.data;
}

typedef struct key_block {
    int64_t first, count;
    b_view keys, values;
} key_block;

static void attend_band(const unit *work, const key_block *block, int64_t top, int64_t rows) {
    const attention_plan *plan = work->plan;
    const tn_tensor *mask = work->call->inputs[MASK];
    int64_t keys = min(block->count, visible_keys(work, top, top + rows) - block->first);
    if (keys <= 0)
        return;
    row_view scores = {.data = work->memory + plan->offsets.scores, .stride = KEY_BLOCK * plan->size + 64};
    block_product product = {.type = plan->type,
                             .rows = rows,
                             .columns = keys,
                             .steps = plan->width,
                             .a = from_row(work->queries, top),
                             .b = block->keys,
                             .sums = scores};
    if (plan->width == 0)
        memset(scores.data, 0, (size_t)(rows * scores.stride));
    else
        multiply_block_by(plan->scoring, &product);
    query_state query = {.fill = work->call->params[TN_ATTENTION_FILL].f,
                         .softmax = plan->softmax,
                         .mask_is_boolean = mask && mask->dtype == TN_BOOL,
                         .is_first_block = block->first == 0,
                         .keys = keys,
                         .value_width = plan->value_width};
    for (int64_t row = top; row < top + rows; row++) {
        query.visible = max(min(keys, visible_keys(work, row, row + 1) - block->first), 0);
        query.scores = from_row(scores, row - top).data;
        query.sums = from_row(work->sums, row).data;
        query.largest = work->memory + plan->offsets.largest + row * plan->size;
        query.total = work->memory + plan->offsets.totals + row * plan->size;
        if (plan->has_keep)
            query.keep = mask_row(work, KEEP, row, block->first, query.visible);
        if (mask)
            query.mask = mask_row(work, MASK, row, block->first, query.visible);
        plan->kernels->weigh(&query);
    }
    product = (block_product){.type = plan->type,
                              .rows = rows,
                              .columns = plan->value_width,
                              .steps = keys,
                              .a = scores,
                              .b = block->values,
                              .sums = from_row(work->sums, top),
                              .continues = block->first > 0};
    multiply_block_by(plan->summing, &product);
}

static void attend(const unit *work) {
    const attention_plan *plan = work->plan;
    char *totals = work->memory + plan->offsets.totals;
    if (plan->width > 0)
        move_rows(work, work->call->inputs[Q], work->queries, false);
    plan->kernels->scale_rows(work->queries, work->rows, plan->width,
                              work->call->params[TN_ATTENTION_SCALE].f);
    memset(totals, 0, (size_t)(work->rows * plan->size));
    int64_t keys = visible_keys(work, 0, work->rows);
    for (key_block block = {0}; block.first < keys; block.first += KEY_BLOCK) {
        block.count = min(KEY_BLOCK, keys - block.first);
        if (plan->width > 0)
            block.keys = feed_keys(work, block.first, block.count);
        block.values = feed_values(work, block.first, block.count);
        for (int64_t top = 0; top < work->rows; top += BAND_QUERIES)
            attend_band(work, &block, top, min(BAND_QUERIES, work->rows - top));
    }
    plan->kernels->finish(work->sums, totals, work->rows, plan->value_width, plan->softmax);
    move_rows(work, work->call->outputs[0], work->sums, true);
}

/* The units of a key head share its copying too. */
static void write_present(const unit *work, int64_t chunk) {
    const attention_plan *plan = work->plan;
    int64_t first = piece_start(plan->keys, 1, plan->chunks, chunk),
            end = piece_start(plan->keys, 1, plan->chunks, chunk + 1);
    for (int input = K; input <= V; input++) {
        const tn_tensor *present = work->call->outputs[input];
        if (present && tn_tensor_count(present) > 0)
            join_rows(work, input, first, end - first,
                      matrix_of(present, work->batch, work->key_head, first));
    }
}

void attend_units(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const attention_plan *plan = call->plan;
    int64_t key_heads = call->inputs[K]->shape[HEADS];
    unit work = {
        .call = call, .plan = plan, .memory = memory_of_task(&plan->memory, call->workspace, task, worker)};
    work.queries = (row_view){.data = work.memory + plan->offsets.queries,
                              .stride = packed_row_stride(plan->type, plan->width)};
    work.sums = (row_view){.data = work.memory + plan->offsets.sums,
                           .stride = sum_row_stride(plan->type, plan->value_width)};
    for (piece_range units = pieces_of_task(plan->tasks, task); units.first < units.end; units.first++) {
        /* Later queries see more keys, so their chunks come first. */
        int64_t head = units.first / plan->chunks, chunk = plan->chunks - 1 - units.first % plan->chunks;
        work.batch = head / key_heads;
        work.key_head = head % key_heads;
        work.first_row = chunk * plan->chunk_rows;
        work.rows = min(plan->chunk_rows, plan->group * plan->queries - work.first_row);
        write_present(&work, chunk);
        if (work.rows > 0 && plan->value_width > 0)
            attend(&work);
    }
}

/* Reading and writing attention's tensors, which may have any strides and any float dtype. */
#include "../../engine/gemm/pack.h"
#include "chunk.h"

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

void load_queries(const row_chunk *chunk) {
    const attention_plan *plan = chunk->plan;
    if (plan->head_dim > 0)
        copy_rows(chunk, chunk->call->inputs[Q], chunk->queries, false);
    plan->kernels->scale_rows(chunk->queries, chunk->rows, plan->head_dim,
                              chunk->call->params[TN_ATTENTION_SCALE].f);
}

void store_results(const row_chunk *chunk) {
    copy_rows(chunk, chunk->call->outputs[0], chunk->partials, true);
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

static kv_operand pack_panels(const row_chunk *chunk, const gemm_operand *b, int64_t offset,
                              int64_t fixed_offset) {
    kv_operand packed = {.floats = gemm_pack_b(b, chunk->memory + offset)};
    if (!chunk->plan->fixed)
        return packed;

    char *fixed = chunk->memory + fixed_offset;
    packed.fixed = fixed;
    packed.format = fixed_format_of(chunk->plan->fixed, 1, b->depth, b->lines);
    pack_fixed_chunk(&packed.format, &(panel_source){.pack_b = block_of_panels, .state = &packed.floats}, 0,
                     fixed);
    return packed;
}

/* The B of S = Q K', with a column for each key. */
static kv_operand pack_keys(const row_chunk *chunk, int64_t first, int64_t count) {
    const attention_plan *plan = chunk->plan;
    row_view keys = kv_rows(chunk, K, first, count);
    if (plan->qk_method == GEMV_COL_MAJOR)
        return (kv_operand){
            .floats = {.data = keys.data, .k_stride = plan->size, .panel_stride = keys.stride}};

    gemm_operand b = {.kernel = plan->kernel,
                      .dtype = plan->working,
                      .elements = tile_of_rows(keys, plan->size),
                      .lines = count,
                      .depth = plan->head_dim};
    return pack_panels(chunk, &b, plan->offsets.packed_keys, plan->offsets.fixed_keys);
}

/* The B of acc += P V, with a row for each key. */
static kv_operand pack_values(const row_chunk *chunk, row_view values, int64_t count) {
    const attention_plan *plan = chunk->plan;
    if (plan->pv_method == GEMV_ROW_MAJOR)
        return (kv_operand){
            .floats = {.data = values.data, .k_stride = values.stride, .panel_stride = NR_BYTES}};

    gemm_operand b = {.kernel = plan->kernel,
                      .dtype = plan->working,
                      .elements = transposed(tile_of_rows(values, plan->size)),
                      .lines = plan->value_dim,
                      .depth = count};
    return pack_panels(chunk, &b, plan->offsets.packed_values, plan->offsets.fixed_values);
}

key_block pack_key_block(const row_chunk *chunk, int64_t first, int64_t end) {
    key_block block = {.first = first, .count = min(KEY_BLOCK, end - first)};
    if (chunk->plan->head_dim > 0)
        block.k = pack_keys(chunk, first, block.count);
    block.v = pack_values(chunk, kv_rows(chunk, V, first, block.count), block.count);
    return block;
}

kv_operand pack_visible_values(const row_chunk *chunk, int64_t first, int64_t count, const bool *is_hidden) {
    const attention_plan *plan = chunk->plan;
    row_view staged = {.data = chunk->memory + plan->offsets.staged_values,
                       .stride = plan->value_dim * plan->size};
    copy_kv_rows(chunk, V, first, count, typed_rows(staged, plan->working));

    for (int64_t key = 0; key < count; key++)
        if (is_hidden[key])
            memset(from_row(staged, key).data, 0, (size_t)staged.stride);
    return pack_values(chunk, staged, count);
}

const char *mask_row(const row_chunk *chunk, int input, int64_t row, int64_t first, int64_t count) {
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

/* The outputs present_key and present_value have the indices of the inputs K and V. */
void write_present(const row_chunk *chunk, int64_t first, int64_t end) {
    for (int input = K; input <= V; input++) {
        const tn_tensor *present = chunk->call->outputs[input];
        if (present && tn_tensor_count(present) > 0)
            copy_kv_rows(chunk, input, first, end - first,
                         matrix_of(present, chunk->batch, chunk->key_head, first));
    }
}

row_chunk chunk_at(const tn_call *call, char *memory, int64_t kv_head, int64_t index) {
    const attention_plan *plan = call->plan;
    const tn_tensor *lengths = call->inputs[KEY_LENGTHS];
    int64_t key_heads = call->inputs[K]->shape[HEADS];
    row_chunk chunk = {.call = call,
                       .plan = plan,
                       .memory = memory,
                       .batch = kv_head / key_heads,
                       .key_head = kv_head % key_heads,
                       .first_row = index * plan->chunk_rows,
                       .queries = {.data = memory + plan->offsets.queries,
                                   .stride = packed_a_stride(plan->kernel, plan->head_dim)},
                       .partials = {.data = memory + plan->offsets.partials, .stride = partial_stride(plan)}};

    chunk.rows = min(plan->chunk_rows, plan->group * plan->queries - chunk.first_row);
    chunk.limits = tn_key_limits_of(
        call, lengths ? tn_load_integer(tn_element_at(lengths, chunk.batch), lengths->dtype) : -1);
    return chunk;
}

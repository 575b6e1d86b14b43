/* rotary_embedding, a token at a time, since all of a token's heads share their angles. Values that are not
 * contiguous in the working dtype, as interleaved pairs are not, go through buffers. */
#include "rotary.h"

enum { X, COS_CACHE, SIN_CACHE, POSITION_IDS };
enum { BATCH, HEADS, SEQUENCE, WIDTH };
enum { CHUNK_HEADS = 16, CHUNK_PAIRS = 64, CHUNK_ROW_BYTES = CHUNK_PAIRS * sizeof(double) };

typedef struct chunk_buffer {
    _Alignas(CACHE_LINE) char bytes[CHUNK_HEADS * CHUNK_ROW_BYTES];
} chunk_buffer;

/* One token, with a row for each head. */
typedef struct token_tiles {
    tile x, y, cosines, sines;
} token_tiles;

static tile heads_of(const tn_tensor *tensor, int64_t item, int64_t token) {
    int64_t size = tn_dtype_size(tensor->dtype);
    char *first =
        (char *)tensor->data + (item * tensor->strides[BATCH] + token * tensor->strides[SEQUENCE]) * size;
    return tile_at(first, tensor->strides[HEADS] * size, tensor->strides[WIDTH] * size);
}

static tile angles_of(const tn_call *call, int input, int64_t item, int64_t token) {
    const tn_tensor *cache = call->inputs[input], *positions = call->inputs[POSITION_IDS];
    int64_t row = token;
    if (positions) {
        int64_t offset = item * tn_broadcast_stride(positions, 1) + token * tn_broadcast_stride(positions, 0);
        row = tn_load_integer((const char *)positions->data + offset, positions->dtype);
    }

    int64_t offset = item * tn_broadcast_stride(cache, 2) + row * tn_broadcast_stride(cache, 1);
    return tile_at((const char *)cache->data + offset, 0, tn_broadcast_stride(cache, 0));
}

/* The first or the second values of the pairs from `pair` on. */
static tile side_of(const tn_call *call, tile heads, int64_t side, int64_t head, int64_t pair) {
    if (!call->params[TN_ROTARY_INTERLEAVED].i)
        return tile_from(heads, head, side * (call->params[TN_ROTARY_WIDTH].i / 2) + pair);

    tile values = tile_from(heads, head, 2 * pair + side);
    values.column_stride *= 2;
    return values;
}

/* The operand itself if the kernel can take it, and else the buffer. */
static row_view place_of(typed_tile operand, int64_t pairs, chunk_buffer *buffer) {
    if (has_rows_of(operand, working_dtype(operand.dtype), pairs))
        return (row_view){.data = operand.view.data, .stride = operand.view.row_stride};
    return (row_view){.data = buffer->bytes, .stride = CHUNK_ROW_BYTES};
}

static row_view read_rows(typed_tile operand, int64_t rows, int64_t pairs, chunk_buffer *buffer) {
    row_view place = place_of(operand, pairs, buffer);
    if (place.data == buffer->bytes)
        tile_convert(typed_rows(place, working_dtype(operand.dtype)), operand, rows, pairs);
    return place;
}

static void rotate_chunk(const tn_call *call, const token_tiles *token, int64_t head, int64_t pair) {
    const tn_dtype dtype = call->inputs[X]->dtype;
    chunk_buffer sides[2], cosines, sines;
    rotation args = {.heads = min(call->inputs[X]->shape[HEADS] - head, CHUNK_HEADS),
                     .pairs = min(call->params[TN_ROTARY_WIDTH].i / 2 - pair, CHUNK_PAIRS)};
    args.cosines = read_rows(typed(tile_from(token->cosines, 0, pair), dtype), 1, args.pairs, &cosines).data;
    args.sines = read_rows(typed(tile_from(token->sines, 0, pair), dtype), 1, args.pairs, &sines).data;

    typed_tile y[2];
    for (int side = 0; side < 2; side++) {
        y[side] = typed(side_of(call, token->y, side, head, pair), dtype);
        args.x[side] = read_rows(typed(side_of(call, token->x, side, head, pair), dtype), args.heads,
                                 args.pairs, &sides[side]);
        args.y[side] = place_of(y[side], args.pairs, &sides[side]);
    }

    FOR_DTYPE(rotary_kernels, dtype)->rotate(&args);
    for (int side = 0; side < 2; side++)
        if (args.y[side].data == sides[side].bytes)
            tile_convert(y[side], typed_rows(args.y[side], working_dtype(dtype)), args.heads, args.pairs);
}

static void rotate_token(const tn_call *call, int64_t item, int64_t index) {
    const tn_tensor *x = call->inputs[X];
    const int64_t rotated = call->params[TN_ROTARY_WIDTH].i;
    token_tiles token = {.x = heads_of(x, item, index), .y = heads_of(call->outputs[0], item, index)};
    if (rotated < x->shape[WIDTH] && token.x.data != token.y.data)
        tile_copy(tile_from(token.y, 0, rotated), tile_from(token.x, 0, rotated), x->shape[HEADS],
                  x->shape[WIDTH] - rotated, tn_dtype_size(x->dtype));
    if (rotated == 0)
        return;

    token.cosines = angles_of(call, COS_CACHE, item, index);
    token.sines = angles_of(call, SIN_CACHE, item, index);
    for (int64_t head = 0; head < x->shape[HEADS]; head += CHUNK_HEADS)
        for (int64_t pair = 0; pair < rotated / 2; pair += CHUNK_PAIRS)
            rotate_chunk(call, &token, head, pair);
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const int64_t length = call->inputs[X]->shape[SEQUENCE];
    for (piece_range tokens = pieces_of_task(*(const task_split *)call->plan, task);
         tokens.first < tokens.end; tokens.first++)
        rotate_token(call, tokens.first / length, tokens.first % length);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    enum { ELEMENTS_PER_TASK = 8192 }; /* So many repay waking a thread. */
    task_split *tasks = prepared->allocate_plan(prepared, sizeof *tasks);
    if (!tasks)
        return out_of_memory(call);

    const tn_tensor *x = call->inputs[X];
    *tasks = split_tasks(call->host, x->shape[BATCH] * x->shape[SEQUENCE],
                         (double)tn_tensor_count(x) / ELEMENTS_PER_TASK);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    run_tasks(call->host, ((const task_split *)call->plan)->count, run_task, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(rotary_embedding, prepare, run, TN_FLOATS);

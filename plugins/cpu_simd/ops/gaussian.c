#include "../engine/map.h"
#include "../engine/tile.h"
#include "gaussian_math.h"

/* A block is 16 bytes of f32 or f64 values, and a batch is the blocks that are computed together. */
enum { BLOCK_BYTES = 16, BATCH_BLOCKS = CHAINS * LANES64, BATCH_BYTES = BATCH_BLOCKS * BLOCK_BYTES };
enum { CHUNK_BYTES = 24 * BATCH_BYTES, TASK_BYTES = 48 << 10, LARGE_TASK_BYTES = 768 << 10 };

typedef struct source {
    round_keys keys;
    tn_gaussian_stream stream;
    int64_t size; /* Of a value as it is computed: 4 or 8. */
} source;

/* Interleaving works within 16 bytes, so the lanes take the blocks in the order that comes out straight. */
ALWAYS_INLINE vu64 block_order(void) {
    return BY_LANE(vu64, i / 2 + i % 2 * (LANES64 / 2));
}

ALWAYS_INLINE void compute_batch(const source *from, words state[CHAINS], char *out, size_t size) {
    philox(state, &from->keys);
    const tn_gaussian_stream *stream = &from->stream;
    pair values[CHAINS];
    EACH_CHAIN values[chain] =
        size == 4
            ? box_muller_f32(state[chain], SPLAT(vf32, (float)stream->mean), SPLAT(vf32, (float)stream->std))
            : box_muller_f64(state[chain], SPLAT(vf64, stream->mean), SPLAT(vf64, stream->std));
    EACH_CHAIN {
        store(out + (ptrdiff_t)(2 * chain) * VECTOR_BYTES,
              interleave(values[chain].even, values[chain].odd, size, false));
        store(out + (ptrdiff_t)(2 * chain + 1) * VECTOR_BYTES,
              interleave(values[chain].even, values[chain].odd, size, true));
    }
}

ALWAYS_INLINE void compute_batches_sized(const source *restrict from, uint64_t step, int64_t batches,
                                         char *restrict out, size_t size) {
    vu64 block = block_order() + (from->stream.offset + step);
    for (; batches > 0; batches--, out += BATCH_BYTES) {
        words state[CHAINS];
        EACH_CHAIN {
            state[chain] = counter_of(block, (vu64){0});
            block += LANES64;
        }
        UNROLLED for (uintptr_t line = 0; line < BATCH_BYTES; line += 64)
            __builtin_prefetch((const void *)((uintptr_t)out + PREFETCH_BYTES + line), 1);
        compute_batch(from, state, out, size);
    }
}

static void compute_batches(const source *from, uint64_t step, int64_t batches, char *out) {
    if (from->size == 4)
        compute_batches_sized(from, step, batches, out, 4);
    else
        compute_batches_sized(from, step, batches, out, 8);
}

/* With one lane, the stream is the blocks in order. */
static void draw_in_order(const source *from, uint64_t index, int64_t count, char *out) {
    const int64_t size = from->size, per_block = BLOCK_BYTES / size, per_batch = BATCH_BYTES / size;
    while (count > 0) {
        int64_t skip = (int64_t)(index % (uint64_t)per_block), done = count / per_batch * per_batch;
        if (skip || !done) {
            char batch[BATCH_BYTES];
            compute_batches(from, index / (uint64_t)per_block, 1, batch);
            done = lesser(count, per_batch - skip);
            memcpy(out, batch + skip * size, (size_t)(done * size));
        } else {
            compute_batches(from, index / (uint64_t)per_block, done / per_batch, out);
        }
        index += (uint64_t)done;
        count -= done;
        out += done * size;
    }
}

/* With several, neighbouring values come from different blocks, and each keeps one slot of its own. */
ALWAYS_INLINE void draw_across_lanes_sized(const source *from, uint64_t index, int64_t count, char *out,
                                           size_t size) {
    const uint64_t slots = BLOCK_BYTES / size, lanes = from->stream.lanes;
    uint64_t row = index / lanes, lane = index % lanes;
    for (; count > 0; count -= BATCH_BLOCKS) {
        vu64 blocks[CHAINS], lane_numbers[CHAINS];
        uint64_t slot[BATCH_BLOCKS];
        for (int i = 0; i < BATCH_BLOCKS; i++) {
            int place = i % LANES64 % (LANES64 / 2) * 2 + i % LANES64 / (LANES64 / 2);
            blocks[i / LANES64][place] = from->stream.offset + row / slots;
            lane_numbers[i / LANES64][place] = lane;
            slot[i] = row % slots;
            if (++lane == lanes) {
                lane = 0;
                row++;
            }
        }
        words state[CHAINS];
        char batch[BATCH_BLOCKS][BLOCK_BYTES];
        EACH_CHAIN state[chain] = counter_of(blocks[chain], lane_numbers[chain]);
        compute_batch(from, state, (char *)batch, size);
        for (int64_t i = 0; i < lesser(count, BATCH_BLOCKS); i++, out += size)
            memcpy(out, &batch[i][slot[i] * size], size);
    }
}

/* Writes `count` values, from `index` on, to contiguous memory. */
static void draw(const source *from, uint64_t index, int64_t count, char *out) {
    if (from->stream.lanes == 1)
        draw_in_order(from, index, count, out);
    else if (from->size == 4)
        draw_across_lanes_sized(from, index, count, out, 4);
    else
        draw_across_lanes_sized(from, index, count, out, 8);
}

typedef struct plan {
    tn_loop loop; /* In row-major order. */
    int64_t count, size, parts, per_task;
    bool contiguous;
    row_fn narrow; /* NULL unless the dtype has 16 bits. */
} plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *y = call->outputs[0];
    plan *NEW_PLAN(made, call, prepared);
    tn_loop_add_all(&made->loop, y, NULL, NULL, NULL);
    tn_loop_merge(&made->loop);
    made->count = tn_tensor_count(y);
    made->size = tn_dtype_size(y->dtype);
    made->parts = tn_dtype_is_complex(y->dtype) ? 2 : 1;
    made->per_task =
        (made->count * made->size > 16L * LARGE_TASK_BYTES ? LARGE_TASK_BYTES : TASK_BYTES) / made->size;
    made->contiguous =
        made->loop.rank == 0 || (made->loop.rank == 1 && made->loop.axes[0].stride[0] == made->size);
    made->narrow = made->size == 2 ? narrowing_row(y->dtype) : NULL;
    return TN_OK;
}

/* Copies contiguous elements to the row-major positions from `position` on. */
static void scatter(const plan *made, char *y, int64_t position, int64_t count, char *from) {
    const tn_loop_axis *axes = made->loop.axes;
    while (count > 0) {
        int64_t offsets[TN_LOOP_OPERANDS], column = position % axes[0].length;
        int64_t columns = lesser(count, axes[0].length - column);
        int64_t rows =
            column ? 1 : lesser(count / columns, axes[1].length - position / axes[0].length % axes[1].length);
        tn_loop_offsets(&made->loop, 0, position, offsets);
        tile_copy((tile){y + offsets[0], axes[1].stride[0], axes[0].stride[0]},
                  (tile){from, columns * made->size, made->size}, rows, columns, made->size);
        position += rows * columns;
        count -= rows * columns;
        from += rows * columns * made->size;
    }
}

static void fill(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const plan *made = call->plan;
    char *y = call->outputs[0]->data;
    source from = {.stream = tn_gaussian_stream_of(call->params, call->outputs[0]->dtype),
                   .size = greater(made->size / made->parts, 4)};
    expand_seed(from.stream.seed, &from.keys);
    bool direct = made->contiguous && !made->narrow;
    int64_t end = lesser((task + 1) * made->per_task, made->count);
    int64_t per_chunk = direct ? made->per_task : CHUNK_BYTES / (from.size * made->parts);
    for (int64_t position = task * made->per_task; position < end; position += per_chunk) {
        _Alignas(64) char drawn[CHUNK_BYTES], narrowed[CHUNK_BYTES / 2];
        int64_t count = lesser(per_chunk, end - position);
        char *place = made->contiguous ? y + position * made->size : NULL;
        draw(&from, from.stream.first + (uint64_t)(position * made->parts), count * made->parts,
             direct ? place : drawn);
        if (made->narrow)
            made->narrow(OPERANDS(place ? place : narrowed, drawn), count, NULL, false);
        if (!place)
            scatter(made, y, position, count, made->narrow ? narrowed : drawn);
    }
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    run_tasks(call->host, divide_up(made->count, made->per_task), fill, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(gaussian, prepare, run, TN_FLOATS, TN_COMPLEXES);

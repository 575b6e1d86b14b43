/* gaussian: normal random numbers, by the Box-Muller transform of Philox4x32-10. Philox is counter-based, so
 * each task computes its stretch of the stream independently, and the threads do not affect the values.
 *
 * The stream's `lanes` parameter interleaves that many Philox streams. It has nothing to do with vector
 * lanes. */
#include "../engine/convert.h"
#include "../engine/tile.h"
#include "gaussian_math.h"

/* A Philox block gives 16 bytes of f32 or f64 values, called its slots. A batch is the blocks that are
 * computed together, and a chunk is the values that a buffer holds. */
enum { BLOCK_BYTES = 16, BATCH_BLOCKS = CHAINS * LANES64, BATCH_BYTES = BATCH_BLOCKS * BLOCK_BYTES };
enum { CHUNK_BYTES = 24 * BATCH_BYTES, TASK_BYTES = 48 << 10, LARGE_TASK_BYTES = 768 << 10 };

typedef struct generator_state {
    round_keys keys;
    tn_gaussian_stream stream;
    int64_t size; /* Of a value as it is computed: 4 or 8. */
} generator_state;

/* The block that each vector lane computes. `interleave` works within 16-byte pieces, and this order makes
 * its results consecutive. */
ALWAYS_INLINE vu64 block_order(void) {
    return BY_LANE(vu64, i / 2 + i % 2 * (LANES64 / 2));
}

ALWAYS_INLINE void compute_batch(const generator_state *generator, philox_state state[CHAINS], char *out,
                                 size_t size) {
    philox(state, &generator->keys);

    const tn_gaussian_stream *stream = &generator->stream;
    normal_pair values[CHAINS];
    EACH_CHAIN {
        if (size == 4)
            values[chain] = box_muller_f32(state[chain], SPLAT(vf32, (float)stream->mean),
                                           SPLAT(vf32, (float)stream->std));
        else
            values[chain] = box_muller_f64(state[chain], SPLAT(vf64, stream->mean), SPLAT(vf64, stream->std));
    }

    EACH_CHAIN {
        store(out + (ptrdiff_t)(2 * chain) * VECTOR_BYTES,
              interleave(values[chain].even, values[chain].odd, size, false));
        store(out + (ptrdiff_t)(2 * chain + 1) * VECTOR_BYTES,
              interleave(values[chain].even, values[chain].odd, size, true));
    }
}

/* Computes consecutive blocks of stream lane 0, from block `step` on. */
ALWAYS_INLINE void compute_batches_sized(const generator_state *restrict generator, uint64_t step,
                                         int64_t batches, char *restrict out, size_t size) {
    vu64 block = block_order() + (generator->stream.offset + step);
    for (; batches > 0; batches--) {
        philox_state state[CHAINS];
        EACH_CHAIN {
            state[chain] = counter_of(block, (vu64){0});
            block += LANES64;
        }

        /* Prefetch the output for writing. */
        UNROLLED for (uintptr_t line = 0; line < BATCH_BYTES; line += CACHE_LINE) {
            __builtin_prefetch((const void *)((uintptr_t)out + PREFETCH_BYTES + line), 1);
        }
        compute_batch(generator, state, out, size);
        out += BATCH_BYTES;
    }
}

static void compute_batches(const generator_state *generator, uint64_t step, int64_t batches, char *out) {
    if (generator->size == 4)
        compute_batches_sized(generator, step, batches, out, 4);
    else
        compute_batches_sized(generator, step, batches, out, 8);
}

/* With a single stream lane, the values are the blocks' slots in order. */
static void draw_in_order(const generator_state *generator, uint64_t index, int64_t count, char *out) {
    const int64_t size = generator->size;
    const int64_t per_block = BLOCK_BYTES / size;
    const int64_t per_batch = BATCH_BYTES / size;

    while (count > 0) {
        int64_t skip = (int64_t)(index % (uint64_t)per_block);
        int64_t done = count / per_batch * per_batch;

        /* A misaligned head or a short tail goes through a buffer. */
        if (skip || !done) {
            char batch[BATCH_BYTES];
            compute_batches(generator, index / (uint64_t)per_block, 1, batch);
            done = min(count, per_batch - skip);
            memcpy(out, batch + skip * size, (size_t)(done * size));
        } else {
            compute_batches(generator, index / (uint64_t)per_block, done / per_batch, out);
        }

        index += (uint64_t)done;
        count -= done;
        out += done * size;
    }
}

/* With several stream lanes, neighbouring values come from different blocks, and only one slot of each
 * computed block is used:
 *
 *     lane = index % lanes, row = index / lanes, block = row / slots, slot = row % slots */
ALWAYS_INLINE void draw_interleaved(const generator_state *generator, uint64_t index, int64_t count,
                                    char *out, size_t size) {
    const uint64_t slots = BLOCK_BYTES / size;
    const uint64_t lanes = generator->stream.lanes;
    uint64_t row = index / lanes;
    uint64_t lane = index % lanes;

    for (; count > 0; count -= BATCH_BLOCKS) {
        /* The counter and the slot of each value. */
        vu64 blocks[CHAINS], stream_lanes[CHAINS];
        uint64_t slot[BATCH_BLOCKS];
        for (int i = 0; i < BATCH_BLOCKS; i++) {
            int in_chain = i % LANES64;
            /* The inverse of block_order. */
            int vector_lane = in_chain % (LANES64 / 2) * 2 + in_chain / (LANES64 / 2);
            blocks[i / LANES64][vector_lane] = generator->stream.offset + row / slots;
            stream_lanes[i / LANES64][vector_lane] = lane;
            slot[i] = row % slots;
            lane++;
            if (lane == lanes) {
                lane = 0;
                row++;
            }
        }

        philox_state state[CHAINS];
        char batch[BATCH_BLOCKS][BLOCK_BYTES];
        EACH_CHAIN state[chain] = counter_of(blocks[chain], stream_lanes[chain]);
        compute_batch(generator, state, (char *)batch, size);

        for (int64_t i = 0; i < min(count, BATCH_BLOCKS); i++) {
            memcpy(out, &batch[i][slot[i] * size], size);
            out += size;
        }
    }
}

/* Writes `count` values, from `index` on, to contiguous memory. */
static void draw(const generator_state *generator, uint64_t index, int64_t count, char *out) {
    if (generator->stream.lanes == 1)
        draw_in_order(generator, index, count, out);
    else if (generator->size == 4)
        draw_interleaved(generator, index, count, out, 4);
    else
        draw_interleaved(generator, index, count, out, 8);
}

typedef struct gaussian_plan {
    tn_loop loop; /* In row-major order. */
    int64_t count;
    int64_t size, parts; /* An element's bytes, and its values: 2 for a complex dtype. */
    int64_t per_task;    /* In elements. */
    bool contiguous;
    row_fn narrow; /* NULL unless the dtype has 16 bits. */
} gaussian_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *y = call->outputs[0];
    gaussian_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    tn_loop_add_all(&plan->loop, y, NULL, NULL, NULL);
    tn_loop_merge(&plan->loop);

    plan->count = tn_tensor_count(y);
    plan->size = tn_dtype_size(y->dtype);
    plan->parts = tn_dtype_is_complex(y->dtype) ? 2 : 1;

    bool large = plan->count * plan->size > 16L * LARGE_TASK_BYTES;
    plan->per_task = (large ? LARGE_TASK_BYTES : TASK_BYTES) / plan->size;
    plan->contiguous =
        plan->loop.rank == 0 || (plan->loop.rank == 1 && plan->loop.axes[0].stride[0] == plan->size);
    plan->narrow = plan->size == 2 ? converting_row(y->dtype, TN_F32) : NULL;
    return TN_OK;
}

/* Copies contiguous elements to the row-major positions from `position` on. */
static void scatter(const gaussian_plan *plan, char *y, int64_t position, int64_t count, char *source) {
    const tn_loop_axis *axes = plan->loop.axes;
    while (count > 0) {
        /* Copy the rest of a row, or as many whole rows as axis 1 has left. */
        int64_t offsets[TN_LOOP_OPERANDS];
        int64_t column = position % axes[0].length;
        int64_t columns = min(count, axes[0].length - column);
        int64_t rows = 1;
        if (column == 0) {
            int64_t row = position / axes[0].length % axes[1].length;
            rows = min(count / columns, axes[1].length - row);
        }

        tn_loop_offsets(&plan->loop, 0, position, offsets);
        tile_copy(tile_at(y + offsets[0], axes[1].stride[0], axes[0].stride[0]),
                  tile_at(source, columns * plan->size, plan->size), rows, columns, plan->size);

        position += rows * columns;
        count -= rows * columns;
        source += rows * columns * plan->size;
    }
}

static void fill(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const gaussian_plan *plan = call->plan;
    char *y = call->outputs[0]->data;
    generator_state generator = {.stream = tn_gaussian_stream_of(call->params, call->outputs[0]->dtype),
                                 .size = max(plan->size / plan->parts, sizeof(float))};
    key_schedule(generator.stream.seed, &generator.keys);

    bool direct = plan->contiguous && !plan->narrow;
    int64_t end = min((task + 1) * plan->per_task, plan->count);
    int64_t per_chunk = direct ? plan->per_task : CHUNK_BYTES / (generator.size * plan->parts);
    for (int64_t position = task * plan->per_task; position < end; position += per_chunk) {
        _Alignas(CACHE_LINE) char drawn[CHUNK_BYTES], narrowed[CHUNK_BYTES / 2];
        int64_t count = min(per_chunk, end - position);

        /* A chunk is drawn, narrowed and scattered, as needed. The last of those steps writes to y. */
        char *values = direct ? y + position * plan->size : drawn;
        draw(&generator, generator.stream.first + (uint64_t)(position * plan->parts), count * plan->parts,
             values);
        if (plan->narrow) {
            values = plan->contiguous ? y + position * plan->size : narrowed;
            plan->narrow(OPERANDS(values, drawn), count, NULL, 0);
        }
        if (!plan->contiguous)
            scatter(plan, y, position, count, values);
    }
}

static tn_status run(const tn_call *call) {
    const gaussian_plan *plan = call->plan;
    run_tasks(call->host, divide_up(plan->count, plan->per_task), fill, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(gaussian, prepare, run, TN_FLOATS, TN_COMPLEXES);

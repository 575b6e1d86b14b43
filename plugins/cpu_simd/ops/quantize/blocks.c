/* Each row of the last axis goes a chunk at a time. The chunk's values, scales and zero points become arrays
 * of f32 with an element for each value, so one loop serves every axis, dtype and stride. */
#include "blocks.h"

#include "../../engine/converted.h"
#include "../../engine/vec.h"

enum { X, SCALE, ZERO_POINT };
enum { CHUNK = 1024, NIBBLE_BITS = 4, NIBBLE_MASK = 0x0f };

typedef struct blocks_job {
    const tn_call *call;
    const tn_tensor *values; /* The operand with an element for each value. */
    const tn_tensor *stored; /* The quantised operand. */
    bool quantizes, has_nibbles;
    int64_t chunks; /* In a row. */
    task_split tasks;
} blocks_job;

typedef struct chunk {
    int64_t row, first, count;
    _Alignas(CACHE_LINE) float values[CHUNK], scales[CHUNK], zero_points[CHUNK];
} chunk;

static typed_tile floats(float *array) {
    return typed_rows((row_view){.data = (char *)array}, TN_F32);
}

/* A row of x or y, from one of its elements on. */
static typed_tile row_of(const tn_tensor *tensor, int64_t row, int64_t first) {
    char *start = tn_element_at(tensor, row * tensor->shape[tensor->rank - 1] + first);
    return typed(tile_at(start, 0, tn_broadcast_stride(tensor, 0)), tensor->dtype);
}

/* The scales or zero points of a row, from those of its first value on. */
static typed_tile parameters_of(const blocks_job *job, const tn_tensor *tensor, int64_t row) {
    const int64_t axis = job->call->params[TN_QUANTIZE_AXIS].i,
                  block_size = job->call->params[TN_QUANTIZE_BLOCK_SIZE].i;
    const int32_t last = job->values->rank - 1;
    tile view = tile_at(tensor->data, 0, block_size > 0 || axis == last ? tn_broadcast_stride(tensor, 0) : 0);

    for (int32_t outer = last - 1; outer >= 0; row /= job->values->shape[outer--]) {
        int64_t coordinate = row % job->values->shape[outer];
        if (block_size > 0)
            view.data += (outer == axis ? coordinate / block_size : coordinate) *
                         tn_broadcast_stride(tensor, last - outer);
        else if (outer == axis)
            view.data += coordinate * tn_broadcast_stride(tensor, 0);
    }
    return typed(view, tensor->dtype);
}

static void load_parameters(const blocks_job *job, const tn_tensor *tensor, const chunk *part,
                            float *target) {
    if (!tensor) {
        memset(target, 0, (size_t)part->count * sizeof *target);
        return;
    }

    typed_tile source = parameters_of(job, tensor, part->row);
    bool repeats = job->call->params[TN_QUANTIZE_AXIS].i == job->values->rank - 1;
    int64_t block_size = repeats ? max(job->call->params[TN_QUANTIZE_BLOCK_SIZE].i, 1) : 1;
    int64_t first_block = part->first / block_size;
    source.view = tile_from(source.view, 0, first_block);
    if (block_size == 1) {
        tile_convert(floats(target), source, 1, part->count);
        return;
    }

    float of_blocks[CHUNK];
    tile_convert(floats(of_blocks), source, 1,
                 (part->first + part->count - 1) / block_size - first_block + 1);
    for (int64_t done = 0, block = 0; done < part->count; block++) {
        int64_t end =
            done + min(block_size - (block == 0 ? part->first % block_size : 0), part->count - done);
#pragma omp simd
        for (int64_t i = done; i < end; i++)
            target[i] = of_blocks[block];
        done = end;
    }
}

static void load_nibbles(const blocks_job *job, chunk *part) {
    uint8_t pairs[CHUNK / 2];
    const int32_t sign = job->stored->dtype == TN_I8 ? 1 << (NIBBLE_BITS - 1) : 0;
    tile source = row_of(job->stored, part->row, part->first / 2).view;
    strided_copy(pairs, 1, source.data, source.column_stride, part->count / 2, 1);

#pragma omp simd
    for (int64_t i = 0; i < part->count / 2; i++) {
        part->values[2 * i] = (float)(((pairs[i] & NIBBLE_MASK) ^ sign) - sign);
        part->values[2 * i + 1] = (float)((pairs[i] >> NIBBLE_BITS ^ sign) - sign);
    }
}

static void store_nibbles(const blocks_job *job, chunk *part) {
    uint8_t pairs[CHUNK / 2];
    const int64_t count = divide_up(part->count, 2);
    if (part->count % 2)
        part->values[part->count] = 0;

#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        pairs[i] = (uint8_t)(((int32_t)part->values[2 * i] & NIBBLE_MASK) |
                             ((int32_t)part->values[2 * i + 1] & NIBBLE_MASK) << NIBBLE_BITS);

    tile target = row_of(job->stored, part->row, part->first / 2).view;
    strided_copy(target.data, target.column_stride, pairs, 1, count, 1);
}

static void quantize_chunk(const blocks_job *job, chunk *part) {
    const float levels = (float)(1 << job->call->params[TN_QUANTIZE_BITS].i);
    const vf32 lowest = SPLAT(vf32, job->stored->dtype == TN_I8 ? -levels / 2 : 0);
    const vf32 beyond_any = SPLAT(vf32, 1024.0F);
    tile_convert(floats(part->values), row_of(job->values, part->row, part->first), 1, part->count);

    for (int64_t i = 0; i < part->count; i += LANES32) {
        int64_t bytes = min(part->count - i, LANES32) * (int64_t)sizeof(float);
        vf32 quotient = (vf32)load_words(part->values + i, bytes) / (vf32)load_words(part->scales + i, bytes);
        vf32 limited =
            SELECT(quotient <= INFINITY, max_f32(min_f32(quotient, beyond_any), -beyond_any), (vf32){0});
        vf32 steps =
            limited + ROUND_MAGIC_F32 - ROUND_MAGIC_F32 + (vf32)load_words(part->zero_points + i, bytes);
        store(part->values + i, (vu8)max_f32(min_f32(steps, lowest + (levels - 1)), lowest));
    }

    if (job->has_nibbles)
        store_nibbles(job, part);
    else
        tile_convert(row_of(job->stored, part->row, part->first), floats(part->values), 1, part->count);
}

/* The difference of two i32 must be exact before it is rounded. */
static void load_differences_of_i32(const blocks_job *job, chunk *part) {
    const tn_tensor *zero_points = job->call->inputs[ZERO_POINT];
    tile x = row_of(job->stored, part->row, part->first).view;
    tile zeros = parameters_of(job, zero_points, part->row).view;
    bool repeats = job->call->params[TN_QUANTIZE_AXIS].i == job->values->rank - 1;
    int64_t block_size = repeats ? job->call->params[TN_QUANTIZE_BLOCK_SIZE].i : 1;

    for (int64_t i = 0; i < part->count; i++) {
        int64_t zero_point = *(const int32_t *)tile_from(zeros, 0, (part->first + i) / block_size).data;
        part->values[i] = (float)(*(const int32_t *)tile_from(x, 0, i).data - zero_point);
        part->zero_points[i] = 0;
    }
}

static void dequantize_chunk(const blocks_job *job, chunk *part) {
    if (job->has_nibbles)
        load_nibbles(job, part);
    else if (job->stored->dtype == TN_I32 && job->call->inputs[ZERO_POINT])
        load_differences_of_i32(job, part);
    else
        tile_convert(floats(part->values), row_of(job->stored, part->row, part->first), 1, part->count);

#pragma omp simd
    for (int64_t i = 0; i < part->count; i++)
        part->values[i] = (part->values[i] - part->zero_points[i]) * part->scales[i];
    tile_convert(row_of(job->values, part->row, part->first), floats(part->values), 1, part->count);
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const blocks_job *job = argument;
    chunk part;
    for (piece_range chunks = pieces_of_task(job->tasks, task); chunks.first < chunks.end; chunks.first++) {
        part.row = chunks.first / job->chunks;
        part.first = chunks.first % job->chunks * CHUNK;
        part.count = min(job->values->shape[job->values->rank - 1] - part.first, CHUNK);
        load_parameters(job, job->call->inputs[SCALE], &part, part.scales);
        load_parameters(job, job->call->inputs[ZERO_POINT], &part, part.zero_points);

        if (job->quantizes)
            quantize_chunk(job, &part);
        else
            dequantize_chunk(job, &part);
    }
}

void run_with_blocks(const tn_call *call) {
    enum { ELEMENTS_PER_TASK = 8192 }; /* So many repay waking a thread. */
    blocks_job job = {.call = call,
                      .quantizes = !tn_dtype_is_float(call->outputs[0]->dtype),
                      .has_nibbles = call->params[TN_QUANTIZE_BITS].i == NIBBLE_BITS};
    job.values = job.quantizes ? call->inputs[X] : call->outputs[0];
    job.stored = job.quantizes ? call->outputs[0] : call->inputs[X];

    int64_t length = job.values->shape[job.values->rank - 1], count = tn_tensor_count(job.values);
    job.chunks = divide_up(length, CHUNK);
    job.tasks = split_tasks(call->host, count / length * job.chunks, (double)count / ELEMENTS_PER_TASK);
    run_tasks(call->host, job.tasks.count, run_task, &job);
}

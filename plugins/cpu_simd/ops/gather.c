/* gather and gather_nd:
 *
 *     y[pick, slice] = data[offset of pick, slice]
 *
 * A pick is an index, or for gather_nd a tuple of indices. The slice is the other axes of data, which every
 * pick copies. The offsets of a chunk of picks are computed once. The slice is then copied in units: a unit
 * is a piece of the slice's innermost axis, called the line, for all the chunk's picks. */
#include <stdatomic.h>

#include <tenon/kernel/gather.h>
#include <tenon/kernel/loop.h>

#include "../engine/tile.h"
#include "../engine/vec.h"
#include "matmul/blocked_forms.h"

enum { Y, DATA, INDICES };
enum { MAX_PICKS = 384, MIN_TASK_BYTES = 48 << 10, MAX_UNIT_BYTES = 64 << 10 };

typedef struct gather_plan {
    tn_loop picks, slice;
    int32_t first_axis, depth; /* The axes of data that a tuple indexes. */
    int64_t tuple_stride, size;
    bool by_lines; /* The inner loop runs along the line, and not over the picks. */
    int64_t pick_count, chunk_picks, piece_length, pieces, units_per_chunk;
    task_split tasks;
    bool has_packed_table; /* See matmul/blocked_forms.h. */
} gather_plan;

typedef struct gather_job {
    const tn_call *call;
    atomic_bool has_bad_index;
} gather_job;

/* The byte offsets of a chunk of picks, in y and in data. */
typedef struct pick_offsets {
    _Alignas(CACHE_LINE) int64_t y[MAX_PICKS];
    _Alignas(CACHE_LINE) int64_t data[MAX_PICKS];
    int64_t count;
} pick_offsets;

ALWAYS_INLINE int64_t read_index(const char *index, bool is_i64) {
    return is_i64 ? *(const int64_t *)index : *(const int32_t *)index;
}

/* Adds index * stride to each pick's offset, for an axis of data. A negative index counts from the end.
 * Returns false if an index is out of range. */
ALWAYS_INLINE bool add_index_offsets(int64_t *offsets, int64_t count, const char *indices,
                                     int64_t index_stride, bool is_i64, int64_t length, int64_t stride) {
    int64_t bad = 0;
#pragma omp simd reduction(| : bad)
    for (int64_t i = 0; i < count; i++) {
        int64_t index = read_index(indices + i * index_stride, is_i64);
        uint64_t from_start = (uint64_t)index + (uint64_t)(index < 0 ? length : 0);
        bad |= from_start >= (uint64_t)length;
        offsets[i] = (int64_t)((uint64_t)offsets[i] + from_start * (uint64_t)stride);
    }
    return !bad;
}

/* Computes the offsets of the chunk that starts at pick `first`. Returns false if an index is out of
 * range. */
static bool locate_picks(const tn_call *call, int64_t first, pick_offsets *picks) {
    const gather_plan *plan = call->plan;
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    const tn_loop_axis inner = plan->picks.axes[0];
    bool are_valid = true;
    picks->count = min(plan->chunk_picks, plan->pick_count - first);

    for (int64_t done = 0, run; done < picks->count; done += run) {
        /* A run of picks along the innermost axis, before the indices are applied. */
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->picks, 0, first + done, offsets);
        run = min(picks->count - done, inner.length - (first + done) % inner.length);
#pragma omp simd
        for (int64_t i = 0; i < run; i++) {
            picks->y[done + i] = offsets[Y] + i * inner.stride[Y];
            picks->data[done + i] = offsets[DATA] + i * inner.stride[DATA];
        }

        /* Add each index of the tuple. Contiguous i64 indices get a loop with a constant stride. */
        for (int32_t i = 0; i < plan->depth; i++) {
            const char *tuples = (const char *)indices->data + offsets[INDICES] + i * plan->tuple_stride;
            int32_t axis = plan->first_axis + i;
            int64_t stride = data->strides[axis] * plan->size;
            if (indices->dtype == TN_I64 && inner.stride[INDICES] == sizeof(int64_t))
                are_valid &= add_index_offsets(picks->data + done, run, tuples, sizeof(int64_t), true,
                                               data->shape[axis], stride);
            else if (indices->dtype == TN_I64)
                are_valid &= add_index_offsets(picks->data + done, run, tuples, inner.stride[INDICES], true,
                                               data->shape[axis], stride);
            else
                are_valid &= add_index_offsets(picks->data + done, run, tuples, inner.stride[INDICES], false,
                                               data->shape[axis], stride);
        }
    }
    return are_valid;
}

/* Copies a unit with the picks as the inner loop. */
ALWAYS_INLINE void copy_elements(const pick_offsets *picks, char *y, const char *data, tn_loop_axis line,
                                 size_t size) {
    enum { RUN = 8 };
    const int64_t count = picks->count;

    /* Where the line is contiguous in y, each pick writes a run of elements at a time. */
    for (; line.stride[Y] == (int64_t)size && line.length >= RUN;
         line.length -= RUN, y += RUN * size, data += RUN * line.stride[DATA])
        for (int64_t pick = 0; pick < count; pick++) {
            char *target = y + picks->y[pick];
            const char *source = data + picks->data[pick];
            UNROLLED for (int64_t i = 0; i < RUN; i++) {
                memcpy(target + i * (int64_t)size, source + i * line.stride[DATA], size);
            }
        }

    for (int64_t i = 0; i < line.length; i++, y += line.stride[Y], data += line.stride[DATA])
#pragma GCC unroll 4
        for (int64_t pick = 0; pick < count; pick++)
            memcpy(y + picks->y[pick], data + picks->data[pick], size);
}

/* Two overlapping moves of `move_bytes` each cover a line of `move_bytes` to twice as many. */
ALWAYS_INLINE void copy_short_lines(const pick_offsets *picks, char *y, const char *data, int64_t bytes,
                                    size_t move_bytes) {
    for (int64_t pick = 0, count = picks->count; pick < count; pick++) {
        memcpy(y + picks->y[pick], data + picks->data[pick], move_bytes);
        memcpy(y + picks->y[pick] + bytes - move_bytes, data + picks->data[pick] + bytes - move_bytes,
               move_bytes);
    }
}

/* Prefetches a later pick's line, since the hardware cannot predict where that starts. */
static void copy_long_lines(const pick_offsets *picks, char *y, const char *data, int64_t bytes) {
    enum { BYTES_AHEAD = 1024 };
    int64_t picks_ahead = 1 + BYTES_AHEAD / bytes;
    for (int64_t pick = 0; pick < picks->count; pick++) {
        char *target = y + picks->y[pick];
        const char *source = data + picks->data[pick];
        const char *next = data + picks->data[min(pick + picks_ahead, picks->count - 1)];
        for (int64_t done = 0; done < bytes - VECTOR_BYTES; done += VECTOR_BYTES) {
            __builtin_prefetch(next + done, 0, 2);
            store(target + done, load(source + done));
        }
        store(target + bytes - VECTOR_BYTES, load(source + bytes - VECTOR_BYTES));
    }
}

/* Copies a unit with the line as the inner loop. */
static void copy_lines(const pick_offsets *picks, char *y, const char *data, tn_loop_axis line,
                       int64_t size) {
    int64_t bytes = line.length * size;
    if (line.stride[Y] != size || line.stride[DATA] != size || bytes < 2)
        for (int64_t pick = 0; pick < picks->count; pick++)
            strided_copy(y + picks->y[pick], line.stride[Y], data + picks->data[pick], line.stride[DATA],
                         line.length, size);
    else if (bytes <= 4)
        copy_short_lines(picks, y, data, bytes, 2);
    else if (bytes <= 8)
        copy_short_lines(picks, y, data, bytes, 4);
    else if (bytes <= 16)
        copy_short_lines(picks, y, data, bytes, 8);
    else if (bytes <= 32)
        copy_short_lines(picks, y, data, bytes, 16);
    else if (bytes <= 64)
        copy_short_lines(picks, y, data, bytes, 32);
    else
        copy_long_lines(picks, y, data, bytes);
}

static void copy_piece(const gather_plan *plan, const pick_offsets *picks, char *y, const char *data,
                       tn_loop_axis line) {
    if (plan->by_lines)
        copy_lines(picks, y, data, line, plan->size);
    else if (plan->size == 1)
        copy_elements(picks, y, data, line, 1);
    else if (plan->size == 2)
        copy_elements(picks, y, data, line, 2);
    else if (plan->size == 4)
        copy_elements(picks, y, data, line, 4);
    else if (plan->size == 8)
        copy_elements(picks, y, data, line, 8);
    else
        copy_elements(picks, y, data, line, 16);
}

/* Copies unit number `unit` of a chunk. If units are whole lines, it continues along the slice's second axis,
 * for at most `max_units`. Returns how many units it copied. */
static int64_t copy_units(const tn_call *call, const pick_offsets *picks, int64_t unit, int64_t max_units) {
    const gather_plan *plan = call->plan;
    tn_loop_axis line = plan->slice.axes[0];
    tn_loop_axis across = plan->slice.axes[1];

    int64_t offsets[TN_LOOP_OPERANDS];
    int64_t first = unit % plan->pieces * plan->piece_length;
    tn_loop_offsets(&plan->slice, 1, unit / plan->pieces, offsets);
    char *y = (char *)call->outputs[0]->data + offsets[Y] + first * line.stride[Y];
    const char *data = (const char *)call->inputs[0]->data + offsets[DATA] + first * line.stride[DATA];
    line.length = min(plan->piece_length, line.length - first);

    int64_t count = plan->pieces == 1 ? min(max_units, across.length - unit % across.length) : 1;
    for (int64_t i = 0; i < count; i++)
        copy_piece(plan, picks, y + i * across.stride[Y], data + i * across.stride[DATA], line);
    return count;
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    gather_job *job = argument;
    const gather_plan *plan = job->call->plan;
    pick_offsets picks;
    piece_range units = pieces_of_task(plan->tasks, task);
    while (units.first < units.end) {
        int64_t chunk = units.first / plan->units_per_chunk;
        if (!locate_picks(job->call, chunk * plan->chunk_picks, &picks)) {
            job->has_bad_index = true;
            return;
        }

        int64_t end = min(units.end, (chunk + 1) * plan->units_per_chunk);
        while (units.first < end)
            units.first +=
                copy_units(job->call, &picks, units.first - chunk * plan->units_per_chunk, end - units.first);
    }
}

/* Searches again in row-major order, so that the message does not depend on the threads. */
static tn_status report_first_bad_index(const tn_call *call) {
    const gather_plan *plan = call->plan;
    const tn_tensor *indices = call->inputs[1];
    for (int64_t position = 0, count = tn_tensor_count(indices); position < count; position++) {
        int64_t index = tn_load_integer(tn_element_at(indices, position), indices->dtype);
        int32_t axis = plan->first_axis + (int32_t)(position % plan->depth);
        if (!tn_index_is_valid(index, call->inputs[0]->shape[axis]))
            return tn_fail_on_index(call, index, position, axis);
    }
    return tn_fail(call->host, TN_FAILED, "indices changed during the call");
}

static tn_status gather_packed_rows(const tn_call *call) {
    const tn_tensor *table = call->inputs[0], *indices = call->inputs[1];
    tn_tensor rows = *call->outputs[0];
    rows.rank = indices->rank;
    for (int64_t position = 0, count = tn_tensor_count(indices); position < count; position++) {
        int64_t index = tn_load_integer(tn_element_at(indices, position), indices->dtype);
        if (!tn_index_is_valid(index, table->shape[0]))
            return report_first_bad_index(call);
        read_packed_column(table, index < 0 ? index + table->shape[0] : index,
                           tn_element_at(&rows, position));
    }
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const gather_plan *plan = call->plan;
    if (plan->has_packed_table)
        return gather_packed_rows(call);

    gather_job job = {.call = call};
    run_tasks(call->host, plan->tasks.count, run_task, &job);
    return job.has_bad_index ? report_first_bad_index(call) : TN_OK;
}

static int64_t stride_of(const tn_tensor *tensor, int32_t axis) {
    return tn_broadcast_stride(tensor, tensor->rank - 1 - axis);
}

/* Chooses the inner loop, the size of chunks and units, and the tasks. */
static void cut_into_units(const tn_call *call, gather_plan *plan) {
    enum { LONG_LOOP = 16, STRIDED_ELEMENT_COST = 16 /* In bytes of a contiguous copy. */ };
    tn_loop_sort(&plan->picks, Y);
    tn_loop_merge(&plan->picks);
    tn_loop_sort(&plan->slice, Y);
    tn_loop_merge(&plan->slice);

    const tn_loop_axis *line = &plan->slice.axes[0];
    plan->size = tn_dtype_size(call->outputs[0]->dtype);
    plan->pick_count = tn_loop_count(&plan->picks, 0);

    bool is_contiguous = line->stride[Y] == plan->size && line->stride[DATA] == plan->size;
    bool is_innermost =
        tn_magnitude(line->stride[Y]) < tn_magnitude(plan->picks.axes[0].stride[Y]) || plan->pick_count == 1;
    bool reads_across = tn_magnitude(line->stride[DATA]) >= CACHE_LINE && plan->pick_count >= LONG_LOOP;
    plan->by_lines = is_contiguous || (is_innermost && line->length >= LONG_LOOP && !reads_across);

    int64_t line_bytes = plan->by_lines ? min(line->length * plan->size, MAX_UNIT_BYTES) : plan->size;
    plan->chunk_picks = even_piece(plan->pick_count, min(MAX_PICKS, MAX_UNIT_BYTES / line_bytes), 1);
    plan->piece_length =
        even_piece(line->length, MAX_UNIT_BYTES / plan->size / (plan->by_lines ? 1 : plan->chunk_picks), 1);
    plan->pieces = divide_up(line->length, plan->piece_length);
    plan->units_per_chunk = plan->pieces * tn_loop_count(&plan->slice, 1);

    double bytes = (double)tn_tensor_count(call->outputs[0]) *
                   (double)(is_contiguous ? plan->size : STRIDED_ELEMENT_COST);
    plan->tasks =
        split_tasks(call->host, divide_up(plan->pick_count, plan->chunk_picks) * plan->units_per_chunk,
                    bytes / MIN_TASK_BYTES);
}

/* Adds data's axes from `first` on to the slice. They are the output's last axes. */
static void add_last_axes(const tn_call *call, tn_loop *slice, int32_t first) {
    const tn_tensor *data = call->inputs[0];
    for (int32_t back = 0; back < data->rank - first; back++)
        tn_loop_add(slice, data->shape[data->rank - 1 - back], tn_broadcast_stride(call->outputs[0], back),
                    tn_broadcast_stride(data, back), 0, 0);
}

static tn_status prepare_gather(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    const tn_tensor *y = call->outputs[0];
    gather_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->first_axis = (int32_t)call->params[TN_GATHER_AXIS].i;
    plan->depth = 1;
    plan->has_packed_table = may_be_tied_codes(call, prepared);
    if (plan->has_packed_table)
        return use_blocked_form(call, prepared, 0);

    add_last_axes(call, &plan->slice, plan->first_axis + 1);
    for (int32_t axis = 0; axis < plan->first_axis; axis++)
        tn_loop_add(&plan->slice, y->shape[axis], stride_of(y, axis), stride_of(data, axis), 0, 0);
    for (int32_t axis = 0; axis < indices->rank; axis++)
        tn_loop_add(&plan->picks, indices->shape[axis], stride_of(y, plan->first_axis + axis), 0,
                    stride_of(indices, axis), 0);

    cut_into_units(call, plan);
    return TN_OK;
}

static tn_status prepare_gather_nd(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *data = call->inputs[0];
    const tn_tensor *indices = call->inputs[1];
    const tn_tensor *y = call->outputs[0];
    gather_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->first_axis = (int32_t)call->params[TN_GATHER_ND_BATCH_DIMS].i;
    plan->depth = (int32_t)indices->shape[indices->rank - 1];
    plan->tuple_stride = tn_broadcast_stride(indices, 0);

    add_last_axes(call, &plan->slice, plan->first_axis + plan->depth);
    for (int32_t axis = 0; axis < indices->rank - 1; axis++)
        tn_loop_add(&plan->picks, y->shape[axis], stride_of(y, axis),
                    axis < plan->first_axis ? stride_of(data, axis) : 0, stride_of(indices, axis), 0);

    cut_into_units(call, plan);
    return TN_OK;
}

SIMD_KERNEL(gather, prepare_gather, run, EVERY_DTYPE);
SIMD_KERNEL(gather_nd, prepare_gather_nd, run, EVERY_DTYPE);

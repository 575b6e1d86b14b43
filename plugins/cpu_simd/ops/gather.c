/* gather and gather_nd. A pick is one index, or one tuple of them. Its slice is all that it takes from data.
 * The places of a chunk of picks are worked out once, and then their slices are copied a line at a time. */
#include <stdatomic.h>

#include <tenon/kernel/gather.h>
#include <tenon/kernel/loop.h>

#include "../engine/tile.h"
#include "../engine/vec.h"

enum { Y, DATA, INDICES };
enum { MAX_PICKS = 384, MIN_TASK_BYTES = 48 << 10, LONGEST_PIECE_BYTES = 64 << 10 };

typedef struct gather_plan {
    tn_loop picks, slice;
    int32_t first_axis, depth; /* The axes of data that a tuple indexes. */
    int64_t tuple_stride, size;
    bool by_lines; /* The slice's first axis is the inner loop, and not the picks. */
    int64_t pick_count, chunk_picks, piece_length, pieces, units_per_chunk;
    task_split tasks;
} gather_plan;

typedef struct gather_job {
    const tn_call *call;
    atomic_bool has_bad_index;
} gather_job;

/* In bytes. */
typedef struct pick_places {
    _Alignas(64) int64_t y[MAX_PICKS];
    _Alignas(64) int64_t data[MAX_PICKS];
    int64_t count;
} pick_places;

ALWAYS_INLINE int64_t read_index(const char *index, bool is_wide) {
    return is_wide ? *(const int64_t *)index : *(const int32_t *)index;
}

/* Moves places along an axis of data. Returns false if an index is out of range. */
ALWAYS_INLINE bool follow_indices(int64_t *places, int64_t count, const char *indices, int64_t index_stride,
                                  bool is_wide, int64_t length, int64_t stride) {
    int64_t bad = 0;
#pragma omp simd reduction(| : bad)
    for (int64_t i = 0; i < count; i++) {
        int64_t index = read_index(indices + i * index_stride, is_wide);
        uint64_t from_start = (uint64_t)index + (uint64_t)(index < 0 ? length : 0);
        bad |= from_start >= (uint64_t)length;
        places[i] = (int64_t)((uint64_t)places[i] + from_start * (uint64_t)stride);
    }
    return !bad;
}

static bool locate_picks(const tn_call *call, int64_t first, pick_places *places) {
    const gather_plan *plan = call->plan;
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1];
    const tn_loop_axis inner = plan->picks.axes[0];
    bool are_valid = true;
    places->count = min(plan->chunk_picks, plan->pick_count - first);
    for (int64_t done = 0, run; done < places->count; done += run) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->picks, 0, first + done, offsets);
        run = min(places->count - done, inner.length - (first + done) % inner.length);
#pragma omp simd
        for (int64_t i = 0; i < run; i++) {
            places->y[done + i] = offsets[Y] + i * inner.stride[Y];
            places->data[done + i] = offsets[DATA] + i * inner.stride[DATA];
        }
        for (int32_t i = 0; i < plan->depth; i++) {
            const char *tuples = (const char *)indices->data + offsets[INDICES] + i * plan->tuple_stride;
            int32_t axis = plan->first_axis + i;
            int64_t stride = data->strides[axis] * plan->size;
            if (indices->dtype == TN_I64 && inner.stride[INDICES] == sizeof(int64_t))
                are_valid &= follow_indices(places->data + done, run, tuples, sizeof(int64_t), true,
                                            data->shape[axis], stride);
            else if (indices->dtype == TN_I64)
                are_valid &= follow_indices(places->data + done, run, tuples, inner.stride[INDICES], true,
                                            data->shape[axis], stride);
            else
                are_valid &= follow_indices(places->data + done, run, tuples, inner.stride[INDICES], false,
                                            data->shape[axis], stride);
        }
    }
    return are_valid;
}

/* `line` has the length of this piece. */
ALWAYS_INLINE void copy_elements(const pick_places *places, char *y, const char *data, tn_loop_axis line,
                                 size_t size) {
    enum { RUN = 8 };
    const int64_t count = places->count;
    /* Where y's line is contiguous, each pick writes a run of it. */
    for (; line.stride[Y] == (int64_t)size && line.length >= RUN;
         line.length -= RUN, y += RUN * size, data += RUN * line.stride[DATA])
        for (int64_t pick = 0; pick < count; pick++) {
            char *target = y + places->y[pick];
            const char *source = data + places->data[pick];
            UNROLLED for (int64_t i = 0; i < RUN; i++) {
                memcpy(target + i * (int64_t)size, source + i * line.stride[DATA], size);
            }
        }
    for (int64_t i = 0; i < line.length; i++, y += line.stride[Y], data += line.stride[DATA])
#pragma GCC unroll 4
        for (int64_t pick = 0; pick < count; pick++)
            memcpy(y + places->y[pick], data + places->data[pick], size);
}

/* Two moves of `part` bytes, which overlap, cover a line of up to twice that. */
ALWAYS_INLINE void copy_short_lines(const pick_places *places, char *y, const char *data, int64_t bytes,
                                    size_t part) {
    for (int64_t pick = 0, count = places->count; pick < count; pick++) {
        memcpy(y + places->y[pick], data + places->data[pick], part);
        memcpy(y + places->y[pick] + bytes - part, data + places->data[pick] + bytes - part, part);
    }
}

/* The processor cannot foresee where the next line starts. */
static void copy_long_lines(const pick_places *places, char *y, const char *data, int64_t bytes) {
    int64_t picks_ahead = 1 + 1024 / bytes;
    for (int64_t pick = 0; pick < places->count; pick++) {
        char *target = y + places->y[pick];
        const char *source = data + places->data[pick],
                   *next = data + places->data[min(pick + picks_ahead, places->count - 1)];
        for (int64_t done = 0; done < bytes - VECTOR_BYTES; done += VECTOR_BYTES) {
            __builtin_prefetch(next + done, 0, 2);
            store(target + done, load(source + done));
        }
        store(target + bytes - VECTOR_BYTES, load(source + bytes - VECTOR_BYTES));
    }
}

static void copy_lines(const pick_places *places, char *y, const char *data, tn_loop_axis line,
                       int64_t size) {
    int64_t bytes = line.length * size;
    if (line.stride[Y] != size || line.stride[DATA] != size || bytes < 2)
        for (int64_t pick = 0; pick < places->count; pick++)
            strided_copy(y + places->y[pick], line.stride[Y], data + places->data[pick], line.stride[DATA],
                         line.length, size);
    else if (bytes <= 4)
        copy_short_lines(places, y, data, bytes, 2);
    else if (bytes <= 8)
        copy_short_lines(places, y, data, bytes, 4);
    else if (bytes <= 16)
        copy_short_lines(places, y, data, bytes, 8);
    else if (bytes <= 32)
        copy_short_lines(places, y, data, bytes, 16);
    else if (bytes <= 64)
        copy_short_lines(places, y, data, bytes, 32);
    else
        copy_long_lines(places, y, data, bytes);
}

static void copy_piece(const gather_plan *plan, const pick_places *places, char *y, const char *data,
                       tn_loop_axis line) {
    if (plan->by_lines)
        copy_lines(places, y, data, line, plan->size);
    else if (plan->size == 1)
        copy_elements(places, y, data, line, 1);
    else if (plan->size == 2)
        copy_elements(places, y, data, line, 2);
    else if (plan->size == 4)
        copy_elements(places, y, data, line, 4);
    else if (plan->size == 8)
        copy_elements(places, y, data, line, 8);
    else
        copy_elements(places, y, data, line, 16);
}

/* Whole lines go on along the slice's second axis, for at most `most` units. Returns how many were copied. */
static int64_t copy_units(const tn_call *call, const pick_places *places, int64_t unit, int64_t most) {
    const gather_plan *plan = call->plan;
    tn_loop_axis line = plan->slice.axes[0], across = plan->slice.axes[1];
    int64_t offsets[TN_LOOP_OPERANDS], first = unit % plan->pieces * plan->piece_length;
    tn_loop_offsets(&plan->slice, 1, unit / plan->pieces, offsets);
    char *y = (char *)call->outputs[0]->data + offsets[Y] + first * line.stride[Y];
    const char *data = (const char *)call->inputs[0]->data + offsets[DATA] + first * line.stride[DATA];
    line.length = min(plan->piece_length, line.length - first);
    int64_t count = plan->pieces == 1 ? min(most, across.length - unit % across.length) : 1;
    for (int64_t i = 0; i < count; i++)
        copy_piece(plan, places, y + i * across.stride[Y], data + i * across.stride[DATA], line);
    return count;
}

static void run_task(void *argument, int64_t task, UNUSED int32_t worker) {
    gather_job *job = argument;
    const gather_plan *plan = job->call->plan;
    pick_places places;
    piece_range units = pieces_of_task(plan->tasks, task);
    while (units.first < units.end) {
        int64_t chunk = units.first / plan->units_per_chunk;
        if (!locate_picks(job->call, chunk * plan->chunk_picks, &places)) {
            job->has_bad_index = true;
            return;
        }
        int64_t end = min(units.end, (chunk + 1) * plan->units_per_chunk);
        while (units.first < end)
            units.first += copy_units(job->call, &places, units.first - chunk * plan->units_per_chunk,
                                      end - units.first);
    }
}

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

static tn_status run(const tn_call *call) {
    const gather_plan *plan = call->plan;
    gather_job job = {.call = call};
    run_tasks(call->host, plan->tasks.count, run_task, &job);
    return job.has_bad_index ? report_first_bad_index(call) : TN_OK;
}

static int64_t stride_of(const tn_tensor *tensor, int32_t axis) {
    return tn_broadcast_stride(tensor, tensor->rank - 1 - axis);
}

static void cut_into_units(const tn_call *call, gather_plan *plan) {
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
    bool reads_across = tn_magnitude(line->stride[DATA]) >= 64 && plan->pick_count >= 16;
    plan->by_lines = is_contiguous || (is_innermost && line->length >= 16 && !reads_across);

    int64_t line_bytes = plan->by_lines ? min(line->length * plan->size, LONGEST_PIECE_BYTES) : plan->size;
    plan->chunk_picks = even_piece(plan->pick_count, min(MAX_PICKS, LONGEST_PIECE_BYTES / line_bytes), 1);
    plan->piece_length = even_piece(
        line->length, LONGEST_PIECE_BYTES / plan->size / (plan->by_lines ? 1 : plan->chunk_picks), 1);
    plan->pieces = divide_up(line->length, plan->piece_length);
    plan->units_per_chunk = plan->pieces * tn_loop_count(&plan->slice, 1);
    double bytes = (double)tn_tensor_count(call->outputs[0]) * (double)(is_contiguous ? plan->size : 16);
    plan->tasks =
        split_tasks(call->host, divide_up(plan->pick_count, plan->chunk_picks) * plan->units_per_chunk,
                    bytes / MIN_TASK_BYTES);
}

/* The output's last axes are those of data from `first` on. */
static void add_last_axes(const tn_call *call, tn_loop *slice, int32_t first) {
    const tn_tensor *data = call->inputs[0];
    for (int32_t back = 0; back < data->rank - first; back++)
        tn_loop_add(slice, data->shape[data->rank - 1 - back], tn_broadcast_stride(call->outputs[0], back),
                    tn_broadcast_stride(data, back), 0, 0);
}

static tn_status prepare_gather(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];
    gather_plan *NEW_PLAN(plan, call, prepared);
    plan->first_axis = (int32_t)call->params[TN_GATHER_AXIS].i;
    plan->depth = 1;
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
    const tn_tensor *data = call->inputs[0], *indices = call->inputs[1], *y = call->outputs[0];
    gather_plan *NEW_PLAN(plan, call, prepared);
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

#include "map.h"

#include "tile.h"
#include "vec_convert.h"

enum {
    BUFFER_BYTES = 16 << 10,    /* One operand's tile. All of them fit the first-level cache, or nearly. */
    SHORT_ROW_BYTES = 128,      /* Below this, packing costs less than a call for each row. */
    PARALLEL_BYTES = 128 << 10, /* Below this, waking a thread costs more than it saves. */
    LARGEST_TASK_BYTES = 1 << 20,
};

/* Finds an input that is contiguous along an outer axis, and makes that axis the tile's rows. */
static bool bring_in_transposed_axis(map_plan *plan) {
    tn_loop_axis *axes = plan->loop.axes;
    for (int operand = 1; operand < TN_LOOP_OPERANDS; operand++) {
        if (tn_magnitude(axes[0].stride[operand]) <= plan->size[operand])
            continue;
        for (int32_t axis = 1; axis < plan->loop.rank; axis++)
            if (axes[axis].stride[operand] == plan->size[operand]) {
                tn_loop_axis second = axes[1];
                axes[1] = axes[axis];
                axes[axis] = second;
                return true;
            }
    }
    return false;
}

static bool needs_packing(const map_plan *plan, int operand) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t size = plan->size[operand];
    if (size == 0)
        return false;
    if (axes[0].stride[operand] != size && axes[0].length != 1)
        return true;
    return plan->joined && axes[1].stride[operand] != axes[0].length * size;
}

/* Returns whether any operand is packed. */
static bool choose_packing(map_plan *plan, int64_t widest) {
    bool any = false;
    plan->joined = plan->loop.rank > 1 && plan->loop.axes[0].length * widest < SHORT_ROW_BYTES;
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++) {
        plan->packed[operand] = needs_packing(plan, operand);
        any |= plan->packed[operand];
    }
    return any;
}

static int64_t elements_per_task(int64_t count, int64_t widest) {
    int64_t most = LARGEST_TASK_BYTES / widest;
    int64_t least_tasks = count > most ? 8 : 2;
    return lesser(divide_up(count, least_tasks), most);
}

/* A tile that is packed must fit its buffer. Any other is as large as a task. */
static void choose_tiles(map_plan *plan, bool packs, int64_t widest, int64_t task_elements) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t tile_elements, most_columns;
    if (packs) {
        int64_t least_rows = plan->rows_first ? lesser(axes[1].length, greater(64 / widest, 8)) : 1;
        tile_elements = BUFFER_BYTES / widest;
        most_columns = tile_elements / least_rows / 64 * 64;
    } else {
        tile_elements = task_elements;
        most_columns = divide_up(tile_elements, 64) * 64;
    }
    plan->tile_columns = lesser(axes[0].length, most_columns);
    plan->tile_rows = lesser(axes[1].length, greater(tile_elements / plan->tile_columns, 1));
    plan->column_tiles = divide_up(axes[0].length, plan->tile_columns);
    plan->row_tiles = divide_up(axes[1].length, plan->tile_rows);
    plan->tiles = plan->column_tiles * plan->row_tiles * tn_loop_count(&plan->loop, 2);
}

void map_finish(map_plan *plan, int64_t cost) {
    tn_loop *loop = &plan->loop;
    tn_loop_sort(loop, 0);
    tn_loop_merge(loop);
    int64_t widest = greater(greater(plan->size[0], plan->size[1]), greater(plan->size[2], plan->size[3]));
    int64_t count = tn_loop_count(loop, 0);
    plan->rows_first = bring_in_transposed_axis(plan);
    bool packs = choose_packing(plan, widest);

    bool parallel = count > PARALLEL_BYTES / widest / cost;
    int64_t task_elements = parallel ? elements_per_task(count, widest) : count;
    choose_tiles(plan, packs, widest, task_elements);
    if (parallel)
        plan->tiles_per_task = greater(task_elements / divide_up(count, plan->tiles), 1);
    else
        plan->tiles_per_task = plan->tiles;
    plan->streaming = count >= STREAMING_BYTES / plan->size[0] && !plan->packed[0];
    bool flat = loop->rank <= 1 && !packs && !parallel;
    plan->flat_count = flat ? count : 0;
}

void map_prepare(map_plan *plan, const tn_tensor *out, const tn_tensor *a, const tn_tensor *b,
                 const tn_tensor *c, int64_t cost) {
    const tn_tensor *tensors[] = {out, a, b, c};
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++)
        plan->size[operand] = tensors[operand] ? tn_dtype_size(tensors[operand]->dtype) : 0;
    tn_loop_add_all(&plan->loop, out, a, b, c);
    map_finish(plan, cost);
}

typedef struct map_job {
    const map_plan *plan;
    row_fn row;
    const void *arguments;
    char *const *operands;
    bool streaming;
} map_job;

/* One operand's tile, packed. A broadcast operand often finds the tile that it needs already here. */
typedef struct pack_buffer {
    _Alignas(64) char bytes[BUFFER_BYTES];
    const char *source;
    int64_t rows, columns;
} pack_buffer;

static bool holds(const pack_buffer *buffer, tile source, int64_t rows, int64_t columns) {
    return buffer->source == source.data && buffer->rows == rows && buffer->columns == columns;
}

static void compute_tile(const map_job *job, const tile *operands, int64_t rows, int64_t columns,
                         pack_buffer *buffers) {
    const map_plan *plan = job->plan;
    tile dense[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
        if (!plan->packed[i]) {
            dense[i] = operands[i];
            continue;
        }
        pack_buffer *buffer = &buffers[i];
        dense[i] = tile_at(buffer->bytes, columns * plan->size[i], plan->size[i]);
        bool is_output = i == 0;
        if (is_output || holds(buffer, operands[i], rows, columns))
            continue;
        tile_copy(dense[i], operands[i], rows, columns, plan->size[i]);
        buffer->source = operands[i].data;
        buffer->rows = rows;
        buffer->columns = columns;
    }
    int64_t row_count = plan->joined ? 1 : rows;
    int64_t row_length = plan->joined ? rows * columns : columns;
    for (int64_t row = 0; row < row_count; row++) {
        char *starts[TN_LOOP_OPERANDS];
        for (int i = 0; i < TN_LOOP_OPERANDS; i++)
            starts[i] = plan->size[i] ? dense[i].data + row * dense[i].row_stride : NULL;
        job->row(starts, row_length, job->arguments, job->streaming);
    }
    if (plan->packed[0])
        tile_copy(operands[0], dense[0], rows, columns, plan->size[0]);
}

static void compute_tiles(void *argument, int64_t task, UNUSED int32_t worker) {
    const map_job *job = argument;
    const map_plan *plan = job->plan;
    const tn_loop_axis *axes = plan->loop.axes;
    pack_buffer buffers[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++)
        buffers[i].source = NULL;
    int64_t first = task * plan->tiles_per_task;
    int64_t end = lesser(first + plan->tiles_per_task, plan->tiles);
    int64_t per_plane = plan->row_tiles * plan->column_tiles;
    for (int64_t index = first; index < end; index++) {
        int64_t in_plane = index % per_plane;
        int64_t row, column;
        if (plan->rows_first) {
            row = in_plane % plan->row_tiles * plan->tile_rows;
            column = in_plane / plan->row_tiles * plan->tile_columns;
        } else {
            row = in_plane / plan->column_tiles * plan->tile_rows;
            column = in_plane % plan->column_tiles * plan->tile_columns;
        }
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->loop, 2, index / per_plane, offsets);
        tile operands[TN_LOOP_OPERANDS] = {0};
        for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
            if (!plan->size[i])
                continue;
            int64_t offset = offsets[i] + row * axes[1].stride[i] + column * axes[0].stride[i];
            operands[i] = tile_at(job->operands[i] + offset, axes[1].stride[i], axes[0].stride[i]);
        }
        compute_tile(job, operands, lesser(plan->tile_rows, axes[1].length - row),
                     lesser(plan->tile_columns, axes[0].length - column), buffers);
    }
    if (job->streaming)
        finish_streaming();
}

void map_run_tiles(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                   char *const operands[TN_LOOP_OPERANDS]) {
    /* In place, each line is in the cache already, and streaming would only evict it. */
    bool in_place = operands[0] == operands[1] || operands[0] == operands[2];
    map_job job = {.plan = plan,
                   .row = row,
                   .arguments = arguments,
                   .operands = operands,
                   .streaming = plan->streaming && !in_place};
    run_tasks(host, divide_up(plan->tiles, plan->tiles_per_task), compute_tiles, &job);
}

typedef struct row_plan {
    row_fn row;
    row_dtypes dtypes;
    map_plan map;
} row_plan;

tn_status map_prepare_row(const tn_call *call, tn_prepared *prepared, row_fn row, int64_t cost) {
    row_plan *NEW_PLAN(plan, call, prepared);
    plan->row = row;
    plan->dtypes = (row_dtypes){.target = call->outputs[0]->dtype, .source = call->inputs[0]->dtype};
    const tn_tensor *b = call->input_count > 1 ? call->inputs[1] : NULL;
    map_prepare(&plan->map, call->outputs[0], call->inputs[0], b, NULL, cost);
    return TN_OK;
}

tn_status map_run_row(const tn_call *call) {
    const row_plan *plan = call->plan;
    char *b = call->input_count > 1 ? call->inputs[1]->data : NULL;
    map_run(call->host, &plan->map, plan->row, &plan->dtypes,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, b));
    return TN_OK;
}

dtype_slot slot_of(tn_dtype dtype) {
    static const tn_dtype dtypes[SLOT_COUNT] = {TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES};
    dtype_slot slot = BOOL;
    while (slot < C128 && dtypes[slot] != dtype)
        slot++;
    return slot;
}

ROW(copy_1, UNARY(1, 1), load(a))
ROW(copy_2, UNARY(2, 2), load(a))
ROW(copy_4, UNARY(4, 4), load(a))
ROW(copy_8, UNARY(8, 8), load(a))
ROW(copy_16, UNARY(16, 16), load(a))

row_fn copy_row(int64_t size) {
    switch (size) {
    case 1:
        return copy_1;
    case 2:
        return copy_2;
    case 4:
        return copy_4;
    case 8:
        return copy_8;
    default:
        return copy_16;
    }
}

ROW(round_to_f16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_F16))
ROW(round_to_bf16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_BF16))

row_fn narrowing_row(tn_dtype dtype) {
    return dtype == TN_F16 ? round_to_f16 : round_to_bf16;
}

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

static bool choose_packing(map_plan *plan, int64_t widest) {
    const tn_loop_axis *axes = plan->loop.axes;
    bool any = false;
    plan->joined = plan->loop.rank > 1 && axes[0].length * widest < SHORT_ROW_BYTES;
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++) {
        int64_t size = plan->size[operand];
        bool dense_rows = axes[0].stride[operand] == size || axes[0].length == 1;
        plan->packed[operand] =
            size && (!dense_rows || (plan->joined && axes[1].stride[operand] != axes[0].length * size));
        any |= plan->packed[operand];
    }
    return any;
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
    int64_t task_elements = parallel ? lesser(divide_up(count, count > LARGEST_TASK_BYTES / widest ? 8 : 2),
                                              LARGEST_TASK_BYTES / widest)
                                     : count;
    int64_t room = packs ? BUFFER_BYTES / widest : task_elements;
    int64_t least_rows = plan->rows_first ? lesser(loop->axes[1].length, greater(64 / widest, 8)) : 1;
    plan->tile_columns =
        lesser(loop->axes[0].length, packs ? room / least_rows / 64 * 64 : divide_up(room, 64) * 64);
    plan->tile_rows = lesser(loop->axes[1].length, greater(room / plan->tile_columns, 1));
    plan->column_tiles = divide_up(loop->axes[0].length, plan->tile_columns);
    plan->row_tiles = divide_up(loop->axes[1].length, plan->tile_rows);
    plan->tiles = plan->column_tiles * plan->row_tiles * tn_loop_count(loop, 2);
    plan->tiles_per_task = parallel ? greater(task_elements / divide_up(count, plan->tiles), 1) : plan->tiles;
    plan->streaming = count >= STREAMING_BYTES / plan->size[0] && !plan->packed[0];
    plan->flat_count = loop->rank <= 1 && !packs && !parallel ? count : 0;
}

void map_prepare(map_plan *plan, const tn_tensor *out, const tn_tensor *a, const tn_tensor *b,
                 const tn_tensor *c, int64_t cost) {
    const tn_tensor *tensors[] = {out, a, b, c};
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++)
        plan->size[operand] = tensors[operand] ? tn_dtype_size(tensors[operand]->dtype) : 0;
    tn_loop_add_all(&plan->loop, out, a, b, c);
    map_finish(plan, cost);
}

typedef struct job {
    const map_plan *plan;
    row_fn row;
    const void *arguments;
    char *const *at;
    bool streaming;
} job;

/* One operand's tile, packed. A broadcast operand often finds the tile that it needs already here. */
typedef struct buffer {
    _Alignas(64) char bytes[BUFFER_BYTES];
    const char *source;
    int64_t rows, columns;
} buffer;

static void compute_tile(const job *work, const tile *operands, int64_t rows, int64_t columns,
                         buffer *buffers) {
    const map_plan *plan = work->plan;
    tile dense[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
        buffer *own = &buffers[i];
        dense[i] = plan->packed[i] ? (tile){own->bytes, columns * plan->size[i], plan->size[i]} : operands[i];
        if (i == 0 || !plan->packed[i] ||
            (own->source == operands[i].data && own->rows == rows && own->columns == columns))
            continue;
        tile_copy(dense[i], operands[i], rows, columns, plan->size[i]);
        own->source = operands[i].data;
        own->rows = rows;
        own->columns = columns;
    }
    for (int64_t row = 0; row < (plan->joined ? 1 : rows); row++) {
        char *at[TN_LOOP_OPERANDS];
        for (int i = 0; i < TN_LOOP_OPERANDS; i++)
            at[i] = plan->size[i] ? dense[i].data + row * dense[i].row_stride : NULL;
        work->row(at, plan->joined ? rows * columns : columns, work->arguments, work->streaming);
    }
    if (plan->packed[0])
        tile_copy(operands[0], dense[0], rows, columns, plan->size[0]);
}

static void compute_tiles(void *argument, int64_t task, UNUSED int32_t worker) {
    const job *work = argument;
    const map_plan *plan = work->plan;
    const tn_loop_axis *axes = plan->loop.axes;
    buffer buffers[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++)
        buffers[i].source = NULL;
    int64_t first = task * plan->tiles_per_task, per_plane = plan->row_tiles * plan->column_tiles;
    for (int64_t index = first; index < lesser(first + plan->tiles_per_task, plan->tiles); index++) {
        int64_t within = index % per_plane, offsets[TN_LOOP_OPERANDS];
        int64_t row =
            (plan->rows_first ? within % plan->row_tiles : within / plan->column_tiles) * plan->tile_rows;
        int64_t column =
            (plan->rows_first ? within / plan->row_tiles : within % plan->column_tiles) * plan->tile_columns;
        tn_loop_offsets(&plan->loop, 2, index / per_plane, offsets);
        tile operands[TN_LOOP_OPERANDS] = {0};
        for (int i = 0; i < TN_LOOP_OPERANDS; i++)
            if (plan->size[i])
                operands[i] =
                    (tile){work->at[i] + offsets[i] + row * axes[1].stride[i] + column * axes[0].stride[i],
                           axes[1].stride[i], axes[0].stride[i]};
        compute_tile(work, operands, lesser(plan->tile_rows, axes[1].length - row),
                     lesser(plan->tile_columns, axes[0].length - column), buffers);
    }
    if (work->streaming)
        finish_streaming();
}

void map_run_tiles(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                   char *const at[TN_LOOP_OPERANDS]) {
    /* In place, each line is in the cache already, and streaming would only evict it. */
    bool in_place = at[0] == at[1] || at[0] == at[2];
    job work = {.plan = plan,
                .row = row,
                .arguments = arguments,
                .at = at,
                .streaming = plan->streaming && !in_place};
    run_tasks(host, divide_up(plan->tiles, plan->tiles_per_task), compute_tiles, &work);
}

typedef struct row_plan {
    row_fn row;
    row_dtypes dtypes;
    map_plan map;
} row_plan;

tn_status map_prepare_row(const tn_call *call, tn_prepared *prepared, row_fn row, int64_t cost) {
    row_plan *NEW_PLAN(made, call, prepared);
    made->row = row;
    made->dtypes = (row_dtypes){.to = call->outputs[0]->dtype, .from = call->inputs[0]->dtype};
    map_prepare(&made->map, call->outputs[0], call->inputs[0], call->input_count > 1 ? call->inputs[1] : NULL,
                NULL, cost);
    return TN_OK;
}

tn_status map_run_row(const tn_call *call) {
    const row_plan *made = call->plan;
    map_run(call->host, &made->map, made->row, &made->dtypes,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data,
                     call->input_count > 1 ? call->inputs[1]->data : NULL));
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
    return size == 1 ? copy_1 : size == 2 ? copy_2 : size == 4 ? copy_4 : size == 8 ? copy_8 : copy_16;
}

ROW(round_to_f16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_F16))
ROW(round_to_bf16, UNARY(2, 4), narrow_to_half((vf32)load(a), (vf32)load(a + VECTOR_BYTES), TN_BF16))

row_fn narrowing_row(tn_dtype dtype) {
    return dtype == TN_F16 ? round_to_f16 : round_to_bf16;
}

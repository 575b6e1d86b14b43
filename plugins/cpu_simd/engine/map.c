#include "map.h"

#include "tile.h"

enum {
    BUFFER_BYTES = 16 << 10,   /* One operand's tile. All of them fit the first-level cache, or nearly. */
    SHORT_ROW_BYTES = 256,     /* Below this, packing costs less than a call for each row. */
    MIN_TASK_BYTES = 64 << 10, /* Below this, waking a thread costs more than it saves. */
    UNPACKED_TILE_BYTES = 1 << 20,
    MIN_TILES = 16, /* So that a few threads can share them evenly. */
};

/* Finds an input that is contiguous along an outer axis, and makes that axis the tile's rows. */
static bool bring_in_transposed_axis(map_plan *plan) {
    tn_loop_axis *axes = plan->loop.axes;
    for (int operand = 1; operand < TN_LOOP_OPERANDS; operand++) {
        if (tn_magnitude(axes[0].stride[operand]) <= plan->size[operand])
            continue;
        for (int32_t axis = 1; axis < plan->loop.rank; axis++) {
            if (axes[axis].stride[operand] != plan->size[operand])
                continue;
            tn_loop_axis contiguous = axes[axis];
            memmove(&axes[2], &axes[1], (size_t)(axis - 1) * sizeof *axes);
            axes[1] = contiguous;
            return true;
        }
    }
    return false;
}

static bool is_fixed(const map_plan *plan, int operand) {
    bool has_two_inputs = plan->size[2] != 0;
    return has_two_inputs && operand > 0 && !plan->joined && plan->loop.axes[0].stride[operand] == 0;
}

static bool needs_packing(const map_plan *plan, int operand) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t dense_stride = plan->size[operand];
    if (dense_stride == 0 || (plan->has_scalars && operand >= 2))
        return false;
    int joined_axes = plan->joined + (plan->tile_planes > 1);
    for (int axis = 0; axis <= joined_axes; axis++) {
        if (axes[axis].stride[operand] != dense_stride && axes[axis].length != 1)
            return !is_fixed(plan, operand);
        dense_stride *= axes[axis].length;
    }
    return false;
}

/* Returns whether any operand is packed. */
static bool choose_packing(map_plan *plan, int64_t widest) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t row_bytes = axes[0].length * widest;
    plan->joined = plan->loop.rank > 1 && row_bytes < SHORT_ROW_BYTES;
    plan->tile_planes = 1;
    if (plan->joined && axes[1].length < BUFFER_BYTES / 8 / row_bytes)
        plan->tile_planes = min(axes[2].length, BUFFER_BYTES / row_bytes / axes[1].length);
    bool is_long = plan->loop.rank <= 1 || row_bytes >= 2L * SHORT_ROW_BYTES;
    plan->has_scalars &= is_long && axes[0].stride[2] == 0 && axes[0].stride[3] == 0;
    bool any = false;
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++) {
        plan->packed[operand] = needs_packing(plan, operand);
        any |= plan->packed[operand];
        if (plan->size[operand] && is_fixed(plan, operand) && axes[0].length > 1 &&
            !(plan->has_scalars && operand >= 2))
            plan->mode |= 1U << operand;
    }
    return any;
}

/* A tile that is packed must fit its buffer. */
static void choose_tiles(map_plan *plan, bool packs, int64_t widest, int64_t count) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t tile_elements, max_columns;
    if (packs) {
        int64_t min_rows = plan->rows_first ? min(axes[1].length, max(64 / widest, 8)) : 1;
        bool is_plain = !plan->rows_first && plan->tile_planes == 1;
        tile_elements = (is_plain ? BUFFER_BYTES / 2 : BUFFER_BYTES) / widest;
        max_columns = tile_elements / min_rows / 64 * 64;
    } else {
        tile_elements = min(max(count / MIN_TILES, BUFFER_BYTES / widest), UNPACKED_TILE_BYTES / widest);
        max_columns = divide_up(tile_elements, 64) * 64;
    }
    plan->tile_columns = even_piece(axes[0].length, max_columns, 64);
    plan->tile_rows = min(axes[1].length, max(tile_elements / plan->tile_columns, 1));
    plan->column_tiles = divide_up(axes[0].length, plan->tile_columns);
    plan->row_tiles = divide_up(axes[1].length, plan->tile_rows);
    plan->plane_tiles = divide_up(axes[2].length, plan->tile_planes);
    plan->tiles = plan->column_tiles * plan->row_tiles * plan->plane_tiles * tn_loop_count(&plan->loop, 3);
}

/* A broadcast operand counts once. */
static double bytes_moved(const map_plan *plan) {
    double total = 0;
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++) {
        double bytes = (double)plan->size[operand];
        for (const tn_loop_axis *axis = plan->loop.axes; axis < plan->loop.axes + plan->loop.rank; axis++)
            bytes *= axis->stride[operand] ? (double)axis->length : 1;
        total += bytes;
    }
    return total;
}

void map_finish(map_plan *plan, int64_t cost) {
    tn_loop *loop = &plan->loop;
    tn_loop_sort(loop, 0);
    tn_loop_merge(loop);
    int64_t widest = max(max(plan->size[0], plan->size[1]), max(plan->size[2], plan->size[3]));
    int64_t count = tn_loop_count(loop, 0);
    plan->rows_first = bring_in_transposed_axis(plan);
    bool packs = choose_packing(plan, widest);
    plan->work = min(count, 1LL << 40) * widest * (cost + packs);
    if (loop->rank <= 1 && !packs && !plan->mode && plan->work < 2L * MIN_TASK_BYTES) {
        plan->flat_count = count;
        return;
    }
    choose_tiles(plan, packs, widest, count);
    if (!plan->packed[0] && bytes_moved(plan) >= STREAMING_BYTES)
        plan->mode |= STREAMING;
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
    row_mode mode;
    bool only_copies; /* Packing can then do all of it. */
    task_split tasks;
} map_job;

/* One operand's tile, packed. A broadcast operand often finds the tile that it needs already here. */
typedef struct pack_buffer {
    _Alignas(64) char bytes[BUFFER_BYTES];
    const char *source;
    extent packed;
} pack_buffer;

static bool holds(const pack_buffer *buffer, stack source, extent size) {
    return buffer->source == source.data && memcmp(&buffer->packed, &size, sizeof size) == 0;
}

ALWAYS_INLINE char *fixed_input(pack_buffer *buffer, const char *element, int64_t size) {
    vu8 copies = repeated(element, (size_t)size);
    UNROLLED for (int64_t i = 0; i < WIDEST_INPUT; i++) {
        store(buffer->bytes + i * VECTOR_BYTES, copies);
    }
    return buffer->bytes;
}

static void compute_rows(const map_job *job, const stack *dense, extent size, pack_buffer *buffers) {
    const map_plan *plan = job->plan;
    int64_t row_count = plan->joined ? 1 : size.rows;
    int64_t row_length = plan->joined ? size.planes * size.rows * size.columns : size.columns;
    for (int64_t row = 0; row < row_count; row++) {
        char *starts[TN_LOOP_OPERANDS];
        UNROLLED for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
            starts[i] = plan->size[i] ? dense[i].data + row * dense[i].row_stride : NULL;
            if (i > 0 && job->mode >> i & 1 && plan->size[i])
                starts[i] = fixed_input(&buffers[i], starts[i], plan->size[i]);
        }
        job->row(starts, row_length, job->arguments, job->mode);
    }
}

static void compute_tile(const map_job *job, const stack *operands, extent size, pack_buffer *buffers) {
    const map_plan *plan = job->plan;
    if (job->only_copies) {
        stack_copy(operands[0], operands[1], size, plan->size[0]);
        return;
    }
    stack dense[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
        pack_buffer *buffer = &buffers[i];
        dense[i] = plan->packed[i] ? dense_stack(buffer->bytes, size, plan->size[i]) : operands[i];
        bool is_output = i == 0;
        if (!plan->packed[i] || is_output || holds(buffer, operands[i], size))
            continue;
        stack_copy(dense[i], operands[i], size, plan->size[i]);
        buffer->source = operands[i].data;
        buffer->packed = size;
    }
    compute_rows(job, dense, size, buffers);
    if (plan->packed[0])
        stack_copy(operands[0], dense[0], size, plan->size[0]);
}

static void compute_tiles(void *argument, int64_t task, UNUSED int32_t worker) {
    const map_job *job = argument;
    const map_plan *plan = job->plan;
    const tn_loop_axis *axes = plan->loop.axes;
    pack_buffer buffers[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++)
        buffers[i].source = NULL;
    int64_t per_plane = plan->row_tiles * plan->column_tiles;
    for (piece_range tiles = pieces_of_task(job->tasks, task); tiles.first < tiles.end; tiles.first++) {
        int64_t in_plane = tiles.first % per_plane, outer = tiles.first / per_plane;
        int64_t row, column, plane = outer % plan->plane_tiles * plan->tile_planes;
        if (plan->rows_first) {
            row = in_plane % plan->row_tiles * plan->tile_rows;
            column = in_plane / plan->row_tiles * plan->tile_columns;
        } else {
            row = in_plane / plan->column_tiles * plan->tile_rows;
            column = in_plane % plan->column_tiles * plan->tile_columns;
        }
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->loop, 3, outer / plan->plane_tiles, offsets);
        stack operands[TN_LOOP_OPERANDS] = {0};
        for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
            if (!plan->size[i])
                continue;
            int64_t offset =
                offsets[i] + plane * axes[2].stride[i] + row * axes[1].stride[i] + column * axes[0].stride[i];
            operands[i] = (stack){.data = job->operands[i] + offset,
                                  .plane_stride = axes[2].stride[i],
                                  .row_stride = axes[1].stride[i],
                                  .column_stride = axes[0].stride[i]};
        }
        extent size = {.planes = min(plan->tile_planes, axes[2].length - plane),
                       .rows = min(plan->tile_rows, axes[1].length - row),
                       .columns = min(plan->tile_columns, axes[0].length - column)};
        compute_tile(job, operands, size, buffers);
    }
    if (job->mode & STREAMING)
        finish_streaming();
}

void map_run_tiles(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                   char *const operands[TN_LOOP_OPERANDS]) {
    map_job job = {
        .plan = plan, .row = row, .arguments = arguments, .operands = operands, .mode = plan->mode};
    /* In place, each line is in the cache already, and streaming would only evict it. */
    if (operands[0] == operands[1] || operands[0] == operands[2])
        job.mode &= ~(row_mode)STREAMING;
    bool is_transposed = plan->rows_first && !plan->joined;
    job.only_copies = row == copy_row(plan->size[0]) && (plan->packed[0] || plan->packed[1]) &&
                      !(job.mode & STREAMING) && !is_transposed;
    job.tasks = split_tasks(host, plan->tiles, (double)plan->work / MIN_TASK_BYTES);
    run_tasks(host, job.tasks.count, compute_tiles, &job);
}

typedef struct row_plan {
    row_fn row;
    row_dtypes dtypes;
    map_plan map;
} row_plan;

tn_status map_prepare_rows(const tn_call *call, tn_prepared *prepared, row_fn row, row_fn with_scalar,
                           int64_t cost) {
    row_plan *NEW_PLAN(plan, call, prepared);
    plan->map.has_scalars = with_scalar;
    plan->dtypes = (row_dtypes){.target = call->outputs[0]->dtype, .source = call->inputs[0]->dtype};
    const tn_tensor *b = call->input_count > 1 ? call->inputs[1] : NULL;
    map_prepare(&plan->map, call->outputs[0], call->inputs[0], b, NULL, cost);
    plan->row = plan->map.has_scalars ? with_scalar : row;
    return TN_OK;
}

tn_status map_run_row(const tn_call *call) {
    const row_plan *plan = call->plan;
    char *b = call->input_count > 1 ? call->inputs[1]->data : NULL;
    map_run(call->host, &plan->map, plan->row, &plan->dtypes,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, b));
    return TN_OK;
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

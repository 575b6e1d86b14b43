#include "map.h"

#include "tile.h"

enum {
    BUFFER_BYTES = 16 << 10, /* An operand's packed tile. Together the buffers fit L1, or nearly. */
    SHORT_ROW_BYTES = 256,   /* Below this, packing costs less than a kernel call for each row. */
    SMALL_PLANE_BYTES = BUFFER_BYTES / 8, /* Below this, a flattened tile takes several planes. */
    MIN_TASK_BYTES = 64 << 10,            /* Below this, waking a thread costs more than it saves. */
    UNPACKED_TILE_BYTES = 1 << 20,        /* The limit of a tile that needs no buffer. */
    MIN_TILES = 16,                       /* So that a few threads can share the tiles evenly. */
    MIN_TRANSPOSED_ROWS = 8,
    COLUMN_MULTIPLE = 64, /* Tiles of this many columns are whole vectors, at any element size. */
    TILE_AXES = 3,        /* Columns, rows and planes: axes 0, 1 and 2 of the loop. */
};

/* ---- Planning ---- */

/* Looks for a transposed input, which is contiguous along an outer axis, and makes that axis the tile's rows.
 * Returns whether there is such an input. */
static bool tile_transposed_axis(map_plan *plan) {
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

/* Whether an input is constant along each row, and the kernel can be told so by a BROADCAST flag. */
static bool is_broadcast(const map_plan *plan, int operand) {
    bool has_two_inputs = plan->size[2] != 0;
    return has_two_inputs && operand > 0 && !plan->flattened && plan->loop.axes[0].stride[operand] == 0;
}

/* Whether the operand is not contiguous over what the kernel takes as a row. */
static bool needs_packing(const map_plan *plan, int operand) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t dense_stride = plan->size[operand];
    if (dense_stride == 0 || (plan->scalar_operands && operand >= 2))
        return false;

    int flattened_axes = plan->flattened + (plan->tile_planes > 1);
    for (int axis = 0; axis <= flattened_axes; axis++) {
        if (axes[axis].stride[operand] != dense_stride && axes[axis].length != 1)
            return !is_broadcast(plan, operand);
        dense_stride *= axes[axis].length;
    }
    return false;
}

/* Returns whether any operand is packed. */
static bool choose_packing(map_plan *plan, int64_t max_size) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t row_bytes = axes[0].length * max_size;
    plan->flattened = plan->loop.rank > 1 && row_bytes < SHORT_ROW_BYTES;
    plan->tile_planes = 1;
    if (plan->flattened && axes[1].length < SMALL_PLANE_BYTES / row_bytes)
        plan->tile_planes = min(axes[2].length, BUFFER_BYTES / row_bytes / axes[1].length);

    /* A kernel with scalar operands has a setup for each row, which only long rows repay. */
    bool is_long = plan->loop.rank <= 1 || row_bytes >= 2L * SHORT_ROW_BYTES;
    plan->scalar_operands &= is_long && axes[0].stride[2] == 0 && axes[0].stride[3] == 0;

    bool any = false;
    for (int operand = 0; operand < TN_LOOP_OPERANDS; operand++) {
        plan->packed[operand] = needs_packing(plan, operand);
        any |= plan->packed[operand];
        if (plan->size[operand] && is_broadcast(plan, operand) && axes[0].length > 1 &&
            !(plan->scalar_operands && operand >= 2))
            plan->mode |= BROADCAST(operand);
    }
    return any;
}

/* A tile that is packed must fit its buffer. */
static void choose_tiles(map_plan *plan, bool packs, int64_t max_size, int64_t count) {
    const tn_loop_axis *axes = plan->loop.axes;
    int64_t tile_elements, max_columns;
    if (packs) {
        /* A transposed input should be read a whole cache line at a time. */
        int64_t min_rows = 1;
        if (plan->rows_first)
            min_rows = min(axes[1].length, max(CACHE_LINE / max_size, MIN_TRANSPOSED_ROWS));
        bool is_plain = !plan->rows_first && plan->tile_planes == 1;
        tile_elements = (is_plain ? BUFFER_BYTES / 2 : BUFFER_BYTES) / max_size;
        max_columns = tile_elements / min_rows / COLUMN_MULTIPLE * COLUMN_MULTIPLE;
    } else {
        tile_elements = min(max(count / MIN_TILES, BUFFER_BYTES / max_size), UNPACKED_TILE_BYTES / max_size);
        max_columns = round_up(tile_elements, COLUMN_MULTIPLE);
    }

    plan->tile_columns = even_piece(axes[0].length, max_columns, COLUMN_MULTIPLE);
    plan->tile_rows = min(axes[1].length, max(tile_elements / plan->tile_columns, 1));
    plan->column_tiles = divide_up(axes[0].length, plan->tile_columns);
    plan->row_tiles = divide_up(axes[1].length, plan->tile_rows);
    plan->plane_tiles = divide_up(axes[2].length, plan->tile_planes);
    plan->tiles =
        plan->column_tiles * plan->row_tiles * plan->plane_tiles * tn_loop_count(&plan->loop, TILE_AXES);
}

/* The bytes that a run reads and writes. A broadcast element counts once. */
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
    const int64_t max_count = 1LL << 40; /* Keeps `work` from overflowing. */
    tn_loop *loop = &plan->loop;
    tn_loop_sort(loop, 0);
    tn_loop_merge(loop);

    int64_t max_size = max(max(plan->size[0], plan->size[1]), max(plan->size[2], plan->size[3]));
    int64_t count = tn_loop_count(loop, 0);
    plan->rows_first = tile_transposed_axis(plan);
    bool packs = choose_packing(plan, max_size);
    plan->work = min(count, max_count) * max_size * (cost + packs);

    /* A small contiguous call needs no tiles and no threads. */
    if (loop->rank <= 1 && !packs && !plan->mode && plan->work < 2L * MIN_TASK_BYTES) {
        plan->flat_count = count;
        return;
    }

    choose_tiles(plan, packs, max_size, count);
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

/* ---- Running ---- */

typedef struct map_job {
    const map_plan *plan;
    row_fn row;
    const void *arguments;
    char *const *operands;
    row_mode mode;
    bool only_copies; /* The kernel is a copy, so packing straight into the output does all the work. */
    task_split tasks;
} map_job;

/* An operand's packed tile. `source` and `packed` say which tile, since a broadcast operand often needs the
 * same tile again. */
typedef struct pack_buffer {
    _Alignas(CACHE_LINE) char bytes[BUFFER_BYTES];
    const char *source;
    extent packed;
} pack_buffer;

static bool already_packed(const pack_buffer *buffer, stack source, extent size) {
    return buffer->source == source.data && memcmp(&buffer->packed, &size, sizeof size) == 0;
}

/* Fills the buffer with copies of an element, as a BROADCAST flag promises the kernel. */
ALWAYS_INLINE char *broadcast_input(pack_buffer *buffer, const char *element, int64_t size) {
    vu8 copies = broadcast_element(element, (size_t)size);
    UNROLLED for (int64_t i = 0; i < MAX_INPUT_VECTORS; i++) {
        store(buffer->bytes + i * VECTOR_BYTES, copies);
    }
    return buffer->bytes;
}

static void compute_rows(const map_job *job, const stack *dense, extent size, pack_buffer *buffers) {
    const map_plan *plan = job->plan;
    int64_t row_count = plan->flattened ? 1 : size.rows;
    int64_t row_length = plan->flattened ? size.planes * size.rows * size.columns : size.columns;

    for (int64_t row = 0; row < row_count; row++) {
        char *starts[TN_LOOP_OPERANDS];
        UNROLLED for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
            starts[i] = plan->size[i] ? dense[i].data + row * dense[i].row_stride : NULL;
            if (i > 0 && (job->mode >> i & 1) && plan->size[i])
                starts[i] = broadcast_input(&buffers[i], starts[i], plan->size[i]);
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

    /* Pack the inputs. */
    stack dense[TN_LOOP_OPERANDS];
    for (int i = 0; i < TN_LOOP_OPERANDS; i++) {
        pack_buffer *buffer = &buffers[i];
        dense[i] = plan->packed[i] ? dense_stack(buffer->bytes, size, plan->size[i]) : operands[i];
        bool is_output = i == 0;
        if (!plan->packed[i] || is_output || already_packed(buffer, operands[i], size))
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
        /* From the tile's number to its first plane, row and column. */
        int64_t in_plane = tiles.first % per_plane;
        int64_t outer = tiles.first / per_plane;
        int64_t row, column;
        int64_t plane = outer % plan->plane_tiles * plan->tile_planes;
        if (plan->rows_first) {
            row = in_plane % plan->row_tiles * plan->tile_rows;
            column = in_plane / plan->row_tiles * plan->tile_columns;
        } else {
            row = in_plane / plan->column_tiles * plan->tile_rows;
            column = in_plane % plan->column_tiles * plan->tile_columns;
        }

        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->loop, TILE_AXES, outer / plan->plane_tiles, offsets);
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
        store_fence();
}

void map_run_tiles(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                   char *const operands[TN_LOOP_OPERANDS]) {
    map_job job = {
        .plan = plan, .row = row, .arguments = arguments, .operands = operands, .mode = plan->mode};

    /* In place, the output's cache lines have just been read, and streaming would only evict them. */
    if (operands[0] == operands[1] || operands[0] == operands[2])
        job.mode &= ~(row_mode)STREAMING;

    bool is_transposed = plan->rows_first && !plan->flattened;
    job.only_copies = row == copy_row(plan->size[0]) && (plan->packed[0] || plan->packed[1]) &&
                      !(job.mode & STREAMING) && !is_transposed;

    job.tasks = split_tasks(host, plan->tiles, (double)plan->work / MIN_TASK_BYTES);
    run_tasks(host, job.tasks.count, compute_tiles, &job);
}

/* ---- Operators that are a single row kernel ---- */

typedef struct row_plan {
    row_fn row;
    row_dtypes dtypes;
    map_plan map;
} row_plan;

tn_status map_prepare_rows(const tn_call *call, tn_prepared *prepared, row_fn row, row_fn with_scalar,
                           int64_t cost) {
    row_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->map.scalar_operands = with_scalar;
    plan->dtypes = (row_dtypes){.target = call->outputs[0]->dtype, .source = call->inputs[0]->dtype};
    const tn_tensor *b = call->input_count > 1 ? call->inputs[1] : NULL;
    map_prepare(&plan->map, call->outputs[0], call->inputs[0], b, NULL, cost);
    plan->row = plan->map.scalar_operands ? with_scalar : row;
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

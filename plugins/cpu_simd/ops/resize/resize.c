/* The loops that resize.h shows. */
#include "resize.h"

#include "../../engine/convert.h"
#include "../../engine/converted.h"
#include "../../engine/window/window.h"

typedef struct resize_plan {
    tn_resize_axis height, width;
    tn_image_strides y;
    int64_t block_channels, channel_blocks,
        rows; /* `rows` counts those of a strip, in all images and blocks. */
    task_split tasks;
    task_memory memory;

    /* A 16-bit x is first widened to f32, at this offset in the workspace. */
    bool widens;
    int64_t widened_offset;
    map_plan widening;
    tn_image_strides x; /* Of x as the kernels read it. */
} resize_plan;

ALWAYS_INLINE void pick_elements(const source_row *row, tile y, size_t size) {
    for (int64_t channel = 0; channel < row->channels; channel++)
        for (int64_t column = 0; column < row->columns; column++)
            memcpy(tile_from(y, column, channel).data,
                   row->x + row->across[column].indices[0] * row->column_stride +
                       channel * row->channel_stride,
                   size);
}

/* y has a row for each pixel. */
static void copy_nearest(const source_row *row, tile y, int64_t size) {
    if (row->channel_stride == size && y.column_stride == size) {
        for (int64_t column = 0; column < row->columns; column++)
            memcpy(tile_from(y, column, 0).data, row->x + row->across[column].indices[0] * row->column_stride,
                   (size_t)(row->channels * size));
        return;
    }

    /* A constant size makes each memcpy one move. */
    UNROLLED for (size_t constant = 1; constant <= sizeof(double); constant *= 2) {
        if ((size_t)size == constant)
            pick_elements(row, y, constant);
    }
}

/* Rows of x that have been resampled across, laid out as y is. Row i has the slot i % TN_MAX_RESIZE_TAPS, so
 * the rows of neighbouring taps are all there at once. One more buffer is for converting. */
enum { SPARE_BUFFER = TN_MAX_RESIZE_TAPS, BUFFERS };
typedef struct resampled_rows {
    tn_dtype working;
    bool are_planes;
    char *memory;
    int64_t held[TN_MAX_RESIZE_TAPS]; /* The row in each slot, or -1. */
} resampled_rows;

static int64_t buffer_bytes(tn_dtype working) {
    return tn_dtype_size(working) * STRIP_COLUMNS * BLOCK_CHANNELS;
}

static row_view buffer_of(const resampled_rows *rows, int64_t slot, const source_row *row, bool has_planes) {
    const int64_t length = has_planes ? row->columns : row->channels;
    return (row_view){.data = rows->memory + slot * buffer_bytes(rows->working),
                      .stride = round_up(length * tn_dtype_size(rows->working), VECTOR_BYTES)};
}

static void resample_across(const resampled_rows *rows, int64_t slot, const source_row *row) {
    const resize_kernels *kernels = FOR_DTYPE(interpolators, rows->working);
    const int64_t size = tn_dtype_size(rows->working);
    const bool reads_planes = row->channel_stride != size || (rows->are_planes && row->channels == 1);
    const bool transposes = reads_planes != rows->are_planes;

    const row_view first = buffer_of(rows, transposes ? SPARE_BUFFER : slot, row, reads_planes);
    (reads_planes ? kernels->across_planes : kernels->across_pixels)(row, first);
    if (!transposes)
        return;

    const tile target = tile_of_rows(buffer_of(rows, slot, row, rows->are_planes), size);
    if (rows->are_planes)
        tile_copy(target, transposed(tile_of_rows(first, size)), row->channels, row->columns, size);
    else
        tile_copy(target, transposed(tile_of_rows(first, size)), row->columns, row->channels, size);
}

/* `top` is the first row of x. y has a row for each pixel. */
static void interpolate(resampled_rows *rows, const source_row *top, int64_t row_stride,
                        const tn_resize_taps *down, typed_tile y) {
    row_view buffers[TN_MAX_RESIZE_TAPS];
    for (int64_t tap = 0; tap < down->count; tap++) {
        const int64_t index = down->indices[tap], slot = index % TN_MAX_RESIZE_TAPS;
        buffers[tap] = buffer_of(rows, slot, top, rows->are_planes);
        if (rows->held[slot] == index)
            continue;
        source_row row = *top;
        row.x += index * row_stride;
        resample_across(rows, slot, &row);
        rows->held[slot] = index;
    }

    const int64_t lines = rows->are_planes ? top->channels : top->columns;
    const int64_t length = rows->are_planes ? top->columns : top->channels;
    if (rows->are_planes)
        y.view = transposed(y.view);

    const bool writes_y = y.dtype == rows->working && y.view.column_stride == tn_dtype_size(y.dtype);
    const row_view sums = writes_y ? (row_view){.data = y.view.data, .stride = y.view.row_stride}
                                   : buffer_of(rows, SPARE_BUFFER, top, rows->are_planes);
    FOR_DTYPE(interpolators, rows->working)->down(down, buffers, lines, length, sums);
    if (!writes_y)
        tile_convert(y, typed_rows(sums, rows->working), lines, length);
}

static window_block block_at(const tn_call *call, int64_t piece) {
    const resize_plan *plan = call->plan;
    const int64_t plane = piece % plan->rows / plan->height.resized;
    window_block block = {.image = plane / plan->channel_blocks,
                          .channel = plane % plan->channel_blocks * plan->block_channels,
                          .top = piece % plan->height.resized,
                          .left = piece / plan->rows * STRIP_COLUMNS};
    block.channels = min(plan->block_channels, call->outputs[0]->shape[1] - block.channel);
    block.columns = min(STRIP_COLUMNS, plan->width.resized - block.left);
    return block;
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const resize_plan *plan = call->plan;
    const tn_tensor *y = call->outputs[0];
    const char *x = plan->widens ? (char *)call->workspace + plan->widened_offset : call->inputs[0]->data;
    resampled_rows rows = {.working = working_dtype(y->dtype),
                           .are_planes = plan->y.channel != tn_dtype_size(y->dtype) || y->shape[1] == 1,
                           .memory = memory_of_task(&plan->memory, call->workspace, task, worker)};

    tn_resize_taps across[STRIP_COLUMNS];
    const piece_range pieces = pieces_of_task(plan->tasks, task);
    for (int64_t piece = pieces.first; piece < pieces.end; piece++) {
        const window_block block = block_at(call, piece);
        const bool starts_strip = piece == pieces.first || piece % plan->rows == 0;
        for (int64_t column = 0; starts_strip && column < block.columns; column++)
            across[column] = tn_resize_taps_of(&plan->width, block.left + column);

        if (piece == pieces.first || block.top == 0)
            memset(rows.held, -1, sizeof rows.held);

        const tn_resize_taps down = tn_resize_taps_of(&plan->height, block.top);
        source_row row = {.x = x + block.image * plan->x.batch + block.channel * plan->x.channel,
                          .column_stride = plan->x.column,
                          .channel_stride = plan->x.channel,
                          .across = across,
                          .columns = block.columns,
                          .channels = block.channels};
        const typed_tile target = typed(nhwc_tile(y, plan->y, &block), y->dtype);
        if (plan->width.mode == TN_RESIZE_NEAREST) {
            row.x += down.indices[0] * plan->x.row;
            copy_nearest(&row, target.view, tn_dtype_size(y->dtype));
        } else {
            interpolate(&rows, &row, plan->x.row, &down, target);
        }
    }
}

/* Plans a copy of x in f32 and NHWC. Returns its size. */
static uint64_t plan_widening(const tn_tensor *x, resize_plan *plan) {
    int64_t strides[4] = {[1] = 1};
    int64_t count = x->shape[1];
    for (int32_t axis = x->rank - 1; axis > 1; axis--) {
        strides[axis] = count;
        count *= x->shape[axis];
    }
    strides[0] = count;

    tn_tensor widened = tn_tensor_of(NULL, TN_F32, x->rank, x->shape);
    widened.strides = strides;
    plan->x = tn_image_strides_of(&widened, x->rank);
    map_prepare(&plan->widening, &widened, x, NULL, NULL, 1);
    return (uint64_t)tn_tensor_count(x) * sizeof(float);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    enum { ELEMENTS_PER_TASK = 8192 }; /* So many repay waking a thread. */
    resize_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    *plan = (resize_plan){.height = tn_resize_axis_of(call, 1),
                          .width = tn_resize_axis_of(call, 0),
                          .x = tn_image_strides_of(x, x->rank),
                          .y = tn_image_strides_of(y, y->rank)};
    const bool interpolates = plan->width.mode != TN_RESIZE_NEAREST;
    const bool copies_pixels = !interpolates && plan->y.channel == tn_dtype_size(y->dtype);
    plan->block_channels = copies_pixels ? x->shape[1] : BLOCK_CHANNELS;
    plan->channel_blocks = divide_up(x->shape[1], plan->block_channels);
    plan->rows = x->shape[0] * plan->channel_blocks * plan->height.resized;

    plan->tasks = split_tasks(call->host, plan->rows * divide_up(plan->width.resized, STRIP_COLUMNS),
                              (double)tn_tensor_count(y) / ELEMENTS_PER_TASK);
    if (interpolates)
        reserve(&plan->memory, BUFFERS * buffer_bytes(working_dtype(x->dtype)));
    prepared->workspace_size =
        share_memory(&plan->memory, plan->tasks.count, call->host->threads(call->host));

    plan->widens = interpolates && x->dtype != working_dtype(x->dtype);
    plan->widened_offset = (int64_t)prepared->workspace_size;
    if (plan->widens)
        prepared->workspace_size += plan_widening(x, plan);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const resize_plan *plan = call->plan;
    const row_dtypes dtypes = {.target = TN_F32, .source = call->inputs[0]->dtype};
    if (plan->widens)
        map_run(call->host, &plan->widening, converting_row(dtypes.target, dtypes.source), &dtypes,
                OPERANDS((char *)call->workspace + plan->widened_offset, call->inputs[0]->data));

    run_tasks(call->host, plan->tasks.count, run_task, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(resize, prepare, run, TN_I8, TN_U8, TN_FLOATS);

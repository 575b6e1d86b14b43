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

ALWAYS_INLINE void pick_elements(const resized_row *row, const char *x, tile y, size_t size) {
    for (int64_t channel = 0; channel < row->channels; channel++)
        for (int64_t column = 0; column < row->columns; column++)
            memcpy(tile_from(y, column, channel).data,
                   x + row->across[column].indices[0] * row->column_stride + channel * row->channel_stride,
                   size);
}

/* y has a row for each pixel. */
static void copy_nearest(const resized_row *row, tile y, int64_t size) {
    const char *x = row->x + row->down->indices[0] * row->row_stride;
    if (row->channel_stride == size && y.column_stride == size) {
        for (int64_t column = 0; column < row->columns; column++)
            memcpy(tile_from(y, column, 0).data, x + row->across[column].indices[0] * row->column_stride,
                   (size_t)(row->channels * size));
        return;
    }

    /* A constant size makes each memcpy one move. */
    UNROLLED for (size_t constant = 1; constant <= sizeof(double); constant *= 2) {
        if ((size_t)size == constant)
            pick_elements(row, x, y, constant);
    }
}

static void interpolate(const resized_row *row, typed_tile y, char *buffer) {
    const tn_dtype working = working_dtype(y.dtype);
    const int64_t size = tn_dtype_size(working);
    if (row->channel_stride == size) {
        row_view acc = {.data = buffer, .stride = round_up(row->channels * size, VECTOR_BYTES)};
        FOR_DTYPE(interpolators, working)->by_pixels(row, acc);
        tile_convert(y, typed_rows(acc, working), row->columns, row->channels);
    } else {
        row_view acc = {.data = buffer, .stride = STRIP_COLUMNS * size};
        FOR_DTYPE(interpolators, working)->by_planes(row, acc);
        tile_convert(typed(transposed(y.view), y.dtype), typed_rows(acc, working), row->channels,
                     row->columns);
    }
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
    char *buffer = memory_of_task(&plan->memory, call->workspace, task, worker);

    tn_resize_taps across[STRIP_COLUMNS];
    const piece_range pieces = pieces_of_task(plan->tasks, task);
    for (int64_t piece = pieces.first; piece < pieces.end; piece++) {
        const window_block block = block_at(call, piece);
        const bool starts_strip = piece == pieces.first || piece % plan->rows == 0;
        for (int64_t column = 0; starts_strip && column < block.columns; column++)
            across[column] = tn_resize_taps_of(&plan->width, block.left + column);

        const tn_resize_taps down = tn_resize_taps_of(&plan->height, block.top);
        const resized_row row = {.x = x + block.image * plan->x.batch + block.channel * plan->x.channel,
                                 .row_stride = plan->x.row,
                                 .column_stride = plan->x.column,
                                 .channel_stride = plan->x.channel,
                                 .down = &down,
                                 .across = across,
                                 .columns = block.columns,
                                 .channels = block.channels};
        if (plan->width.mode == TN_RESIZE_NEAREST)
            copy_nearest(&row, nhwc_tile(y, plan->y, &block), tn_dtype_size(y->dtype));
        else
            interpolate(&row, typed(nhwc_tile(y, plan->y, &block), y->dtype), buffer);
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
        reserve(&plan->memory, tn_dtype_size(working_dtype(x->dtype)) * STRIP_COLUMNS * BLOCK_CHANNELS);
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

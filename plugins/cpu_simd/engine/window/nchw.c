#include "nchw.h"

#include "../converted.h"

enum {
    REGION_BYTES = 32 << 10, /* The aim for a block's staged x, so that it stays in L1. */
    MAX_REGION_BYTES = 512 << 10,
    COLUMN_UNIT = 16, /* Whole vectors, at every ISA. */
    MIN_COLUMNS = 2 * COLUMN_UNIT,
};

static int64_t lanes_of(const window_shape *shape) {
    return VECTOR_BYTES / shape->size;
}

static int64_t phase_count_of(const tn_window_axis *width) {
    return min(width->stride, tn_window_span(width, 1));
}

/* The elements of a phase that so many windows read, once they are rounded up to whole vectors. */
static int64_t phase_length(const window_shape *shape, int64_t columns) {
    const tn_window_axis *width = &shape->window.width;
    return round_up(columns, lanes_of(shape)) + (tn_window_span(width, 1) - 1) / width->stride;
}

static int64_t staged_row_stride(const nchw_plan *plan) {
    return plan->phases * plan->phase_stride;
}

/* ---- Planning ---- */

bool nchw_fits(const window_shape *shape) {
    const tn_window *window = &shape->window;
    double row_bytes =
        (double)phase_count_of(&window->width) * (double)phase_length(shape, 1) * (double)shape->size;
    double rows = (double)shape->group_channels * (double)tn_window_span(&window->height, 1);
    return shape->group_channels > 0 && rows * row_bytes <= MAX_REGION_BYTES;
}

/* Each engine wants to fill its lanes, and not to transpose x. */
bool nchw_suits_depthwise(const window_shape *shape) {
    if (!nchw_fits(shape))
        return false;

    int64_t columns = shape->window.width.windows;
    bool x_is_nhwc = shape->x.channel == tn_dtype_size(shape->dtype);
    if (x_is_nhwc)
        return 2 * shape->groups < lanes_of(shape) && columns > shape->groups;
    return columns >= min(2 * lanes_of(shape), shape->groups);
}

void nchw_prepare(const window_shape *shape, nchw_plan *plan) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    plan->phases = phase_count_of(width);

    /* One row of windows takes at most half of the region, and the block is as tall as the region then
     * allows. */
    int64_t elements = REGION_BYTES / shape->size / shape->group_channels / plan->phases;
    int64_t max_columns = max(elements / tn_window_span(height, 1) / 2, MIN_COLUMNS);
    window_block block = {.channels = shape->group_filters,
                          .columns = even_piece(width->windows, max_columns, COLUMN_UNIT)};
    block.rows =
        even_piece(height->windows, windows_within(height, elements / phase_length(shape, block.columns)), 1);
    plan->grid.max_block = block;
    plan->phase_stride = phase_length(shape, block.columns) * shape->size;
    plan->staged_rows = tn_window_span(height, block.rows);

    task_memory *memory = &plan->grid.memory;
    plan->taps_offset = reserve(memory, window_depth(shape) * (int64_t)sizeof(tap_offsets));
    plan->x_offset = reserve(memory, shape->group_channels * plan->staged_rows * staged_row_stride(plan));
    plan->acc_offset = reserve(memory, block.rows * round_up(block.columns * shape->size, VECTOR_BYTES));
}

/* ---- Running ---- */

tap_run nchw_start_task(const window_shape *shape, const nchw_plan *plan, char *memory) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    tap_offsets *taps = (tap_offsets *)(memory + plan->taps_offset);

    int64_t count = 0;
    for (int64_t i = 0; i < height->taps; i++)
        for (int64_t j = 0; j < width->taps; j++)
            for (int64_t channel = 0; channel < shape->group_channels; channel++, count++) {
                int64_t row = channel * plan->staged_rows + i * height->dilation;
                int64_t phase = j * width->dilation % width->stride;
                int64_t column = j * width->dilation / width->stride;
                taps[count] = (tap_offsets){.x = row * staged_row_stride(plan) + phase * plan->phase_stride +
                                                 column * shape->size,
                                            .weights = count * VECTOR_BYTES};
            }

    return (tap_run){
        .acc = {.data = memory + plan->acc_offset},
        .x = {.data = memory + plan->x_offset, .stride = height->stride * staged_row_stride(plan)},
        .taps = taps,
        .tap_count = count};
}

/* Fills a tile of rows x columns with `pad`, but for the rectangle of `down` and `across`. */
static void fill_borders(const window_shape *shape, tile target, int64_t rows, int64_t columns, tn_range down,
                         tn_range across, double pad) {
    _Alignas(double) char element[sizeof(double)];
    tn_store_float(element, shape->working, pad);

    /* Above, below, to the left and to the right. */
    const struct {
        int64_t row, column, rows, columns;
    } borders[] = {{0, 0, down.first, columns},
                   {down.end, 0, rows - down.end, columns},
                   {down.first, 0, down.end - down.first, across.first},
                   {down.first, across.end, down.end - down.first, columns - across.end}};

    for (size_t i = 0; i < sizeof borders / sizeof *borders; i++)
        if (borders[i].rows > 0 && borders[i].columns > 0)
            tile_copy(tile_from(target, borders[i].row, borders[i].column), tile_at(element, 0, 0),
                      borders[i].rows, borders[i].columns, shape->size);
}

/* One phase of all the rows that a block reads in one channel. */
static void stage_phase(const tn_tensor *x, const window_shape *shape, const window_block *block,
                        int64_t channel, int64_t phase, double pad, tile target) {
    const tn_window_axis *height = &shape->window.height;
    const tn_window_axis *width = &shape->window.width;
    int64_t top = tn_tap_position(height, block->top, 0);
    int64_t left = tn_tap_position(width, block->left, 0) + phase;
    int64_t rows = tn_window_span(height, block->rows);
    int64_t columns = phase_length(shape, block->columns);

    /* The part of the target that lies in x. */
    tn_range down = {tn_count_below(top, 1, rows, 0), tn_count_below(top, 1, rows, height->length)};
    tn_range across = {tn_count_below(left, width->stride, columns, 0),
                       tn_count_below(left, width->stride, columns, width->length)};
    fill_borders(shape, target, rows, columns, down, across, pad);
    if (down.first == down.end || across.first == across.end)
        return;

    char *first =
        pixel_at(x, shape->x, block->image, channel, top + down.first, left + across.first * width->stride);
    tile source = tile_at(first, shape->x.row, width->stride * shape->x.column);
    tile_convert(typed(tile_from(target, down.first, across.first), shape->working),
                 typed(source, shape->dtype), down.end - down.first, across.end - across.first);
}

void nchw_start_block(const tn_tensor *x, const window_shape *shape, const nchw_plan *plan,
                      const window_block *block, double pad, tap_run *run) {
    int64_t first_channel = block->channel / shape->group_filters * shape->group_channels;
    int64_t row_stride = staged_row_stride(plan);

    for (int64_t channel = 0; channel < shape->group_channels; channel++)
        for (int64_t phase = 0; phase < plan->phases; phase++) {
            char *target =
                run->x.data + channel * plan->staged_rows * row_stride + phase * plan->phase_stride;
            stage_phase(x, shape, block, first_channel + channel, phase, pad,
                        tile_at(target, row_stride, shape->size));
        }

    run->rows = block->rows;
    run->lanes = round_up(block->columns, lanes_of(shape));
    run->acc.stride = run->lanes * shape->size;
}

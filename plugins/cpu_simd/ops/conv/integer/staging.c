/* Copying a block's part of x into the kernel's A: NHWC, with each pixel's channels padded to a whole k. */
#include "../../../engine/gemm/pack_int8.h"
#include "../../../engine/vec_bytes.h"
#include "../conv.h"

staged_axis staged_axis_of(const tn_window_axis *axis, int64_t windows) {
    const int64_t span = tn_window_span(axis, windows);
    if (span <= windows * axis->taps)
        return (staged_axis){
            .windows = windows, .length = span, .window_step = axis->stride, .tap_step = axis->dilation};
    return (staged_axis){.windows = windows,
                         .length = windows * axis->taps,
                         .window_step = 1,
                         .tap_step = windows,
                         .is_by_taps = true};
}

/* Staged pixels from `index` on, which lie `step` apart in x from `position` on. */
typedef struct pixel_line {
    int64_t index, count, position, step;
} pixel_line;

static int64_t line_count(const tn_window_axis *axis, const staged_axis *staged) {
    return staged->is_by_taps ? axis->taps : 1;
}

/* For so many windows from `first` on. */
static pixel_line line_at(const tn_window_axis *axis, const staged_axis *staged, int64_t first,
                          int64_t windows, int64_t line) {
    const int64_t position = tn_tap_position(axis, first, line);
    if (staged->is_by_taps)
        return (pixel_line){line * staged->tap_step, windows, position, axis->stride};
    return (pixel_line){0, tn_window_span(axis, windows), position, 1};
}

/* The pixels of one line of one row, as they are in x. `target` has a row for each pixel. */
static void copy_line(const tn_call *call, const window_block *block, int64_t row, pixel_line line,
                      tile target) {
    const window_shape *shape = &((const conv_plan *)call->plan)->shape;
    tn_range inside = {0, 0};
    if (row >= 0 && row < shape->window.height.length)
        inside = (tn_range){tn_count_below(line.position, line.step, line.count, 0),
                            tn_count_below(line.position, line.step, line.count, shape->window.width.length)};

    const uint8_t zero_point = (uint8_t)zero_point_in(call->inputs[X_ZERO_POINT]);
    for (int64_t pixel = 0; pixel < inside.first; pixel++)
        memset(tile_from(target, pixel, 0).data, zero_point, (size_t)shape->group_channels);
    for (int64_t pixel = inside.end; pixel < line.count; pixel++)
        memset(tile_from(target, pixel, 0).data, zero_point, (size_t)shape->group_channels);
    if (inside.first == inside.end)
        return;

    const char *first = pixel_at(call->inputs[X], shape->x, block->image, block->channel, row,
                                 line.position + inside.first * line.step);
    tile source = tile_at(first, line.step * shape->x.column, shape->x.channel);
    target = tile_from(target, inside.first, 0);
    const int64_t pixels = inside.end - inside.first;

    /* A picture's few channels are copied a plane at a time. */
    if (shape->group_channels < INT8_KR)
        tile_copy(transposed(target), transposed(source), shape->group_channels, pixels, 1);
    else
        tile_copy(target, source, pixels, shape->group_channels, 1);
}

void stage_block(const tn_call *call, const gemm_kernel *kernel, const window_block *block, char *raw,
                 row_view staged) {
    const conv_plan *conv = call->plan;
    const integer_plan *plan = &conv->integer;
    const tn_window *window = &conv->shape.window;
    const int64_t pixel_bytes = plan->pixel_k * INT8_KR, row_bytes = plan->across.length * pixel_bytes;

    /* The padding channels keep this value, which is 0 once it is packed. */
    memset(raw, (int)tn_integer_min(conv->shape.dtype), (size_t)row_bytes);

    for (int64_t i = 0; i < line_count(&window->height, &plan->down); i++) {
        const pixel_line rows = line_at(&window->height, &plan->down, block->top, block->rows, i);
        for (int64_t row = 0; row < rows.count; row++) {
            for (int64_t j = 0; j < line_count(&window->width, &plan->across); j++) {
                pixel_line line = line_at(&window->width, &plan->across, block->left, block->columns, j);
                copy_line(call, block, rows.position + row * rows.step, line,
                          tile_at(raw + line.index * pixel_bytes, pixel_bytes, 1));
            }
            kernel->packers.convert_a_row(from_row(staged, rows.index + row).data, raw, conv->shape.dtype,
                                          row_bytes);
        }
    }
}

#include "window_blocks.h"

#include "../engine/epilogue.h"

enum { TYPICAL_BLOCK_FLOATS = 1 << 17, MIN_SHARED_WINDOWS = 16 };

/* oneDNN unrolls its code over the taps, which can take minutes for a large kernel. */
enum { MAX_TAPS = 512 };

static memory_desc nhwc_layout(int64_t channels, int64_t rows, int64_t columns) {
    return (memory_desc){.type = dnnl_f32,
                         .rank = 4,
                         .shape = {1, channels, rows, columns},
                         .strides = {rows * columns * channels, 1, columns * channels, channels}};
}

/* The floats in both buffers. The count is a double, since with a long kernel it may overflow an integer. */
static double block_floats(const tn_call *call, const window_blocks *plan) {
    double x_pixels = (double)tn_window_span(&plan->window.height, plan->rows) *
                      (double)tn_window_span(&plan->window.width, plan->columns);
    double y_pixels = (double)plan->rows * (double)plan->columns;
    return x_pixels * (double)call->inputs[0]->shape[1] + y_pixels * (double)call->outputs[0]->shape[1];
}

static int64_t block_count(const tn_call *call, const window_blocks *plan) {
    return call->outputs[0]->shape[0] * divide_up(plan->window.height.windows, plan->rows) *
           divide_up(plan->window.width.windows, plan->columns);
}

static bool wants_smaller_blocks(const tn_call *call, const window_blocks *plan) {
    if (plan->rows * plan->columns <= MIN_SHARED_WINDOWS)
        return false;
    return block_floats(call, plan) > TYPICAL_BLOCK_FLOATS ||
           block_count(call, plan) < call->host->threads(call->host);
}

/* Halves the rows, and then the columns, until a block is small enough and there is a block for each
 * thread. */
static void choose_block(const tn_call *call, window_blocks *plan) {
    plan->rows = plan->window.height.windows;
    plan->columns = plan->window.width.windows;
    while (wants_smaller_blocks(call, plan)) {
        if (plan->rows > 1)
            plan->rows = divide_up(plan->rows, 2);
        else
            plan->columns = divide_up(plan->columns, 2);
    }
}

tn_status window_blocks_prepare(const tn_call *call, window_blocks *plan) {
    plan->window = tn_window_of(call);
    const tn_window_axis *height = &plan->window.height;
    const tn_window_axis *width = &plan->window.width;
    if (tn_tensor_count(call->inputs[0]) == 0)
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN does not write the windows of an empty x");
    if ((double)height->taps * (double)width->taps > MAX_TAPS)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN is too slow to set up a kernel of more than %d taps", MAX_TAPS);

    choose_block(call, plan);
    if (block_floats(call, plan) > MAX_BLOCK_FLOATS)
        return tn_fail(call->host, TN_UNSUPPORTED, "a few windows cover more than 2^26 elements");

    plan->operands[WINDOW_X] = nhwc_layout(call->inputs[0]->shape[1], tn_window_span(height, plan->rows),
                                           tn_window_span(width, plan->columns));
    plan->operands[WINDOW_Y] = nhwc_layout(call->outputs[0]->shape[1], plan->rows, plan->columns);

    /* A stride or a dilation that is never applied may be too large for oneDNN. */
    plan->placement = (window_placement){
        .kernel = {height->taps, width->taps},
        .strides = {plan->rows > 1 ? height->stride : 1, plan->columns > 1 ? width->stride : 1},
        .gaps = {height->taps > 1 ? height->dilation - 1 : 0, width->taps > 1 ? width->dilation - 1 : 0}};

    plan->blocks = (block_plan){.count = block_count(call, plan),
                                .x_floats = plan->operands[WINDOW_X].strides[0],
                                .y_floats = plan->operands[WINDOW_Y].strides[0]};
    return TN_OK;
}

window_block window_block_at(const window_blocks *plan, int64_t index) {
    int64_t height = plan->window.height.windows;
    int64_t width = plan->window.width.windows;
    int64_t across = divide_up(width, plan->columns);
    int64_t down = divide_up(height, plan->rows);
    window_block block = {.image = index / across / down,
                          .top = index / across % down * plan->rows,
                          .left = index % across * plan->columns};
    block.rows = tn_count_below(block.top, 1, plan->rows, height);
    block.columns = tn_count_below(block.left, 1, plan->columns, width);
    return block;
}

static void fill(float *values, int64_t count, float value) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
}

/* In each pair of strides, the first is between channels and the second is between pixels. */
static void copy_pixels(char *target, const int64_t target_strides[2], const char *source,
                        const int64_t source_strides[2], int64_t channels, int64_t pixels) {
    int64_t dense = channels * (int64_t)sizeof(float);
    bool channels_adjoin = target_strides[0] == sizeof(float) && source_strides[0] == sizeof(float);
    if (channels_adjoin && target_strides[1] == dense && source_strides[1] == dense) {
        memcpy(target, source, (size_t)(pixels * dense));
        return;
    }

    /* The inner loop runs over the channels if those are contiguous on both sides, and otherwise over the
     * pixels. */
    int inner = !channels_adjoin && pixels > 1;
    int outer = !inner;
    const int64_t counts[] = {channels, pixels};
    for (int64_t i = 0; i < counts[outer]; i++)
        copy_floats(target + i * target_strides[outer], target_strides[inner],
                    source + i * source_strides[outer], source_strides[inner], counts[inner]);
}

void load_block(const tn_call *call, const window_blocks *plan, const window_block *block, float pad,
                float *x) {
    const tn_tensor *input = call->inputs[0];
    const memory_desc *buffer = &plan->operands[WINDOW_X];
    tn_image_strides strides = tn_image_strides_of(input, input->rank);
    int64_t channels = buffer->shape[1];
    int64_t columns = buffer->shape[3];

    int64_t top = tn_tap_position(&plan->window.height, block->top, 0);
    int64_t left = tn_tap_position(&plan->window.width, block->left, 0);
    tn_range inside = {tn_count_below(left, 1, columns, 0),
                       tn_count_below(left, 1, columns, plan->window.width.length)};

    for (int64_t row = top; row < top + buffer->shape[2]; row++, x += columns * channels) {
        if (row < 0 || row >= plan->window.height.length || inside.first == inside.end) {
            fill(x, columns * channels, pad);
            continue;
        }
        fill(x, inside.first * channels, pad);
        copy_pixels((char *)(x + inside.first * channels),
                    (const int64_t[]){sizeof(float), channels * (int64_t)sizeof(float)},
                    pixel_at(input, strides, block->image, row, left + inside.first),
                    (const int64_t[]){strides.channel, strides.column}, channels, inside.end - inside.first);
        fill(x + inside.end * channels, (columns - inside.end) * channels, pad);
    }
}

void store_block(const tn_call *call, const window_blocks *plan, const window_block *block, const float *y) {
    const tn_tensor *output = call->outputs[0];
    tn_image_strides strides = tn_image_strides_of(output, output->rank);
    int64_t channels = output->shape[1];
    for (int64_t row = 0; row < block->rows; row++)
        copy_pixels(pixel_at(output, strides, block->image, block->top + row, block->left),
                    (const int64_t[]){strides.channel, strides.column},
                    (const char *)(y + pixel_index(&plan->operands[WINDOW_Y], row, 0)),
                    (const int64_t[]){sizeof(float), channels * (int64_t)sizeof(float)}, channels,
                    block->columns);
}

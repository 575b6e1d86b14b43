#include "lines.h"

#include "../tile.h"

line_set gather_lines(product_type type, const char *const *starts, int64_t count, int64_t step_stride,
                      int64_t steps, line_buffer *buffer) {
    const int64_t size = b_step_size(type), stride = BLOCK_STEPS * size + 64;
    for (int64_t lane = 0; lane < count; lane++)
        strided_copy(buffer->bytes + lane * stride, size, starts[lane], step_stride, steps, size);
    if (count > 1 && count < buffer->lanes_in_use)
        memset(buffer->bytes + count * stride, 0,
               (size_t)((min(buffer->lanes_in_use, lane_count(type)) - count) * stride));
    buffer->lanes_in_use = count > 1 ? count : buffer->lanes_in_use;
    return (line_set){.start = buffer->bytes, .stride = count > 1 ? stride : 0};
}

ALWAYS_INLINE void load_some(product_type type, const line_set *lines, int64_t first, int64_t count,
                             vu8 steps[LANES32]) {
    vu8 square[LANES32];
    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
        square[lane] =
            load_b_part(type, lines->start + lane * lines->stride + first * b_step_size(type), count);
    }
    transpose_square(square, (size_t)sum_size(type));
    UNROLLED for (int i = 0; i < lane_count(type); i++) {
        steps[i] = square[i];
    }
}

void load_last_steps(product_type type, const line_set *lines, int64_t first, int64_t count,
                     vu8 steps[LANES32]) {
    if (type == PRODUCT_F16)
        load_some(PRODUCT_F16, lines, first, count, steps);
    else if (type == PRODUCT_BF16)
        load_some(PRODUCT_BF16, lines, first, count, steps);
    else if (sum_size(type) == 4)
        load_some(PRODUCT_I32, lines, first, count, steps);
    else
        load_some(PRODUCT_I64, lines, first, count, steps);
}

ALWAYS_INLINE vu8 dot(product_type type, const line_set *a_lines, const line_set *b_lines, int64_t end) {
    const line_set a = *a_lines, b = *b_lines;
    const int64_t lanes = lane_count(type);
    vu8 sums = {0};
    int64_t step = 0;
    for (; step + lanes <= end; step += lanes) {
        vu8 a_square[LANES32], b_square[LANES32];
        load_steps(type, &a, step, a_square);
        load_steps(type, &b, step, b_square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            sums = multiply_add(type, sums, a_square[i], b_square[i]);
        }
    }
    if (step == end)
        return sums;
    vu8 a_last[LANES32], b_last[LANES32];
    load_last_steps(type, a_lines, step, end - step, a_last);
    load_last_steps(type, b_lines, step, end - step, b_last);
    for (int64_t i = 0; i < end - step; i++)
        sums = multiply_add(type, sums, a_last[i], b_last[i]);
    return sums;
}

#define DEFINE(type)                                                                                         \
    static vu8 dot_##type(const line_set *a, const line_set *b, int64_t steps) {                             \
        return dot(PRODUCT_##type, a, b, steps);                                                             \
    }
EACH_LINE_TYPE(DEFINE)

vu8 dot_lines(product_type type, const line_set *a, const line_set *b, int64_t steps) {
#define LIST(type) [PRODUCT_##type] = dot_##type,
    static vu8 (*const kernels[PRODUCT_TYPES])(const line_set *, const line_set *,
                                               int64_t) = {EACH_LINE_TYPE(LIST)};
    return kernels[type](a, b, steps);
}

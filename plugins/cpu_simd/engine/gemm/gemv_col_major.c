/* The kernel for few rows and a b whose columns are contiguous, as in a matrix times a vector. */
#include "macrokernel.h"
#include "lines.h"

ALWAYS_INLINE void take_step(product_type type, int rows, vu8 *sums, row_view a, int64_t step, vu8 b) {
    UNROLLED for (int row = 0; row < rows; row++) {
        vu8 factor = broadcast_a(type, a.data + row * a.stride + step * a_step_size(type), 0);
        sums[row] = multiply_add(type, sums[row], factor, b);
    }
}

/* At most a block of steps. */
ALWAYS_INLINE void sum_block(product_type type, int rows, vu8 *totals, row_view a, const line_set *lines,
                             int64_t steps) {
    const int64_t lanes = lane_count(type);
    const line_set b = *lines;
    vu8 sums[MAX_ROWS_BY_COLUMNS] = {0};
    int64_t step = 0;
    for (; step + lanes <= steps; step += lanes) {
        vu8 square[LANES32];
        load_steps(type, &b, step, square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            take_step(type, rows, sums, a, step + i, square[i]);
        }
    }
    vu8 last_steps[LANES32];
    if (step < steps)
        load_last_steps(type, lines, step, steps - step, last_steps);
    for (int64_t i = 0; i < steps - step; i++)
        take_step(type, rows, sums, a, step + i, last_steps[i]);
    UNROLLED for (int row = 0; row < rows; row++) {
        totals[row] = sums[row];
    }
}

typedef void (*column_kernel)(vu8 *sums, row_view a, const line_set *b, int64_t steps);

#define DEFINE_ONE(type, rows)                                                                               \
    static void columns_##type##_##rows(vu8 *sums, row_view a, const line_set *b, int64_t steps) {           \
        sum_block(PRODUCT_##type, rows, sums, a, b, steps);                                                  \
    }
#define DEFINE(type) DEFINE_ONE(type, 1) DEFINE_ONE(type, 2) DEFINE_ONE(type, 3) DEFINE_ONE(type, 4)
EACH_LINE_TYPE(DEFINE)

#define LIST(type)                                                                                           \
    [PRODUCT_##type] = {columns_##type##_1, columns_##type##_2, columns_##type##_3, columns_##type##_4},
static const column_kernel kernels[PRODUCT_TYPES][MAX_ROWS_BY_COLUMNS] = {EACH_LINE_TYPE(LIST)};

static line_set columns_at(const block_product *block, int64_t left, int64_t first, line_buffer *buffer) {
    const product_type type = block->type;
    const int64_t stride = block->b.panel_stride, count = min(block->columns - left, lane_count(type));
    const char *start = block->b.data + left * stride + first * b_step_size(type);
    if (count == lane_count(type))
        return lines_at(type, start, stride, block->steps);
    const char *starts[LANES32];
    for (int64_t lane = 0; lane < count; lane++)
        starts[lane] = start + lane * stride;
    return gather_lines(type, starts, count, b_step_size(type), min(block->steps - first, BLOCK_STEPS),
                        buffer);
}

void multiply_by_columns(const block_product *block) {
    const product_type type = block->type;
    line_buffer buffer;
    buffer.lanes_in_use = LANES32;
    for (int64_t left = 0; left < block->columns; left += lane_count(type)) {
        int64_t bytes = min(block->columns - left, lane_count(type)) * sum_size(type);
        for (int64_t first = 0; first < block->steps; first += BLOCK_STEPS) {
            vu8 sums[MAX_ROWS_BY_COLUMNS];
            line_set b = columns_at(block, left, first, &buffer);
            row_view a = {.data = block->a.data + first * a_step_size(type), .stride = block->a.stride};
            kernels[type][block->rows - 1](sums, a, &b, min(block->steps - first, BLOCK_STEPS));
            for (int64_t row = 0; row < block->rows; row++)
                put_sums(type, block->sums.data + row * block->sums.stride + left * sum_size(type), sums[row],
                         bytes, block->continues || first > 0);
        }
    }
}

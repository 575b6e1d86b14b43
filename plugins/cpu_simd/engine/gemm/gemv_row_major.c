/* The kernel for few rows. It reads b once, where it lies, in strips of many vectors. */
#include "macrokernel.h"

enum {
    STRIP_ROWS = 3,
    STEPS_PER_SWEEP = 8, /* Of a row-major b. The processor follows only so many streams at once. */
};

typedef struct strip_work {
    const char *a;
    int64_t a_stride;
    b_view b;
    int64_t columns, steps;
    row_view start; /* The sums of this block's earlier steps, or NULL. */
    row_view target;
    bool adds;
} strip_work;

typedef vu8 strip_sums[STRIP_ROWS][STRIP_VECTORS];

/* The bytes from the start of a row of b. */
ALWAYS_INLINE int64_t column_offset(product_type type, const b_view *b, int64_t column) {
    return column / panel_columns(type) * b->panel_stride + column % panel_columns(type) * b_step_size(type);
}

/* `lanes` is less than a vector's only in a strip of one vector. */
ALWAYS_INLINE void take_step(product_type type, int rows, int vectors, int64_t lanes, strip_sums sums,
                             const strip_work *work, const char *a, const char *b) {
    UNROLLED for (int64_t i = 0; i < vectors; i++) {
        const char *source = b + column_offset(type, &work->b, i * lane_count(type));
        vu8 values = vectors > 1 ? load_b(type, source) : load_b_part(type, source, lanes);
        UNROLLED for (int phase = 0; phase < phase_count(type); phase++) {
            UNROLLED for (int row = 0; row < rows; row++) {
                sums[row][i] =
                    multiply_add(type, sums[row][i], broadcast_a(type, a + row * work->a_stride, phase),
                                 phase_of_b(type, values, phase));
            }
        }
    }
}

ALWAYS_INLINE void multiply_strip(product_type type, int rows, int vectors, int64_t lanes,
                                  const strip_work *work, int64_t left) {
    strip_sums sums;
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int64_t i = 0; i < vectors; i++) {
            int64_t offset = row * work->start.stride + left * sum_size(type) + i * VECTOR_BYTES;
            sums[row][i] = work->start.data ? load(work->start.data + offset) : (vu8){0};
        }
    }
    const char *b = work->b.data + column_offset(type, &work->b, left);
    for (int64_t step = 0; step < work->steps; step++)
        take_step(type, rows, vectors, lanes, sums, work, work->a + step * a_step_size(type),
                  b + step * work->b.step_stride);
    UNROLLED for (int row = 0; row < rows; row++) {
        char *target = work->target.data + row * work->target.stride + left * sum_size(type);
        UNROLLED for (int64_t i = 0; i < vectors; i++) {
            put_sums(type, target + i * VECTOR_BYTES, sums[row][i], lanes * sum_size(type), work->adds);
        }
    }
}

ALWAYS_INLINE void sweep(product_type type, int rows, const strip_work *shared) {
    const strip_work work = *shared;
    const int64_t lanes = lane_count(type);
    const bool has_registers = rows == 1 || VECTOR_BYTES == 64;
    int64_t left = 0;
    for (; has_registers && left + STRIP_VECTORS * lanes <= work.columns; left += STRIP_VECTORS * lanes)
        multiply_strip(type, rows, STRIP_VECTORS, lanes, &work, left);
    for (; left + 4 * lanes <= work.columns; left += 4 * lanes)
        multiply_strip(type, rows, 4, lanes, &work, left);
    for (; left < work.columns; left += lanes)
        multiply_strip(type, rows, 1, min(lanes, work.columns - left), &work, left);
}

typedef void (*strip_kernel)(const strip_work *work);

#define EACH_HEIGHT(each, type) each(type, 1) each(type, 2) each(type, 3)
#define EACH_KERNEL(each)                                                                                    \
    EACH_HEIGHT(each, F16)                                                                                   \
    EACH_HEIGHT(each, BF16)                                                                                  \
    EACH_HEIGHT(each, F32)                                                                                   \
    EACH_HEIGHT(each, F64)                                                                                   \
    EACH_HEIGHT(each, I32)                                                                                   \
    EACH_HEIGHT(each, I64) EACH_HEIGHT(each, BYTES) EACH_HEIGHT(each, NARROW) EACH_HEIGHT(each, VNNI)

#define DEFINE(type, rows)                                                                                   \
    static void strip_##type##_##rows(const strip_work *work) {                                              \
        sweep(PRODUCT_##type, rows, work);                                                                   \
    }
EACH_KERNEL(DEFINE)

#define LIST(type, rows) [PRODUCT_##type][(rows)-1] = strip_##type##_##rows,
static const strip_kernel kernels[PRODUCT_TYPES][STRIP_ROWS] = {EACH_KERNEL(LIST)};

/* A wide row-major b is swept a few rows at a time, so a block's sums wait in `waiting` between sweeps. */
void multiply_by_strips(const block_product *block) {
    const product_type type = block->type;
    const b_view *b = &block->b;
    _Alignas(64) char waiting_bytes[STRIP_SUM_BYTES + 64 * STRIP_ROWS * 16];
    row_view waiting = {.data = waiting_bytes, .stride = divide_up(block->columns * sum_size(type), 64) * 64};
    bool is_wide = b->panel_stride == panel_columns(type) * b_step_size(type) &&
                   block->columns > STRIP_VECTORS * lane_count(type);
    int64_t steps_per_sweep = is_wide ? STEPS_PER_SWEEP : BLOCK_STEPS;
    strip_work work = {.a_stride = block->a.stride, .b = *b, .columns = block->columns};

    for (int64_t first = 0; first < block->steps; first += steps_per_sweep) {
        int64_t end = min(first + steps_per_sweep, block->steps);
        bool starts_block = first % BLOCK_STEPS == 0;
        bool ends_block = end % BLOCK_STEPS == 0 || end == block->steps;
        work.steps = end - first;
        work.b.data = b->data + first * b->step_stride;
        work.adds = ends_block && (block->continues || first >= BLOCK_STEPS);
        for (int64_t top = 0; top < block->rows; top += STRIP_ROWS) {
            work.a = from_row(block->a, top).data + first * a_step_size(type);
            work.start = starts_block ? (row_view){0} : from_row(waiting, top);
            work.target = from_row(ends_block ? block->sums : waiting, top);
            kernels[type][min(block->rows - top, STRIP_ROWS) - 1](&work);
        }
    }
}

/* The register-tiled kernel. A tile's rows of a stay in the first-level cache, while the panels of b pass by
 * from the second. */
#include "microkernel.h"

typedef struct tile_work {
    const char *a, *b;
    char *sums;
    int64_t a_stride, b_stride, sums_stride;
    int64_t steps;
    int64_t last_bytes; /* Of the last vector in a row of sums. */
    bool adds;
    uintptr_t ahead; /* Each step prefetches here, and moves on. */
    int64_t ahead_stride;
} tile_work;

typedef vu8 tile_sums[TILE_ROWS][PANEL_VECTORS];

/* Two phases need every register of AVX2. The compiler would regroup their additions, and then spill. */
ALWAYS_INLINE void keep_in_order(UNUSED vu8 *sum) {
#if VECTOR_BYTES == 32
    __asm__ volatile("" : "+x"(*sum) : : "memory");
#endif
}

ALWAYS_INLINE void take_step(product_type type, int rows, int vectors, tile_sums sums, const char *a,
                             int64_t a_stride, const char *b) {
    UNROLLED for (int phase = 0; phase < phase_count(type); phase++) {
        vu8 b_row[PANEL_VECTORS];
        UNROLLED for (int64_t i = 0; i < vectors; i++) {
            b_row[i] = phase_of_b(type, load(b + i * VECTOR_BYTES), phase);
            if (phase == 0)
                prefetch_panel(b + i * VECTOR_BYTES);
        }
        UNROLLED for (int row = 0; row < rows; row++) {
            vu8 factor = broadcast_a(type, a + row * a_stride, phase);
            UNROLLED for (int i = 0; i < vectors; i++) {
                sums[row][i] = multiply_add(type, sums[row][i], factor, b_row[i]);
                if (type == PRODUCT_BYTES)
                    keep_in_order(&sums[row][i]);
            }
        }
    }
}

ALWAYS_INLINE void multiply_tile(product_type type, int rows, int vectors, const tile_work *work) {
    tile_sums sums;
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int64_t i = 0; i < vectors; i++) {
            sums[row][i] = (vu8){0};
        }
    }
    const char *a = work->a, *b = work->b;
    uintptr_t ahead = work->ahead;
    const char *end = a + work->steps * a_step_size(type);
    for (; a != end; a += a_step_size(type)) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        take_step(type, rows, vectors, sums, a, work->a_stride, b);
        b += work->b_stride;
        ahead += (uintptr_t)work->ahead_stride;
    }
    const tile_work target = *work;
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int64_t i = 0; i < vectors; i++) {
            put_sums(type, target.sums + row * target.sums_stride + i * VECTOR_BYTES, sums[row][i],
                     i + 1 < vectors ? VECTOR_BYTES : target.last_bytes, target.adds);
        }
    }
}

typedef void (*tile_kernel)(const tile_work *work);

#define EACH_KERNEL(each)                                                                                    \
    EACH_TILE_SHAPE(each, F32)                                                                               \
    EACH_TILE_SHAPE(each, F64)                                                                               \
    EACH_TILE_SHAPE(each, I32)                                                                               \
    EACH_TILE_SHAPE(each, I64)                                                                               \
    EACH_TILE_SHAPE(each, BYTES) EACH_TILE_SHAPE(each, NARROW) EACH_TILE_SHAPE(each, VNNI)

#define DEFINE(type, rows, vectors)                                                                          \
    static void tile_##type##_##rows##x##vectors(const tile_work *work) {                                    \
        multiply_tile(PRODUCT_##type, rows, vectors, work);                                                  \
    }
EACH_KERNEL(DEFINE)

#define LIST(type, rows, vectors) [PRODUCT_##type][(rows)-1][(vectors)-1] = tile_##type##_##rows##x##vectors,
static const tile_kernel kernels[PRODUCT_TYPES][TILE_ROWS][PANEL_VECTORS] = {EACH_KERNEL(LIST)};

static void prefetch_sums(const char *sums, int64_t stride, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t offset = 0; offset < bytes; offset += 64)
            __builtin_prefetch(sums + row * stride + offset, 1, 3);
}

void multiply_by_tiles(const block_product *block) {
    const product_type type = widened(block->type);
    const b_view *b = &block->b;
    const int64_t row_bytes = block->columns * sum_size(type);
    const int64_t panels = divide_up(row_bytes, PANEL_BYTES);
    tile_work work = {
        .a_stride = block->a.stride, .b_stride = b->step_stride, .sums_stride = block->sums.stride};

    /* With no b to fetch, the steps fetch the next tile's rows of a, if those are too short for the processor
     * to see them coming. */
    bool fetches_a =
        !b->next && block->a.stride > 0 && block->a.stride <= 2 * block->steps * a_step_size(type);
    work.ahead_stride =
        fetches_a ? divide_up(TILE_ROWS * block->a.stride, panels * block->steps) : next_b_stride(block);
    const int64_t ahead_per_panel = fetches_a ? block->steps * work.ahead_stride : b->panel_stride;
    uintptr_t ahead = (uintptr_t)(b->next ? b->next : b->data);

    for (int64_t top = 0, rows; top < block->rows; top += rows) {
        rows = tile_height(block->rows - top);
        const char *a = block->a.data + top * block->a.stride;
        if (fetches_a)
            ahead = (uintptr_t)a + (uintptr_t)(rows * block->a.stride);
        for (int64_t panel = 0; panel < panels; panel++) {
            int64_t bytes = min(row_bytes - panel * PANEL_BYTES, PANEL_BYTES);
            int64_t last_vector = (bytes - 1) / VECTOR_BYTES;
            work.last_bytes = bytes - last_vector * VECTOR_BYTES;
            work.sums = block->sums.data + top * block->sums.stride + panel * PANEL_BYTES;

            if (block->sums_are_far)
                prefetch_sums(work.sums, block->sums.stride, rows, bytes);
            for (int64_t first = 0; first < block->steps; first += BLOCK_STEPS) {
                work.steps = min(block->steps - first, BLOCK_STEPS);
                work.a = a + first * a_step_size(type);
                work.b = b->data + panel * b->panel_stride + first * b->step_stride;
                work.ahead = ahead + (uintptr_t)(panel * ahead_per_panel + first * work.ahead_stride);
                work.adds = block->continues || first > 0;
                kernels[type][rows - 1][last_vector](&work);
            }
        }
        ahead += (uintptr_t)(block->steps * work.ahead_stride);
    }
}

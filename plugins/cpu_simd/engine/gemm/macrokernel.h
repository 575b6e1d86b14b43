/* The product of two blocks that fit the caches, on one thread, by three methods. All add in the order of
 * BLOCK_STEPS, so they give the same bits. */
#ifndef CPU_SIMD_ENGINE_GEMM_MACROKERNEL_H
#define CPU_SIMD_ENGINE_GEMM_MACROKERNEL_H

#include "../tile.h"
#include "arithmetic.h"

/* A tile of sums fills the registers, and a panel is as many columns of b as a tile has. */
enum {
    TILE_ROWS = 6,
    PANEL_VECTORS = VECTOR_BYTES == 64 ? 4 : 2,
    PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
};

ALWAYS_INLINE int64_t panel_columns(product_type type) {
    return PANEL_VECTORS * lane_count(type);
}

typedef struct b_view {
    const char *data;
    int64_t step_stride;
    int64_t panel_stride; /* For multiply_by_columns, from one column to the next. */
    const char *next;     /* The block that will be wanted next, with the same strides, or NULL. */
} b_view;

typedef struct block_product {
    product_type type;
    int64_t rows, columns, steps;
    row_view a, sums; /* a is in steps of a_step_size. */
    b_view b;
    bool sums_are_far; /* They are not in the nearer caches. */
    bool continues;    /* `sums` holds those of earlier steps, which were whole blocks. */
} block_product;

/* For many rows. b is in widened panels whose rows are whole vectors. */
#define multiply_by_tiles PER_ISA(multiply_by_tiles)
void multiply_by_tiles(const block_product *block);

/* For few rows, where reading b is most of the work. b is not widened, and is in panels or row-major. In the
 * second case the sums may have at most STRIP_SUM_BYTES. */
enum { STRIP_VECTORS = 8, STRIP_SUM_BYTES = 24 << 10 };
#define multiply_by_strips PER_ISA(multiply_by_strips)
void multiply_by_strips(const block_product *block);

/* The same for a b whose columns are contiguous. Not for 8-bit products. */
enum { MAX_ROWS_BY_COLUMNS = 4 };
#define multiply_by_columns PER_ISA(multiply_by_columns)
void multiply_by_columns(const block_product *block);

#endif

/* The macrokernels: C[mc][nc] = A[mc][kc] B[kc][nc], or +=, for blocks that fit the caches, on one thread.
 * All three add in the order that K_BLOCK defines, so they give the same bits. */
#ifndef CPU_SIMD_GEMM_MACROKERNEL_H
#define CPU_SIMD_GEMM_MACROKERNEL_H

#include "../tile.h"
#include "arithmetic.h"

/* The microkernel's tile is MR rows of NR_VECTORS vectors: 24 of AVX-512's 32 registers, or 12 of AVX2's 16.
 * A panel of B is as wide as the tile. */
enum { MR = 6, NR_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, NR_BYTES = NR_VECTORS * VECTOR_BYTES };

ALWAYS_INLINE int64_t gemm_nr(gemm_type type) {
    return NR_VECTORS * lane_count(type);
}

/* B[k][j] is at data + k k_stride + (j / nr) panel_stride + (j % nr) b_unit_size. A row-major B fits that
 * too, with its panels side by side. */
typedef struct b_view {
    const char *data;
    int64_t k_stride;
    int64_t panel_stride; /* For gemv_col_major, the stride from one column to the next. */
    const char *next;     /* Of prepacked weights, the block to prefetch, with the same strides. Else NULL. */
} b_view;

typedef struct macrokernel_args {
    gemm_type type;
    int64_t mc, nc, kc;
    row_view a, c; /* A[i][k] takes a_unit_size bytes, and C[i][j] takes acc_size. */
    b_view b;
    bool c_is_cold;   /* C is not in L1 or L2, and is worth prefetching. */
    bool accumulates; /* C += A B. C then holds the sum of a whole number of K_BLOCKs. */
} macrokernel_args;

/* For many rows. B is in panels of the widened type, padded to whole vectors. */
#define gemm_tiled PER_ISA(gemm_tiled)
void gemm_tiled(const macrokernel_args *args);

/* For few rows, where reading B is most of the work. B is not widened, and is in panels or row-major. With a
 * row-major B, C may have at most GEMV_MAX_C_BYTES, in at most GEMV_MAX_ROWS rows. */
enum { GEMV_VECTORS = 8, GEMV_MAX_C_BYTES = 24 << 10, GEMV_MAX_ROWS = 48 };
#define gemv_row_major PER_ISA(gemv_row_major)
void gemv_row_major(const macrokernel_args *args);

/* For at most GEMV_COL_MAJOR_ROWS rows and a column-major B, which is not widened. Not for int8. */
enum { GEMV_COL_MAJOR_ROWS = 4 };
#define gemv_col_major PER_ISA(gemv_col_major)
void gemv_col_major(const macrokernel_args *args);

typedef enum gemm_method { GEMM_TILED, GEMV_ROW_MAJOR, GEMV_COL_MAJOR } gemm_method;

static inline void run_macrokernel(gemm_method method, const macrokernel_args *args) {
    if (method == GEMM_TILED)
        gemm_tiled(args);
    else if (method == GEMV_ROW_MAJOR)
        gemv_row_major(args);
    else
        gemv_col_major(args);
}

#endif

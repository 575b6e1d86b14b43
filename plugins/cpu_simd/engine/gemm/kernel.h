/* A gemm kernel is a descriptor: the sizes of its tile, its packers, its microkernels and its epilogue. The
 * engine and the operators know a product's arithmetic only through it. kernels/ has a file for each.
 *
 * One step of a microkernel takes kr elements of the inner axis into each lane. Throughout the engine, k
 * counts those steps, and `depth` counts single elements. */
#ifndef CPU_SIMD_GEMM_KERNEL_H
#define CPU_SIMD_GEMM_KERNEL_H

#include "../tile.h"
#include "../vec.h"

/* The order of every sum: k is cut into blocks of K_BLOCK, each block is accumulated from zero with k rising,
 * and the blocks are then added with k rising. Changing K_BLOCK changes the bits of results. It is long
 * enough to repay loading and storing a tile of C, and short enough to keep rounding errors small. */
enum { K_BLOCK = 256 };

/* The usual tile is DENSE_MR rows of NR_VECTORS vectors: 24 of AVX-512's 32 registers, or 12 of AVX2's 16. A
 * panel of B is as wide as the tile. */
enum { DENSE_MR = 6, NR_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, NR_BYTES = NR_VECTORS * VECTOR_BYTES };

typedef struct gemm_kernel gemm_kernel;

/* ---- The macrokernels: C[mc][nc] = A[mc][kc] B[kc][nc], or +=, for blocks that fit the caches, on one
 * thread. All of a kernel's methods add in the same order, so they give the same bits. ---- */

typedef enum gemm_method {
    /* For many rows. B is in the panels of the kernel's `widened`, padded to whole vectors. */
    GEMM_TILED,

    /* For few rows, where reading B is most of the work. B is not widened, and is in panels or row-major.
     * With a row-major B, C may have at most GEMV_MAX_C_BYTES, in at most GEMV_MAX_ROWS rows. */
    GEMV_ROW_MAJOR,

    /* For at most GEMV_COL_MAJOR_ROWS rows and a column-major B, which is not widened. Not for int8. */
    GEMV_COL_MAJOR,

    GEMM_METHODS
} gemm_method;

enum { GEMV_VECTORS = 8, GEMV_MAX_C_BYTES = 24 << 10, GEMV_MAX_ROWS = 48, GEMV_COL_MAJOR_ROWS = 4 };

/* The parts of an int8 B that spills.h has taken out of its panels. */
typedef struct spills {
    const int32_t *starts; /* For each vector of B's columns, and one more: the index of its first spill. */
    const int32_t *ks;     /* The k of each spill, counted from the start of the matrix. */
    const char *vectors;
} spills;

/* B[k][j] is at data + k k_stride + (j / nr) panel_stride + (j % nr) b_unit_size. A row-major B fits that
 * too, with its panels side by side. */
typedef struct b_view {
    const char *data;
    int64_t k_stride;
    int64_t panel_stride; /* For GEMV_COL_MAJOR, the stride from one column to the next. */

    /* Of prepacked weights, the block to prefetch. Its data is NULL if there is none. */
    struct {
        const char *data;
        int64_t k_stride, panel_stride;
    } next;

    /* For pmaddubsw's kernel: the spills from the block's first vector on, and the block's first k. */
    spills spilled;
    int64_t k0;

    /* In place of the fields above, for the kernels of blocked.h: all of B, and where this block starts. */
    struct {
        const struct blocked_weights *weights;
        int64_t n0, k0;
    } blocked;
} b_view;

typedef struct macrokernel_args {
    const gemm_kernel *kernel;
    int64_t mc, nc, kc;
    row_view a, c; /* A[i][k] takes a_unit_size bytes, and C[i][j] takes acc_size. */
    b_view b;
    bool c_is_cold;   /* C is not in L1 or L2, and is worth prefetching. */
    bool b_is_cold;   /* B is in no cache. Otherwise prefetching would only slow a gemv. */
    bool accumulates; /* C += A B. C then holds the sum of a whole number of K_BLOCKs. */
} macrokernel_args;

typedef void (*macrokernel_fn)(const macrokernel_args *args);

/* The macrokernels that every dense kernel shares. Each loops over the descriptor's microkernels. */
#define gemm_tiled PER_ISA(gemm_tiled)
void gemm_tiled(const macrokernel_args *args);
#define gemv_row_major PER_ISA(gemv_row_major)
void gemv_row_major(const macrokernel_args *args);
#define gemv_col_major PER_ISA(gemv_col_major)
void gemv_col_major(const macrokernel_args *args);

/* ---- The descriptor ---- */

/* A block of A or B in place. Its lines, the rows of A or the columns of B, are the rows of `elements`. */
typedef struct gemm_operand {
    const gemm_kernel *kernel;
    tn_dtype dtype;
    tile elements;
    int64_t lines, depth;
} gemm_operand;

/* pack.h has the formats, and the functions that call these. */
typedef struct gemm_packers {
    /* The dtype of an A that can be read in place, or 0. */
    tn_dtype a_dtype;

    /* From a contiguous row of a narrower dtype. The target may end where the source does. */
    void (*convert_a_row)(char *target, const char *source, tn_dtype dtype, int64_t depth);

    /* All panels of a B with contiguous rows, widened. */
    void (*pack_row_major)(const gemm_operand *b, b_view panels);

    /* One panel of at most nr columns with any strides, not widened. unpack_panel writes it back to b. */
    void (*pack_panel)(const gemm_operand *b, char *panel, int64_t k_stride);
    void (*unpack_panel)(const gemm_operand *b, const char *panel, int64_t k_stride);

    /* From a block of weights with scales to the panels of `widened`. */
    b_view (*dequantize_b)(b_view b, int64_t kc, int64_t nc, char *buffer);
} gemm_packers;

struct zero_points;

struct gemm_kernel {
    int64_t mr, nr, kr;
    int64_t lanes;       /* The accumulators in a vector. */
    int64_t acc_size;    /* The bytes of one accumulator, and of one element of C. */
    int64_t a_unit_size; /* The bytes of one k in a row of A. */
    int64_t b_unit_size; /* The bytes of one k in a column of B. */
    tn_dtype b_dtype;

    /* For choosing blocks. */
    int64_t work_per_k; /* The vector multiply-adds that one k costs an accumulator. */
    int64_t max_kc;     /* A longer kc makes fewer passes over C, but leaves room for fewer columns of B. */

    /* The kernel that multiplies tiles, once a block of B has been converted for it. Most are their own. */
    const gemm_kernel *widened;

    gemm_packers packers;
    macrokernel_fn macrokernels[GEMM_METHODS];

    /* The microkernels of each loop, or NULL if the kernel has none for it. */
    const struct tile_microkernels *tiles;        /* tiled.h */
    const struct indirect_microkernels *indirect; /* indirect.h */
    const struct offset_microkernels *by_offsets; /* offsets.h */
    const struct sweep_microkernels *sweeps;      /* sweeps.h */
    const struct line_microkernels *lines;        /* lines.h */
    const struct small_microkernels *small;       /* small.h */

    /* Turns finished accumulators into the product's values. NULL if they are those already. */
    void (*epilogue)(const struct zero_points *terms, row_view c, int64_t mc, int64_t nc);
};

static inline void run_macrokernel(gemm_method method, const macrokernel_args *args) {
    args->kernel->macrokernels[method](args);
}

static inline bool needs_widening(const gemm_kernel *kernel) {
    return kernel->widened != kernel;
}

/* A is u8, B is i8, and the accumulators are i32. All such kernels read the same panels. */
static inline bool is_int8(const gemm_kernel *kernel) {
    return kernel->b_dtype == TN_I8;
}

/* ---- Choosing a kernel ---- */

extern const gemm_kernel PER_ISA(gemm_f16), PER_ISA(gemm_bf16), PER_ISA(gemm_f32), PER_ISA(gemm_f64),
    PER_ISA(gemm_i32), PER_ISA(gemm_i64), PER_ISA(gemm_int8_pmaddwd), PER_ISA(gemm_int8_pmaddubsw),
    PER_ISA(gemm_int8_vnni), PER_ISA(gemm_i16), PER_ISA(gemm_fixed_pmaddwd), PER_ISA(gemm_fixed_vnni);

/* The kernel for a B of that dtype, which every processor of this ISA can run. */
#define gemm_kernel_for PER_ISA(gemm_kernel_for)
const gemm_kernel *gemm_kernel_for(tn_dtype dtype);

/* The fastest kernel for a call's B. */
#define fastest_gemm_kernel PER_ISA(fastest_gemm_kernel)
const gemm_kernel *fastest_gemm_kernel(const tn_call *call, tn_dtype dtype);

/* A kernel that is faster than `usual` on a narrow B, or NULL. An int8 B is narrow if it has few spills. An
 * f32 B is narrow if each element is exact in bf16, as in a model that was trained in bf16 and exported in
 * f32.
 */
#define kernel_for_narrow_weights PER_ISA(kernel_for_narrow_weights)
const gemm_kernel *kernel_for_narrow_weights(const gemm_kernel *usual);

#endif

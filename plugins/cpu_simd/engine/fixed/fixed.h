/* Products in 16-bit fixed point, for `precision = reduced`. One pmaddwd or vpdpwssd does the work of two
 * multiply-adds in f32.
 *
 * The inner axis is cut into chunks. Within a chunk, each row of A and each column of B has a scale that
 * brings its 2-norm just under 2^15.5. By Cauchy-Schwarz, no sum then overflows an i32. The chunks' products
 * are scaled back, and added in f32.
 *
 * A channel that is large in A and small in B, or the reverse, would take up the bits of all the others. So
 * packing B gives each k a "balance" of at most 1. B is divided by it, and A is multiplied by it.
 *
 *   a row of A   [chunks]:          pairs of i16, and then the scale
 *   B            the balance [chunks][chunk_depth], and then
 *                [n / nr][chunks]:  pairs of i16 [pairs][nr], and then the scales [nr]
 *
 * A pair holds two elements that are LANES32 apart, so that two vectors pair up without a shuffle. A line
 * with a NaN or an infinity gets a scale of NaN. */
#ifndef CPU_SIMD_FIXED_H
#define CPU_SIMD_FIXED_H

#include "../gemm/weights.h"

/* A chunk is one K_BLOCK of pairs. */
enum { MAX_CHUNK_DEPTH = 2 * K_BLOCK, CHUNK_DEPTH_UNIT = 2 * LANES32 };

/* The kernel for a product of that dtype, or NULL if it should stay in floats. It asks for the user's
 * setting, so call it after every other condition has been met. */
#define fixed_kernel_for PER_ISA(fixed_kernel_for)
const gemm_kernel *fixed_kernel_for(const tn_call *call, tn_prepared *prepared, tn_dtype dtype);

/* A shorter side of B does not repay the conversions. */
enum { MIN_FIXED_SIDE = 32 };

/* A B that is packed in every run must meet so many rows of A. */
enum { MIN_ROWS_TO_PACK = 64 };

#define declare_fixed_point PER_ISA(declare_fixed_point)
tn_status declare_fixed_point(const tn_call *call, tn_prepared *prepared);

/* B may be a stack of several products' matrices, as for Winograd's points. Chunks are numbered through the
 * stack. */
typedef struct fixed_format {
    int64_t stacked;
    int64_t depth, chunks; /* Of one matrix. */
    int64_t chunk_depth;   /* With its padding of zeros. */
    int64_t row_bytes;     /* Of a row of A. */
    weights_format panels;
    int64_t panels_offset, bytes;
} fixed_format;

#define fixed_format_of PER_ISA(fixed_format_of)
fixed_format fixed_format_of(const gemm_kernel *kernel, int64_t stacked, int64_t depth, int64_t n);

/* The first k of a chunk within its matrix, and the k that it has. */
static inline int64_t chunk_start(const fixed_format *format, int64_t chunk) {
    return chunk % format->chunks * format->chunk_depth;
}

static inline int64_t chunk_length(const fixed_format *format, int64_t chunk) {
    return min(format->depth - chunk_start(format, chunk), format->chunk_depth);
}

/* The bytes of one chunk in a row of A, and its k in a panel of B. */
static inline int64_t chunk_row_bytes(const fixed_format *format) {
    return format->chunk_depth * (int64_t)sizeof(int16_t) + VECTOR_BYTES;
}

static inline int64_t chunk_panel_k(const fixed_format *format) {
    return format->chunk_depth / 2 + 1;
}

static inline float *balance_of(const fixed_format *format, const char *b, int64_t chunk) {
    return (float *)b + chunk * format->chunk_depth;
}

/* ---- columns.c ---- */

/* Where B comes from: a gemm's pack_b that gives f32. It is asked for one chunk at a time, of at most a panel
 * and at most a cache line of columns. k runs through the stack. */
typedef struct panel_source {
    b_view (*pack_b)(const void *state, const gemm_block *block, char *buffer);
    const void *state;
    int64_t matrix;
} panel_source;

#define pack_fixed_chunk PER_ISA(pack_fixed_chunk)
void pack_fixed_chunk(const fixed_format *format, const panel_source *source, int64_t chunk, char *b);

/* The pack_b of a source whose state is a b_view of f32 panels. */
#define block_of_panels PER_ISA(block_of_panels)
b_view block_of_panels(const void *state, const gemm_block *block, char *buffer);

/* ---- rows.c ---- */

/* One chunk of some rows of A. */
typedef struct row_quantization {
    row_view source;  /* In f32, from the chunk's first k. */
    row_view balance; /* The stride is 0 where all rows meet the same matrix. */
    row_view target;  /* From the chunk's place. */
    int64_t rows;
    int64_t depth; /* Of the source. Zeros follow it. */
    int64_t chunk_depth;
} row_quantization;

#define quantize_rows PER_ISA(fixed_quantize_rows)
void quantize_rows(const row_quantization *job);

/* ---- format.c ---- */

/* C = A B for mc rows, and nc columns from n0. For a stack, nc is at most nr, and the matrices lie side by
 * side in the rows of A and of C. Each takes nr columns of C. */
#define multiply_fixed PER_ISA(multiply_fixed)
void multiply_fixed(const fixed_format *format, const char *b, const gemm_block *block, row_view a,
                    row_view c);

#endif

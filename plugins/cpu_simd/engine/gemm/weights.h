/* Prepacked weights: a constant B, packed once into panels that gemm_tiled and gemv_row_major can read under
 * any plan. Elements keep their size, so the form is hardly larger than the constant, and can be unpacked
 * again.
 *
 *   for each matrix, in row-major order of the batch axes that are not broadcast:
 *     panels[n / nr][k][nr]
 *     for int8, the sum of each column, for the zero points
 *     for int8 without VNNI, room for spills
 *   one byte: whether the weights are not narrow, as kernel.h defines that
 *
 * Narrow f32 weights are packed as bf16, into the first half of each matrix. A run then reads half the bytes.
 */
#ifndef CPU_SIMD_GEMM_WEIGHTS_H
#define CPU_SIMD_GEMM_WEIGHTS_H

#include "gemm.h"
#include "pack.h"

typedef struct weights_format {
    const gemm_kernel *kernel;
    int64_t matrices, n, k;
    int64_t max_spills;                        /* In each matrix. 0 if the form is not for pmaddubsw. */
    int64_t column_sums_offset, spills_offset; /* Within a matrix. */
    int64_t matrix_bytes;
} weights_format;

#define weights_format_of PER_ISA(weights_format_of)
weights_format weights_format_of(const gemm_kernel *kernel, int64_t matrices, int64_t n, int64_t k,
                                 bool has_spills);

static inline int64_t wide_flag_offset(const weights_format *format) {
    return format->matrices * format->matrix_bytes;
}

static inline int64_t weights_bytes(const weights_format *format) {
    return wide_flag_offset(format) + 1;
}

/* One vector of a matrix's columns, with a row for each k. For a B whose units are 32 bits. */
static inline row_view vector_of_weights(const weights_format *format, const char *matrix, int64_t vector) {
    const b_view b = packed_b_view(format->kernel, format->k, format->n, matrix);
    const int64_t offset = vector / NR_VECTORS * b.panel_stride + vector % NR_VECTORS * VECTOR_BYTES;
    return (row_view){.data = (char *)b.data + offset, .stride = b.k_stride};
}

/* Whether the call's 8-bit weights would gain by pmaddubsw. */
static inline bool wants_spills(const tn_call *call, tn_dtype dtype) {
    const gemm_kernel *kernel = fastest_gemm_kernel(call, dtype);
    return is_int8(kernel) && kernel_for_narrow_weights(kernel);
}

/* Whether B is the constant's matrix as it is, [k][n], or the transpose of a matrix [n][k]. */
typedef enum weights_order { WEIGHTS_KN, WEIGHTS_NK } weights_order;

/* Asks the core to pack a constant input of rank 2 or more. In a run, that input's data is then the form. */
#define use_packed_weights PER_ISA(use_packed_weights)
tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared, uint32_t input, weights_order order,
                             weights_format *format);

static inline bool weights_are_narrow(const weights_format *format, const char *form) {
    return !form[wide_flag_offset(format)];
}

/* The pack_b of prepacked weights: a block of one matrix of the form, in place. With a buffer, the block is
 * widened into that. */
#define weights_block PER_ISA(weights_block)
b_view weights_block(const weights_format *format, const char *matrix, const gemm_block *block, char *buffer);

/* Moves a block without a buffer on by kc, within its panels. The block after it is the one to prefetch. */
static inline void next_weights_block(b_view *b, int64_t kc) {
    b->data += kc * b->k_stride;
    b->next.data = b->data + kc * b->k_stride;
}

#endif

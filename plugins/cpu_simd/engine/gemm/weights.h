/* Prepacked weights: a constant B, packed once into panels that gemm_tiled and gemv_row_major can read under
 * any plan. Elements keep their size, so the form is hardly larger than the constant, and can be unpacked
 * again.
 *
 *   for each matrix, in row-major order of the batch axes that are not broadcast:
 *     panels[n / nr][k][nr]
 *     for int8, the sum of each column, for the zero points
 *   one byte: whether the weights are not narrow, as kernel.h defines that
 *
 * Narrow f32 weights are packed as bf16, into the first half of each matrix. A run then reads half the bytes.
 */
#ifndef CPU_SIMD_GEMM_WEIGHTS_H
#define CPU_SIMD_GEMM_WEIGHTS_H

#include "gemm.h"

typedef struct weights_format {
    const gemm_kernel *kernel;
    int64_t n, k;
    int64_t column_sums_offset; /* Within a matrix. */
    int64_t matrix_bytes;
    int64_t wide_flag_offset; /* Of the form's last byte. */
} weights_format;

/* Whether B is the constant's matrix as it is, [k][n], or the transpose of a matrix [n][k]. */
typedef enum weights_order { WEIGHTS_KN, WEIGHTS_NK } weights_order;

/* Asks the core to pack a constant input of rank 2 or more. In a run, that input's data is then the form. */
#define use_packed_weights PER_ISA(use_packed_weights)
tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared, uint32_t input, weights_order order,
                             weights_format *format);

static inline bool weights_are_narrow(const weights_format *format, const char *form) {
    return !form[format->wide_flag_offset];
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

/* The kernels for weights in blocks of 4 or 8 bits: B[k][j] = (code[k][j] - zero_point) scale, with a scale
 * and a zero point for each block of a column.
 *
 * Each 32-bit lane holds one column, so nothing is ever summed across lanes, and one packing serves every
 * kernel. The codes, the scales and the zero points are three arrays of panels:
 *
 *   [n / BLOCKED_NR][entry][BLOCKED_NR]
 *
 * An entry of the codes is a word of 8 or 4 codes, with the first in its low bits. An entry of the others is
 * a block's value. The columns are padded with zeros to a multiple of BLOCKED_PADDING.
 *
 * There are two kinds of kernel. With an f32 A, they dequantise B, and give the bits of an f32 gemm. With an
 * A in groups of 8 bits, each group's products are summed exactly, and C = fma(sum, a_scale b_scale, C) with
 * k rising. */
#ifndef CPU_SIMD_GEMM_BLOCKED_H
#define CPU_SIMD_GEMM_BLOCKED_H

#include "../vec_convert.h"
#include "kernel.h"

enum { BLOCKED_VECTORS = 2, BLOCKED_NR = BLOCKED_VECTORS * LANES32, BLOCKED_PADDING = NR_VECTORS * LANES32 };
enum { WORD_BYTES = 4, WORD_BITS = 32, WORD_ROW_BYTES = BLOCKED_NR * WORD_BYTES };

typedef struct blocked_weights {
    const char *codes;
    const char *scales;
    tn_dtype scale_dtype;    /* TN_F32, TN_F16 or TN_BF16. */
    const char *zero_points; /* NULL if each is the middle of the codes' range. */
    tn_dtype zero_dtype;     /* TN_U8 or TN_F32. */
    int64_t words, blocks;   /* In a column. */
    int block_shift;         /* log2 of the block size. */
} blocked_weights;

/* The index of an entry, for the vector of columns from `column` on. */
static inline int64_t entry_index(int64_t entries, int64_t entry, int64_t column) {
    return (column / BLOCKED_NR * entries + entry) * BLOCKED_NR + column % BLOCKED_NR;
}

ALWAYS_INLINE const char *scales_at(const blocked_weights *weights, int64_t index) {
    return weights->scales + index * (weights->scale_dtype == TN_F32 ? 4 : 2);
}

ALWAYS_INLINE vf32 load_scales(const blocked_weights *weights, int64_t index) {
    return load_as_f32(scales_at(weights, index), weights->scale_dtype);
}

/* One k of a row of A, for the 8-bit kernels. For 4-bit weights, each eight codes are in the order 0 2 4 6 1
 * 3 5 7, to meet the low and the high halves of a word's bytes. */
enum { GROUP_SIZE = 32 };
typedef struct quantized_group {
    int8_t codes[GROUP_SIZE];
    float scale;
    int32_t offset; /* The sum of the codes, times minus the weights' default zero point. */
} quantized_group;

/* Each pair is for 4 and for 8 bits. */
extern const gemm_kernel PER_ISA(gemm_q4_f32), PER_ISA(gemm_q8_f32);
extern const gemm_kernel PER_ISA(gemm_q4_pmaddubsw), PER_ISA(gemm_q8_pmaddubsw);
extern const gemm_kernel PER_ISA(gemm_q4_vnni), PER_ISA(gemm_q8_vnni);

/* The 8-bit kernels need AVX2. */
#ifdef __AVX2__
/* Quantises `depth` values, and pads the last group with zeros. */
#define quantize_groups PER_ISA(quantize_groups)
void quantize_groups(quantized_group *groups, const float *values, int64_t depth, int64_t weight_bits);
#endif

#endif

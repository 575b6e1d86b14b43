/* Packing blocks of A and B, from any strides, into the formats that the macrokernels take.
 *
 *   packed A   [mc][kc]             Rows padded to whole cache lines. 16-bit floats become f32.
 *   packed B   [nc / nr][kc][nr]    Panels of nr columns. For int8, each entry is the kr bytes of one k.
 */
#ifndef CPU_SIMD_GEMM_PACK_H
#define CPU_SIMD_GEMM_PACK_H

#include "kernel.h"

static inline int64_t k_of_depth(const gemm_kernel *kernel, int64_t depth) {
    return divide_up(depth, kernel->kr);
}

static inline int64_t whole_cache_lines(int64_t bytes) {
    return round_up(bytes, CACHE_LINE);
}

static inline int64_t packed_a_stride(const gemm_kernel *kernel, int64_t kc) {
    return whole_cache_lines(kc * kernel->a_unit_size);
}

static inline int64_t buffered_c_stride(const gemm_kernel *kernel, int64_t nc) {
    return whole_cache_lines(nc * kernel->acc_size);
}

/* The view of a packed B at `data`. A lone panel has only as many vectors as its columns need. */
static inline b_view packed_b_view(const gemm_kernel *kernel, int64_t kc, int64_t nc, const char *data) {
    int64_t padded_nc = round_up(nc, kernel->lanes);
    int64_t k_stride = min(padded_nc, kernel->nr) * kernel->b_unit_size;
    return (b_view){.data = data, .k_stride = k_stride, .panel_stride = kc * k_stride};
}

static inline int64_t packed_b_size(const gemm_kernel *kernel, int64_t kc, int64_t nc) {
    return divide_up(nc, kernel->nr) * packed_b_view(kernel, kc, nc, NULL).panel_stride;
}

/* Whether the kernels can read A in place. */
#define a_needs_no_packing PER_ISA(a_needs_no_packing)
bool a_needs_no_packing(const gemm_operand *a);

/* The target's stride is packed_a_stride. */
#define gemm_pack_a PER_ISA(gemm_pack_a)
void gemm_pack_a(const gemm_operand *a, row_view target);

/* Returns the packed_b_view of the widened kernel. */
#define gemm_pack_b PER_ISA(gemm_pack_b)
b_view gemm_pack_b(const gemm_operand *b, char *buffer);

/* The packers of the kernels whose elements are only moved or widened. */
#define widen_row PER_ISA(widen_row)
void widen_row(char *target, const char *source, tn_dtype dtype, int64_t depth);
#define pack_plain_panel PER_ISA(pack_plain_panel)
void pack_plain_panel(const gemm_operand *b, char *panel, int64_t k_stride);
#define unpack_plain_panel PER_ISA(unpack_plain_panel)
void unpack_plain_panel(const gemm_operand *b, const char *panel, int64_t k_stride);

/* From panels of f16 or bf16 to a packed B of f32. */
#define widen_panels PER_ISA(widen_panels)
b_view widen_panels(const gemm_kernel *kernel, b_view panels, int64_t kc, int64_t nc, char *buffer);

#endif

/* Packing blocks of A and B, from any strides, into the formats that the macrokernels take.
 *
 *   packed A   [mc][kc]             Rows padded to whole cache lines. 16-bit floats become f32.
 *   packed B   [nc / nr][kc][nr]    Panels of nr columns. For int8, each entry is the kr bytes of one k.
 *
 * The int8 kernels multiply u8 by i8. So packing adds 128 to an i8 A, and takes 128 from a u8 B. The caller
 * makes up for that through the zero points. */
#ifndef CPU_SIMD_GEMM_PACK_H
#define CPU_SIMD_GEMM_PACK_H

#include "../tile.h"
#include "macrokernel.h"

/* A block of A or B in place. Its lines, the rows of A or the columns of B, are the rows of `elements`. */
typedef struct gemm_operand {
    gemm_type type;
    tn_dtype dtype;
    tile elements;
    int64_t lines, depth;
} gemm_operand;

static inline int64_t k_of_depth(gemm_type type, int64_t depth) {
    return divide_up(depth, gemm_kr(type));
}

static inline int64_t whole_cache_lines(int64_t bytes) {
    return round_up(bytes, CACHE_LINE);
}

static inline int64_t packed_a_stride(gemm_type type, int64_t kc) {
    return whole_cache_lines(kc * a_unit_size(type));
}

static inline int64_t buffered_c_stride(gemm_type type, int64_t nc) {
    return whole_cache_lines(nc * acc_size(type));
}

/* The view of a packed B at `data`. A lone panel has only as many vectors as its columns need. */
static inline b_view packed_b_view(gemm_type type, int64_t kc, int64_t nc, const char *data) {
    int64_t padded_nc = round_up(nc, lane_count(type));
    int64_t k_stride = min(padded_nc, gemm_nr(type)) * b_unit_size(type);
    return (b_view){.data = data, .k_stride = k_stride, .panel_stride = kc * k_stride};
}

static inline int64_t packed_b_size(gemm_type type, int64_t kc, int64_t nc) {
    return divide_up(nc, gemm_nr(type)) * packed_b_view(type, kc, nc, NULL).panel_stride;
}

/* Whether the kernels can read A in place. */
#define a_needs_no_packing PER_ISA(a_needs_no_packing)
bool a_needs_no_packing(const gemm_operand *a);

/* The target's stride is packed_a_stride. */
#define gemm_pack_a PER_ISA(gemm_pack_a)
void gemm_pack_a(const gemm_operand *a, row_view target);

/* Returns the packed_b_view of the widened type. */
#define gemm_pack_b PER_ISA(gemm_pack_b)
b_view gemm_pack_b(const gemm_operand *b, char *buffer);

/* One panel of at most nr columns, which are not widened. unpack_panel writes them back to b's elements. */
#define pack_panel PER_ISA(pack_panel)
void pack_panel(const gemm_operand *b, char *panel, int64_t k_stride);
#define unpack_panel PER_ISA(unpack_panel)
void unpack_panel(const gemm_operand *b, const char *panel, int64_t k_stride);

/* From panels of f16 or bf16 to a packed B of f32. */
#define widen_panels PER_ISA(widen_panels)
b_view widen_panels(gemm_type type, b_view panels, int64_t kc, int64_t nc, char *buffer);

#endif

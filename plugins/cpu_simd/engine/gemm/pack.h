/* Bringing blocks of the factors, in any strides, into the forms that block.h takes.
 *
 * 8-bit kernels multiply u8 by i8. So packing adds 128 to an i8 a, and takes 128 from a u8 b. The caller
 * makes up for that through the zero points. */
#ifndef CPU_SIMD_ENGINE_GEMM_PACK_H
#define CPU_SIMD_ENGINE_GEMM_PACK_H

#include "../tile.h"
#include "macrokernel.h"

/* Lines are rows of a, or columns of b. Either way they are the rows of `elements`. */
typedef struct factor_block {
    product_type type;
    tn_dtype dtype;
    tile elements;
    int64_t lines, depth; /* The depth is in elements, not steps. */
} factor_block;

static inline int64_t steps_for(product_type type, int64_t depth) {
    return divide_up(depth, elements_per_step(type));
}

static inline int64_t whole_cache_lines(int64_t bytes) {
    return divide_up(bytes, 64) * 64;
}

static inline int64_t packed_row_stride(product_type type, int64_t steps) {
    return whole_cache_lines(steps * a_step_size(type));
}

static inline int64_t sum_row_stride(product_type type, int64_t columns) {
    return whole_cache_lines(columns * sum_size(type));
}

/* Panels that follow one another. A lone panel is only as wide as it must be. */
static inline b_view packed_panels(product_type type, int64_t steps, int64_t columns, const char *data) {
    int64_t whole_vectors = divide_up(columns, lane_count(type)) * lane_count(type);
    int64_t step_stride = min(whole_vectors, panel_columns(type)) * b_step_size(type);
    return (b_view){.data = data, .step_stride = step_stride, .panel_stride = steps * step_stride};
}

static inline int64_t packed_panels_size(product_type type, int64_t steps, int64_t columns) {
    return divide_up(columns, panel_columns(type)) * packed_panels(type, steps, columns, NULL).panel_stride;
}

/* Whether the kernels can read a where it lies. */
#define a_needs_no_packing PER_ISA(a_needs_no_packing)
bool a_needs_no_packing(const factor_block *a);

/* The target's stride is packed_row_stride. */
#define pack_a PER_ISA(pack_a)
void pack_a(const factor_block *a, row_view target);

/* Into the packed_panels of the widened type. */
#define pack_b PER_ISA(pack_b)
b_view pack_b(const factor_block *b, char *buffer);

/* At most a panel's lines, which are not widened. unpack_panel writes them back. */
#define pack_panel PER_ISA(pack_panel)
void pack_panel(const factor_block *b, char *panel, int64_t step_stride);
#define unpack_panel PER_ISA(unpack_panel)
void unpack_panel(const factor_block *b, const char *panel, int64_t step_stride);

/* From panels of f16 or bf16 to the packed_panels of f32. */
#define widen_panels PER_ISA(widen_panels)
b_view widen_panels(product_type type, b_view panels, int64_t steps, int64_t columns, char *buffer);

#endif

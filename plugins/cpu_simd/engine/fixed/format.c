/* Choosing fixed point, laying out its operands, and multiplying them. */
#include "../gemm/pack.h"
#include "fixed.h"

const gemm_kernel *fixed_kernel_for(UNUSED const tn_call *call, tn_prepared *prepared, tn_dtype dtype) {
    const gemm_kernel *kernel = NULL;
#if defined(X86) && VECTOR_BYTES < 64
    kernel = &PER_ISA(gemm_fixed_pmaddwd);
#endif
    kernel = IF_AVX2(uses_vnni(call) ? &PER_ISA(gemm_fixed_vnni) : kernel, kernel);

    bool is_narrow_float = tn_dtype_is_float(dtype) && dtype != TN_F64;
    bool applies = kernel && is_narrow_float && tn_may_reduce_precision(prepared);
    return applies ? kernel : NULL;
}

/* It is the balance that mixes: it lets one column of B change the rounding of the others. */
tn_status declare_fixed_point(const tn_call *call, tn_prepared *prepared) {
    static const tn_precision fixed_point = {
        .size = sizeof fixed_point, .flags = TN_PRECISION_MIXES | TN_PRECISION_FLUSH, .operand_bits = 15};
    return tn_declare_precision(call, prepared, &fixed_point);
}

fixed_format fixed_format_of(const gemm_kernel *kernel, int64_t stacked, int64_t depth, int64_t n) {
    fixed_format format = {.stacked = stacked, .depth = depth};
    format.chunk_depth = round_up(divide_up(depth, divide_up(depth, MAX_CHUNK_DEPTH)), CHUNK_DEPTH_UNIT);
    format.chunks = divide_up(depth, format.chunk_depth);
    format.row_bytes = format.chunks * chunk_row_bytes(&format);

    int64_t all_chunks = stacked * format.chunks;
    format.panels = (weights_format){.kernel = kernel, .n = n, .k = all_chunks * chunk_panel_k(&format)};
    format.panels_offset = whole_cache_lines(all_chunks * format.chunk_depth * (int64_t)sizeof(float));
    format.bytes = format.panels_offset + whole_cache_lines(packed_b_size(kernel, format.panels.k, n));
    return format;
}

void multiply_fixed(const fixed_format *format, const char *b, const gemm_block *block, row_view a,
                    row_view c) {
    const int64_t chunk_k = chunk_panel_k(format), all_chunks = format->stacked * format->chunks;
    gemm_block chunk = {.n0 = block->n0, .nc = block->nc, .kc = chunk_k};
    macrokernel_args args = {.kernel = format->panels.kernel,
                             .mc = block->mc,
                             .nc = block->nc,
                             .kc = format->chunk_depth / 2,
                             .a = a,
                             .c = c};

    for (int64_t done = 0, in_matrix = 0; done < all_chunks; done++, in_matrix++) {
        if (in_matrix == format->chunks) {
            in_matrix = 0;
            args.c.data += NR_BYTES;
        }

        /* The last chunk prefetches the next columns. */
        if (done == 0 || done == all_chunks - 1)
            args.b = weights_block(&format->panels, b + format->panels_offset, &chunk, NULL);
        else
            next_weights_block(&args.b, chunk_k);
        args.accumulates = in_matrix > 0;
        gemm_tiled(&args);
        args.a.data += chunk_row_bytes(format);
        chunk.k0 += chunk_k;
    }
}

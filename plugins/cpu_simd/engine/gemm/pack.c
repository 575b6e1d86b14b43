#include "pack.h"

#include "../convert.h"
#include "../converted.h"

/* ---- A ---- */

void widen_row(char *target, const char *source, tn_dtype dtype, int64_t depth) {
    convert_elements(target, TN_F32, source, dtype, depth);
}

bool a_needs_no_packing(const gemm_operand *a) {
    bool is_contiguous = a->elements.column_stride == tn_dtype_size(a->dtype) || a->depth <= 1;
    return is_contiguous && a->dtype == a->kernel->packers.a_dtype && a->depth % a->kernel->kr == 0;
}

void gemm_pack_a(const gemm_operand *a, row_view target) {
    const int64_t size = tn_dtype_size(a->dtype);
    const bool converts = size < 4;

    /* Make the rows contiguous. Those to be converted go to the end of their target row, and then grow toward
     * its start. */
    tile raw = a->elements;
    if (!converts || raw.column_stride != size) {
        int64_t offset = converts ? target.stride - a->depth * size : 0;
        raw = tile_at(target.data + offset, target.stride, size);
        tile_copy(raw, a->elements, a->lines, a->depth, size);
    }

    for (int64_t line = 0; line < a->lines && converts; line++)
        a->kernel->packers.convert_a_row(from_row(target, line).data, tile_from(raw, line, 0).data, a->dtype,
                                         a->depth);
}

/* ---- B ---- */

void pack_plain_panel(const gemm_operand *b, char *panel, int64_t k_stride) {
    const int64_t size = b->kernel->b_unit_size;

    /* Padding columns are never stored to C, but a stray subnormal there would be slow. */
    if (b->lines * size < k_stride)
        memset(panel, 0, (size_t)(b->depth * k_stride));
    tile_convert(typed(tile_at(panel, size, k_stride), b->kernel->b_dtype), typed(b->elements, b->dtype),
                 b->lines, b->depth);
}

void unpack_plain_panel(const gemm_operand *b, const char *panel, int64_t k_stride) {
    const int64_t size = b->kernel->b_unit_size;
    tile_convert(typed(b->elements, b->dtype), typed(tile_at(panel, size, k_stride), b->kernel->b_dtype),
                 b->lines, b->depth);
}

static int64_t floats_in(int64_t bytes) {
    return bytes / (int64_t)sizeof(float);
}

b_view gemm_pack_b(const gemm_operand *b, char *buffer) {
    const gemm_kernel *kernel = b->kernel;
    b_view panels = packed_b_view(kernel->widened, k_of_depth(kernel, b->depth), b->lines, buffer);
    bool is_row_major = b->elements.row_stride == tn_dtype_size(b->dtype);
    if (is_row_major) {
        kernel->packers.pack_row_major(b, panels);
        return panels;
    }

    gemm_operand columns = *b;
    for (int64_t first = 0; first < b->lines; first += kernel->nr) {
        columns.elements = tile_from(b->elements, first, 0);
        columns.lines = min(b->lines - first, kernel->nr);

        if (needs_widening(kernel)) {
            /* Pack into the second half of the panel, and widen in place. */
            char *second_half = buffer + panels.panel_stride / 2;
            kernel->packers.pack_panel(&columns, second_half, panels.k_stride / 2);
            widen_row(buffer, second_half, kernel->b_dtype, floats_in(panels.panel_stride));
        } else {
            kernel->packers.pack_panel(&columns, buffer, panels.k_stride);
        }
        buffer += panels.panel_stride;
    }
    return panels;
}

b_view widen_panels(const gemm_kernel *kernel, b_view panels, int64_t kc, int64_t nc, char *buffer) {
    b_view wide = packed_b_view(kernel->widened, kc, nc, buffer);
    for (int64_t panel = 0; panel < divide_up(nc, kernel->nr); panel++) {
        const char *source = panels.data + panel * panels.panel_stride;
        char *target = buffer + panel * wide.panel_stride;

        /* A lone target panel may have fewer columns than the source panel. */
        bool has_same_columns = 2 * panels.k_stride == wide.k_stride;
        if (has_same_columns)
            widen_row(target, source, kernel->b_dtype, floats_in(wide.panel_stride));
        else
            for (int64_t k = 0; k < kc; k++)
                widen_row(target + k * wide.k_stride, source + k * panels.k_stride, kernel->b_dtype,
                          floats_in(wide.k_stride));
    }
    return wide;
}

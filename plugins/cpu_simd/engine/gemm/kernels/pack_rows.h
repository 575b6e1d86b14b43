/* The template that packs all panels of a row-major B, which is read in the order of its memory. 16-bit
 * floats become f32. */

static void pack_row_major(const gemm_operand *b, b_view panels) {
    enum { ROWS_AHEAD = 4 };
    const int64_t row_stride = b->elements.column_stride;
    const int64_t nc = b->lines;

    for (int64_t k = 0; k < b->depth; k++) {
        const char *source = b->elements.data + k * row_stride;
        char *target = (char *)panels.data + k * panels.k_stride;

        int64_t column = 0;
        for (; column + NR <= nc; column += NR, target += panels.panel_stride) {
            UNROLLED for (int64_t j = 0; j < NR_VECTORS; j++) {
                const char *next = source + (column + j * ACC_LANES) * B_UNIT_SIZE;
                prefetch_to_l1(next, ROWS_AHEAD * row_stride);
                store(target + j * VECTOR_BYTES, load_b(next));
            }
        }

        /* The last panel, if it is not full. */
        for (; column < nc; column += ACC_LANES, target += VECTOR_BYTES) {
            const char *next = source + column * B_UNIT_SIZE;
            store(target, nc - column >= ACC_LANES ? load_b(next) : load_b_part(next, nc - column));
        }
    }
}

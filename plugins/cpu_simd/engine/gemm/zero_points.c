#include "zero_points.h"

ALWAYS_INLINE vu64 sums_of_eight(vu8 bytes) {
#ifdef X86
    return (vu64)X86(sad_epu8)((native)bytes, (native)(vu8){0});
#else
    vu64 sums = {0};
    for (int i = 0; i < VECTOR_BYTES; i++)
        sums[i / 8] += bytes[i];
    return sums;
#endif
}

void sum_rows_of_a(product_type type, row_view a, int64_t rows, int64_t steps, bool continues,
                   uint32_t *sums) {
    const int64_t bytes = steps * a_step_size(type);
    for (int64_t row = 0; row < rows; row++) {
        const char *source = a.data + row * a.stride;
        vu64 lanes = {0};
        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            lanes += sums_of_eight(load(source + done));
        if (done < bytes)
            lanes += sums_of_eight(load_words(source + done, bytes - done));
        uint64_t total = continues ? sums[row] : 0;
        UNROLLED for (int i = 0; i < LANES64; i++) {
            total += lanes[i];
        }
        sums[row] = (uint32_t)total;
    }
}

void sum_columns_of_b(b_view b, int64_t columns, int64_t steps, bool continues, uint32_t *sums) {
    for (int64_t vector = 0; vector < divide_up(columns, LANES32); vector++) {
        const char *source =
            b.data + vector / PANEL_VECTORS * b.panel_stride + vector % PANEL_VECTORS * VECTOR_BYTES;
        vu8 totals = continues ? load(sums + vector * LANES32) : (vu8){0};
        for (int64_t step = 0; step < steps; step++) {
            vu8 bytes = load(source + step * b.step_stride);
            vi16 pairs =
                (vi16)phase_of_b(PRODUCT_BYTES, bytes, 0) + (vi16)phase_of_b(PRODUCT_BYTES, bytes, 1);
            totals = multiply_add_pairs(totals, (vu8)pairs, (vu8)SPLAT(vi16, 1));
        }
        store(sums + vector * LANES32, totals);
    }
}

void subtract_zero_points(const zero_points *terms, row_view sums, int64_t rows, int64_t columns) {
    const uint32_t *b_zeros = terms->b_zeros, *b_sums = terms->a_zeros ? terms->b_sums : NULL;
    for (int64_t row = 0; row < rows; row++) {
        uint32_t a_zero = terms->a_zeros ? terms->a_zeros[row] : 0;
        uint32_t a_sum = b_zeros ? terms->a_sums[row] - (uint32_t)terms->depth * a_zero : 0;
        char *target = sums.data + row * sums.stride;
        for (int64_t left = 0; left < columns; left += LANES32) {
            vu32 change = {0};
            if (b_sums)
                change -= a_zero * (vu32)load(b_sums + left);
            if (b_zeros)
                change -= a_sum * (vu32)load(b_zeros + left);
            put_sums(PRODUCT_I32, target + 4 * left, (vu8)change, 4 * min(columns - left, LANES32), true);
        }
    }
}

#include "zero_points.h"

#include "../vec_dot.h"

/* Each 64-bit lane gets the sum of its eight unsigned bytes. */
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

/* The 16-bit elements of pmaddwd's A have high bytes of zero, so summing bytes serves every int8 kernel. */
void sum_rows_of_a(const gemm_kernel *kernel, row_view a, int64_t mc, int64_t kc, bool accumulates,
                   uint32_t *sums) {
    const int64_t bytes = kc * kernel->a_unit_size;
    for (int64_t row = 0; row < mc; row++) {
        const char *source = a.data + row * a.stride;
        vu64 acc = {0};
        int64_t done = 0;
        for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES)
            acc += sums_of_eight(load(source + done));
        if (done < bytes)
            acc += sums_of_eight(load_words(source + done, bytes - done));

        uint64_t total = accumulates ? sums[row] : 0;
        UNROLLED for (int i = 0; i < LANES64; i++) {
            total += acc[i];
        }
        sums[row] = (uint32_t)total;
    }
}

void sum_columns_of_b(b_view b, int64_t nc, int64_t kc, bool accumulates, uint32_t *sums) {
    for (int64_t vector = 0; vector < divide_up(nc, LANES32); vector++) {
        const char *source =
            b.data + vector / NR_VECTORS * b.panel_stride + vector % NR_VECTORS * VECTOR_BYTES;
        vu8 acc = accumulates ? load(sums + vector * LANES32) : (vu8){0};

        /* A lane's four bytes are added into two i16, and those into its i32. */
        for (int64_t k = 0; k < kc; k++) {
            vu8 bytes = load(source + k * b.k_stride);
            acc = (vu8)((vu32)acc + add_pairs(signed_bytes(bytes, false) + signed_bytes(bytes, true)));
        }
        store(sums + vector * LANES32, acc);
    }
}

void subtract_zero_points(const zero_points *terms, row_view c, int64_t mc, int64_t nc) {
    const int64_t size = sizeof(int32_t);
    const uint32_t *b_zeros = terms->b_zeros;
    const uint32_t *b_sums = terms->a_zeros ? terms->b_sums : NULL;

    for (int64_t row = 0; row < mc; row++) {
        uint32_t a_zero = terms->a_zeros ? terms->a_zeros[row] : 0;
        uint32_t centred_a_sum = b_zeros ? terms->a_sums[row] - (uint32_t)terms->depth * a_zero : 0;
        char *target = c.data + row * c.stride;

        for (int64_t column = 0; column < nc; column += LANES32) {
            vu32 change = {0};
            if (b_sums)
                change -= a_zero * (vu32)load(b_sums + column);
            if (b_zeros)
                change -= centred_a_sum * (vu32)load(b_zeros + column);

            char *sums = target + size * column;
            int64_t bytes = size * (nc - column);
            if (bytes >= VECTOR_BYTES)
                store(sums, (vu8)((vu32)load(sums) + change));
            else
                store_words(sums, (vu8)((vu32)load_words(sums, bytes) + change), bytes);
        }
    }
}

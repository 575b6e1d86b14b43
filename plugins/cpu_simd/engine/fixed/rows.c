/* From rows of A in f32 to fixed point. Each row is read twice: for its scale, and to be rounded. */
#include "scales.h"

enum { PAIRED_BYTES = 2 * VECTOR_BYTES };

/* A row with its balance. */
typedef struct balanced_row {
    const char *values, *balance;
    int64_t bytes;
} balanced_row;

ALWAYS_INLINE balanced_row row_at(const balanced_lines *source, int64_t row) {
    return (balanced_row){.values = tile_from(source->elements, row, 0).data,
                          .balance = from_row(source->factors, row).data,
                          .bytes = source->depth * (int64_t)sizeof(float)};
}

ALWAYS_INLINE vf32 whole_vector(balanced_row row, int64_t offset) {
    return (vf32)load(row.values + offset) * (vf32)load(row.balance + offset);
}

/* With zeros past the row's end. */
ALWAYS_INLINE vf32 padded_vector(balanced_row row, int64_t offset) {
    if (offset >= row.bytes)
        return (vf32){0};
    int64_t bytes = min(row.bytes - offset, VECTOR_BYTES);
    return (vf32)load_words(row.values + offset, bytes) * (vf32)load(row.balance + offset);
}

ALWAYS_INLINE vf32 squares_by_lane(balanced_row row) {
    vf32 even = SPLAT(vf32, SQUARES_START), odd = even;
    int64_t offset = 0;
    for (; offset + PAIRED_BYTES <= row.bytes; offset += PAIRED_BYTES) {
        vf32 first = whole_vector(row, offset), second = whole_vector(row, offset + VECTOR_BYTES);
        even = madd_f32(first, first, even);
        odd = madd_f32(second, second, odd);
    }

    for (; offset < row.bytes; offset += VECTOR_BYTES) {
        vf32 values = padded_vector(row, offset);
        even = madd_f32(values, values, even);
    }
    return even + odd;
}

/* Returns the end of the pairs. */
ALWAYS_INLINE char *round_row(balanced_row row, vf32 inverse, int64_t chunk_depth, char *pairs) {
    int64_t offset = 0;
    for (; offset + PAIRED_BYTES <= row.bytes; offset += PAIRED_BYTES, pairs += VECTOR_BYTES)
        store(pairs,
              round_to_pairs(whole_vector(row, offset), whole_vector(row, offset + VECTOR_BYTES), inverse));

    for (; offset < chunk_depth * (int64_t)sizeof(float); offset += PAIRED_BYTES, pairs += VECTOR_BYTES)
        store(pairs,
              round_to_pairs(padded_vector(row, offset), padded_vector(row, offset + VECTOR_BYTES), inverse));
    return pairs;
}

/* At most LANES32 rows. The sum of one lane's squares stands in for the largest square. */
static void quantize_group(const balanced_lines *group, int64_t chunk_depth, row_view target) {
    const balanced_lines source = *group;
    vu8 squares[LANES32];
    for (int64_t row = 0; row < LANES32; row++)
        squares[row] = (vu8)(row < source.lines ? squares_by_lane(row_at(&source, row)) : SPLAT(vf32, 1.0F));

    const vf32 scales = scales_of(group, fold_each(squares));
    const vf32 inverses = inverse_scales(scales);
    for (int64_t row = 0; row < source.lines; row++) {
        char *end = round_row(row_at(&source, row), SPLAT(vf32, inverses[row]), chunk_depth,
                              from_row(target, row).data);
        *(float *)end = scales[row];
    }
}

void quantize_rows(const row_quantization *job) {
    for (int64_t top = 0; top < job->rows; top += LANES32) {
        balanced_lines group = {.elements = tile_of_rows(from_row(job->source, top), sizeof(float)),
                                .factors = from_row(job->balance, top),
                                .lines = min(job->rows - top, LANES32),
                                .depth = job->depth};
        quantize_group(&group, job->chunk_depth, from_row(job->target, top));
    }
}

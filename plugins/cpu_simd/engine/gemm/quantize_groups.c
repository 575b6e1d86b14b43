/* Quantising A for the 8-bit kernels of blocked.h. With m the largest magnitude in a group:
 *
 *   scale = m / 127,   code = rint(value (127 / m))
 *
 * A group is one vector of AVX2, so AVX-512 runs the same code. */
#include "blocked.h"

#ifdef __AVX2__
enum { PARTS = GROUP_SIZE / 8 };

/* Combines the eight lanes, and leaves the result in each. */
#define ACROSS_LANES(combine, lanes)                                                                         \
    ({                                                                                                       \
        __m256i all_ = combine(lanes, _mm256_permute2x128_si256(lanes, lanes, 1));                           \
        all_ = combine(all_, _mm256_shuffle_epi32(all_, SHUFFLE_ORDER(2, 3, 0, 1)));                         \
        combine(all_, _mm256_shuffle_epi32(all_, SHUFFLE_ORDER(1, 0, 3, 2)));                                \
    })

/* Magnitudes are compared as integers, so that a NaN wins and spoils the scale. The lower limit keeps 127 / m
 * finite. */
ALWAYS_INLINE float max_magnitude(const __m256 values[PARTS]) {
    __m256i largest = (__m256i)_mm256_set1_ps(0x1p-100F);
    UNROLLED for (int part = 0; part < PARTS; part++) {
        largest = _mm256_max_epi32(largest, (__m256i)values[part] & _mm256_set1_epi32(INT32_MAX));
    }
    return ((__m256)ACROSS_LANES(_mm256_max_epi32, largest))[0];
}

ALWAYS_INLINE __m256i codes_as_bytes(const __m256i codes[PARTS], int64_t weight_bits) {
    /* Packing works within each half of a vector, and the permutation undoes that. */
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(codes[0], codes[1]), _mm256_packs_epi32(codes[2], codes[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    if (weight_bits == 8)
        return bytes;

    __m128i even_first = _mm_setr_epi8(0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
    return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(even_first));
}

ALWAYS_INLINE void quantize_group(quantized_group *group, const float *source, int64_t weight_bits) {
    __m256 values[PARTS];
    UNROLLED for (int64_t part = 0; part < PARTS; part++) {
        values[part] = _mm256_loadu_ps(source + 8 * part);
    }

    float largest = max_magnitude(values);
    float steps_per_unit = INT8_MAX / largest;
    __m256i codes[PARTS], sums = {0};
    UNROLLED for (int part = 0; part < PARTS; part++) {
        codes[part] = _mm256_cvtps_epi32(values[part] * steps_per_unit);
        sums = _mm256_add_epi32(sums, codes[part]);
    }

    uint32_t sum = (uint32_t)_mm256_cvtsi256_si32(ACROSS_LANES(_mm256_add_epi32, sums));
    _mm256_storeu_si256((__m256i *)group->codes, codes_as_bytes(codes, weight_bits));
    group->scale = largest / INT8_MAX;
    group->offset = (int32_t)(-sum << (weight_bits - 1));
}

void quantize_groups(quantized_group *groups, const float *values, int64_t depth, int64_t weight_bits) {
    for (; depth >= GROUP_SIZE; depth -= GROUP_SIZE, values += GROUP_SIZE)
        quantize_group(groups++, values, weight_bits);
    if (depth == 0)
        return;

    float padded[GROUP_SIZE] = {0};
    memcpy(padded, values, (size_t)depth * sizeof *values);
    quantize_group(groups, padded, weight_bits);
}
#endif

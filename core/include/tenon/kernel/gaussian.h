/* The gaussian operator's random stream. It is a stored format: no constant or order of operations here may
 * change. For C, C++ and CUDA.
 *
 * No product is ever an operand of a plain addition, so the bits are the same under any -ffp-contract. Do not
 * compile this with fast-math. */
#ifndef TENON_KERNEL_GAUSSIAN_H
#define TENON_KERNEL_GAUSSIAN_H

#include <tenon/kernel/convert.h>
#include <tenon/params.h>

#define TN_PHILOX_ROUNDS 10
#define TN_PHILOX_M0 0xD2511F53U
#define TN_PHILOX_M1 0xCD9E8D57U
#define TN_PHILOX_W0 0x9E3779B9U
#define TN_PHILOX_W1 0xBB67AE85U

/* Coefficients for Horner's rule with fma, highest power first: Chebyshev fits, rounded to the type.
 *   LOG, f32: -2 ln(1 + f) = f P(f), for 1 + f in [sqrt(1/2), sqrt(2))
 *   LOG, f64: -2 ln(1 + f) = s P(s^2), with s = f / (2 + f)
 *   SIN: sin(x pi/4) = x P(x^2), for |x| <= 1
 *   COS: cos(x pi/4) = P(x^2) */
#define TN_GAUSSIAN_LOG_F32                                                                                  \
    -0x1.67ed28p-3F, 0x1.21fd54p-2F, -0x1.2fd102p-2F, 0x1.53bb74p-2F, -0x1.990710p-2F, 0x1.000302p-1F,       \
        -0x1.555638p-1F, 0x1.fffffep-1F, -2.0F
#define TN_GAUSSIAN_SIN_F32 -0x1.2d9b40p-15F, 0x1.465ec4p-9F, -0x1.4abbbap-4F, 0x1.921fb6p-1F
#define TN_GAUSSIAN_COS_F32 0x1.db6492p-19F, -0x1.55cb98p-12F, 0x1.03c1eap-6F, -0x1.3bd3ccp-2F, 1.0F
#define TN_GAUSSIAN_LOG_F64                                                                                  \
    -0x1.2b5900de53b32p-2, -0x1.39fe51a7c18f9p-2, -0x1.7462b51cb66b1p-2, -0x1.c71c62e3f11e6p-2,              \
        -0x1.2492492df281ap-1, -0x1.99999999952d7p-1, -0x1.5555555555558p+0, -4.0
#define TN_GAUSSIAN_SIN_F64                                                                                  \
    0x1.e3f38399551bfp-38, -0x1.e30071afc3e59p-30, 0x1.50782fda12d96p-22, -0x1.32d2cce2e5b19p-15,            \
        0x1.466bc677587f8p-9, -0x1.4abbce625be41p-4, 0x1.921fb54442d18p-1
#define TN_GAUSSIAN_COS_F64                                                                                  \
    -0x1.b2f3eb054afcdp-42, 0x1.f9ce245cada0bp-34, -0x1.a6d1eef479be1p-26, 0x1.e1f5068688d5bp-19,            \
        -0x1.55d3c7e3cb241p-12, 0x1.03c1f081b5ac0p-6, -0x1.3bd3cc9be45dep-2, 1.0
#define TN_TWO_LN2_F32 0x1.62e430p+0F
#define TN_TWO_LN2_F64 0x1.62e42fefa39efp+0
#define TN_SQRT_HALF_BITS_F32 0x3f3504f3U
#define TN_SQRT_HALF_BITS_F64 0x3fe6a09e667f3bcdULL

/* Philox4x32-10 on the counter (block, lane). */
TN_INLINE void tn_philox(uint64_t seed, uint64_t block, uint64_t lane, uint32_t words[4]) {
    uint32_t c0 = (uint32_t)block, c1 = (uint32_t)(block >> 32);
    uint32_t c2 = (uint32_t)lane, c3 = (uint32_t)(lane >> 32);
    uint32_t k0 = (uint32_t)seed, k1 = (uint32_t)(seed >> 32);
    for (int round = 0; round < TN_PHILOX_ROUNDS; round++) {
        uint64_t p0 = (uint64_t)TN_PHILOX_M0 * c0, p1 = (uint64_t)TN_PHILOX_M1 * c2;
        c0 = (uint32_t)(p1 >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)p1;
        c2 = (uint32_t)(p0 >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)p0;
        k0 += TN_PHILOX_W0;
        k1 += TN_PHILOX_W1;
    }
    words[0] = c0;
    words[1] = c1;
    words[2] = c2;
    words[3] = c3;
}

TN_INLINE float tn_horner_f32(const float *coefficients, size_t bytes, float x) {
    float sum = coefficients[0];
    for (size_t i = 1; i < bytes / sizeof sum; i++)
        sum = fmaf(sum, x, coefficients[i]);
    return sum;
}

TN_INLINE double tn_horner_f64(const double *coefficients, size_t bytes, double x) {
    double sum = coefficients[0];
    for (size_t i = 1; i < bytes / sizeof sum; i++)
        sum = fma(sum, x, coefficients[i]);
    return sum;
}

/* Box-Muller on two words: z[0] = R sin(2 pi v), z[1] = R cos(2 pi v). */
TN_INLINE void tn_gaussian_pair_f32(uint32_t a, uint32_t b, float z[2]) {
    const float log_terms[] = {TN_GAUSSIAN_LOG_F32};
    const float sin_terms[] = {TN_GAUSSIAN_SIN_F32}, cos_terms[] = {TN_GAUSSIAN_COS_F32};

    /* u = (1 + f) / 2^halvings. */
    uint32_t u = tn_f32_bits(fmaf((float)a, 0x1p-32F, 0x1p-33F));
    uint32_t halvings = (TN_SQRT_HALF_BITS_F32 + 0x7fffff - u) >> 23;
    float f = tn_f32_from_bits(u + (halvings << 23)) - 1.0F;
    float p = tn_horner_f32(log_terms, sizeof log_terms, f);
    float radius = sqrtf(fmaf(f, p, (float)halvings * TN_TWO_LN2_F32));

    /* 2 pi v = quadrant pi/2 + x pi/4. */
    uint32_t quadrant = (b + 0x20000000) >> 30;
    float x = (float)(int32_t)(b << 2 | 2) * 0x1p-31F;
    float sine = x * tn_horner_f32(sin_terms, sizeof sin_terms, x * x);
    float cosine = tn_horner_f32(cos_terms, sizeof cos_terms, x * x);
    if (quadrant & 2)
        radius = -radius;
    z[0] = radius * (quadrant & 1 ? cosine : sine);
    z[1] = radius * (quadrant & 1 ? -sine : cosine);
}

/* The same on two 53-bit integers. */
TN_INLINE void tn_gaussian_pair_f64(uint64_t a, uint64_t b, double z[2]) {
    const double log_terms[] = {TN_GAUSSIAN_LOG_F64};
    const double sin_terms[] = {TN_GAUSSIAN_SIN_F64}, cos_terms[] = {TN_GAUSSIAN_COS_F64};

    uint64_t u = tn_f64_bits(fma((double)a, 0x1p-53, 0x1p-54));
    uint64_t halvings = (TN_SQRT_HALF_BITS_F64 + 0xfffffffffffffULL - u) >> 52;
    double f = tn_f64_from_bits(u + (halvings << 52)) - 1.0;
    double s = f / (2.0 + f);
    double p = tn_horner_f64(log_terms, sizeof log_terms, s * s);
    double radius = sqrt(fma(s, p, (double)halvings * TN_TWO_LN2_F64));

    uint64_t quadrant = (b + (1ULL << 50)) >> 51;
    double x = (double)(int64_t)(b << 13 | 1 << 12) * 0x1p-63;
    double sine = x * tn_horner_f64(sin_terms, sizeof sin_terms, x * x);
    double cosine = tn_horner_f64(cos_terms, sizeof cos_terms, x * x);
    if (quadrant & 2)
        radius = -radius;
    z[0] = radius * (quadrant & 1 ? cosine : sine);
    z[1] = radius * (quadrant & 1 ? -sine : cosine);
}

typedef struct tn_gaussian_stream {
    uint64_t seed, offset, lanes;
    uint64_t first; /* The index of the output's first value. A complex element takes two values. */
    double mean, std;
} tn_gaussian_stream;

TN_INLINE tn_gaussian_stream tn_gaussian_stream_of(const tn_value *params, tn_dtype dtype) {
    tn_gaussian_stream stream;
    stream.seed = params[TN_GAUSSIAN_SEED].u;
    stream.offset = params[TN_GAUSSIAN_OFFSET].u;
    stream.lanes = params[TN_GAUSSIAN_LANES].u;
    stream.first = params[TN_GAUSSIAN_START].u << tn_dtype_is_complex(dtype);
    stream.mean = params[TN_GAUSSIAN_MEAN].f;
    stream.std = params[TN_GAUSSIAN_STD].f;
    return stream;
}

/* The four slots of one lane in the stream's `step`-th block. Slot s has index (4 step + s) lanes + lane. */
TN_INLINE void tn_gaussian_block_f32(const tn_gaussian_stream *stream, uint64_t step, uint64_t lane,
                                     float values[4]) {
    uint32_t words[4];
    tn_philox(stream->seed, stream->offset + step, lane, words);
    tn_gaussian_pair_f32(words[0], words[1], values);
    tn_gaussian_pair_f32(words[2], words[3], values + 2);
    for (int slot = 0; slot < 4; slot++)
        values[slot] = fmaf(values[slot], (float)stream->std, (float)stream->mean);
}

/* The two slots, with indices (2 step + s) lanes + lane. */
TN_INLINE void tn_gaussian_block_f64(const tn_gaussian_stream *stream, uint64_t step, uint64_t lane,
                                     double values[2]) {
    uint32_t words[4];
    tn_philox(stream->seed, stream->offset + step, lane, words);
    tn_gaussian_pair_f64(words[0] ^ (uint64_t)words[1] << 21, words[2] ^ (uint64_t)words[3] << 21, values);
    for (int slot = 0; slot < 2; slot++)
        values[slot] = fma(values[slot], stream->std, stream->mean);
}

/* The value at one index of the stream, for f16, bf16, f32 and c64. */
TN_INLINE float tn_gaussian_value_f32(const tn_gaussian_stream *stream, uint64_t index) {
    float values[4];
    tn_gaussian_block_f32(stream, index / stream->lanes / 4, index % stream->lanes, values);
    return values[index / stream->lanes % 4];
}

/* For f64 and c128. */
TN_INLINE double tn_gaussian_value_f64(const tn_gaussian_stream *stream, uint64_t index) {
    double values[2];
    tn_gaussian_block_f64(stream, index / stream->lanes / 2, index % stream->lanes, values);
    return values[index / stream->lanes % 2];
}

#endif

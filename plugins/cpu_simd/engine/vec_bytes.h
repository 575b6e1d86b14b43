/* Reading quantised bytes of either sign with the same instructions. */
#ifndef CPU_SIMD_VEC_BYTES_H
#define CPU_SIMD_VEC_BYTES_H

#include "vec_convert.h"

/* An absent zero point is 0. */
static inline int64_t zero_point_in(const tn_tensor *tensor) {
    return tensor ? tn_load_integer(tensor->data, tensor->dtype) : 0;
}

/* One xor turns a byte x into the float 2^23 + x - the dtype's lowest value. `zero` is the zero point in that
 * form. */
typedef struct byte_reader {
    int32_t bits;
    float zero;
} byte_reader;

static inline byte_reader byte_reader_of(tn_dtype dtype, int64_t zero_point) {
    const int64_t shift = -tn_integer_min(dtype);
    return (byte_reader){.bits = (int32_t)(tn_f32_bits(0x1p23F) + shift),
                         .zero = 0x1p23F + (float)(zero_point + shift)};
}

/* x - zero_point, for bytes that widen_u8 has read. */
ALWAYS_INLINE vf32 steps_from_zero(vi32 bytes, byte_reader reader) {
    return (vf32)(bytes ^ reader.bits) - reader.zero;
}

#endif

/* int8 without VNNI, for prepacked weights whose spills have been taken out. */
#include "../../vec_dot.h"
#include "../spills.h"

#ifdef __AVX2__
enum { PHASES = 1, HAS_SPILLS = true };

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return accumulate(acc, add_pairs(dot_byte_pairs(a, b)));
}

#define MACROKERNELS gemm_tiled_with_spills, gemv_with_spills
#define KERNEL_NAME PER_ISA(gemm_int8_pmaddubsw)
#include "int8.h"
#endif

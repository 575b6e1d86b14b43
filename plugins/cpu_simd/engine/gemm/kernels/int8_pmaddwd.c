/* int8 on any ISA. Each k takes two phases: the even bytes and then the odd bytes, as pairs of 16-bit
 * integers. pmaddwd cannot saturate on those, as pmaddubsw would on pairs of bytes. */
#include "../../vec_dot.h"

enum { PHASES = 2, HAS_SPILLS = false };

ALWAYS_INLINE vu8 phase_of_b(vu8 b, int64_t phase) {
    return (vu8)signed_bytes(b, phase == 1);
}

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return accumulate(acc, dot_pairs(a, b));
}

#define KERNEL_NAME PER_ISA(gemm_int8_pmaddwd)
#include "int8.h"

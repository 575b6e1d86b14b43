/* 16-bit fixed point on any x86. The processors that have AVX-512 without VNNI run pmaddwd and its addition
 * at half the rate of FMA, and would gain nothing. */
#include "../../vec_dot.h"

#if defined(X86) && VECTOR_BYTES < 64
ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return accumulate(acc, dot_pairs(a, b));
}

#define KERNEL_NAME PER_ISA(gemm_fixed_pmaddwd)
#include "fixed.h"
#endif

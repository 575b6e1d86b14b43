/* 16-bit fixed point with VNNI. */
#include "../../vec_dot.h"

#ifdef __AVX2__
ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return add_dot_pairs(acc, a, b);
}

#define KERNEL_NAME PER_ISA(gemm_fixed_vnni)
#include "fixed.h"
#endif

/* int8 with VNNI. */
#include "../../vec_dot.h"

#ifdef __AVX2__
enum { PHASES = 1, HAS_SPILLS = false };

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return add_dot_quads(acc, a, b);
}

#define KERNEL_NAME PER_ISA(gemm_int8_vnni)
#include "int8.h"
#endif

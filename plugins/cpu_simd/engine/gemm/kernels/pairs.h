/* The operands of the kernels that multiply pairs of i16. */
#include "../kernel.h"

enum { MR = DENSE_MR, KR = 2, PHASES = 1 };
enum { ACC_SIZE = sizeof(int32_t), A_UNIT_SIZE = ACC_SIZE, B_UNIT_SIZE = ACC_SIZE };

ALWAYS_INLINE vu8 broadcast_a(const char *a, UNUSED int64_t phase) {
    return broadcast_element(a, A_UNIT_SIZE);
}

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

#define PAIRS_KERNEL                                                                                         \
    {                                                                                                        \
        KERNEL_SIZES, .b_dtype = TN_I16, .widened = &KERNEL_NAME, .macrokernels = {gemm_tiled},              \
                      .tiles = &tiles                                                                        \
    }

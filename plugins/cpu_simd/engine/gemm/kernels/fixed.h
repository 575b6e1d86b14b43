/* The kernels for pairs of i16, as engine/fixed/fixed.h lays them out. They add in i32, and C is f32. The
 * file that includes this defines multiply_add and KERNEL_NAME. */
#include "../kernel.h"

enum { MR = DENSE_MR, KR = 2, PHASES = 1 };
enum { ACC_SIZE = sizeof(float), A_UNIT_SIZE = ACC_SIZE, B_UNIT_SIZE = ACC_SIZE };

ALWAYS_INLINE vu8 broadcast_a(const char *a, UNUSED int64_t phase) {
    return broadcast_element(a, A_UNIT_SIZE);
}

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vf32)earlier + (vf32)later);
}

/* The scales follow the last k. Their product overflows only if that of the two norms does. */
#define FINISH_ACC(acc, a_end, b_end)                                                                        \
    (vu8)(__builtin_convertvector((vi32)(acc), vf32) * (*(const float *)(a_end) * (vf32)load(b_end)))

#include "common.h"
#include "tiles.h"

const gemm_kernel KERNEL_NAME = {
    KERNEL_SIZES, .b_dtype = TN_I16, .widened = &KERNEL_NAME, .macrokernels = {gemm_tiled}, .tiles = &tiles,
};

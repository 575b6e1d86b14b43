/* The kernels for pairs of i16, as engine/fixed/fixed.h lays them out. They add in i32, and C is f32. The
 * file that includes this defines multiply_add and KERNEL_NAME. */
#include "pairs.h"

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vf32)earlier + (vf32)later);
}

/* The scales follow the last k. Their product overflows only if that of the two norms does. */
#define FINISH_ACC(acc, a_end, b_end)                                                                        \
    (vu8)(__builtin_convertvector((vi32)(acc), vf32) * (*(const float *)(a_end) * (vf32)load(b_end)))

#include "common.h"
#include "tiles.h"

const gemm_kernel KERNEL_NAME = PAIRS_KERNEL;

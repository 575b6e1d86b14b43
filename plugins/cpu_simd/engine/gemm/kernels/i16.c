/* Exact products of i16, with a C of i32, for conv_integer's Winograd. */
#include "../../vec_dot.h"
#include "pairs.h"

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return accumulate(acc, dot_pairs(a, b));
}

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vu32)earlier + (vu32)later);
}

#include "common.h"
#include "tiles.h"

#define KERNEL_NAME PER_ISA(gemm_i16)
const gemm_kernel KERNEL_NAME = PAIRS_KERNEL;

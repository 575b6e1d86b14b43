#include "../../vec.h"

typedef float element;
typedef vf32 elements;

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return (vu8)madd_f32((vf32)a, (vf32)b, (vf32)acc);
}

#define KERNEL_NAME PER_ISA(gemm_f32)
#define KERNEL_DTYPE TN_F32
#define IS_INDIRECT
#include "plain.h"

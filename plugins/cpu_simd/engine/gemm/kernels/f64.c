#include "../../vec.h"

typedef double element;
typedef vf64 elements;

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return (vu8)madd_f64((vf64)a, (vf64)b, (vf64)acc);
}

#define KERNEL_NAME PER_ISA(gemm_f64)
#define KERNEL_DTYPE TN_F64
#include "plain.h"

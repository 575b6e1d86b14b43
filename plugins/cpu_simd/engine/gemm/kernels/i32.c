/* Unsigned arithmetic wraps, as the operators do. */
#include "../../vec.h"

typedef uint32_t element;
typedef vu32 elements;

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return (vu8)((vu32)acc + (vu32)a * (vu32)b);
}

#define KERNEL_NAME PER_ISA(gemm_i32)
#define KERNEL_DTYPE TN_I32
#include "plain.h"

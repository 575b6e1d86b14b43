/* Unsigned arithmetic wraps, as the operators do. */
#include "../../vec.h"

typedef uint64_t element;
typedef vu64 elements;

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return (vu8)((vu64)acc + (vu64)a * (vu64)b);
}

#define KERNEL_NAME PER_ISA(gemm_i64)
#define KERNEL_DTYPE TN_I64
#include "plain.h"

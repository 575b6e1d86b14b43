#define KERNEL_NAME PER_ISA(gemm_bf16)
#define KERNEL_DTYPE TN_BF16
#include "half.h"

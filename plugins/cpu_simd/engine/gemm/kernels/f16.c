#define KERNEL_NAME PER_ISA(gemm_f16)
#define KERNEL_DTYPE TN_F16
#include "half.h"

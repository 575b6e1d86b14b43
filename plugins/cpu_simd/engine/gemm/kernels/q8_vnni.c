#define KERNEL_NAME PER_ISA(gemm_q8_vnni)
enum { BITS = 8, USES_VNNI = 1 };
#include "blocked_int8.h"
